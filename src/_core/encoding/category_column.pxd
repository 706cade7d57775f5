from dacl._core.encoding.column cimport Column
from dacl._core.encoding.vocabulary cimport Vocabulary


cdef class CodedColumn(Column):
    cdef Vocabulary vocabulary

    cdef int refuse_foreign(self, Vocabulary known, object value) except -1


cdef class CategoryColumn(CodedColumn):
    cdef object definition  # the attribute's measure, for its functions
    cdef bint text
    cdef int level_count
    cdef dict cost_rows

    cdef object as_stored(self, object value)
    cdef int check(self, object value, int code) except -1
    cdef int find(self, object value) except -2
