from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.packed_column cimport PackedColumn
from dacl._core.encoding.vocabulary cimport Vocabulary
from dacl._core.entries.postings cimport Postings
from dacl._core.search.asked cimport TagSet


cdef class TagColumn(PackedColumn):
    cdef Postings postings
    cdef Vocabulary objects  # the tags that cannot be packed. It also counts the families of all tags
    cdef int* given  # the tokens of the value that is being stored, in its own order
    cdef Py_ssize_t given_count, given_room

    cdef list listed(self, object value)
    cdef int token_for(self, object tag) except -2
    cdef int take_token(self, const char* data, Py_ssize_t size) except -1
    cdef int take_tag(self, object tag) except -1
    cdef int release_token(self, int token) except -1
    cdef int release_given(self) except -1
    cdef double acquire_given(self, bint keeps_order) except -1
    cdef object tag_at(self, int token)


cdef class AskedTags(Operand):
    cdef TagSet tags
    cdef unsigned signature
    cdef int* tokens
