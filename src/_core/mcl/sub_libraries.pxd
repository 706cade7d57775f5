from dacl._core.encoding.column cimport Column
from dacl._core.encoding.query cimport Query
from dacl._core.engine.placement cimport Placement
from dacl._core.mcl.meta_case cimport Centre, Total


cpdef enum:
    MOST_GROUPS = 10000


cdef class SubLibraries(Placement):
    cdef object counted  # the forest whose cases the centres have counted
    cdef list centres  # by group; one of size 0 is vacant
    cdef dict by_id  # the groups, by the id of their meta-case

    cdef Centre new_centre(self)
    cdef Centre centre(self, int group)
    cdef int clear_centre(self, int group) except -1
    cdef int sort_again(self, Column column, Total old) except -1
    cdef int vacant_group(self, int start) noexcept
    cdef int opened(self, const double* row, int group) except -1
    cdef int closed(self, int group) except -1
    cdef int nearest_group(self, Query query, dict asked) except -2
    cpdef dict groups(self)
