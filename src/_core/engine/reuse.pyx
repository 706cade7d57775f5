"""Reuse: a vote or a mean over the matches, each weighted by one over its distance.

Matches at distance 0 therefore share the whole weight. Those without a solution have none.
"""

from libc.math cimport NAN
from libc.stdlib cimport free, malloc

from dacl._core.tree.layout cimport row_at


cdef inline double solution(const Search* search, int target, int rank) noexcept nogil:
    return row_at(&search.index.store, search.hits[rank].slot)[target]


cdef inline double vote_weight(const Search* search, int rank, double* nearest) noexcept nogil:
    # Relative to the nearest voter, so that no weight overflows.
    cdef double distance = search.hits[rank].distance
    if nearest[0] < 0:
        nearest[0] = distance
    return 1 if distance == nearest[0] else nearest[0] / distance


cdef bint any_solution(const Search* search, int target) noexcept nogil:
    cdef int rank
    for rank in range(search.count):
        if solution(search, target, rank) == solution(search, target, rank):
            return True
    return False


cdef int tally(const Search* search, int target, Share* shares) noexcept nogil:
    """Each class's share of the vote, in order of their nearest cases. Returns how many."""
    cdef int rank, i, count = 0
    cdef double code, weight, total = 0, nearest = -1
    for rank in range(search.count):
        code = solution(search, target, rank)
        if code != code:
            continue
        i = 0
        while i < count and shares[i].code != code:
            i += 1
        if i == count:
            shares[i] = Share(code, 0, search.hits[rank].slot)
            count += 1
        weight = vote_weight(search, rank, &nearest)
        shares[i].share += weight
        total += weight
    for i in range(count):
        shares[i].share /= total
    return count


cdef int winning_slot(const Search* search, int target) except -2 nogil:
    """The nearest case of the class that wins, or -1. A tie goes to the nearer class."""
    cdef Share few[64]
    cdef Share* shares = few
    if search.count > 64:
        shares = <Share*>malloc(search.count * sizeof(Share))
    if shares == NULL:
        raise MemoryError()
    cdef int count = tally(search, target, shares), best = 0, i
    for i in range(1, count):
        if shares[i].share > shares[best].share:
            best = i
    best = shares[best].slot if count else -1
    if shares != few:
        free(shares)
    return best


cdef double mean_solution(const Search* search, int target) noexcept nogil:
    cdef double mean = NAN, total = 0, nearest = -1, value, weight
    cdef int rank
    for rank in range(search.count):
        value = solution(search, target, rank)
        if value == value:
            weight = vote_weight(search, rank, &nearest)
            total += weight
            # A running mean is exact when all agree, and halving keeps it from overflowing.
            mean = value if mean != mean else mean + (value / 2 - mean / 2) * (2 * weight / total)
    return mean
