cimport cython
from libc.stdint cimport int64_t

from dacl._core.encoding.query cimport Query
from dacl._core.engine.predictor cimport Predictor
from dacl._core.mcl.sub_libraries cimport SubLibraries
from dacl._core.search.result cimport Hit
from dacl._core.stream.merging cimport Merge
from dacl._core.stream.routing cimport Refinement


@cython.final
cdef class Arrival:
    cdef SubLibraries libraries  # None once the policies have decided
    cdef Predictor predictor
    cdef Refinement* refinement
    cdef const double* row
    cdef list originals
    cdef double horizon
    cdef int most_groups
    cdef Merge merge  # that `cheapest` would have made, to open a sub-library
    cdef Hit neighbour
    cdef bint neighbour_known
    cdef readonly int64_t number
    cdef readonly int64_t capacity
    cdef readonly double floor

    cdef int check(self) except -1
    cdef Query ask(self)
    cdef double solution(self) except? -1
    cdef Hit nearest_other(self, Query query) except *
    cdef int nearest_slot(self) except -2
    cdef object error_of(self, double guess)


@cython.final
cdef class Candidate:
    cdef Arrival arrival
    cdef int group
    cdef readonly object id
    cdef readonly int size
    cdef double measured_distance  # NaN until it is asked for


cdef int nearest_group(SubLibraries libraries, const double* row) except -2
