# Terms that no tree can index, in a search of the trees. Their columns' stores bound a leaf's cases.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from dacl._core.entries.entries cimport cases_with
from dacl._core.entries.sketches cimport OUTLINED_FROM
from dacl._core.search.asked cimport Asked, AskedText, AskedVector, AskedWords
from dacl._core.search.distances cimport TEXT, VECTOR, WORDS, Term, is_scanned
from dacl._core.search.question cimport EVERY_GROUP, Question, passes_filters
from dacl._core.search.result cimport Hit, insert_sorted
from dacl._core.search.scratch cimport LEAF_ROOM, MOST_RANKED, Scratch
from dacl._core.search.searcher cimport Search
from dacl._core.simd.frames cimport uninlined_void
from dacl._core.simd.lanes cimport at_most, first_lane, load, pack, splat, store, vmin
from dacl._core.tree.layout cimport LANES, Leaf, cell_at, slot_at
from dacl._core.tree.store cimport slot_of_holder


cdef enum:
    SEEDS_PER_MATCH = 3
    GATHERING_COST = 8  # of a sketch that is read out of turn, in those that are read in order


cdef inline bint covers_all(const Question* question) noexcept nogil:
    """Whether every case that a column's store knows of is in a tree that will be searched."""
    return not question.probe and question.group == EVERY_GROUP and not question.index.is_excerpt


cdef inline size_t work_size(const Term* term) noexcept nogil:
    """The memory that a term needs during one search, in whole cache lines."""
    cdef int entries = (<const Asked*>term.operand).entries.count
    cdef size_t size
    if term.kind == VECTOR:
        size = vector_work_size((<const AskedVector*>term.operand).sketches, entries)
    elif term.kind == TEXT:
        size = all_bounds_size(entries)
    else:
        size = scores_size(entries)
    return (size + 63) & ~<size_t>63


cdef inline char* reserve_work(Search* search, size_t size) noexcept nogil:
    cdef Scratch* scratch = &search.scratch
    scratch.listed = scratch.bounded = scratch.next_check = search.result.measured = 0
    if not reserve_memory(search, &scratch.work, &scratch.work_room, size + 64):
        return NULL
    return <char*>((<size_t>scratch.work + 63) & ~<size_t>63)


cdef bint prepare_scanned_terms(Search* search) noexcept nogil:
    """Before a search of the trees. False means that there is no memory."""
    cdef const Term* term
    cdef size_t size = 0
    cdef int i
    for i in range(search.question.term_count - 1, -1, -1):
        if is_scanned(search.question.terms[i].kind):
            size, search.scratch.first_scanned = size + work_size(&search.question.terms[i]), i
    cdef char* work = reserve_work(search, size)
    search.scratch.by_code = False
    for i in range(search.question.term_count):
        term = &search.question.terms[i]
        if work == NULL or not is_scanned(term.kind):
            continue
        if term.kind == VECTOR:
            prepare_vector(<const AskedVector*>term.operand, <VectorWork*>work)
        elif term.kind == WORDS:
            prepare_words(<const AskedWords*>term.operand, <Scores*>work)
        search.scratch.terms[i].work, work = work, work + work_size(term)
    return work != NULL


cdef inline bint has_outlines(const Term* term) noexcept nogil:
    return term.kind == VECTOR and (<const AskedVector*>term.operand).sketches.outlines != NULL


cdef inline void bound_entries(
    const Term* term, void* work, const int* codes, int count, bint refined, float* bounds
) noexcept nogil:
    """Lower bounds on a term's local distance to up to AT_ONCE entries. Only outlines can be `refined`."""
    if refined:
        refine_vectors(<const AskedVector*>term.operand, <const VectorWork*>work, codes, count, bounds)
    elif term.kind == VECTOR:
        bound_vectors(<const AskedVector*>term.operand, <VectorWork*>work, codes, count, bounds)
    elif term.kind == WORDS:
        bound_words(<const AskedWords*>term.operand, <const Scores*>work, codes, count, bounds)
    elif term.kind == TEXT:
        bound_texts(<const AskedText*>term.operand, codes, count, bounds)


cdef inline int keep_inside(
    Search* search, const float* column, int t, bint refined, int* positions, float* bounds, int count
) noexcept nogil:
    """Keep those of a leaf's cases that term `t` leaves inside the ball, and count them.

    `column` has its cells for the whole leaf. Its bounds are added to theirs, unless they will be refined.
    """
    cdef const Term* term = &search.question.terms[t]
    cdef int codes[LEAF_ROOM]
    cdef float cells[LEAF_ROOM]
    cdef float locals[LEAF_ROOM]
    cdef float local, cap = search.scratch.terms[t].cap, ball = search.scratch.ball
    cdef float unknown = term.unknown * (1 - ROUNDING) if term.unknown < 1 else 1
    cdef bint squared = search.question.squared
    cdef unsigned inside
    cdef int i, kept = 0
    if positions[count - 1] == count - 1:  # they rise, so none has been dropped so far
        for i in range(0, count, 16):
            store(cells + i, load(column + i))
    else:
        for i in range(count):
            cells[i] = column[positions[i]]
    for i in range(count):
        codes[i] = <int>cells[i] if cells[i] == cells[i] else 0  # any will do for a blank
    bound_entries(term, search.scratch.terms[t].work, codes, count, refined, locals)
    for i in range(count):
        local = cap * (locals[i] if cells[i] == cells[i] else unknown)
        locals[i] = bounds[i] + (local * local if squared else local)
    cdef const float* sums = bounds if has_outlines(term) and not refined else locals
    for i in range(0, count, 16):
        inside = at_most(load(locals + i), splat(ball)) & first_lanes(count - i)
        kept += pack(inside, sums + i, positions + i, bounds + kept, positions + kept)
    return kept


cdef int find_seeds(const float* bounds, int count, int rows, int* seeds) noexcept nogil:
    """The place of the least bound in each of 16 * `rows` interleaved parts. Returns how many there are."""
    cdef float bests[SEEDS_PER_MATCH * MOST_RANKED + LANES]
    cdef unsigned as_low
    cdef int start, row, found = 0
    for row in range(rows):
        store(bests + 16 * row, splat(INFINITY))
    row = 0
    for start in range(0, count - 15, 16):
        store(bests + 16 * row, vmin(load(bests + 16 * row), load(bounds + start)))
        row = row + 1 if row + 1 < rows else 0
    row = 0
    for start in range(0, count - 15, 16):
        as_low = at_most(load(bounds + start), load(bests + 16 * row))
        while as_low:
            seeds[found], bests[16 * row + first_lane(as_low)] = start + first_lane(as_low), -1
            found, as_low = found + 1, as_low & (as_low - 1)
        row = row + 1 if row + 1 < rows else 0
    return found


cdef uninlined_void seed_ball(Search* search, const Term* term, const float* bounds) noexcept nogil:
    """Shrink the ball to the cases with the most hopeful entries, which the trees would meet late.

    They are not taken as hits, since the search will still come to them.
    """
    cdef const Question* question = &search.question
    cdef int seeds[SEEDS_PER_MATCH * MOST_RANKED + LANES]
    cdef Hit best[MOST_RANKED + 1]
    cdef const int64_t* ids
    cdef int entries = (<const Asked*>term.operand).entries.count, k = question.k, i, slot, held = 0
    if k > MOST_RANKED or entries < OUTLINED_FROM or search.scratch.filling_up or not covers_all(question):
        return
    cdef int count = find_seeds(bounds, entries, SEEDS_PER_MATCH * k // 16 + 1, seeds)
    for i in range(count):
        if i + 1 < count and entry_at(term, seeds[i + 1]).data != NULL:
            fetch(entry_at(term, seeds[i + 1]).data, entry_at(term, seeds[i + 1]).size)
        if cases_with(entry_at(term, seeds[i]), &ids):
            slot = slot_of_holder(&question.index.store, ids[0])
            if slot >= 0 and passes_filters(question, row_of(search, slot)):
                held = insert_sorted(best, held, k, measured(search, slot))
    if held == k:
        search.scratch.ball = min(search.scratch.ball, ball_for(search, best[k - 1].distance))


cdef inline void read_all_if_due(Search* search, int t) noexcept nogil:
    """Once a search has gathered many sketches, it is quicker to read all of them in order."""
    cdef const Term* term = &search.question.terms[t]
    cdef VectorWork* work = <VectorWork*>search.scratch.terms[t].work
    if work.gathered * GATHERING_COST > (<const Asked*>term.operand).entries.count:
        bound_all_vectors(<const AskedVector*>term.operand, work)
        seed_ball(search, term, work.all_bounds)


cdef inline int keep_by_outlines(
    Search* search, const float* column, int t, int* positions, float* bounds, int count
) noexcept nogil:
    """Outlines that must be gathered are not worth it while they let most through, as in a wide ball."""
    cdef VectorWork* work = <VectorWork*>search.scratch.terms[t].work
    if work.leaves_to_skip and work.gathered >= 0:
        work.leaves_to_skip, work.gathered = work.leaves_to_skip - 1, work.gathered + count
        return count
    cdef int kept = keep_inside(search, column, t, False, positions, bounds, count)
    work.leaves_to_skip = 3 * (2 * kept > count)
    return kept


cdef void shortlist_leaf(Search* search, const Leaf* leaf, int size, const float* sums) noexcept nogil:
    """Take in a leaf, given the sums of its other terms. Each scanned term bounds those still inside."""
    cdef Scratch* scratch = &search.scratch
    cdef int positions[LEAF_ROOM]
    cdef float bounds[LEAF_ROOM]
    cdef unsigned inside
    cdef const Term* term
    cdef float column[LEAF_ROOM]
    cdef int count = 0, i, t
    for i in range(size):
        positions[i] = i
    for i in range(0, size, 16):
        inside = at_most(load(sums + i), splat(scratch.ball + scratch.slack))
        count += pack(inside, sums + i, positions + i, bounds + count, positions + count)
    for i in range(count):
        bounds[i] = bounds[i] - scratch.slack if bounds[i] > scratch.slack else 0
    for t in range(scratch.first_scanned, search.question.term_count):
        term = &search.question.terms[t]
        if count and is_scanned(term.kind) and (<const Asked*>term.operand).entries.count:
            for i in range(0, size, 16):
                store(column + i, load(cell_at(leaf, search.question.index.width, i) + term.axis * LANES))
            if term.kind == VECTOR:
                read_all_if_due(search, t)
            if has_outlines(term):
                count = keep_by_outlines(search, column, t, positions, bounds, count)
            if count:
                count = keep_inside(search, column, t, has_outlines(term), positions, bounds, count)
    for i in range(count):
        positions[i] = slot_at(leaf, search.question.index.width, positions[i])[0]
    consider(search, bounds, positions, count)
