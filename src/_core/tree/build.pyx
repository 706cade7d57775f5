"""Bulk building: up to fifteen binary splits are folded into each node."""

from libc.math cimport log2
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from dacl._core.tree.bounding_boxes cimport choose_origin, fill_leaf, fit_node, measure_ranges
from dacl._core.simd.lanes cimport prefetch
from dacl._core.tree.layout cimport LANES, Leaf, Store, row_at, size_of
from dacl._core.tree.nodes cimport (
    add_split, axis_above, claim_rows, free_node, gather_slots, new_leaf, new_node, set_child,
)
from dacl._core.tree.split_rules cimport Split, draw_sample, split_cases


cdef extern from "Python.h":
    int PyErr_CheckSignals()

cdef enum:
    FAN_OUT = 11  # sizes that grow by this factor a level leave nodes nearly full
    NODE_SAMPLE = 2048
    DEALT_FROM = 16384
    CELLS_BETWEEN_SIGNALS = 4000000

cdef struct Build:
    Index* index
    const Tree* tree
    double* scratch
    int even_depth  # from this depth on, skew has cost enough and splits take the median
    bint interruptible
    int64_t cells
    int* sample


cdef bint interrupted(Build* build, int count) noexcept nogil:
    """Whether a signal handler raised. Its exception is left set for the caller."""
    build.cells += <int64_t>count * (build.index.width + 8)
    if not build.interruptible or build.cells < CELLS_BETWEEN_SIGNALS:
        return False
    build.cells = 0
    with gil:
        return PyErr_CheckSignals() != 0


cdef inline void fetch_row(const Store* store, int slot) noexcept nogil:
    prefetch(row_at(store, slot))
    prefetch(row_at(store, slot) + store.width)


cdef struct Parts:
    # Where each child's cases start among its parent's, and its depth in binary splits.
    int starts[16]
    int depths[16]


cdef void split_node(
    Build* build, Node* node, Parts* parts, int* slots, int count, double stands_for,
    double largest, int last_axis,
) noexcept nogil:
    """Split the largest child in turn, until none exceeds `largest` or the node is full."""
    cdef int lane, other, size
    cdef unsigned alike = 0
    cdef Split split
    node.count, node.sizes[0], parts.starts[0] = 1, count, 0
    while node.count < LANES:
        lane = size = 0
        for other in range(node.count):
            if node.sizes[other] > size and not alike >> other & 1:
                lane, size = other, node.sizes[other]
        if size < 2 or size * stands_for <= largest:
            return
        split = split_cases(
            build.index, build.tree, slots + parts.starts[lane], size,
            axis_above(node, lane) if node.count > 1 else last_axis,
            parts.depths[lane] >= build.even_depth, build.scratch, stands_for,
        )
        if split.axis == build.index.width and node.count > 1 and node.splits.axes[0] != split.axis:
            alike |= 1U << lane  # identical cases get a node of their own, to be passed over as one
            continue
        other = add_split(node, lane, split.axis, split.value)
        node.sizes[lane], node.sizes[other] = split.left, size - split.left
        parts.starts[other] = parts.starts[lane] + split.left
        parts.depths[lane] = parts.depths[other] = parts.depths[lane] + 1


cdef void deal(Build* build, Node* node, Parts* parts, int* slots, int count, int turns) noexcept nogil:
    """Sort cases to a node's children, reading each row once. `turns` is its depth in splits."""
    # Steps 0 to 14 are the splits. Step 16 + lane is a child and leads to itself, so that every
    # case takes as many steps and no branch is mispredicted.
    cdef unsigned char following[32][2]
    cdef int axes[32]
    cdef double values[32]
    cdef int ends[16]
    cdef int* dealt = <int*>build.scratch
    cdef unsigned char* lanes = <unsigned char*>(dealt + count)
    cdef int i, side, step, lane, _turn
    cdef const double* row
    for step in range(32):
        axes[step] = node.splits.axes[step] if step < node.count - 1 else 0
        values[step] = node.splits.values[step] if step < node.count - 1 else 0
        for side in range(2):
            i = node.splits.sides[step][side] if step < node.count - 1 else step
            following[step][side] = i if i >= 0 else LANES + ~i
    for lane in range(LANES):
        node.sizes[lane] = 0
    for i in range(count):
        fetch_row(&build.index.store, slots[min(i + 48, count - 1)])
        row, step = row_at(&build.index.store, slots[i]), node.splits.top
        for _turn in range(turns):
            step = following[step][not row[axes[step]] <= values[step]]
        lanes[i] = step - LANES
    for i in range(count):
        node.sizes[lanes[i]] += 1
    for lane in range(node.count):
        parts.starts[lane] = ends[lane] = ends[lane - 1] + node.sizes[lane - 1] if lane else 0
    for i in range(count):
        dealt[ends[lanes[i]]] = slots[i]
        ends[lanes[i]] += 1
    memcpy(slots, dealt, count * sizeof(int))


cdef Node* build_node(Build* build, int* slots, int count, int depth, int last_axis) noexcept nogil:
    cdef Index* index = build.index
    cdef Node* node = new_node(index)
    cdef Parts parts
    cdef int lane, i, size, deepest = depth
    cdef double largest = build.tree.leaf_size
    cdef void* child
    if node == NULL:
        return NULL
    while largest * FAN_OUT < count:
        largest *= FAN_OUT
    parts.depths[0] = depth
    cdef bint sampled = count >= DEALT_FROM and not build.tree.cycle
    if not sampled:
        split_node(build, node, &parts, slots, count, 1, largest, last_axis)
    else:
        # These rows do not fit in the cache, so a sample chooses all the node's splits.
        draw_sample(slots, count, build.sample, NODE_SAMPLE)
        split_node(
            build, node, &parts, build.sample, NODE_SAMPLE, <double>count / NODE_SAMPLE, largest,
            last_axis,
        )
        for lane in range(node.count):
            deepest = max(deepest, parts.depths[lane])
        deal(build, node, &parts, slots, count, deepest - depth)
    for lane in range(node.count):
        size = node.sizes[lane]
        if size <= build.tree.leaf_size:
            child = NULL if interrupted(build, size) else new_leaf(index, size)
            if child != NULL:
                fill_leaf(index, node, lane, <Leaf*>child, slots + parts.starts[lane], size)
        else:
            if sampled and size < DEALT_FROM:
                for i in range(size):
                    fetch_row(&index.store, slots[parts.starts[lane] + i])
            # A sample cannot tell that all of a child's cases are alike.
            last_axis = -1 if sampled else axis_above(node, lane)
            child = build_node(build, slots + parts.starts[lane], size, parts.depths[lane], last_axis)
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
    cdef int sample[NODE_SAMPLE]
    cdef Build build = Build(index, tree, scratch, even_depth, interruptible, 0, &sample[0])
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
