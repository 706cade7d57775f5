"""Reuse: from the nearest cases to a solution.

`predict`, batches, `evaluate`, `tune`, `prune` and streams all take the same steps:

    ask_for_voters      sets how many cases the search must find; the caller then runs it
    choose_voters       turns its hits into the k solved cases that vote
    open_ballot         weighs them, in voting.pyx
    Predictor.estimate  adapts their solutions, and gives their mean or the likeliest class
"""

from dacl._core.engine.voting cimport Ballot, open_ballot, vote
from dacl._core.search.question cimport require_value
from dacl._core.search.result cimport Result
from dacl._core.search.searcher cimport ask_for, run_search
from dacl._core.tree.layout cimport Store, id_at, row_at


cdef void ask_for_voters(Search* search, int k, const LeftOut* left_out) noexcept nogil:
    """Ask for enough cases that k will most likely remain when some are left out."""
    if left_out == NULL:
        ask_for(search, k)
    else:
        ask_for(
            search,
            k * (1 + 2 * left_out.share) + (left_out.ids[0] != NO_CASE) + (left_out.ids[1] != NO_CASE),
        )


cdef inline bint is_left_out(const Store* store, const LeftOut* left_out, int slot) noexcept nogil:
    if left_out.slots != NULL and left_out.slots[slot]:
        return True
    return id_at(store, slot) == left_out.ids[0] or id_at(store, slot) == left_out.ids[1]


cdef int drop_left_out(Search* search, int k, const LeftOut* left_out) except -1 nogil:
    """Keep the first k hits that may vote, searching further until there are that many."""
    cdef const Store* store = &search.question.index.store
    cdef Result* result = &search.result
    cdef int rank, kept
    while left_out != NULL:
        kept = 0
        for rank in range(result.count):
            if not is_left_out(store, left_out, result.hits[rank].slot):
                result.hits[kept] = result.hits[rank]
                kept += 1
        if kept >= k or result.count < search.question.k or search.question.k == store.live:
            result.count = kept
            break
        ask_for(search, 2.0 * search.question.k)
        run_search(search)
    result.count = min(result.count, k)
    return 0


cdef inline bint all_are_solved(const Search* search, Target target) noexcept nogil:
    cdef double solution
    cdef int rank
    for rank in range(search.result.count):
        solution = row_at(&search.question.index.store, search.result.hits[rank].slot)[target.axis]
        if solution != solution:
            return False
    return True


cdef int choose_voters(Search* search, Target target, int k, const LeftOut* left_out) except -1 nogil:
    """Leave the k nearest solved cases that may vote. Their filter is added only if it is needed."""
    drop_left_out(search, k, left_out)
    if all_are_solved(search, target):
        return 0
    require_value(&search.question, target.axis)
    ask_for_voters(search, k, left_out)
    run_search(search)
    drop_left_out(search, k, left_out)
    search.question.filter_count -= 1
    return 0


cdef double solution_of(Search* search, Target target) except? -1 nogil:
    """The vote of the chosen hits of a search, with no adaptation."""
    cdef Ballot ballot
    open_ballot(&ballot, search, target, search.result.hits, search.result.count)
    return vote(&ballot)
