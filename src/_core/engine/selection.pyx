"""Choosing among the hits of a search: one for each value of a column, or a diverse few.

`distinct` is exact. It takes the nearest case of each value that a search finds, and while those are too
few, searches again among the other values.

`diversity` is the bounded greedy selection of Smyth and McClave (2001). From the nearest POOL * k cases it
takes the nearest, and then each time the one that is best by

    (1 - diversity) * its similarity to the query + diversity * its mean distance from those taken.
"""

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from dacl._core.encoding.column cimport Column, has_value
from dacl._core.encoding.identity cimport exact_value
from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.query cimport Query, Recipe, compose
from dacl._core.encoding.wanted cimport pass_intervals
from dacl._core.search.distances cimport Term
from dacl._core.search.filters cimport NEGATION, Filter, Interval
from dacl._core.search.question cimport Question, distance_to, require_value
from dacl._core.search.result cimport Hit, bits_in, check_memory, tie_key, worse
from dacl._core.search.searcher cimport Search, ask_for, chosen_search, sort_nearest_first, zeros
from dacl._core.tree.layout cimport NUMBERS, Store, row_at
from dacl._core.tree.sampling cimport scramble

from dacl.options import DIVERSITY_POOL

cdef int POOL = DIVERSITY_POOL


cdef inline int run_once(Search* search) except -1 nogil:
    chosen_search()(&search, 1)
    return check_memory(&search.result)


cdef int select(void* given) except -1 nogil:
    cdef Search* search = <Search*>given
    cdef int k = search.question.k
    cdef double diversity = (<Query>search.question.asker).diversity
    try:
        ask_for(search, <double>k * (POOL if diversity else 1))
        if (<Query>search.question.asker).distinct is None:
            run_once(search)
        else:
            find_distinct(search)
    finally:
        search.question.k = k
    return diversify(search, diversity) if search.result.count > k else 0


cdef struct Kinds:
    # The cases that were taken, and a hash table of their kinds, in which 0 is a vacant place.
    Hit* hits
    Interval* values  # of those that have one
    uint64_t* table
    size_t mask
    int count
    int value_count


cdef inline bint is_new(Kinds* kinds, uint64_t kind) noexcept nogil:
    cdef size_t place = scramble(kind) & kinds.mask
    while kinds.table[place]:
        if kinds.table[place] == kind:
            return False
        place = (place + 1) & kinds.mask
    kinds.table[place] = kind
    return True


cdef int64_t first_with_value(Query query, const double* row, int slot) except -1:
    """The slot of the first case to be seen with this one's value, for a column whose cells round."""
    value = query.distinct.value(&query.search.question.index.store, row)
    return query.seen.setdefault(exact_value(value), slot)


cdef int take_new_kinds(Search* search, Kinds* kinds, int k, bint cells_round) except -1 nogil:
    cdef int rank, slot, axis = (<Query>search.question.asker).distinct.axis
    cdef const double* row
    cdef uint64_t kind
    for rank in range(search.result.count):
        slot = search.result.hits[rank].slot
        row = row_at(&search.question.index.store, slot)
        if row[axis] != row[axis]:
            kind = ~<uint64_t>slot  # a missing value is a kind of its own. These bits are no number's
        elif cells_round:
            with gil:
                kind = 1 + first_with_value(<Query>search.question.asker, row, slot)
        else:
            kind = bits_in(row[axis] or -0.0)
        if kinds.count < k and is_new(kinds, kind):
            kinds.hits[kinds.count] = search.result.hits[rank]
            kinds.values[kinds.value_count] = Interval(row[axis], row[axis], row[axis], row[axis])
            kinds.count, kinds.value_count = kinds.count + 1, kinds.value_count + (row[axis] == row[axis])
    return 0


cdef int find_distinct(Search* search) except -1 nogil:
    cdef Question* question = &search.question
    cdef int k = question.k, filter_count = question.filter_count, rounds = 0
    cdef bint cells_round = (<Query>question.asker).distinct.content == NUMBERS and (
        (<Query>question.asker).distinct.originals.size > 0
    )
    cdef bint has_all
    cdef Filter* test
    cdef Kinds kinds = Kinds(NULL, NULL, NULL, 15, 0, 0)
    try:
        ask_for(search, k + k // 2 + 1.0)
        run_once(search)
        # A search by radius asks for every case, and finds far fewer.
        k = min(k, search.result.count)
        while kinds.mask < 2 * <size_t>k:
            kinds.mask = 2 * kinds.mask + 1
        kinds.table = <uint64_t*>zeros(1, 8 * (kinds.mask + 1) + (k + 1) * (sizeof(Hit) + sizeof(Interval)))
        kinds.values = <Interval*>(kinds.table + kinds.mask + 1)
        kinds.hits = <Hit*>(kinds.values + k + 1)
        while True:
            take_new_kinds(search, &kinds, k, cells_round)
            has_all = search.result.count < question.k or question.k == question.index.store.live
            if kinds.count == k or has_all:
                break
            if not cells_round:
                question.filter_count = filter_count
                test = require_value(question, 0)
                test.kind, test.size = NEGATION, 1
                test = require_value(question, (<Query>question.asker).distinct.axis)
                test.has_codes = (<Query>question.asker).distinct.content != NUMBERS
                pass_intervals(test, kinds.values, kinds.value_count)
            ask_for(search, 2.0 * question.k)
            run_once(search)
            rounds += 1
        if rounds:
            sort_nearest_first(kinds.hits, kinds.count)
        if kinds.count:
            memcpy(search.result.hits, kinds.hits, kinds.count * sizeof(Hit))
        search.result.count = kinds.count
    finally:
        question.filter_count = filter_count
        free(kinds.table)
    return 0


cdef int find_operands(Query query, const double* row, const void** operands, list alive) except -1:
    cdef Column column
    cdef Operand operand
    alive.clear()
    for column in query.schema.with_operands:
        if has_value(column, row):
            alive.append(operand := column.stored_operand(row + column.axis, query.errors, True))
            operands[column.number] = NULL
            if operand is not None:
                operands[column.number] = operand.pointer
    return 0


cdef int choose_greedily(Search* search, double diversity, void* memory, void* alive) except -1 nogil:
    """Move the k chosen hits to the front. A case that was taken asks with all its attributes."""
    cdef const Store* store = &search.question.index.store
    cdef Hit* hits = search.result.hits
    cdef Question from_taken = search.question
    cdef Recipe recipe = (<Query>from_taken.asker).recipe
    cdef const void** operands = <const void**>memory
    cdef double* sums = <double*>(operands + store.width)  # of each hit's distances from those taken
    cdef int count = search.result.count, taken, rank, best
    cdef double quality, best_quality
    from_taken.terms = <Term*>(sums + count)
    recipe.measures = (<Query>from_taken.asker).schema.measures
    for taken in range(1, search.question.k):
        if alive != NULL:
            with gil:
                find_operands(
                    <Query>from_taken.asker, row_at(store, hits[taken - 1].slot), operands, <list>alive
                )
        compose(&from_taken, &recipe, row_at(store, hits[taken - 1].slot), operands)
        best, best_quality = taken, -1
        for rank in range(taken, count):
            sums[rank] += distance_to(&from_taken, row_at(store, hits[rank].slot))
            quality = tie_key((1 - diversity) * (1 - hits[rank].distance) + diversity * sums[rank] / taken)
            if quality > best_quality or (quality == best_quality and worse(hits[best], hits[rank])):
                best, best_quality = rank, quality
        hits[taken], hits[best] = hits[best], hits[taken]
        sums[best] = sums[taken]
    return 0


cdef int choose_with_operands(Search* search, double diversity, void* memory) except -1 with gil:
    cdef list alive = []
    return choose_greedily(search, diversity, memory, <void*>alive)


cdef int diversify(Search* search, double diversity) except -1 nogil:
    cdef size_t width = search.question.index.width
    cdef void* memory = zeros(1, 8 * (width + search.result.count) + width * sizeof(Term))
    try:
        if (<Query>search.question.asker).has_operands:
            choose_with_operands(search, diversity, memory)
        else:
            choose_greedily(search, diversity, memory, NULL)
    finally:
        free(memory)
    search.result.count = search.question.k
    sort_nearest_first(search.result.hits, search.result.count)
    return 0
