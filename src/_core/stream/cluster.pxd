from libc.stdint cimport int64_t

from dacl._core.engine.case_base cimport CaseBase
from dacl._core.mcl.meta_case cimport Centre


cdef class Cluster(Centre):
    cdef double arrival_total
    cdef double merge_cost  # of its cheapest merge, when that was last worked out
    # A group that has just split off would be the cheapest to merge back. So until the library has
    # grown by half, merging it costs at least what the split was expected to gain.
    cdef double split_gain
    cdef int64_t protected_until
    cdef double radius
    cdef double mean_square
    cdef int64_t unmeasured  # changes since those two were measured
    cdef int64_t arrivals  # since its tree was built
    cdef double disturbances
    cdef list moments  # Welford's count, mean and sum of squares for each axis

    cdef int clear(self) except -1
    cdef int observe(self, const double* row) except -1
    cdef int measure_spread(self, CaseBase cases, int group, double horizon) except -1


cdef inline double mean_arrival(Cluster cluster) noexcept:
    return cluster.row[cluster.width]
