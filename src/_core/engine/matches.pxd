from libc.stdint cimport int64_t

from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.search.distances cimport Term


cdef class Found:
    cdef Schema schema
    cdef readonly dict query
    cdef readonly bint _squared
    cdef int count, term_count
    cdef double* numbers
    cdef int64_t* case_ids
    cdef Term* terms
    cdef double* locals
    cdef char* rows
    cdef Py_ssize_t stride
    cdef tuple references
    cdef list decoded

    cdef int capture(self, Query query, dict asked) except -1

cdef object key_array(list keys)
