from libc.stdint cimport int64_t

from dacl._core.search.searcher cimport Hit, Search


cdef enum:
    MOST_VOTERS = 48
    NEAREST = 24
    LATEST = 48
    POOL = 96  # the latest, and the nearest or the voters if those are more

cdef struct Pool:
    int count
    int latest  # this many come first, by age; the rest follow by distance
    Hit hits[POOL]
    double ages[POOL]


cdef double recency_of(int rule) noexcept nogil
cdef int find_solved(Search* search, int target, int k) except -1 nogil
cdef int gather(Pool* pool, Search* search, int target, int k, int64_t newest) except -1 nogil
cdef int rerank(const Pool* pool, int rule, double spacing, int k, Hit* best) noexcept nogil
