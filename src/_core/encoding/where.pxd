from dacl._core.encoding.schema cimport Schema
from dacl._core.search.searcher cimport Searcher


cdef class Filtered(Searcher):
    cdef Schema schema
    cdef list alive  # what the terms and the filters point into
    cdef list errors  # what similarity functions have raised in a search


cdef int add_where(Filtered query, object where) except -1
cdef int add_exclusion(Filtered query, object ids) except -1
cdef int match_nothing(Filtered query) except -1
cdef int add_arrival_exclusion(Filtered query, list ids) except -1
