"""Keeps a changing tree shallow and dense, with no long pause.

A full leaf splits. A full node splits too, as in a K-D-B tree (Robinson 1981), if one of its
splits parts its children cleanly; that is what absorbs sorted arrival. Otherwise the tree deepens,
and a subtree too deep for its size is rebuilt, as in a scapegoat tree (Galperin and Rivest 1993).
"""

from libc.math cimport INFINITY, log2
from libc.stdint cimport int64_t

from dacl._core.tree.binning cimport bin_leaf
from dacl._core.tree.bounding_boxes cimport choose_origin, fill_leaf, fit_node, measure_ranges, write_lane
from dacl._core.tree.build cimport rebuild
from dacl._core.tree.layout cimport (
    LANES, MISSING_BIT, Node, bits_of, high_of, low_of, size_of, slot_at,
)
from dacl._core.tree.nodes cimport (
    add_split, axis_above, free_leaf, free_node, keep_lanes, new_leaf, new_node, set_child,
)
from dacl._core.tree.hubs cimport drop_node, retire_root, wrap_node
from dacl._core.tree.splitting cimport Span, Split, split_cases
from dacl._core.tree.workspace cimport Workspace, reserve_workspace


cdef enum:
    FEWEST_CHILDREN = 4  # on either side of a node that splits
    CELLS_AT_ONCE = 49152  # a rebuild of more would be a noticeable pause
    DEEPEST = 64  # bounds recursion, even in a tree that asked for no balancing


cdef bint small(const Index* index, const Tree* tree, int size) noexcept nogil:
    return <int64_t>size * (index.width + 4) * (1 + LANES // tree.leaf_size) <= CELLS_AT_ONCE


cdef unsigned left_of(const Index* index, const Node* node, int split) noexcept nogil:
    """The children left of a split's plane, or 0 if the plane cuts through a child."""
    cdef int axis = node.splits.axes[split], lane
    cdef double value = node.splits.values[split], low
    cdef unsigned left = 0
    cdef bint missing
    for lane in range(LANES):
        low = low_of(index, node, lane)[axis]
        missing = axis < index.width and bits_of(node, axis)[lane] & MISSING_BIT != 0
        if not missing and high_of(index, node, lane)[axis] <= value:
            left |= 1U << lane
        elif low <= value and low != INFINITY:
            return 0
    return left


cdef bint make_room(Index* index, Node* node) noexcept nogil:
    """Split a full node, if that can be done evenly. Its children may move to a sibling."""
    cdef int split, lane, count, best = -1, evenness = FEWEST_CHILDREN - 1
    cdef unsigned left, best_left = 0
    cdef Node* sibling
    if node.count < LANES:
        return True
    for split in range(LANES - 1):
        left, count = left_of(index, node, split), 0
        for lane in range(LANES):
            count += left >> lane & 1
        # Parting by id is only sound among identical cases, which a lower split may not span.
        if node.splits.axes[split] == index.width and not all_alike(index, node):
            continue
        if min(count, LANES - count) > evenness:
            best, best_left, evenness = split, left, min(count, LANES - count)
    if best < 0:
        return False
    if node.tree != NULL and wrap_node(index, node, False) == NULL:
        return False
    sibling = new_node(index) if make_room(index, node.link.parent) else NULL
    if sibling == NULL:
        return False
    lane = add_split(
        node.link.parent, node.link.lane, node.splits.axes[best], node.splits.values[best]
    )
    set_child(node.link.parent, lane, sibling, False)
    keep_lanes(index, sibling, node, ~best_left)
    keep_lanes(index, node, node, best_left)
    sibling.changes = node.changes
    fit_node(index, node)
    fit_node(index, sibling)
    return True


cdef bint all_alike(const Index* index, const Node* node) noexcept nogil:
    cdef const double* low = low_of(index, node.link.parent, node.link.lane)
    cdef const double* high = high_of(index, node.link.parent, node.link.lane)
    cdef int axis
    for axis in range(index.width):
        if index.weights[axis] != 0 and low[axis] < high[axis]:
            return False
    return True


cdef void split_leaf(Index* index, Tree* tree, Leaf* leaf, Workspace work) noexcept nogil:
    cdef int size = size_of(leaf), position, lane, other
    cdef bint deepen = not make_room(index, leaf.link.parent)
    cdef Node* node = leaf.link.parent
    for position in range(size):
        work.slots[position] = slot_at(leaf, index.width, position)[0]
    # Cases that arrived after a split by id need not be alike.
    cdef int last_axis = min(axis_above(node, leaf.link.lane), index.width - 1)
    cdef Split split = split_cases(index, tree, tree.rule, work, Span(0, size, 1), last_axis)
    cdef Leaf* left = new_leaf(index, split.left + 1)
    cdef Leaf* right = new_leaf(index, size - split.left + 1)
    cdef Node* holder = new_node(index) if deepen else node
    if left == NULL or right == NULL or holder == NULL:
        free_leaf(index, left)
        free_leaf(index, right)
        free_node(index, holder if deepen else NULL)
        return
    lane = leaf.link.lane
    if deepen:
        set_child(node, lane, holder, False)
        holder.count, lane = 1, 0
    free_leaf(index, leaf)
    other = add_split(holder, lane, split.axis, split.value)
    fill_leaf(index, holder, lane, left, &work.slots[0], split.left)
    fill_leaf(index, holder, other, right, &work.slots[split.left], size - split.left)
    write_lane(index, holder, lane)
    write_lane(index, holder, other)
    bin_leaf(index, holder, lane)
    bin_leaf(index, holder, other)
    if deepen:
        choose_origin(index, holder, False)
        rebuild_scapegoat(index, tree, holder)


cdef void rebuild_scapegoat(Index* index, Tree* tree, Node* node) noexcept nogil:
    cdef int height = 1, size
    while not node.is_hub:
        size = size_of(node)
        if height > (1 + log2(1.0 + size // tree.leaf_size) / 2 if tree.balance else DEEPEST):
            # Waiting for enough changes spreads the cost, also where no build could do better.
            if small(index, tree, size):
                if 2 * node.changes >= size:
                    rebuild(index, tree, node)
                    return
            elif tree.retired == NULL and 16 * tree.root.changes >= tree.size:
                retire_root(tree, tree)
                return
        node, height = node.link.parent, height + 1


cdef void after_growth(Index* index, Tree* tree, Leaf* leaf) noexcept nogil:
    cdef Node* node = leaf.link.parent
    cdef int size = size_of(leaf)
    # New cases may drift from the origins above them, which is checked for one case in 32.
    if size > tree.leaf_size or size % 32 == 2:
        measure_ranges(index, index.store.end)
        while node != index.apex:
            choose_origin(index, node, False)
            node = node.link.parent
    if size > tree.leaf_size and reserve_workspace(index, size):
        split_leaf(index, tree, leaf, <Workspace>index.workspace)


cdef void after_loss(Index* index, Tree* tree, Leaf* leaf) noexcept nogil:
    """Free a leaf that is empty, and rebuild the highest node whose leaves are under a quarter full."""
    cdef Node* node = leaf.link.parent
    cdef Node* sparse = NULL
    if size_of(leaf) == 0:
        if node.count == 1:
            drop_node(index, node)
            return
        keep_lanes(index, node, node, ~(1U << leaf.link.lane))
        free_leaf(index, leaf)
    while not node.is_hub and 4 * size_of(node) < LANES * tree.leaf_size:
        if node.count > 1 and 4 * size_of(node) < node.count * tree.leaf_size:
            sparse = node if 4 * node.changes >= size_of(node) else sparse
        node = node.link.parent
    if sparse != NULL:
        rebuild(index, tree, sparse)


cdef void renew(Index* index, Tree* tree) noexcept nogil:
    """Rebuild a whole tree: at once if it is small, else over the changes that follow."""
    if tree.retired != NULL or tree.root == NULL:
        return
    if small(index, tree, tree.size):
        rebuild(index, tree, tree.root)
    else:
        retire_root(tree, tree)
