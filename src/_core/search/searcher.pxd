from libc.stdint cimport int64_t

from dacl._core.tree.layout cimport Index, Leaf, Strategy
from dacl._core.search.distances cimport Filter, Term, local_distance, raw_distance, weigh, weighted_mean


cdef enum:
    PACKET = 32  # how many searches can sweep the tree together
    MOST_RANKED = 256  # up to this k, the best so far are kept in vector lanes

cdef struct Hit:
    double distance
    int slot

cdef struct Search:
    # The question.
    const Index* index
    Term* terms
    int term_count
    double weight  # the sum of the terms' weights
    Filter* filters
    int filter_count
    bint squared
    int k
    double radius
    Strategy strategy
    int probe  # when not 0, search only this many trees, those with the nearest centres
    # The answer, nearest first.
    Hit* hits
    int count
    int room
    bint failed  # for want of memory
    int64_t nodes
    int64_t cases
    const Leaf** trace  # when not NULL, takes each leaf visited
    int traced
    # Work in progress, in float32. results.pxi explains it.
    const double* origin
    float slack
    float growth
    float doubt
    float ball
    float settled_ball
    bint all_plain
    bint ranked
    bint tied
    bint approximate
    bint hungry
    double floor  # no case of the subtree being visited is nearer
    double* corner
    const Leaf* first_leaf  # visited ahead of a sweep
    int pending
    float best[256 + 16]
    float pending_bounds[1024]  # twice the largest ranked k, some ties, and a leaf
    int pending_slots[1024]

ctypedef void (*Run)(Search** searches, int count) noexcept nogil


cdef class Searcher:
    cdef Search search
    cdef int width
    cdef list recent  # result arrays that may be used again

    cdef int limit(self, object k, object radius, object strategy, object probe) except -1
    cdef Searcher twin(self)
    cdef int run(self) except -1

cdef void run_search(Search* search) noexcept nogil
cdef void run_together(Search** searches, int count) noexcept nogil


cdef inline double distance_to(const Search* search, const double* row) noexcept nogil:
    """The distance from the query to a row, summed in column order."""
    cdef const Term* term
    cdef double total = 0
    cdef int i
    if search.index.raw:
        return raw_distance(search.terms, search.term_count, row, search.squared)
    for i in range(search.term_count):
        term = &search.terms[i]
        total += weigh(term, local_distance(term, row[term.column]), search.squared)
    return weighted_mean(total, search.weight, search.squared)
