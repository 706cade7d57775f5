"""Building a k-d tree over many cases at once, from the top down.

Splits are binary, but up to fifteen of them are folded into one node with sixteen children, whose
boxes a search can bound in one vector pass. The cases are slots in a Workspace, which each split
sorts to its two sides.
"""

from libc.limits cimport INT_MAX
from libc.math cimport log2
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from dacl._core.simd.lanes cimport prefetch
from dacl._core.tree.binning cimport bin_leaves
from dacl._core.tree.bounding_boxes cimport choose_origin, fill_leaf, fit_node, measure_ranges
from dacl._core.tree.layout cimport (
    LANES, MEDIAN, Leaf, SplitRule, Store, is_child, lane_of, pointer_to_root, row_at, size_of,
)
from dacl._core.tree.nodes cimport (
    add_split, axis_above, claim_rows, free_node, gather_slots, new_leaf, new_node, set_child,
)
from dacl._core.tree.splitting cimport Span, Split, draw_sample, split_cases
from dacl._core.tree.workspace cimport NODE_SAMPLE, SPLIT_SAMPLE, reserve_workspace, trim_workspace


cdef extern from "Python.h":
    int PyErr_CheckSignals()

cdef enum:
    FAN_OUT = 11  # sizes that grow by this factor a level leave nodes nearly full
    UNCACHED_CASES = 16384  # the rows of this many do not fit in the cache
    BUILT_CELLS_BETWEEN_SIGNALS = 4000000

cdef struct Build:
    Index* index
    const Tree* tree
    int median_depth  # from this depth on, skew has cost enough and splits take the median
    bint interruptible
    int64_t cells

cdef struct Parts:
    # Where each child's cases start in the workspace, and its depth in binary splits.
    int starts[LANES]
    int depths[LANES]


cdef bint interrupted(Build* build, int count) noexcept nogil:
    """Whether a signal handler raised. Its exception is left set for the caller."""
    build.cells += <int64_t>count * (build.index.width + 8)
    if not build.interruptible or build.cells < BUILT_CELLS_BETWEEN_SIGNALS:
        return False
    build.cells = 0
    with gil:
        return PyErr_CheckSignals() != 0


cdef inline void fetch_row(const Store* store, int slot) noexcept nogil:
    prefetch(row_at(store, slot))
    prefetch(row_at(store, slot) + store.width)


cdef void split_node(
    Build* build, Workspace work, Node* node, Parts* parts, Span cases, double largest, int last_axis
) noexcept nogil:
    """Split the largest child in turn, until none exceeds `largest` or the node is full."""
    cdef int lane, other, size
    cdef unsigned alike = 0
    cdef SplitRule rule
    cdef Split split
    node.count, node.sizes[0], parts.starts[0] = 1, cases.count, cases.start
    while node.count < LANES:
        lane = size = 0
        for other in range(node.count):
            if node.sizes[other] > size and not alike >> other & 1:
                lane, size = other, node.sizes[other]
        if size < 2 or size * cases.stands_for <= largest:
            return
        rule = MEDIAN if parts.depths[lane] >= build.median_depth else build.tree.rule
        split = split_cases(
            build.index, build.tree, rule, work, Span(parts.starts[lane], size, cases.stands_for),
            axis_above(node, lane) if node.count > 1 else last_axis,
        )
        if split.axis == build.index.width and node.count > 1 and node.splits.axes[0] != split.axis:
            alike |= 1U << lane  # identical cases get a node of their own, to be passed over as one
            continue
        other = add_split(node, lane, split.axis, split.value)
        node.sizes[lane], node.sizes[other] = split.left, size - split.left
        parts.starts[other] = parts.starts[lane] + split.left
        parts.depths[lane] = parts.depths[other] = parts.depths[lane] + 1


cdef void find_children(
    const Store* store, const Node* node, int turns, const int[::1] slots, Span cases,
    unsigned char[::1] lanes,
) noexcept nogil:
    """The lane of each case, reading its row once. `turns` is the node's depth in splits."""
    # Steps 0 to 14 are the splits. Step 16 + lane is a child and leads to itself, so that every
    # case takes as many steps and no branch is mispredicted.
    cdef unsigned char following[2 * LANES][2]
    cdef int axes[2 * LANES]
    cdef double values[2 * LANES]
    cdef int i, side, step, branch, _turn
    cdef bint is_split
    cdef const double* row
    for step in range(2 * LANES):
        is_split = step < node.count - 1
        axes[step] = node.splits.axes[step] if is_split else 0
        values[step] = node.splits.values[step] if is_split else 0
        for side in range(2):
            branch = node.splits.sides[step][side] if is_split else step
            following[step][side] = LANES + lane_of(branch) if is_child(branch) else branch
    for i in range(cases.count):
        fetch_row(store, slots[cases.start + min(i + 48, cases.count - 1)])
        row, step = row_at(store, slots[cases.start + i]), node.splits.top
        for _turn in range(turns):
            step = following[step][not row[axes[step]] <= values[step]]
        lanes[i] = step - LANES


cdef void sort_to_children(
    Node* node, Parts* parts, int[::1] slots, Span cases, const unsigned char[::1] lanes, int[::1] moved
) noexcept nogil:
    """A counting sort of the cases by their lanes."""
    cdef int ends[LANES]
    cdef int i, lane, start = 0
    for lane in range(LANES):
        node.sizes[lane] = 0
    for i in range(cases.count):
        node.sizes[lanes[i]] += 1
    for lane in range(node.count):
        parts.starts[lane], ends[lane] = cases.start + start, start
        start += node.sizes[lane]
    for i in range(cases.count):
        moved[ends[lanes[i]]] = slots[cases.start + i]
        ends[lanes[i]] += 1
    memcpy(&slots[cases.start], &moved[0], cases.count * sizeof(int))


cdef void split_node_by_sample(
    Build* build, Workspace work, Node* node, Parts* parts, Span cases, double largest, int last_axis
) noexcept nogil:
    """Let a sample choose all of a node's splits, and only then pass over its cases."""
    cdef int lane, depth = parts.depths[0], deepest = depth
    cdef Span sample = draw_sample(work.slots, cases, work.room + SPLIT_SAMPLE, NODE_SAMPLE)
    split_node(build, work, node, parts, sample, largest, last_axis)
    for lane in range(node.count):
        deepest = max(deepest, parts.depths[lane])
    find_children(&build.index.store, node, deepest - depth, work.slots, cases, work.ways)
    sort_to_children(node, parts, work.slots, cases, work.ways, work.moved)


cdef Node* build_node(Build* build, Workspace work, Span cases, int depth, int last_axis) noexcept nogil:
    cdef Index* index = build.index
    cdef Node* node = new_node(index)
    cdef Parts parts
    cdef Span part
    cdef int lane, i
    cdef double largest = build.tree.leaf_size
    cdef void* child
    if node == NULL:
        return NULL
    while largest * FAN_OUT < cases.count:
        largest *= FAN_OUT
    parts.depths[0] = depth
    cdef bint sampled = cases.count >= UNCACHED_CASES and not build.tree.cycle
    if sampled:
        split_node_by_sample(build, work, node, &parts, cases, largest, last_axis)
    else:
        split_node(build, work, node, &parts, cases, largest, last_axis)
    for lane in range(node.count):
        part = Span(parts.starts[lane], node.sizes[lane], 1)
        if part.count <= build.tree.leaf_size:
            child = NULL if interrupted(build, part.count) else new_leaf(index, part.count)
            if child != NULL:
                fill_leaf(index, node, lane, <Leaf*>child, &work.slots[part.start], part.count)
        else:
            if sampled and part.count < UNCACHED_CASES:
                for i in range(part.count):
                    fetch_row(&index.store, work.slots[part.start + i])
            # A sample cannot tell that all of a child's cases are alike.
            last_axis = -1 if sampled else axis_above(node, lane)
            child = build_node(build, work, part, parts.depths[lane], last_axis)
            if child != NULL:
                set_child(node, lane, child, False)
                fit_node(index, <Node*>child)
                choose_origin(index, <Node*>child, True)
        if child == NULL:
            free_node(index, node)
            return NULL
    return node


cdef Node* build_tree(
    Index* index, const Tree* tree, Workspace work, int count, bint interruptible
) noexcept nogil:
    """Build over the first `count` slots of the workspace, and return a root that hangs nowhere yet.

    NULL means no memory, or a signal. Some rows may then name leaves that have gone, so the caller
    must `claim_rows` again.
    """
    cdef int median_depth = <int>(3 * log2(1.0 + count // tree.leaf_size)) + (48 if tree.cycle else 8)
    cdef Build build = Build(index, tree, median_depth, interruptible, 0)
    return build_node(&build, work, Span(0, count, 1), 0, -1)


cdef Node* empty_tree(Index* index) noexcept nogil:
    """A root with one empty leaf, or NULL for want of memory."""
    cdef Node* root = new_node(index)
    cdef Leaf* leaf = new_leaf(index, 0) if root != NULL else NULL
    if leaf == NULL:
        free_node(index, root)
        return NULL
    root.count = 1
    fill_leaf(index, root, 0, leaf, NULL, 0)
    return root


cdef void replace_node(Index* index, Node* old, Node* new) noexcept nogil:
    """Put `new` where `old` hangs, also as its tree's root, and leave `old` to the caller."""
    set_child(old.link.parent, old.link.lane, new, False)
    new.tree, new.next_retired = old.tree, old.next_retired
    if old.tree != NULL:
        pointer_to_root(old)[0] = new
    old.tree, old.next_retired = NULL, NULL


cdef void rebuild(Index* index, Tree* tree, Node* node) noexcept nogil:
    """Build a subtree afresh, in one pause. Without memory it stays as it is, which is still correct."""
    if not reserve_workspace(index, size_of(node)):
        return
    measure_ranges(index, index.store.end)
    cdef int count = gather_slots(index, node, &(<Workspace>index.workspace).slots[0])
    cdef Node* fresh = build_tree(index, tree, <Workspace>index.workspace, count, False)
    trim_workspace(index)
    if fresh == NULL:
        claim_rows(index, node)
        return
    replace_node(index, node, fresh)
    free_node(index, node)
    choose_origin(index, fresh, True)
    bin_leaves(index, fresh, INT_MAX)
