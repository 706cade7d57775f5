from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject

from dacl._core.search.distances cimport TagSet


cdef class Vocabulary:
    cdef dict codes
    cdef list values
    cdef list vacant
    cdef int* counts
    cdef int room

    cdef int acquire(self, object value) except -1
    cdef int enter(self, object value) except -1
    cdef int release(self, int code) except -1
    cdef int grow(self, int room) except -1


cdef class TagVocabulary(Vocabulary):
    cdef Vocabulary tags
    cdef TagSet** sets

    cdef TagSet* tag_set(self, frozenset tags) except NULL
    cdef unsigned signature(self, const TagSet* tags) noexcept nogil
    cdef double cell(self, int code) noexcept nogil


cdef inline int code_for(Vocabulary vocabulary, object value) except -2:
    """A value's code, or -1 if it has none."""
    cdef PyObject* code = PyDict_GetItemWithError(vocabulary.codes, value)
    return -1 if code == NULL else <object>code
