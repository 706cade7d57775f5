from libc.stdint cimport int64_t

from dacl._core.search.result cimport Hit
from dacl._core.search.searcher cimport Search
from dacl._core.tree.layout cimport Store, row_at


cdef enum:
    NO_CASE = -1

cdef struct Target:
    int axis  # -1 in a library without one
    bint classes  # whether solutions are voted on, or averaged

cdef struct LeftOut:
    # The cases that may not vote, such as the one whose own solution is being predicted.
    int64_t ids[2]  # or NO_CASE
    const unsigned char* slots  # a mask of more, or NULL
    double share  # of all cases, that the mask leaves out

cdef struct Share:
    double code
    double share
    int slot  # the nearest case of the class


cdef void ask_for_voters(Search* search, int k, const LeftOut* left_out) noexcept nogil
cdef int choose_voters(Search* search, Target target, int k, const LeftOut* left_out) except -1 nogil
cdef int fall_back_on_solved(Search* search, Target target, int k, const LeftOut* left_out) except -1 nogil
cdef int search_among_solved(Search* search, Target target, int k, const LeftOut* left_out) except -1 nogil
cdef int tally(const Store* store, Target target, const Hit* voters, int count, Share* shares) noexcept nogil
cdef double vote(
    const Store* store, Target target, const Hit* voters, int count, int* example
) except? -1 nogil


cdef inline bint is_solved(const Search* search, Target target, int rank) noexcept nogil:
    cdef double solution = row_at(&search.question.index.store, search.result.hits[rank].slot)[target.axis]
    return solution == solution


cdef inline double solution_of(const Search* search, Target target) except? -1 nogil:
    """The vote of the hits of a search."""
    cdef int example
    return vote(&search.question.index.store, target, search.result.hits, search.result.count, &example)
