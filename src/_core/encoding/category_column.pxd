from dacl._core.encoding.column cimport Column
from dacl._core.encoding.vocabulary cimport Vocabulary


cdef class CategoryColumn(Column):
    cdef Vocabulary vocabulary
    cdef object definition  # the attribute's measure, for its functions
    cdef int level_count
    cdef dict cost_rows
    cdef bint census_is_pinned

    cdef object as_stored(self, object value)
    cdef int check(self, object value, int code) except -1
    cdef int find(self, object value) except -2
