# Terms that no tree can index. Their columns' stores bound them, for a leaf's cases or for all at once.

from dacl._core.entries.sketches cimport SketchTable
from dacl._core.search.asked cimport Asked, AskedText, AskedVector, AskedWords, TagSet
from dacl._core.search.distances cimport TAGS, TEXT, VECTOR, WORDS, Term, is_scanned
from dacl._core.search.question cimport EVERY_GROUP, Question
from dacl._core.search.scratch cimport LEAF_ROOM, Scratch
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport at_most, first_lane, lanes, load, pack, splat, store, vmin
from dacl._core.tree.layout cimport LANES, SCAN, Leaf, cell_at, slot_at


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

    `column` has its cells for the whole leaf. Its bounds are added to theirs, unless they are yet to be refined.
    """
    cdef const Term* term = &search.question.terms[t]
    cdef int codes[LEAF_ROOM]
    cdef float cells[LEAF_ROOM]
    cdef float locals[LEAF_ROOM]
    cdef float local, cap = search.scratch.terms[t].cap, ball = search.scratch.ball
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
        codes[i] = <int>cells[i] if cells[i] == cells[i] else 0  # any will do for a blank, which is at 1
    bound_entries(term, search.scratch.terms[t].work, codes, count, refined, locals)
    for i in range(count):
        local = cap * (locals[i] if cells[i] == cells[i] else 1)
        locals[i] = bounds[i] + (local * local if squared else local)
    cdef const float* sums = bounds if has_outlines(term) and not refined else locals
    for i in range(0, count, 16):
        inside = at_most(load(locals + i), splat(ball)) & first_lanes(count - i)
        kept += pack(inside, sums + i, positions + i, bounds + kept, positions + kept)
    return kept


cdef inline int sift_by_outlines(
    Search* search, const float* column, int t, int* positions, float* bounds, int count
) noexcept nogil:
    """Outlines that must be gathered are not worth it while they let most through, as in a wide ball."""
    cdef VectorWork* work = <VectorWork*>search.scratch.terms[t].work
    if work.leaves_to_skip and work.gathered >= 0:
        work.leaves_to_skip -= 1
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
            if has_outlines(term):
                count = sift_by_outlines(search, column, t, positions, bounds, count)
            if count:
                count = keep_inside(search, column, t, has_outlines(term), positions, bounds, count)
    for i in range(count):
        positions[i] = slot_at(leaf, search.question.index.width, positions[i])[0]
    consider(search, bounds, positions, count)


cdef inline void weigh_bounds(const Search* search, float* bounds, int count) noexcept nogil:
    """From bounds on the local distance of the only term, to those that the ball is compared with."""
    cdef float share = search.scratch.terms[0].cap
    cdef int i
    if search.question.squared:
        for i in range(count):
            bounds[i] *= share * (share * bounds[i])
    elif share != 1:
        for i in range(count):
            bounds[i] *= share


cdef void consider_refined(
    Search* search, const VectorWork* work, float* bounds, const int* places, int count
) noexcept nogil:
    """`consider`, after a closer look at places that only their outlines have bounded."""
    if work != NULL and work.sketches.outlines != NULL:
        bound_scattered(work.sketches, work.whole, places, count, bounds)
        if search.scratch.by_code:
            as_local_distances(<const AskedVector*>search.question.terms.operand, count, bounds)
            weigh_bounds(search, bounds, count)
    consider(search, bounds, places, count)


cdef struct Bounded:
    # Some places of the shortlist, each with a bound. The arrays have a vector to spare.
    const float* bounds
    const int* places  # or NULL, if the places are the arrays' own
    int first
    int end
    const VectorWork* vector  # or NULL


cdef void consider_between(Search* search, Bounded some, float low, float high) noexcept nogil:
    """Consider the places whose bounds are above `low`, and at most `high`."""
    cdef float bounds[AT_ONCE + 16]
    cdef int places[AT_ONCE + 16]
    cdef lanes top = splat(min(high, search.scratch.ball))
    cdef unsigned inside
    cdef int start, i, count = 0
    for start in range(some.first, some.end, 16):
        inside = at_most(load(some.bounds + start), top)
        if not inside:
            continue
        inside &= ~at_most(load(some.bounds + start), splat(low)) & first_lanes(some.end - start)
        while inside:
            i, inside = start + first_lane(inside), inside & (inside - 1)
            bounds[count], places[count] = some.bounds[i], i if some.places == NULL else some.places[i]
            count += 1
        if count > AT_ONCE - 16:
            consider_refined(search, some.vector, bounds, places, count)
            top, count = splat(min(high, search.scratch.ball)), 0
    consider_refined(search, some.vector, bounds, places, count)


cdef void consider_all(Search* search, Bounded some, float highest) noexcept nogil:
    """Measure the most hopeful first, so that the rest meet a small ball. None above `highest` can win.

    The most hopeful are the few dozen that are no worse than the best of some lane.
    """
    cdef float bests[16]
    cdef lanes best = splat(highest)
    cdef float hopeful = 0
    cdef int i
    for i in range(some.first, some.end - 15, 16):
        best = vmin(best, load(some.bounds + i))
    store(bests, best)
    for i in range(16):
        hopeful = max(hopeful, bests[i])
    consider_between(search, some, -1, hopeful)
    measure_shortlist(search, search.question.k)
    if hopeful < min(highest, search.scratch.ball):
        consider_between(search, some, hopeful, highest)


cdef void consider_scored(Search* search, Scores* scores, float highest) noexcept nogil:
    """The sums of the entries that were met have become bounds on their local distances."""
    weigh_bounds(search, scores.sums, scores.end)
    weigh_bounds(search, &highest, 1)
    consider_all(search, Bounded(scores.sums, scores.codes, 1, scores.end, NULL), highest)


cdef inline bint asks_one_store(const Question* question) noexcept nogil:
    cdef const Term* term = question.terms
    if question.term_count != 1 or not (is_scanned(term.kind) or term.kind == TAGS):
        return False
    if question.filter_count or question.probe or question.group != EVERY_GROUP or question.strategy == SCAN:
        return False
    return (<const Asked*>term.operand).has_shortcut and not question.index.is_excerpt


cdef void search_entries(Search* search) noexcept nogil:
    """Answer a query that `asks_one_store`."""
    cdef const Term* term = search.question.terms
    cdef char* work = reserve_work(search, work_size(term))
    cdef int entries = (<const Asked*>term.operand).entries.count
    cdef float* all_bounds = <float*>work
    cdef VectorWork* vector = NULL
    if work == NULL:
        return
    search.scratch.by_code = True
    if term.kind == WORDS:
        search_words(search, <const AskedWords*>term.operand, <Scores*>work)
    elif term.kind == TAGS:
        search_tags(search, <const TagSet*>term.operand, <Scores*>work)
    else:
        if term.kind == VECTOR:
            vector = <VectorWork*>work
            prepare_vector(<const AskedVector*>term.operand, vector)
            bound_all_vectors(<const AskedVector*>term.operand, vector)
            all_bounds = vector.all_bounds
        else:
            bound_all_texts(<const AskedText*>term.operand, all_bounds)
        weigh_bounds(search, all_bounds, entries)
        consider_all(search, Bounded(all_bounds, NULL, 0, entries, vector), INFINITY)
        search.result.cases = entries
    measure_shortlist(search, search.scratch.listed)
    add_the_farthest(search)


cdef void search_sketched_points(Search* search) noexcept nogil:
    """Answer the query of a KDTree whose points are too wide for its tree to prune."""
    cdef const SketchTable* sketches = <const SketchTable*>search.question.index.sketches
    cdef int first = search.question.index.store.first, end = search.question.index.store.end, i
    cdef VectorWork* work = <VectorWork*>reserve_work(search, vector_work_size(sketches, end))
    if work == NULL:
        return
    search.scratch.by_code, search.scratch.eager = False, True
    cdef double* numbers = begin_vector(work, sketches)
    for i in range(sketches.dimensions):
        numbers[i] = search.question.terms[i].value
    prepare_queries(work)
    for i in range(first, end, 256):
        bound_run(work, i, min(<int>AT_ONCE, end - i), work.all_bounds + i)
    consider_all(search, Bounded(work.all_bounds, NULL, first, end, work), INFINITY)
    measure_shortlist(search, search.scratch.listed)
    search.result.cases = search.question.index.store.live
