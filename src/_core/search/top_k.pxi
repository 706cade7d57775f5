# The best k cases so far.
#
# `ball` is an upper bound, in the kernels' units, on the distance of the k-th best case. The cases
# of a leaf that lie inside it become candidates. There are two ways to go on from there.
#
# A `ranked` search keeps the candidates' float32 distances sorted in `best`, and shrinks the ball
# by those. Only the candidates that are still inside at the end are measured in float64.
#
# An `eager` search measures candidates in float64 as they come, into the heap of hits. That is
# needed where the kernels give only lower bounds. It also pays when many cases tie, because the
# worst hit then rules out boxes by its exact distance and its id.
#
# Until the search is over, the distance of a hit is the key by which it is ranked.

from libc.math cimport INFINITY, NAN

from dacl._core.search.question cimport (
    distance_to, distances_side_by_side, key_of, passes_filters, radius_as_typed, ties_are_exact,
)
from dacl._core.search.result cimport Hit, Result, bits_in, from_bits, reserve_hits, worse
from dacl._core.search.scratch cimport LEAF_ROOM, MOST_RANKED, Scratch
from dacl._core.search.searcher cimport Search
from dacl._core.simd.frames cimport uninlined_void
from dacl._core.simd.lanes cimport (
    at_most, count_before, count_lanes, first_lane, lanes, least, load, pack, pick,
    prefetch, shift_in, splat, store, sub, vmax, vmin,
)
from dacl._core.tree.layout cimport LANES, MAX_LEAF, Leaf, Node, cell_at, row_at, slot_at


cdef enum:
    MANY_TIES = 48
    SHORT_SUM = 8  # the processor overlaps sums of so few coordinates without help


cdef inline const double* row_of(const Search* search, int slot) noexcept nogil:
    return row_at(&search.question.index.store, slot)


cdef inline Hit keyed(double key, double distance, int slot) noexcept nogil:
    return Hit(key, slot, <int>(bits_in(distance) - bits_in(key)))


cdef inline Hit measured(const Search* search, int slot) noexcept nogil:
    cdef double distance = distance_to(&search.question, row_of(search, slot))
    return keyed(key_of(&search.question, distance), distance, slot)


cdef inline void report_distances(Search* search) noexcept nogil:
    """Turn keys back into distances. Tied hits all take the first one's, so that none is nearer."""
    cdef Hit* hits = search.result.hits
    cdef double key = -1, distance = 0
    cdef int rank
    for rank in range(search.result.count):
        if hits[rank].distance != key:
            key = hits[rank].distance
            distance = min(from_bits(bits_in(key) + hits[rank].residue), search.question.radius)
        hits[rank].distance = distance


cdef inline float ball_for(const Search* search, double distance) noexcept nogil:
    cdef double reach = distance * distance if search.question.squared else distance
    reach *= search.scratch.stretch
    return reach if reach < LARGEST_NARROW else INFINITY


cdef inline void shrink_ball(Scratch* scratch, float kth) noexcept nogil:
    scratch.ball = min(scratch.ball, kth * scratch.stretch if kth < LARGEST_NARROW else <float>INFINITY)


cdef inline void clear_top_k(Search* search) noexcept nogil:
    cdef Scratch* scratch = &search.scratch
    cdef int i
    search.result.count = scratch.candidate_count = 0
    scratch.subtree_bound = 0
    scratch.radius = search.question.radius
    if scratch.radius < INFINITY:
        scratch.radius = key_of(&search.question, radius_as_typed(&search.question))
    scratch.ball = scratch.exact_ball = ball_for(search, scratch.radius)
    if scratch.ranked:
        for i in range(0, search.question.k, 16):
            store(scratch.best + i, splat(INFINITY))


cdef inline bint has_k(const Search* search) noexcept nogil:
    return search.result.count + search.scratch.candidate_count >= search.question.k


cdef inline void sift_down(Hit* heap, int count, int parent, Hit hit) noexcept nogil:
    cdef int child = 2 * parent + 1
    while child < count:
        child += child + 1 < count and worse(heap[child + 1], heap[child])
        if not worse(heap[child], hit):
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = hit


cdef void heapify(Hit* heap, int count) noexcept nogil:
    cdef int parent
    for parent in range(count // 2 - 1, -1, -1):
        sift_down(heap, count, parent, heap[parent])


cdef inline int latest_useful_slot(const Search* search) noexcept nogil:
    """Where a leaf can at best tie with the k-th best, only earlier cases than that one matter."""
    cdef const Result* result = &search.result
    if result.count == search.question.k and result.hits[0].distance <= search.scratch.subtree_bound:
        return result.hits[0].slot
    return search.question.index.store.end


cdef inline bint is_wanted(const Search* search, Hit hit) noexcept nogil:
    """Whether a hit is among the best so far."""
    if search.result.count == search.question.k:
        return worse(search.result.hits[0], hit)
    return hit.distance <= search.scratch.radius


cdef void measure_exactly(Search* search, int slot) noexcept nogil:
    """Measure a case in float64, and make it a hit if it is among the best."""
    cdef Hit hit = measured(search, slot)
    if is_wanted(search, hit):
        take_hit(search, hit)


cdef void take_hit(Search* search, Hit hit) noexcept nogil:
    cdef Result* result = &search.result
    if result.count == search.question.k:
        sift_down(result.hits, result.count, 0, hit)
    else:
        if not reserve_hits(result, result.count + 1):
            return
        result.hits[result.count] = hit
        result.count += 1
        if result.count < search.question.k:
            return
        heapify(result.hits, result.count)
    search.scratch.exact_ball = ball_for(search, result.hits[0].distance)
    search.scratch.ball = min(search.scratch.ball, search.scratch.exact_ball)


cdef void measure_candidates(Search* search) noexcept nogil:
    cdef Scratch* scratch = &search.scratch
    cdef int i, latest = latest_useful_slot(search)
    for i in range(min(scratch.candidate_count, 2 * search.question.k)):
        prefetch(row_of(search, scratch.candidate_slots[i]))
    for i in range(scratch.candidate_count):
        if scratch.candidate_slots[i] <= latest and scratch.candidate_bounds[i] <= scratch.ball:
            measure_exactly(search, scratch.candidate_slots[i])
            latest = latest_useful_slot(search)
    scratch.candidate_count = 0


cdef void measure_nearest_candidates_first(Search* search) noexcept nogil:
    """Measure in order of the lower bound, until no candidate that is left can win."""
    cdef Scratch* scratch = &search.scratch
    cdef float* bounds = scratch.candidate_bounds
    cdef bint order_helps = search.question.k <= MOST_RANKED and scratch.slack < USELESS_SLACK
    cdef lanes nearest
    cdef unsigned inside
    cdef float bound
    cdef int i, place, lacking, latest = latest_useful_slot(search)
    while order_helps and scratch.candidate_count > 1:
        store(bounds + scratch.candidate_count, splat(INFINITY))
        nearest = load(bounds)
        for i in range(LANES, scratch.candidate_count, 16):
            nearest = vmin(nearest, load(bounds + i))
        # As many as are still lacking will be measured in any case, so they go in one round.
        lacking = min(search.question.k - search.result.count, <int>LANES)
        bound = kth_lane(nearest, lacking) if lacking > 1 else least(nearest)
        for i in range(0, scratch.candidate_count, 16):
            inside = at_most(load(bounds + i), splat(bound)) & first_lanes(scratch.candidate_count - i)
            while inside:
                place, inside = i + first_lane(inside), inside & (inside - 1)
                if bounds[place] <= scratch.ball and scratch.candidate_slots[place] <= latest:
                    measure_exactly(search, scratch.candidate_slots[place])
                    latest = latest_useful_slot(search)
        keep_candidates_between(scratch, bound, scratch.ball)
    measure_candidates(search)


cdef inline void keep_candidates_between(Scratch* scratch, float low, float high) noexcept nogil:
    """Keep those whose bounds are above `low`, which may be NaN for no limit, and at most `high`."""
    cdef int i, kept = 0, count = scratch.candidate_count
    cdef unsigned inside
    for i in range(0, count, 16):
        inside = at_most(load(scratch.candidate_bounds + i), splat(high))
        inside &= ~at_most(load(scratch.candidate_bounds + i), splat(low))
        kept += pack(
            inside & first_lanes(count - i),
            scratch.candidate_bounds + i, scratch.candidate_slots + i,
            scratch.candidate_bounds + kept, scratch.candidate_slots + kept,
        )
    scratch.candidate_count = kept


cdef inline void drop_candidates_outside(Scratch* scratch) noexcept nogil:
    keep_candidates_between(scratch, NAN, scratch.ball)


cdef inline void drop_ineligible_candidates(Search* search, int first) noexcept nogil:
    """Of the candidates from `first` on, drop those that fail a filter or could only lose a tie."""
    cdef Scratch* scratch = &search.scratch
    cdef int i, slot, kept = first, latest = latest_useful_slot(search)
    for i in range(first, scratch.candidate_count):
        scratch.candidate_bounds[kept] = scratch.candidate_bounds[i]
        scratch.candidate_slots[kept] = slot = scratch.candidate_slots[i]
        kept += slot <= latest and passes_filters(&search.question, row_of(search, slot))
    scratch.candidate_count = kept


cdef inline float kth_lane(lanes values, int k) noexcept nogil:
    """The k-th smallest lane: the least of those that have k at or below them."""
    cdef float spilled[LANES]
    cdef unsigned enough = 0
    cdef int lane
    store(spilled, values)
    for lane in range(LANES):
        enough |= <unsigned>(count_lanes(at_most(values, splat(spilled[lane]))) >= k) << lane
    return least(pick(enough, values, splat(INFINITY)))


cdef inline void rank_candidates(Search* search, int first) noexcept nogil:
    """Insert the upper bounds of the newest candidates into the sorted lanes, without a branch."""
    cdef Scratch* scratch = &search.scratch
    cdef lanes best, before, upper, lowest = splat(-INFINITY)
    cdef float widening = scratch.slack + scratch.slack
    cdef int i, j
    if search.question.k <= LANES:
        best = load(scratch.best)
        for i in range(first, scratch.candidate_count):
            upper = splat(scratch.candidate_bounds[i] + widening)
            prefetch(row_of(search, scratch.candidate_slots[i]))
            best = vmin(best, vmax(shift_in(lowest, best), upper))
        store(scratch.best, best)
        return
    for i in range(first, scratch.candidate_count):
        before, upper = lowest, splat(scratch.candidate_bounds[i] + widening)
        for j in range(0, search.question.k, 16):
            best = load(scratch.best + j)
            store(scratch.best + j, vmin(best, vmax(shift_in(before, best), upper)))
            before = best


cdef inline void add_candidates_in_lane(
    Search* search, const Leaf* leaf, int size, const float* sums, int lane
) noexcept nogil:
    """`add_candidates` where only one lane reaches the ball, as it mostly is for one match."""
    cdef Scratch* scratch = &search.scratch
    cdef const int* slots = slot_at(leaf, search.question.index.width, 0) + lane
    cdef float limit = scratch.ball + scratch.slack
    cdef unsigned blocks = 0
    cdef int block
    for block in range((size + LANES - 1) >> 4):
        blocks |= <unsigned>(sums[block * LANES + lane] <= limit) << block
    while blocks:
        block, blocks = first_lane(blocks), blocks & (blocks - 1)
        scratch.candidate_bounds[scratch.candidate_count] = sums[block * LANES + lane] - scratch.slack
        scratch.candidate_slots[scratch.candidate_count] = slots[block * block_size(search)]
        scratch.candidate_count += 1


cdef inline void add_candidates(
    Search* search, const Leaf* leaf, int size, float* sums, lanes nearest
) noexcept nogil:
    """Make candidates of a leaf's cases that lie inside the ball, each with its lower bound."""
    cdef Scratch* scratch = &search.scratch
    cdef const int* slots = slot_at(leaf, search.question.index.width, 0)
    cdef Py_ssize_t step = block_size(search)
    cdef lanes limit = splat(scratch.ball + scratch.slack), slack = splat(scratch.slack)
    cdef Py_ssize_t i, count = scratch.candidate_count
    cdef unsigned inside = at_most(nearest, limit)
    if search.question.k == 1 and count_lanes(inside) == 1:
        add_candidates_in_lane(search, leaf, size, sums, first_lane(inside))
        return
    for i in range(0, size, 16):
        inside = at_most(load(sums + i), limit)
        # An infinite sum less an infinite slack is NaN, which the maximum turns into no bound at all.
        store(sums + i, vmax(sub(load(sums + i), slack), splat(-INFINITY)))
        count += pack(
            inside, sums + i, slots, scratch.candidate_bounds + count, scratch.candidate_slots + count
        )
        slots += step
    scratch.candidate_count = count


cdef inline void offer_leaf(
    Search* search, const Leaf* leaf, int size, float* sums, lanes nearest
) noexcept nogil:
    """Take in a leaf's cases that lie inside the ball. `nearest` is the least sum of each lane."""
    cdef Scratch* scratch = &search.scratch
    cdef int k = search.question.k, first = scratch.candidate_count
    cdef bint filtered = search.question.filter_count != 0
    cdef bint ranked = scratch.ranked and scratch.slack < USELESS_SLACK
    # Each lane's least is a different case, so k of them bound the ball before any is ranked.
    if ranked and not filtered:
        if k == 1:
            shrink_ball(scratch, least(nearest) + scratch.slack)
        elif count_lanes(at_most(nearest, splat(scratch.ball))) > k + 1:
            shrink_ball(scratch, kth_lane(nearest, k) + scratch.slack)
    add_candidates(search, leaf, size, sums, nearest)
    if scratch.candidate_count > MANY_TIES and first == 0 and ranked and k <= LANES:
        # The leaf of a sift's survivors hangs on no node, and so has no box.
        if count_lanes(at_most(nearest, splat(least(nearest)))) == LANES and leaf.link.parent != NULL:
            # Every lane holds the same least distance. Those are ties, which ranking cannot thin out.
            scratch.subtree_bound = exact_bound(search, leaf.link.parent, leaf.link.lane)
            scratch.eager, ranked = True, filtered
    if filtered or (scratch.eager and search.result.count == k):
        drop_ineligible_candidates(search, first)
    if not ranked:
        scratch.eager = True
        if scratch.ranked:
            measure_candidates(search)
        else:
            measure_nearest_candidates_first(search)
        return
    if k > 1 or filtered:
        rank_candidates(search, first)
        shrink_ball(scratch, scratch.best[k - 1])
    elif scratch.candidate_count:
        prefetch(row_of(search, scratch.candidate_slots[scratch.candidate_count - 1]))
    if scratch.eager or scratch.candidate_count > 2 * k + MANY_TIES:
        drop_candidates_outside(scratch)
        if scratch.eager or scratch.candidate_count > k + MANY_TIES // 2:
            scratch.eager = True
            measure_candidates(search)


cdef inline void note_visit(Search* search, const Node* node, int lane) noexcept nogil:
    search.result.cases += node.sizes[lane]
    if search.result.trace != NULL:
        search.result.trace[search.result.traced] = <const Leaf*>node.children[lane]
        search.result.traced += 1


cdef inline void visit_leaf(Search* search, const Node* node, int lane) noexcept nogil:
    note_visit(search, node, lane)
    measure_and_offer(search, <const Leaf*>node.children[lane], node.sizes[lane], node.origin)


cdef void measure_and_offer(Search* search, const Leaf* leaf, int size, const double* origin) noexcept nogil:
    """Measure the cases of a leaf, whose cells are relative to `origin`, and keep those in the ball."""
    cdef const float* cells = cell_at(leaf, search.question.index.width, 0)
    cdef float space[LEAF_ROOM]
    cdef float* sums = <float*>((<size_t>&space[0] + 63) & ~<size_t>63)  # on a cache line
    cdef lanes nearest
    cdef double subtree_bound = search.scratch.subtree_bound
    if origin != search.scratch.origin:
        move_to_origin(search, origin)
    cdef bint filters_later = search.question.filter_count != 0 and not filters_first(search)
    if search.question.index.coordinates and search.question.squared:
        nearest = measure_leaf(search, cells, size, sums, coordinates=True, squared=True)
    elif search.question.index.coordinates:
        nearest = measure_leaf(search, cells, size, sums, coordinates=True, squared=False)
    elif search.question.squared:
        nearest = measure_leaf(search, cells, size, sums, coordinates=False, squared=True)
    else:
        nearest = measure_leaf(search, cells, size, sums, coordinates=False, squared=False)
    if at_most(nearest, splat(search.scratch.ball + search.scratch.slack)):
        if filters_later:
            nearest = filter_inside(search, cells, size, sums)
        if search.scratch.scans:
            shortlist_leaf(search, leaf, size, sums)
        else:
            offer_leaf(search, leaf, size, sums, nearest)
        search.scratch.subtree_bound = subtree_bound


cdef inline void rank_by_counting(
    const double* keys, const long long* slots, Py_ssize_t count, long long* ranks
) noexcept nogil:
    """A case's rank is the number that beat it, and counting them never mispredicts a branch."""
    cdef Py_ssize_t start
    for start in range(0, count, 16):
        count_before(keys, slots, count, start, ranks + start)


cdef uninlined_void sort_few_hits(Result* result) noexcept nogil:
    cdef Hit hits[MAX_LEAF]
    cdef double keys[LEAF_ROOM]
    cdef long long slots[LEAF_ROOM]
    cdef long long ranks[LEAF_ROOM]
    cdef Py_ssize_t i
    for i in range(result.count):
        hits[i], keys[i], slots[i] = result.hits[i], result.hits[i].distance, result.hits[i].slot
    rank_by_counting(keys, slots, result.count, ranks)
    for i in range(result.count):
        result.hits[ranks[i]] = hits[i]


cdef uninlined_void sort_few_candidates(Search* search) noexcept nogil:
    """Measure the candidates side by side, and make them the hits, in order."""
    cdef double distances[LEAF_ROOM]
    cdef double keys[LEAF_ROOM]
    cdef long long slots[LEAF_ROOM]
    cdef const double* rows[LEAF_ROOM]
    cdef long long ranks[LEAF_ROOM]
    cdef const int* candidates = search.scratch.candidate_slots
    cdef Py_ssize_t i, start, count = search.scratch.candidate_count
    if search.question.index.coordinates and search.question.term_count <= SHORT_SUM:
        for i in range(count):
            slots[i] = candidates[i]
            distances[i] = distance_to(&search.question, row_of(search, candidates[i]))
            keys[i] = key_of(&search.question, distances[i])
    else:
        for i in range(count):
            slots[i], rows[i] = candidates[i], row_of(search, candidates[i])
        distances_side_by_side(&search.question, rows, count, distances)
        # `count_before` reads whole vectors, which is quick only if they were written whole.
        for start in range(0, count, 16):
            for i in range(start, start + 16):
                keys[i] = key_of(&search.question, distances[i])
    rank_by_counting(keys, slots, count, ranks)
    for i in range(count):
        search.result.hits[ranks[i]] = keyed(keys[i], distances[i], candidates[i])
    count = min(count, search.question.k)
    while count and search.result.hits[count - 1].distance > search.scratch.radius:
        count -= 1
    search.result.count = count


cdef inline void sort_hits(Search* search) noexcept nogil:
    """Measure the candidates that are left, and sort the hits."""
    cdef Result* result = &search.result
    cdef Scratch* scratch = &search.scratch
    cdef Hit hit
    cdef int slot, last
    result.many_ties = scratch.eager
    if scratch.candidate_count > search.question.k:
        drop_candidates_outside(scratch)
    if result.count == 0 and scratch.candidate_count <= MAX_LEAF:
        if not reserve_hits(result, scratch.candidate_count):
            return
        if scratch.candidate_count == 1:
            slot = scratch.candidate_slots[0]
            result.hits[0] = measured(search, slot)
            result.count = result.hits[0].distance <= scratch.radius
        else:
            sort_few_candidates(search)
        return
    measure_candidates(search)
    if 4 < result.count <= MAX_LEAF:
        sort_few_hits(result)
        return
    if result.count < search.question.k:
        heapify(result.hits, result.count)
    for last in range(result.count - 1, 0, -1):
        hit, result.hits[last] = result.hits[last], result.hits[0]
        sift_down(result.hits, last, 0, hit)


cdef inline void finish_top_k(Search* search) noexcept nogil:
    sort_hits(search)
    if not ties_are_exact(&search.question) or search.question.radius < INFINITY:
        report_distances(search)
