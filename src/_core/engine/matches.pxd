from cpython.object cimport PyObject

from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.search.distances cimport Term
from dacl._core.tree.layout cimport Store


cdef class Found:
    cdef Schema schema
    cdef readonly dict query
    cdef readonly bint _squared
    cdef int count, term_count
    # One allocation holds all of these, beginning with the distances.
    cdef double* numbers
    cdef Term* terms
    cdef double* locals  # by match and term; those of plain terms are worked out on demand
    cdef char* rows
    cdef Store layout  # of those rows; none of its pointers is used
    cdef PyObject** references  # the objects that the rows' cells refer to, in order
    cdef Py_ssize_t reference_count
    cdef list decoded

    cdef int capture(self, Query query, dict asked) except -1
