from libc.stdint cimport int64_t

from dacl._core.stream.merging cimport Pair
from dacl._core.mcl.sub_libraries cimport Grouped
from dacl._core.encoding.query cimport Query
from dacl._core.search.searcher cimport Hit


cdef class Arrival:
    cdef Grouped library  # None once the policies have decided
    cdef const double* row
    cdef list kept
    cdef double horizon
    cdef int most_groups
    cdef Pair merge
    cdef Hit neighbour
    cdef readonly int64_t number
    cdef readonly int64_t capacity
    cdef readonly double floor

    cdef int check(self) except -1
    cdef Query ask(self)
    cdef double solution(self) except? -1
    cdef Hit nearest_other(self, Query query) except *
    cdef int nearest_slot(self) except -2
    cdef object error_of(self, double guess)


cdef class Candidate:
    cdef Arrival arrival
    cdef int group
    cdef readonly object id
    cdef readonly int size
    cdef readonly double distance
