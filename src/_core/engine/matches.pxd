from libc.stdint cimport int64_t

from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.search.distances cimport Term


cdef class Found:
    cdef Schema schema
    cdef readonly dict query
    cdef readonly bint _squared
    cdef int count, term_count
    # One allocation holds all of these, beginning with the distances.
    cdef double* numbers
    cdef int64_t* case_ids
    cdef Term* terms
    cdef double* locals  # by match and term; those of plain terms are worked out on demand
    cdef char* rows
    cdef Py_ssize_t stride
    cdef tuple references  # the objects that the rows' cells refer to, in order
    cdef list decoded

    cdef int capture(self, Query query, dict asked) except -1
