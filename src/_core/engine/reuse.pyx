"""Reuse: from the nearest cases to a solution.

`predict`, batches, `evaluate`, `tune`, `prune` and streams all take the same three steps:

    ask_for_voters   sets how many cases the search must find; the caller then runs it
    choose_voters    turns its hits into the k cases that vote
    vote             gives their commonest class, or their mean

`vote_weight` is the voting rule: it alone says how much each voter counts.
"""

from libc.math cimport NAN
from libc.stdlib cimport free, malloc

from dacl._core.search.question cimport require_value
from dacl._core.search.result cimport Result, tie_key
from dacl._core.search.searcher cimport ask_for, run_search
from dacl._core.tree.layout cimport id_at, row_at


cdef enum:
    FEW_VOTERS = 64


cdef inline double vote_weight(double distance, double nearest) noexcept nogil:
    """One over the distance, so voters at distance 0 share the whole vote.

    It is taken relative to the nearest voter's, so that no weight overflows.
    """
    return 1 if distance == nearest else nearest / distance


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


cdef int search_among_solved(Search* search, Target target, int k, const LeftOut* left_out) except -1 nogil:
    """Search again, for the k nearest cases that have a solution and may vote."""
    require_value(&search.question, target.axis)
    ask_for_voters(search, k, left_out)
    run_search(search)
    drop_left_out(search, k, left_out)
    search.question.filter_count -= 1
    return 0


cdef int fall_back_on_solved(Search* search, Target target, int k, const LeftOut* left_out) except -1 nogil:
    """If none of the hits has a solution, take the k nearest cases that do."""
    cdef int rank
    for rank in range(search.result.count):
        if is_solved(search, target, rank):
            return 0
    return search_among_solved(search, target, k, left_out)


cdef int choose_voters(Search* search, Target target, int k, const LeftOut* left_out) except -1 nogil:
    drop_left_out(search, k, left_out)
    return fall_back_on_solved(search, target, k, left_out)


cdef int tally(const Store* store, Target target, const Hit* voters, int count, Share* shares) noexcept nogil:
    """Each class's share of the vote, in order of their nearest cases. Returns how many there are."""
    cdef int rank, i, classes = 0
    cdef double code, weight, total = 0, nearest = 0
    for rank in range(count):
        code = row_at(store, voters[rank].slot)[target.axis]
        if code != code:
            continue
        if classes == 0:
            nearest = voters[rank].distance
        i = 0
        while i < classes and shares[i].code != code:
            i += 1
        if i == classes:
            shares[i] = Share(code, 0, voters[rank].slot)
            classes += 1
        weight = vote_weight(voters[rank].distance, nearest)
        shares[i].share += weight
        total += weight
    for i in range(classes):
        shares[i].share /= total
    return classes


cdef inline double winner(const Share* shares, int classes, int* example) noexcept nogil:
    """The class with the largest share. A tie goes to the nearer class."""
    cdef int best = 0, i
    if classes == 0:
        return NAN
    for i in range(1, classes):
        if tie_key(shares[i].share) > tie_key(shares[best].share):
            best = i
    example[0] = shares[best].slot
    return shares[best].code


cdef inline double mean(const Store* store, Target target, const Hit* voters, int count) noexcept nogil:
    cdef double result = NAN, total = 0, nearest = 0, value, weight
    cdef int rank
    for rank in range(count):
        value = row_at(store, voters[rank].slot)[target.axis]
        if value != value:
            continue
        if total == 0:
            result, nearest = value, voters[rank].distance
        weight = vote_weight(voters[rank].distance, nearest)
        total += weight
        # A running mean is exact when all agree, and halving keeps it from overflowing.
        result += (value / 2 - result / 2) * (2 * weight / total)
    return result


cdef double vote(
    const Store* store, Target target, const Hit* voters, int count, int* example
) except? -1 nogil:
    """The mean of some voters, or the code of their class; NaN if none has a solution.

    The voters come nearest first. `example` takes the slot of the nearest of the winning class, or -1.
    """
    cdef Share few[FEW_VOTERS]
    example[0] = -1
    if not target.classes:
        return mean(store, target, voters, count)
    if count <= FEW_VOTERS:
        return winner(few, tally(store, target, voters, count, few), example)
    cdef Share* many = <Share*>malloc(count * sizeof(Share))
    if many == NULL:
        raise MemoryError()
    cdef double code = winner(many, tally(store, target, voters, count, many), example)
    free(many)
    return code
