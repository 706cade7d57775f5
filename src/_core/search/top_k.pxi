# The best cases so far.
#
# `ball` is an upper bound, in the kernels' units, on the distance of the k-th best case. Cases
# inside it wait in `pending`, and while the search is `ranked` their float32 distances, sorted in
# `best`, shrink the ball. Only those still inside at the end are measured in float64.
# When many tie, or the kernels give lower bounds only, cases are settled as they come: measured in
# float64 into a heap of `hits`, whose worst then also prunes boxes by distance and id.

from libc.math cimport INFINITY
from libc.stdlib cimport realloc

from dacl._core.simd.lanes cimport (
    at_most, count_before, count_lanes, first_lane, lanes, least, load, pack, pick, prefetch,
    shift_in, splat, store, sub, vmax, vmin,
)
from dacl._core.tree.layout cimport (
    LANES, MAX_LEAF, Leaf, Node, bits_of, high_of, id_at, low_of, row_at, slot_at,
)
from dacl._core.search.searcher cimport MOST_RANKED, Hit, Search, distance_to
from dacl._core.search.distances cimport Term, local_bound, nearest_in, passes, weigh, weighted_mean


cdef enum:
    MANY_TIES = 48


cdef inline float ball_for(const Search* search, double distance) noexcept nogil:
    cdef double reach = (distance * distance if search.squared else distance) * search.growth
    return reach if reach < 1e37 else INFINITY


cdef inline bint reserve_hits(Search* search, int count) noexcept nogil:
    cdef void* memory
    if count > search.room:
        memory = realloc(search.hits, 2 * <size_t>count * sizeof(Hit))
        if memory == NULL:
            search.failed = True
            return False
        search.hits, search.room = <Hit*>memory, 2 * count
    return True


cdef inline void clear_results(Search* search) noexcept nogil:
    cdef int i
    search.count = search.pending = 0
    search.floor = 0
    search.ball = search.settled_ball = ball_for(search, search.radius)
    for i in range(0, search.k if search.ranked else 0, 16):
        store(search.best + i, splat(INFINITY))


cdef inline bint worse(Hit a, Hit b) noexcept nogil:
    return (a.distance > b.distance) | ((a.distance == b.distance) & (a.slot > b.slot))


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


cdef inline bint eligible(const Search* search, int slot) noexcept nogil:
    cdef const double* row = row_at(&search.index.store, slot)
    cdef int i
    for i in range(search.filter_count):
        if not passes(&search.filters[i], row[search.filters[i].column]):
            return False
    return True


cdef inline int latest_slot(const Search* search) noexcept nogil:
    """Where a leaf can at best tie with the k-th best, only earlier cases matter."""
    if search.count == search.k and search.hits[0].distance <= search.floor:
        return search.hits[0].slot
    return search.index.store.end


cdef void settle(Search* search, int slot) noexcept nogil:
    cdef Hit hit = Hit(distance_to(search, row_at(&search.index.store, slot)), slot)
    if search.count == search.k:
        if not worse(search.hits[0], hit):
            return
        sift_down(search.hits, search.count, 0, hit)
    else:
        if hit.distance > search.radius or not reserve_hits(search, search.count + 1):
            return
        search.hits[search.count] = hit
        search.count += 1
        if search.count < search.k:
            return
        heapify(search.hits, search.count)
    search.settled_ball = ball_for(search, search.hits[0].distance)
    search.ball = min(search.ball, search.settled_ball)


cdef inline void trim_pending(Search* search) noexcept nogil:
    cdef int i, kept = 0, count = search.pending
    cdef unsigned inside
    for i in range(0, count, 16):
        inside = at_most(load(search.pending_bounds + i), splat(search.ball))
        kept += pack(
            inside & (0xFFFF >> max(0, i + LANES - count)),
            search.pending_bounds + i, search.pending_slots + i,
            search.pending_bounds + kept, search.pending_slots + kept,
        )
    search.pending = kept


cdef void settle_pending(Search* search) noexcept nogil:
    cdef int i, latest = latest_slot(search)
    for i in range(min(search.pending, 2 * search.k)):
        prefetch(row_at(&search.index.store, search.pending_slots[i]))
    for i in range(search.pending):
        if search.pending_slots[i] <= latest and search.pending_bounds[i] <= search.ball:
            settle(search, search.pending_slots[i])
            latest = latest_slot(search)
    search.pending = 0


cdef inline float kth_lane(lanes values, int k) noexcept nogil:
    """The k-th smallest lane: the least of those that have k at or below them."""
    cdef float spilled[16]
    cdef unsigned enough = 0
    cdef int lane
    store(spilled, values)
    for lane in range(LANES):
        enough |= <unsigned>(count_lanes(at_most(values, splat(spilled[lane]))) >= k) << lane
    return least(pick(enough, values, splat(INFINITY)))


cdef inline void rank_pending(Search* search, int first) noexcept nogil:
    """Insert the newest pending cases into the sorted lanes, without a branch."""
    cdef lanes best, before, upper, lowest = splat(-INFINITY)
    cdef float widening = search.slack + search.slack
    cdef int i, j
    if search.k <= LANES:
        best = load(search.best)
        for i in range(first, search.pending):
            upper = splat(search.pending_bounds[i] + widening)
            prefetch(row_at(&search.index.store, search.pending_slots[i]))
            best = vmin(best, vmax(shift_in(lowest, best), upper))
        store(search.best, best)
        return
    for i in range(first, search.pending):
        before, upper = lowest, splat(search.pending_bounds[i] + widening)
        for j in range(0, search.k, 16):
            best = load(search.best + j)
            store(search.best + j, vmin(best, vmax(shift_in(before, best), upper)))
            before = best


cdef inline void shrink_ball(Search* search, float kth) noexcept nogil:
    search.ball = min(search.ball, kth * search.growth if kth < <float>1e37 else <float>INFINITY)


cdef inline void offer_leaf(
    Search* search, const Node* node, int lane, float* distances, lanes nearest
) noexcept nogil:
    """Take in a leaf's cases that lie inside the ball. `nearest` is the least of each lane."""
    cdef Py_ssize_t step = (search.index.width + 1) * LANES
    cdef const int* slots = slot_at(<const Leaf*>node.children[lane], search.index.width, 0)
    cdef int size = node.sizes[lane]
    cdef bint ranked = search.ranked and search.slack < <float>1e24
    cdef int i, slot, latest, first = search.pending, count = first
    cdef unsigned inside
    cdef lanes limit
    # Each lane's least is a different case, so k of them bound the ball before any is ranked.
    if ranked and search.filter_count == 0:
        if search.k == 1:
            shrink_ball(search, least(nearest) + search.slack)
        elif count_lanes(at_most(nearest, splat(search.ball))) > search.k + 1:
            shrink_ball(search, kth_lane(nearest, search.k) + search.slack)
    limit = splat(search.ball + search.slack)
    for i in range(0, size, 16):
        inside = at_most(load(distances + i), limit)
        store(distances + i, vmax(sub(load(distances + i), splat(search.slack)), splat(-INFINITY)))
        count += pack(
            inside, distances + i, slots, search.pending_bounds + count, search.pending_slots + count
        )
        slots += step
    search.pending = count
    if count - first > MANY_TIES and first == 0 and ranked and search.k <= LANES:
        if count_lanes(at_most(nearest, splat(least(nearest)))) == LANES:
            # Every lane holds the same least distance: ties, which ranking cannot thin out.
            search.floor, ranked = exact_bound(search, node, lane), search.filter_count != 0
            search.tied = True
    if search.filter_count or (search.tied and search.count == search.k):
        search.pending, latest = first, latest_slot(search)
        for i in range(first, count):
            search.pending_bounds[search.pending] = search.pending_bounds[i]
            search.pending_slots[search.pending] = slot = search.pending_slots[i]
            search.pending += slot <= latest and eligible(search, slot)
    if not ranked:
        search.tied = True
        if search.ranked:
            settle_pending(search)
        else:
            settle_nearest_first(search)
        return
    if search.k > 1 or search.filter_count:
        rank_pending(search, first)
        shrink_ball(search, search.best[search.k - 1])
    else:
        prefetch(row_at(&search.index.store, search.pending_slots[count - 1]) if count else NULL)
    if search.tied or search.pending > 2 * search.k + MANY_TIES:
        trim_pending(search)
        if search.tied or search.pending > search.k + MANY_TIES // 2:
            search.tied = True
            settle_pending(search)


cdef void settle_nearest_first(Search* search) noexcept nogil:
    """Settle in order of the lower bound, until no case left can win."""
    cdef float* bounds = search.pending_bounds
    cdef lanes nearest
    cdef float bound
    cdef int i
    while search.pending > 1 and search.k <= MOST_RANKED and search.slack < <float>1e24:
        store(bounds + search.pending, splat(INFINITY))
        nearest = load(bounds)
        for i in range(LANES, search.pending, 16):
            nearest = vmin(nearest, load(bounds + i))
        bound, i = least(nearest), 0
        if bound > search.ball:
            search.pending = 0
            return
        while not at_most(load(bounds + i), splat(bound)):
            i += LANES
        i += first_lane(at_most(load(bounds + i), splat(bound)))
        settle(search, search.pending_slots[i])
        search.pending -= 1
        bounds[i] = bounds[search.pending]
        search.pending_slots[i] = search.pending_slots[search.pending]
    settle_pending(search)


cdef double exact_bound(Search* search, const Node* node, int lane) noexcept nogil:
    """No case in a child is nearer than this, to the last bit."""
    cdef const double* low = low_of(search.index, node, lane)
    cdef const double* high = high_of(search.index, node, lane)
    cdef const Term* term
    cdef double bound = 0, local
    cdef int i, column
    for i in range(search.term_count):
        term = &search.terms[i]
        column = term.column
        if search.index.raw:
            search.corner[i] = nearest_in(low[i], high[i], term.value)
        else:
            local = local_bound(term, low[column], high[column], bits_of(node, column)[lane])
            bound += weigh(term, local, search.squared)
    if search.index.raw:
        return distance_to(search, search.corner)
    return weighted_mean(bound, search.weight, search.squared)


cdef inline bint cannot_win(
    const Search* search, const Node* node, int lane, double bound
) noexcept nogil:
    """Whether a child holds only cases that are further than the k-th best, or tied and later."""
    if search.count < search.k:
        return bound > search.radius
    if bound != search.hits[0].distance:
        return bound > search.hits[0].distance
    return low_of(search.index, node, lane)[search.index.width] > id_at(
        &search.index.store, search.hits[0].slot
    )


cdef inline void sort_by_counting(Search* search) noexcept nogil:
    """Place each of a few cases by how many beat it, which never mispredicts."""
    cdef double distances[256 + 16]
    cdef long long slots[256 + 16]
    cdef long long ranks[16]
    cdef Py_ssize_t i, start, within = 0, count = search.pending
    for i in range(count):
        slots[i] = search.pending_slots[i]
        distances[i] = distance_to(search, row_at(&search.index.store, search.pending_slots[i]))
        within += distances[i] <= search.radius
    for start in range(0, count, 16):
        count_before(distances, slots, count, start, ranks)
        for i in range(start, min(start + 16, count)):
            search.hits[ranks[i - start]] = Hit(distances[i], search.pending_slots[i])
    search.count = min(within, search.k)


cdef inline void finish_results(Search* search) noexcept nogil:
    cdef Hit hit
    cdef int last
    if search.pending > search.k:
        trim_pending(search)
    if search.count == 0 and search.pending <= MAX_LEAF:
        if not reserve_hits(search, search.pending):
            return
        if search.pending == 1:
            last = search.pending_slots[0]
            search.hits[0] = Hit(distance_to(search, row_at(&search.index.store, last)), last)
            search.count = search.hits[0].distance <= search.radius
        else:
            sort_by_counting(search)
        return
    settle_pending(search)
    if search.count < search.k:
        heapify(search.hits, search.count)
    for last in range(search.count - 1, 0, -1):
        hit, search.hits[last] = search.hits[last], search.hits[0]
        sift_down(search.hits, last, 0, hit)
