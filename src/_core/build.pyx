"""Bulk building: up to fifteen binary splits are folded into each node."""

from libc.math cimport log2
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

from dacl._core.boxes cimport choose_origin, fill_leaf, fit_node, measure_ranges
from dacl._core.layout cimport LANES, Leaf, size_of
from dacl._core.nodes cimport (
    add_split, axis_above, claim_rows, free_node, gather_slots, new_leaf, new_node, set_child,
)
from dacl._core.splits cimport Split, split_cases


cdef extern from "Python.h":
    int PyErr_CheckSignals()

cdef enum:
    FAN_OUT = 11  # sizes that grow by this factor a level leave nodes nearly full
    CELLS_BETWEEN_SIGNALS = 4000000

cdef struct Build:
    Index* index
    const Tree* tree
    double* scratch
    int even_depth  # from this depth on, skew has cost enough and splits take the median
    bint interruptible
    int64_t cells


cdef bint interrupted(Build* build, int count) noexcept nogil:
    """Whether a signal handler raised. Its exception is left set for the caller."""
    build.cells += <int64_t>count * (build.index.width + 8)
    if not build.interruptible or build.cells < CELLS_BETWEEN_SIGNALS:
        return False
    build.cells = 0
    with gil:
        return PyErr_CheckSignals() != 0


cdef Node* build_node(Build* build, int* slots, int count, int depth, int last_axis) noexcept nogil:
    cdef Index* index = build.index
    cdef Node* node = new_node(index)
    cdef int starts[16]
    cdef int depths[16]
    cdef int lane, other, size
    cdef int64_t largest_child = build.tree.leaf_size
    cdef Split split
    cdef void* child
    if node == NULL:
        return NULL
    while largest_child * FAN_OUT < count:
        largest_child *= FAN_OUT
    node.count, node.sizes[0], starts[0], depths[0] = 1, count, 0, depth
    while node.count < LANES:
        lane = 0
        for other in range(node.count):
            lane = other if node.sizes[other] > node.sizes[lane] else lane
        size = node.sizes[lane]
        if size <= largest_child:
            break
        split = split_cases(
            index, build.tree, slots + starts[lane], size,
            axis_above(node, lane) if node.count > 1 else last_axis,
            depths[lane] >= build.even_depth, build.scratch,
        )
        other = add_split(node, lane, split.axis, split.value)
        node.sizes[lane], node.sizes[other] = split.left, size - split.left
        starts[other] = starts[lane] + split.left
        depths[lane] = depths[other] = depths[lane] + 1
    for lane in range(node.count):
        size = node.sizes[lane]
        if size <= build.tree.leaf_size:
            child = NULL if interrupted(build, size) else new_leaf(index, size)
            if child != NULL:
                fill_leaf(index, node, lane, <Leaf*>child, slots + starts[lane], size)
        else:
            child = build_node(
                build, slots + starts[lane], size, depths[lane], axis_above(node, lane)
            )
            if child != NULL:
                set_child(node, lane, child, False)
                fit_node(index, <Node*>child)
                choose_origin(index, <Node*>child, True)
        if child == NULL:
            free_node(index, node)
            return NULL
    return node


cdef Node* build_tree(
    Index* index, const Tree* tree, int* slots, int count, bint interruptible
) noexcept nogil:
    """Build over these cases, off to the side. After NULL, their rows must be claimed again."""
    cdef double* scratch = <double*>malloc((<size_t>count + 1) * sizeof(double))
    cdef int even_depth = <int>(3 * log2(1.0 + count // tree.leaf_size)) + (48 if tree.cycle else 8)
    cdef Build build = Build(index, tree, scratch, even_depth, interruptible, 0)
    cdef Node* node = build_node(&build, slots, count, 0, -1) if scratch != NULL else NULL
    free(scratch)
    return node


cdef void replace_node(Index* index, Node* old, Node* new) noexcept nogil:
    """Put `new` where `old` hangs, also as its tree's root, and leave `old` to the caller."""
    cdef Node** cell
    set_child(old.link.parent, old.link.lane, new, False)
    new.tree, new.next_retired = old.tree, old.next_retired
    if old.tree != NULL:
        cell = &old.tree.root if old.tree.root == old else &old.tree.retired
        while cell[0] != old:
            cell = &cell[0].next_retired
        cell[0] = new
    old.tree, old.next_retired = NULL, NULL


cdef void rebuild(Index* index, Tree* tree, Node* node) noexcept nogil:
    """Build a small subtree afresh. Without memory it stays as it is, which is still correct."""
    cdef int* slots = <int*>malloc((<size_t>size_of(node) + 1) * sizeof(int))
    cdef Node* fresh = NULL
    if slots != NULL:
        measure_ranges(index, index.store.end)
        fresh = build_tree(index, tree, slots, gather_slots(index, node, slots), False)
    free(slots)
    if fresh == NULL:
        claim_rows(index, node)
        return
    replace_node(index, node, fresh)
    free_node(index, node)
    choose_origin(index, fresh, True)
