from dacl._core.mcl.meta_case cimport Centre
from dacl._core.engine.library cimport Library
from dacl._core.encoding.query cimport Query
from dacl._core.search.searcher cimport Hit, Search


cdef class Grouped(Library):
    cdef list centres  # by group; one of size 0 is vacant
    cdef dict groups  # by the id of their meta-case

    cdef Centre new_centre(self)
    cdef Centre centre(self, int group)
    cdef int vacant_group(self, int start) noexcept
    cdef int opened(self, const double* row, int group) except -1
    cdef int closed(self, int group) except -1
    cdef Query ask_with(self, const double* row)
    cdef int done_with(self, Query query) except -1
    cdef dict readable(self, const double* row)


cdef Hit nearest_centre(const Search* search) noexcept nogil
cdef int search_group(Query query, int group) except -1
