from libc.stdint cimport int64_t

from dacl._core.mcl.meta_case cimport Centre
from dacl._core.mcl.sub_libraries cimport Grouped
from dacl._core.search.searcher cimport Search


cdef enum:  # the notes beside each case
    ARRIVAL  # how many cases had been offered before it
    NEWEST  # the latest case that had a solution at that time
    WORTH

cdef struct Pair:
    double cost
    int first
    int second
    double promise  # when the merge makes room for a split, what that should gain


cdef class Cluster(Centre):
    cdef double arrival_total
    cdef double merge_cost  # of its cheapest merge, when that was last worked out
    cdef double promise  # a half that has just split off costs this to merge, until it has filled
    cdef int64_t promised_until
    cdef double radius
    cdef double mean_square
    cdef int64_t unmeasured  # changes since those two were measured
    cdef int64_t arrivals  # since its tree was built
    cdef double disturbances
    cdef list moments  # Welford's count, mean and sum of squares for each column

    cdef int clear(self) except -1
    cdef int observe(self, const double* row) except -1


cdef double with_time(const Search* search, double distance, double gap, double horizon) noexcept
cdef int measure_spread(Grouped library, int group, double horizon) except -1
cdef Pair cheapest_merge(Grouped library, double enough, double horizon) except *
