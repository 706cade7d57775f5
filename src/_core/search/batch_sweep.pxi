# The hyperball search for many queries at once, where the tree prunes little.
#
# Each such query would read most of the tree from memory. So each first visits its own nearest
# leaf, to get a ball, and then all walk the tree together and share every leaf while it is in cache.

from libc.math cimport NAN

from dacl._core.search.searcher cimport MOST_TOGETHER, Search
from dacl._core.simd.lanes cimport at_most, first_lane, lanes, pick, splat, store, sub, vmax
from dacl._core.tree.layout cimport LANES, SCAN, Leaf, Node, is_leaf


cdef void visit_nearest_leaf(Search* search, const Node* node) noexcept nogil:
    cdef unsigned children
    cdef int lane
    while True:
        least_bound(child_bounds(search, node), (1U << node.count) - 1, &children)
        lane = first_lane(children) if children else 0
        if is_leaf(node, lane):
            search.scratch.first_leaf = <const Leaf*>node.children[lane]
            visit_leaf(search, node, lane)
            return
        node = <const Node*>node.children[lane]


cdef inline void note_bounds(Search* search, const Node* node, float* noted) noexcept nogil:
    """Each child's bound less the slack, or NaN, which overlaps no ball, if it needs no visit."""
    cdef lanes bounds = splat(0)
    cdef unsigned children = (1U << node.count) - 1
    if search.scratch.first_leaf.link.parent == node:
        children &= ~(1U << search.scratch.first_leaf.link.lane)
    if search.question.strategy != SCAN:
        bounds = child_bounds(search, node)
        bounds = vmax(sub(bounds, splat(search.scratch.slack)), splat(0))
        children &= filter_boxes(search, node) & at_most(bounds, splat(search.scratch.ball))
        if is_time_to_sift(search) and children & node.leaves:
            children &= ~sift_leaves(search, node, children, is_sweeping=True)
    store(noted, pick(children, bounds, splat(NAN)))
    search.result.nodes += 1


cdef void sweep(Search** searches, unsigned active, const Node* node) noexcept nogil:
    """Take each child in turn to those of the `active` searches whose balls overlap it."""
    cdef float bounds[MOST_TOGETHER][LANES]
    cdef unsigned waiting = active, overlapping
    cdef int i, lane
    while waiting:
        i, waiting = first_lane(waiting), waiting & (waiting - 1)
        note_bounds(searches[i], node, bounds[i])
    for lane in range(node.count):
        waiting, overlapping = active, 0
        while waiting:
            i, waiting = first_lane(waiting), waiting & (waiting - 1)
            if not bounds[i][lane] <= searches[i].scratch.ball:
                continue
            if not is_leaf(node, lane):
                overlapping |= 1U << i
            else:
                visit_leaf(searches[i], node, lane)
        if overlapping:
            sweep(searches, overlapping, <const Node*>node.children[lane])


cdef inline void sweep_together(Search** searches, int count, const Node* top) noexcept nogil:
    cdef int i
    for i in range(count):
        visit_nearest_leaf(searches[i], top)
    sweep(searches, 0xFFFFFFFFU >> (MOST_TOGETHER - count), top)
    for i in range(count):
        measure_survivors(searches[i])
        finish_top_k(searches[i])
