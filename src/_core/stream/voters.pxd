from libc.stdint cimport int64_t

from dacl._core.engine.voting cimport Target
from dacl._core.search.question cimport Question
from dacl._core.search.result cimport Hit
from dacl._core.search.searcher cimport Search


cpdef enum:
    MOST_VOTERS = 48  # and the most of the nearest, and of the latest, that they are chosen from

cdef struct Pool:
    int count
    int latest  # this many come first, by age; the rest follow by distance
    Hit hits[2 * MOST_VOTERS]
    double ages[2 * MOST_VOTERS]


cdef void gather(Pool* pool, const Search* search, Target target, int latest, int64_t newest) noexcept nogil
cdef void measure_again(Pool* pool, const Question* question) noexcept nogil
cdef int rank_with_age(const Pool* pool, double cost_of_age, int k, Hit* best) noexcept nogil
