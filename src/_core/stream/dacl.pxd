from libc.stdint cimport int64_t

from dacl._core.engine.predictor cimport Predictor
from dacl._core.mcl.sub_libraries cimport SubLibraries
from dacl._core.stream.arrival cimport Arrival
from dacl._core.stream.forgetting cimport Worths
from dacl._core.stream.merging cimport Merge
from dacl._core.stream.monitor cimport Monitor
from dacl._core.stream.routing cimport Refinement


cdef enum:
    NO_GROUP = -1


cdef class ByStream(SubLibraries):
    cdef Predictor predictor
    cdef object keep, route, revisits, worth, reappraise, feedback, review
    cdef bint recheck
    cdef double horizon
    cdef int max_libraries
    cdef int64_t max_cases, max_age
    cdef public object listener  # called with the fields of each Event

    cdef readonly int64_t arrivals
    cdef int64_t next_name
    cdef Refinement refinement
    cdef Worths worths  # None in a library that never forgets by worth
    cdef double floor
    cdef Monitor monitor
    cdef list events  # that the listener has yet to hear
    cdef int grown  # the group that has just gained a case

    # A placement that needs no routing policy replaces these three.
    cdef int choose(self, Arrival arrival) except -2
    cdef int group_for_revised(self, const double* row, int group) except -1
    cdef int refine(self, int grown, bint forgot) except -1

    cdef double* notes_on(self, const double* row) noexcept
    cdef int announce(self, str kind, object name, object into) except -1
    cdef int watch_for_drift(self, const double* row) except -1
    cdef Arrival arrival_of(self, const double* row)
    cdef int reappraise_nearest(self, Arrival arrival) except -1
    cdef int make_room(self, Merge merge) except -1
    cdef int merge_groups(self, int source, int target) except -1
    cdef int least_after_rechecks(self) except -1
    cdef int review_tree(self, int group) except -1
