# The hyperball search, which is exact.
#
# A ball around the query reaches the k-th best case found so far. At each node the search enters
# the children nearest first, since those shrink the ball soonest, and only while the ball overlaps
# their boxes. ball_bounds.pxi has the two tests, and top_k.pxi keeps the ball. A search that
# has read much goes on by sifting all the leaves of a node at once, as sifting.pxi describes.

from dacl._core.search.scratch cimport Scratch
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport at_most, count_lanes, first_lane, lanes, splat
from dacl._core.tree.layout cimport Node, is_leaf


cdef inline int earliest_lane(const Search* search, const Node* node, unsigned mask) noexcept nogil:
    """Of some children, the one that holds the earliest case."""
    cdef int lane = first_lane(mask)
    mask &= mask - 1
    while mask:
        if earliest_id(search, node, first_lane(mask)) < earliest_id(search, node, lane):
            lane = first_lane(mask)
        mask &= mask - 1
    return lane


cdef inline bint is_close_call(const Scratch* scratch, float bound, float slack) noexcept nogil:
    """Whether a box lies so near the edge of the ball that float64 might yet rule it out."""
    return scratch.exact_ball <= (bound + slack + scratch.looseness) * scratch.stretch * scratch.stretch


cdef void hyperball(Search* search, const Node* node) noexcept nogil:
    cdef Scratch* scratch = &search.scratch
    cdef bint is_bounded = not skips_boxes(search, node)
    cdef lanes bounds = child_bounds(search, node) if is_bounded else splat(0)
    cdef unsigned waiting = filter_boxes(search, node)
    # The slack belongs to this node's origin, and a visit to a child may move to another.
    cdef float slack = scratch.slack, bound = 0
    cdef double node_bound = scratch.subtree_bound
    cdef bint node_bound_known = node_bound > 0
    cdef unsigned unsifted = node.leaves, overlapping
    cdef int lane
    search.result.nodes += 1
    # Most often a box holds the query, which spares the search for the least bound.
    cdef unsigned nearest = waiting & at_most(bounds, splat(0))
    if not nearest:
        bound = least_bound(bounds, waiting, &nearest)
    while not ball_within_bounds(search, nearest, bound, slack):
        if is_time_to_sift(search) and nearest & unsifted:
            overlapping = at_most(bounds, splat(scratch.ball + slack))
            waiting &= ~sift_leaves(search, node, waiting & overlapping, is_sweeping=False)
            if is_bounded:
                judge_boxes(search, node, overlapping)
            bound, unsifted = least_bound(bounds, waiting, &nearest), 0
            continue
        lane = first_lane(nearest)
        if scratch.eager:
            # Ties go to the earlier case, so of equally near children the earliest is entered first.
            if not node_bound_known and bound > 0 and count_lanes(nearest) > 1:
                node_bound = exact_bound(search, node.link.parent, node.link.lane)
                node_bound_known = True
            lane, scratch.subtree_bound = earliest_lane(search, node, nearest), node_bound
            if cannot_win(search, node, lane, node_bound):
                waiting &= ~nearest  # the others are later still
            elif is_close_call(scratch, bound, slack):
                scratch.subtree_bound = exact_bound(search, node, lane)
        # The next child is chosen now, so that the processor can overlap that with this visit.
        waiting &= ~(1U << lane)
        bound = least_bound(bounds, waiting, &nearest)
        if scratch.eager and cannot_win(search, node, lane, scratch.subtree_bound):
            continue
        if is_leaf(node, lane):
            visit_leaf(search, node, lane)
        elif node.is_hub:
            visit_tree(search, <const Node*>node.children[lane])
        else:
            hyperball(search, <const Node*>node.children[lane])
    scratch.subtree_bound = node_bound
