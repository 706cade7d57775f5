"""Memory and wiring of nodes and leaves. A failed allocation returns NULL and changes nothing."""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memmove, memset

from dacl._core.tree.layout cimport (
    BINS, LANES, LEAF_HEADER, Link, Splits, bounds_of, branch_to, is_binned, is_child, is_leaf, lane_of,
    leaf_cell, low_of, node_header, pair_count, size_of, slot_at,
)


cdef void* allocate(Index* index, size_t size) noexcept nogil:
    # aligned_alloc is slow, and absent on Windows, so memory is aligned to a cache line by hand.
    # The byte before it says how much padding that took.
    cdef unsigned char* memory = <unsigned char*>malloc(size + 64)
    if memory == NULL:
        return NULL
    cdef int padding = 64 - (<size_t>memory & 63)
    memory[padding - 1] = padding
    memset(memory + padding, 0, size)
    index.tree_bytes += size + 64
    return memory + padding


cdef void release(Index* index, void* memory, size_t size) noexcept nogil:
    index.tree_bytes -= size + 64
    free(<unsigned char*>memory - (<unsigned char*>memory - 1)[0])


cdef inline size_t leaf_bytes(const Index* index, int room) noexcept nogil:
    return LEAF_HEADER + <size_t>room * (index.width + 1) * sizeof(float)


cdef inline size_t binned_bytes(const Index* index, int room) noexcept nogil:
    return <size_t>room * pair_count(index.width)


cdef size_t bins_bytes(const Index* index) noexcept nogil:
    return index.width * 2 * BINS * sizeof(float)


cdef inline size_t node_bytes(const Index* index) noexcept nogil:
    # After the header come the bounds, the boxes, and room for an origin.
    return node_header() + index.width * 3 * LANES * 4 + (index.width + 1) * (2 * LANES + 1) * 8


cdef Leaf* new_leaf(Index* index, int size) noexcept nogil:
    cdef int room = max(1, (size + LANES - 1) // LANES) * LANES
    cdef Leaf* leaf = <Leaf*>allocate(index, leaf_bytes(index, room))
    if leaf != NULL:
        leaf.room = room
    return leaf


cdef bint reserve_binned(Index* index, Leaf* leaf) noexcept nogil:
    # These lie apart from their leaf and beside those of the next, since a search that rules out most
    # cases reads them three times as fast that way.
    if leaf.binned == NULL:
        leaf.binned = <unsigned char*>allocate(index, binned_bytes(index, leaf.room))
    return leaf.binned != NULL


cdef Leaf* grow_leaf(Index* index, Leaf* leaf) noexcept nogil:
    cdef int size = size_of(leaf), position
    cdef Leaf* grown = new_leaf(index, size + 1)
    if grown == NULL:
        return NULL
    memcpy(
        <char*>grown + LEAF_HEADER,
        <char*>leaf + LEAF_HEADER,
        leaf_bytes(index, leaf.room) - LEAF_HEADER,
    )
    if is_binned(leaf) and reserve_binned(index, grown):
        memcpy(grown.binned, leaf.binned, binned_bytes(index, leaf.room))
    set_child(leaf.link.parent, leaf.link.lane, grown, True)
    leaf.link.parent.binned[leaf.link.lane] = grown.binned
    free_leaf(index, leaf)
    for position in range(size):
        leaf_cell(&index.store, slot_at(grown, index.width, position)[0])[0] = grown
    return grown


cdef void free_leaf(Index* index, Leaf* leaf) noexcept nogil:
    if leaf == NULL:
        return
    if leaf.binned != NULL:
        release(index, leaf.binned, binned_bytes(index, leaf.room))
    release(index, leaf, leaf_bytes(index, leaf.room))


cdef Node* new_node(Index* index) noexcept nogil:
    cdef Node* node = <Node*>allocate(index, node_bytes(index))
    if node != NULL:
        node.boxes = <double*>bounds_of(node, index.width)
        node.splits.top = branch_to(0)
    return node


cdef void free_children(Index* index, Node* node) noexcept nogil:
    cdef int lane
    for lane in range(node.count):
        if is_leaf(node, lane):
            free_leaf(index, <Leaf*>node.children[lane])
        else:
            free_node(index, <Node*>node.children[lane])
    node.count = 0


cdef void free_node(Index* index, Node* node) noexcept nogil:
    if node != NULL:
        free_children(index, node)
        release(index, node, node_bytes(index))


cdef void set_child(Node* node, int lane, void* child, bint leaf) noexcept nogil:
    node.children[lane], node.binned[lane] = child, NULL
    node.leaves = node.leaves & ~(1U << lane) | <unsigned>leaf << lane
    (<Link*>child).parent = node
    (<Link*>child).lane = lane


cdef int split_above(const Node* node, int lane) noexcept nogil:
    cdef int split
    for split in range(node.count - 1):
        if branch_to(lane) in (node.splits.sides[split][0], node.splits.sides[split][1]):
            return split
    return -1


cdef int axis_above(const Node* node, int lane) noexcept nogil:
    cdef int split = split_above(node, lane)
    return node.splits.axes[split] if split >= 0 else -1


cdef int add_split(Node* node, int lane, int axis, double value) noexcept nogil:
    """Part a lane in two. It keeps the left side; the lane of the right side is returned."""
    cdef Splits* splits = &node.splits
    cdef int split = node.count - 1, above = split_above(node, lane)
    if above < 0:
        splits.top = split
    else:
        splits.sides[above][splits.sides[above][1] == branch_to(lane)] = split
    splits.axes[split] = axis
    splits.values[split] = value
    splits.sides[split][0] = branch_to(lane)
    splits.sides[split][1] = branch_to(node.count)
    node.count += 1
    return node.count - 1


cdef enum:
    NO_BRANCH = 127


cdef int copy_splits(
    Splits* target, const Splits* source, int branch, const int* new_lanes, int* count
) noexcept nogil:
    """Copy the splits under a branch that still part two children, and return the new branch."""
    cdef int lane
    if is_child(branch):
        lane = new_lanes[lane_of(branch)]
        return branch_to(lane) if lane >= 0 else NO_BRANCH
    cdef int left = copy_splits(target, source, source.sides[branch][0], new_lanes, count)
    cdef int right = copy_splits(target, source, source.sides[branch][1], new_lanes, count)
    if left == NO_BRANCH or right == NO_BRANCH:
        return right if left == NO_BRANCH else left
    target.axes[count[0]] = source.axes[branch]
    target.values[count[0]] = source.values[branch]
    target.sides[count[0]][0] = left
    target.sides[count[0]][1] = right
    count[0] += 1
    return count[0] - 1


cdef void keep_lanes(Index* index, Node* target, Node* source, unsigned mask) noexcept nogil:
    """Give `target`, which may be `source`, the masked children and the splits between them."""
    cdef Splits splits = source.splits
    cdef int new_lanes[16]
    cdef int lane, row, count = 0, split_count = 0
    cdef unsigned char* binned
    cdef size_t box_bytes = 2 * (index.width + 1) * sizeof(double)
    if source.origin != NULL and target != source:
        target.origin = low_of(index, target, LANES)
        memcpy(target.origin, source.origin, index.width * sizeof(double))
    for lane in range(source.count):
        new_lanes[lane] = count if mask >> lane & 1 else -1
        if new_lanes[lane] < 0:
            continue
        binned = source.binned[lane]
        set_child(target, count, source.children[lane], is_leaf(source, lane))
        target.sizes[count], target.binned[count] = source.sizes[lane], binned
        memmove(low_of(index, target, count), low_of(index, source, lane), box_bytes)
        for row in range(3 * index.width):
            memmove(bounds_of(target, 0) + row * LANES + count, bounds_of(source, 0) + row * LANES + lane, 4)
        count += 1
    target.count = count
    if count and not source.is_hub:
        target.splits.top = copy_splits(&target.splits, &splits, splits.top, new_lanes, &split_count)


cdef int gather_slots(const Index* index, const Node* node, int* slots) noexcept nogil:
    cdef int lane, position, count = 0
    for lane in range(node.count):
        if not is_leaf(node, lane):
            count += gather_slots(index, <Node*>node.children[lane], slots + count)
            continue
        for position in range(node.sizes[lane]):
            slots[count] = slot_at(<Leaf*>node.children[lane], index.width, position)[0]
            count += 1
    return count


cdef int slot_at_rank(const Index* index, const Node* node, int rank) noexcept nogil:
    """The case that `gather_slots` would put in this place."""
    cdef int lane
    while True:
        lane = 0
        while rank >= node.sizes[lane]:
            rank -= node.sizes[lane]
            lane += 1
        if is_leaf(node, lane):
            return slot_at(<Leaf*>node.children[lane], index.width, rank)[0]
        node = <Node*>node.children[lane]


cdef void claim_rows(Index* index, Node* node) noexcept nogil:
    """Point the rows below a node back at its leaves, after a build that was abandoned."""
    cdef int lane, position
    cdef Leaf* leaf
    for lane in range(node.count):
        if not is_leaf(node, lane):
            claim_rows(index, <Node*>node.children[lane])
            continue
        leaf = <Leaf*>node.children[lane]
        for position in range(node.sizes[lane]):
            leaf_cell(&index.store, slot_at(leaf, index.width, position)[0])[0] = leaf
