"""Single cases entering, moving within and leaving the forest."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from dacl._core.tree.rebalance cimport after_growth, after_loss
from dacl._core.tree.binning cimport bin_case, bin_leaf, move_binned_case
from dacl._core.tree.bounding_boxes cimport tighten, widen, write_case
from dacl._core.tree.build cimport empty_tree
from dacl._core.tree.layout cimport (
    LANES, MAX_LEAF, Leaf, Node, branch_for, cell_at, is_binned, is_child, is_leaf, lane_of, leaf_cell,
    position_of, root_above, row_at, size_of, slot_at,
)
from dacl._core.tree.nodes cimport grow_leaf, slot_at_rank
from dacl._core.tree.hubs cimport hub_with_room, plant_root


cdef enum:
    MOVES_PER_CHANGE = 16


cdef Leaf* leaf_with_room(Index* index, Tree* tree, const double* row) noexcept nogil:
    """The leaf that a row belongs in, with space for it. NULL means no memory."""
    cdef Node* node = tree.root
    cdef Node* hub
    cdef Leaf* leaf
    cdef int branch
    if node == NULL:
        hub = hub_with_room(index)
        node = empty_tree(index) if hub != NULL else NULL
        if node == NULL:
            return NULL
        plant_root(index, hub, tree, node)
        bin_leaf(index, node, 0)
    while True:
        branch = node.splits.top
        while not is_child(branch):
            branch = branch_for(&node.splits, branch, row)
        if is_leaf(node, lane_of(branch)):
            break
        node = <Node*>node.children[lane_of(branch)]
    leaf = <Leaf*>node.children[lane_of(branch)]
    if node.sizes[lane_of(branch)] < leaf.room:
        return leaf
    return grow_leaf(index, leaf) if leaf.room < MAX_LEAF else NULL


cdef Tree* unlink(Index* index, Leaf* leaf, int slot) noexcept nogil:
    cdef Tree* tree = root_above(leaf).tree
    cdef int position = position_of(leaf, index.width, slot)
    cdef unsigned* hole = <unsigned*>cell_at(leaf, index.width, position)
    cdef unsigned* last = <unsigned*>cell_at(leaf, index.width, size_of(leaf) - 1)
    cdef int axis
    for axis in range(index.width + 1):
        hole[axis * LANES] = last[axis * LANES]
    if is_binned(leaf):
        move_binned_case(index, leaf, size_of(leaf) - 1, position)
    leaf_cell(&index.store, slot)[0] = NULL
    tighten(index, leaf, row_at(&index.store, slot))
    tree.size -= 1
    index.store.live -= 1
    return tree


cdef bint place(Index* index, Tree* tree, int slot, const double* values) noexcept nogil:
    """Put a row in a tree, out of any it was in. False means no memory, and nothing changed.

    `values`, unless NULL, are the row's new values followed by its id.
    """
    cdef double* row = row_at(&index.store, slot)
    cdef Leaf* leaf = leaf_with_room(index, tree, <const double*>row if values == NULL else values)
    cdef Leaf* former = leaf_cell(&index.store, slot)[0]
    cdef Tree* former_tree = NULL
    if leaf == NULL:
        return False
    if former != NULL:
        former_tree = unlink(index, former, slot)
    if values != NULL:
        memcpy(row, values, index.width * sizeof(double))
    slot_at(leaf, index.width, size_of(leaf))[0] = slot
    write_case(index, leaf, size_of(leaf))
    if is_binned(leaf):
        bin_case(index, leaf, size_of(leaf), row)
    leaf_cell(&index.store, slot)[0] = leaf
    widen(index, leaf, row)
    tree.size += 1
    index.store.live += 1
    if former != NULL:
        after_loss(index, former_tree, former)
    after_growth(index, tree, leaf_cell(&index.store, slot)[0])
    return True


cdef void displace(Index* index, int slot) noexcept nogil:
    cdef Leaf* leaf = leaf_cell(&index.store, slot)[0]
    after_loss(index, unlink(index, leaf, slot), leaf)


cdef int random_slot(Index* index, const Node* node) noexcept nogil:
    # This is Knuth's 64-bit linear congruential generator, whose high bits are the good ones.
    index.random = index.random * 6364136223846793005ULL + 1442695040888963407ULL
    return slot_at_rank(index, node, (index.random >> 33) * <uint64_t>size_of(node) >> 31)


cdef void take_in_retired(Index* index, Tree* tree) noexcept nogil:
    """Move a few cases from a retired root. Their random order grows a balanced tree."""
    cdef int _move
    for _move in range(MOVES_PER_CHANGE):
        if tree.retired == NULL or not place(index, tree, random_slot(index, tree.retired), NULL):
            return
        if tree.retired == NULL and tree.root != NULL:
            tree.root.changes = 0
