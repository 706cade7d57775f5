# The search of a column's own store, or of a KDTree's sketches, for a query that asks nothing else.
#
# Every entry that might win gets a bound first, so that the most hopeful can be measured before any other.

from libc.math cimport INFINITY

from dacl._core.entries.sketches cimport SketchTable
from dacl._core.search.asked cimport Asked, AskedText, AskedVector, AskedWords, TagSet
from dacl._core.search.distances cimport TAGS, VECTOR, WORDS, Term, is_scanned
from dacl._core.search.question cimport Question
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport at_most, first_lane, lanes, load, splat, store, vmin
from dacl._core.tree.layout cimport SCAN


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
    Search* search, const VectorWork* work, float* bounds, const int* places, const int* codes, int count
) noexcept nogil:
    """`consider`, after a closer look at places that only their outlines have bounded."""
    if work != NULL and work.sketches.outlines != NULL:
        bound_scattered(work.sketches, work.whole, codes, count, bounds)
        if not search.question.index.coordinates:
            as_local_distances(<const AskedVector*>search.question.terms.operand, count, bounds)
            weigh_bounds(search, bounds, count)
    consider(search, bounds, places, count)


cdef struct Bounded:
    # Some places of the shortlist, each with a bound. The arrays have a vector to spare.
    const float* bounds
    const int* places  # or NULL, if the places are the arrays' own
    const int* codes  # where their sketches are, or NULL for the same
    int first
    int end
    const VectorWork* vector  # or NULL


cdef void consider_between(Search* search, Bounded some, float low, float high) noexcept nogil:
    """Consider the places whose bounds are above `low`, and at most `high`."""
    cdef float bounds[AT_ONCE + 16]
    cdef int places[AT_ONCE + 16]
    cdef int codes[AT_ONCE + 16]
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
            codes[count] = i if some.codes == NULL else some.codes[i]
            count += 1
        if count > AT_ONCE - 16:
            consider_refined(search, some.vector, bounds, places, codes, count)
            top, count = splat(min(high, search.scratch.ball)), 0
    consider_refined(search, some.vector, bounds, places, codes, count)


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
    consider_all(search, Bounded(scores.sums, scores.codes, NULL, 1, scores.end, NULL), highest)


cdef inline bint asks_one_store(const Question* question) noexcept nogil:
    cdef const Term* term = question.terms
    if question.term_count != 1 or not (is_scanned(term.kind) or term.kind == TAGS):
        return False
    if question.filter_count or question.strategy == SCAN or term.unknown < 1:
        return False
    return (<const Asked*>term.operand).has_shortcut and covers_all(question)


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
        consider_all(search, Bounded(all_bounds, NULL, NULL, 0, entries, vector), INFINITY)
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
    consider_all(search, Bounded(work.all_bounds, NULL, NULL, first, end, work), INFINITY)
    measure_shortlist(search, search.scratch.listed)
    search.result.cases = search.question.index.store.live
