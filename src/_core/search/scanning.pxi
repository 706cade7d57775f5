# Terms that no tree can index. Their columns' stores bound them, for a leaf's cases or for all at once.

from dacl._core.entries.sketches cimport SketchTable
from dacl._core.search.asked cimport Asked, AskedText, AskedVector, AskedWords, TagSet
from dacl._core.search.distances cimport TAGS, TEXT, VECTOR, WORDS, Term, is_scanned
from dacl._core.search.question cimport EVERY_GROUP, Question
from dacl._core.search.scratch cimport LEAF_ROOM, Scratch
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport at_most, first_lane, load, splat
from dacl._core.tree.layout cimport LANES, SCAN, Leaf, cell_at, slot_at


cdef inline size_t work_size(const Term* term) noexcept nogil:
    """The memory that a term needs during one search, in whole cache lines."""
    cdef size_t size = 0
    if term.kind == VECTOR:
        size = rounded_query_size((<const AskedVector*>term.operand).sketches)
    elif term.kind == WORDS or term.kind == TAGS:
        size = scores_size((<const Asked*>term.operand).entries.count)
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
            prepare_vector(<const AskedVector*>term.operand, <RoundedQuery*>work)
        elif term.kind == WORDS:
            prepare_words(<const AskedWords*>term.operand, <Scores*>work)
        search.scratch.terms[i].work, work = work, work + work_size(term)
    return work != NULL


cdef inline void bound_entries(
    const Term* term, const void* work, const int* codes, int count, bint in_order, float* bounds
) noexcept nogil:
    """Lower bounds on a term's local distance to up to AT_ONCE entries."""
    if term.kind == VECTOR:
        bound_vectors(
            <const AskedVector*>term.operand, <const RoundedQuery*>work, codes, count, in_order, bounds
        )
    elif term.kind == WORDS:
        bound_words(<const AskedWords*>term.operand, <const Scores*>work, codes, count, bounds)
    elif term.kind == TEXT:
        bound_texts(<const AskedText*>term.operand, codes, count, bounds)


cdef void shortlist_leaf(Search* search, const Leaf* leaf, int size, const float* sums) noexcept nogil:
    """Take in a leaf, given the sums of its other terms. Each scanned term bounds those still inside."""
    cdef Scratch* scratch = &search.scratch
    cdef int width = search.question.index.width, count = 0, kept, i, t
    cdef int positions[LEAF_ROOM]
    cdef int codes[LEAF_ROOM]
    cdef float bounds[LEAF_ROOM]
    cdef float locals[LEAF_ROOM]
    cdef float cell, local
    cdef unsigned inside
    cdef const Term* term
    for i in range(0, size, 16):
        inside = at_most(load(sums + i), splat(scratch.ball + scratch.slack))
        while inside:
            positions[count], inside = i + first_lane(inside), inside & (inside - 1)
            local = sums[positions[count]] - scratch.slack
            bounds[count] = local if local > 0 else 0
            count += 1
    for t in range(scratch.first_scanned, search.question.term_count):
        term, kept = &search.question.terms[t], 0
        if not is_scanned(term.kind) or count == 0 or (<const Asked*>term.operand).entries.count == 0:
            continue
        for i in range(count):
            cell = cell_at(leaf, width, positions[i])[term.axis * LANES]
            codes[i] = <int>cell if cell == cell else 0  # any bound will do for a blank, which is at 1
        bound_entries(term, scratch.terms[t].work, codes, count, False, locals)
        for i in range(count):
            cell = cell_at(leaf, width, positions[i])[term.axis * LANES]
            local = scratch.terms[t].cap * (locals[i] if cell == cell else 1)
            positions[kept] = positions[i]
            bounds[kept] = bounds[i] + (local * local if search.question.squared else local)
            kept += bounds[kept] <= scratch.ball
        count = kept
    for i in range(count):
        positions[i] = slot_at(leaf, width, positions[i])[0]
    consider(search, bounds, positions, count)


cdef void consider_entries(Search* search, float* locals, const int* codes, int count) noexcept nogil:
    """`consider`, from bounds on the local distance of the only term."""
    cdef float share = search.scratch.terms[0].cap
    cdef int i
    for i in range(count):
        locals[i] *= share * locals[i] if search.question.squared else share
    consider(search, locals, codes, count)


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
    cdef int entries = (<const Asked*>term.operand).entries.count, first, count, i
    cdef float bounds[AT_ONCE + 16]
    cdef int codes[AT_ONCE + 16]
    if work == NULL:
        return
    search.scratch.by_code = True
    if term.kind == WORDS:
        search_words(search, <const AskedWords*>term.operand, <Scores*>work)
    elif term.kind == TAGS:
        search_tags(search, <const TagSet*>term.operand, <Scores*>work)
    else:
        if term.kind == VECTOR:
            prepare_vector(<const AskedVector*>term.operand, <RoundedQuery*>work)
        for first in range(0, entries, 256):
            count = min(<int>AT_ONCE, entries - first)
            for i in range(count):
                codes[i] = first + i
            bound_entries(term, work, codes, count, True, bounds)
            consider_entries(search, bounds, codes, count)
        search.result.cases = entries
    measure_shortlist(search, search.scratch.listed)
    add_the_farthest(search)


cdef void search_sketched_points(Search* search) noexcept nogil:
    """Answer the query of a KDTree whose points are too wide for its tree to prune."""
    cdef const SketchTable* sketches = <const SketchTable*>search.question.index.sketches
    cdef RoundedQuery* query = <RoundedQuery*>reserve_work(search, rounded_query_size(sketches))
    cdef int end = search.question.index.store.end, first, count, i
    cdef float bounds[AT_ONCE + 16]
    cdef int slots[AT_ONCE + 16]
    if query == NULL:
        return
    search.scratch.by_code, search.scratch.eager = False, True
    for i in range(sketches.dimensions):
        numbers_in(sketches, query)[i] = search.question.terms[i].value
    round_query(sketches, query)
    for first in range(search.question.index.store.first, end, 256):
        count = min(<int>AT_ONCE, end - first)
        for i in range(count):
            slots[i] = first + i
        bound_squares(sketches, query, slots, count, True, bounds)
        consider(search, bounds, slots, count)
    measure_shortlist(search, search.scratch.listed)
    search.result.cases = search.question.index.store.live
