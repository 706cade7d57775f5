# The searches: hyperball, PME, descent and scan. Compiled once for each instruction set.

from libc.math cimport INFINITY, NAN

from dacl._core.simd.lanes cimport (
    at_most, count_lanes, first_lane, lanes, least, load, pick, splat, store, sub, vmax,
)
from dacl._core.tree.layout cimport (
    EXACT, LANES, PER_TREE, PME, SCAN, Leaf, Node, Strategy, Tree, cell_at, is_leaf,
    lanes_under, low_of,
)
from dacl._core.search.searcher cimport PACKET, Hit, Search, distance_to

include "kernels.pxi"
include "top_k.pxi"


cdef void visit_leaf(Search* search, const Node* node, int lane) noexcept nogil:
    cdef const Leaf* leaf = <const Leaf*>node.children[lane]
    cdef int size = node.sizes[lane], width = search.index.width
    cdef const float* cells = cell_at(leaf, width, 0)
    cdef float space[256 + 16]
    cdef float* distances = <float*>((<size_t>&space[0] + 63) & ~<size_t>63)
    cdef lanes nearest
    cdef double floor = search.floor
    search.cases += size
    if search.trace != NULL:
        search.trace[search.traced] = leaf
        search.traced += 1
    if node.origin != search.origin:
        aim(search, node.origin)
    if search.index.raw and search.squared:
        nearest = measure_leaf(search, cells, size, distances, True, True)
    elif search.index.raw:
        nearest = measure_leaf(search, cells, size, distances, True, False)
    elif search.squared:
        nearest = measure_leaf(search, cells, size, distances, False, True)
    else:
        nearest = measure_leaf(search, cells, size, distances, False, False)
    if at_most(nearest, splat(search.ball + search.slack)):
        offer_leaf(search, node, lane, distances, nearest)
        search.floor = floor


cdef inline lanes child_bounds(Search* search, const Node* node) noexcept nogil:
    cdef lanes bounds
    if node.origin != search.origin:
        aim(search, node.origin)
    if search.index.raw and search.squared:
        bounds = measure_boxes(search, node, True, True)
    elif search.index.raw:
        bounds = measure_boxes(search, node, True, False)
    elif search.squared:
        bounds = measure_boxes(search, node, False, True)
    else:
        bounds = measure_boxes(search, node, False, False)
    return bounds


cdef inline int earliest_lane(const Search* search, const Node* node, unsigned mask) noexcept nogil:
    cdef int lane = first_lane(mask), other, column = search.index.width
    mask &= mask - 1
    while mask:
        other = first_lane(mask)
        if low_of(search.index, node, other)[column] < low_of(search.index, node, lane)[column]:
            lane = other
        mask &= mask - 1
    return lane


cdef inline float least_bound(lanes bounds, unsigned waiting, unsigned* nearest) noexcept nogil:
    cdef float bound = least(pick(waiting, bounds, splat(INFINITY)))
    nearest[0] = waiting & at_most(bounds, splat(bound))
    return bound


cdef void hyperball(Search* search, const Node* node) noexcept nogil:
    """Visit the children whose boxes the ball overlaps, nearest first.

    One comparison with the nearest that is left rules out all the rest, so a ball within bounds
    ends the search at once.
    """
    cdef lanes bounds = child_bounds(search, node)
    cdef unsigned waiting = filter_boxes(search, node)
    cdef float slack = search.slack, bound = 0, doubt
    cdef double floor = search.floor
    cdef bint floor_known = floor > 0
    cdef int lane
    search.nodes += 1
    # Most often a box holds the query, which spares the search for the least bound.
    cdef unsigned nearest = waiting & at_most(bounds, splat(0))
    if not nearest:
        bound = least_bound(bounds, waiting, &nearest)
    while nearest and bound <= search.ball + slack:
        lane = first_lane(nearest)
        if search.tied:
            if not floor_known and bound > 0 and count_lanes(nearest) > 1:
                floor, floor_known = exact_bound(search, node.link.parent, node.link.lane), True
            lane, search.floor = earliest_lane(search, node, nearest), floor
            doubt = (bound + slack + search.doubt) * search.growth * search.growth
            if cannot_win(search, node, lane, floor):
                waiting &= ~nearest  # the others are later still
            elif search.settled_ball <= doubt:
                search.floor = exact_bound(search, node, lane)
        # The next child is chosen now, so that choosing it overlaps with this visit.
        waiting &= ~(1U << lane)
        bound = least_bound(bounds, waiting, &nearest)
        if search.tied and cannot_win(search, node, lane, search.floor):
            continue
        if is_leaf(node, lane):
            visit_leaf(search, node, lane)
        elif node.shelf:
            visit_tree(search, <const Node*>node.children[lane])
        else:
            hyperball(search, <const Node*>node.children[lane])
    search.floor = floor


cdef void scan(Search* search, const Node* node) noexcept nogil:
    cdef int lane
    for lane in range(node.count):
        if is_leaf(node, lane):
            visit_leaf(search, node, lane)
        else:
            scan(search, <const Node*>node.children[lane])


cdef int near_side(Search* search, const Node* node, int split) noexcept nogil:
    """The query's side of a split. If it does not ask that column, the side with the nearer box."""
    cdef int axis = node.splits.axes[split], i
    if axis < search.term_count and search.terms[axis].column == axis:
        return search.terms[axis].value > node.splits.values[split]
    for i in range(search.term_count):
        if search.terms[i].column == axis:
            return search.terms[i].value > node.splits.values[split]
    cdef lanes bounds = child_bounds(search, node), far = splat(INFINITY)
    cdef unsigned left = lanes_under(&node.splits, node.splits.sides[split][0])
    cdef unsigned right = lanes_under(&node.splits, node.splits.sides[split][1])
    return least(pick(right, bounds, far)) < least(pick(left, bounds, far))


cdef void explore(Search* search, const Node* node, int reference, bint detour) noexcept nogil:
    """Descend to one leaf. With `detour` this is PME: also descend from each turn not taken."""
    cdef int side
    while reference < 0:
        if is_leaf(node, ~reference):
            visit_leaf(search, node, ~reference)
            return
        node = <const Node*>node.children[~reference]
        reference = node.splits.top
        search.nodes += 1
    side = near_side(search, node, reference)
    explore(search, node, node.splits.sides[reference][side], detour)
    if detour or (search.hungry and search.count + search.pending < search.k):
        explore(search, node, node.splits.sides[reference][1 - side], False)


cdef void visit_tree(Search* search, const Node* node) noexcept nogil:
    cdef Strategy strategy = search.strategy
    if node.shelf and strategy != SCAN:
        if node.count == 1:
            visit_tree(search, <const Node*>node.children[0])
        else:
            hyperball(search, node)
        return
    if strategy == PER_TREE:
        strategy = node.tree.strategy
    if strategy == EXACT:
        hyperball(search, node)
    elif strategy == SCAN:
        scan(search, node)
    else:
        search.nodes += 1
        search.approximate = True
        explore(search, node, node.splits.top, strategy == PME)


cdef void probe_trees(Search* search) noexcept nogil:
    """Search the trees with the nearest centres, and further ones while fewer than k are found."""
    cdef Hit last = Hit(-1, -1), nearest, candidate
    cdef const Tree* tree
    cdef const Node* root
    cdef int group, probed = 0
    while probed < search.probe or (
        search.count + search.pending < search.k and search.radius == INFINITY
    ):
        nearest = Hit(INFINITY, search.index.tree_count)
        for group in range(search.index.tree_count):
            tree = search.index.trees[group]
            if tree.size:
                candidate = Hit(distance_to(search, tree.centre) if tree.centre else 0, group)
                if worse(candidate, last) and worse(nearest, candidate):
                    nearest = candidate
        if nearest.slot == search.index.tree_count:
            return
        last, tree, probed = nearest, search.index.trees[nearest.slot], probed + 1
        if tree.root != NULL:
            visit_tree(search, tree.root)
        root = tree.retired
        while root != NULL:
            visit_tree(search, root)
            root = root.next_retired


cdef void sweep(Search** searches, unsigned active, const Node* node) noexcept nogil:
    """Take each child in turn to all the searches whose balls overlap it."""
    cdef float bounds[PACKET][16]
    cdef Search* search
    cdef unsigned waiting = active, overlapping
    cdef int i, lane
    while waiting:
        i, waiting = first_lane(waiting), waiting & (waiting - 1)
        search = searches[i]
        store(bounds[i], splat(0) if search.strategy == SCAN else child_bounds(search, node))
        store(bounds[i], pick(
            filter_boxes(search, node),
            vmax(sub(load(bounds[i]), splat(search.slack)), splat(0)),
            splat(NAN),
        ))
        search.nodes += 1
    for lane in range(node.count):
        waiting, overlapping = active, 0
        while waiting:
            i, waiting = first_lane(waiting), waiting & (waiting - 1)
            if not bounds[i][lane] <= searches[i].ball:
                continue
            if not is_leaf(node, lane):
                overlapping |= 1U << i
            elif node.children[lane] != <void*>searches[i].first_leaf:
                visit_leaf(searches[i], node, lane)
        if overlapping:
            sweep(searches, overlapping, <const Node*>node.children[lane])


cdef void visit_nearest_leaf(Search* search, const Node* node) noexcept nogil:
    cdef unsigned children
    cdef int lane
    while True:
        least_bound(child_bounds(search, node), (1U << node.count) - 1, &children)
        lane = first_lane(children) if children else 0
        if is_leaf(node, lane):
            search.first_leaf = <const Leaf*>node.children[lane]
            visit_leaf(search, node, lane)
            return
        node = <const Node*>node.children[lane]


cdef inline void begin(Search* search) noexcept nogil:
    search.count = search.nodes = search.cases = search.traced = 0
    search.failed = search.hungry = search.approximate = False
    if search.term_count == 0:
        search.weight = 1  # a stored case that is all blank is at distance 0 from the earliest
    prepare_terms(search)
    aim(search, NULL)
    clear_results(search)


cdef inline void run_alone(Search* search, const Node* top) noexcept nogil:
    while search.k:
        if search.probe:
            probe_trees(search)
        else:
            visit_tree(search, top)
        finish_results(search)
        if not search.approximate or search.hungry:
            return
        if search.count == search.k or search.radius < INFINITY:
            return
        begin(search)
        search.hungry = True  # PME or descent met too few cases: go on to further leaves


cdef void run(Search** searches, int count) noexcept nogil:
    cdef const Node* top = <const Node*>searches[0].index.apex.children[0]
    cdef int i
    for i in range(count):
        begin(searches[i])
    if count == 1:
        run_alone(searches[0], top)
        return
    for i in range(count):
        visit_nearest_leaf(searches[i], top)
    sweep(searches, 0xFFFFFFFFU >> (PACKET - count), top)
    for i in range(count):
        finish_results(searches[i])


def entry_point():
    return <size_t>&run
