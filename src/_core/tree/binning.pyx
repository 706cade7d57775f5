"""Noting the bin of each cell of a leaf, in half a byte.

A leaf need not be binned: a search then measures all of it. So nothing here can fail.
"""

from dacl._core.simd.clones cimport wide_void
from dacl._core.tree.layout cimport (
    BINS, LANES, binned_at, bins_of, cell_at, is_leaf, pair_count, row_at, slot_at,
)
from dacl._core.tree.nodes cimport reserve_binned


cdef inline void cover(float* lows, int number, float x) noexcept nogil:
    """Stretch a bin over a cell. Only the first can gain a lower one, and NaN stretches nothing."""
    # Without a branch, since new bins are stretched often and at random.
    lows[BINS + number] = x if x > lows[BINS + number] else lows[BINS + number]
    if x < lows[0] and number == 0:
        lows[0] = x


cdef wide_void number_cells(const float* cells, int count, float* lows, int* numbers) noexcept nogil:
    """Put up to sixteen cells of one axis in their bins."""
    cdef int lane, number, passed, outside = 0
    cdef float high, next_high
    for lane in range(LANES):
        passed, high = 0, lows[BINS]
        for number in range(1, BINS):
            next_high = lows[BINS + number]
            passed += cells[lane] >= lows[number]
            high = next_high if cells[lane] >= lows[number] else high
        numbers[lane] = passed
        outside |= (cells[lane] > high) | (cells[lane] < lows[0])
    # Soon most cells lie within their bins' ends, and going through them one by one is slow.
    if outside:
        for lane in range(count):
            cover(lows, numbers[lane], cells[lane])


cdef void bin_block(Index* index, Leaf* leaf, int first, int count) noexcept nogil:
    cdef const double* origin = leaf.link.parent.origin
    cdef unsigned char* target = binned_at(leaf, index.width, first)
    cdef float gathered[LANES]
    cdef int numbers[2][LANES]
    cdef const float* cells
    cdef int axis, lane, slot
    for axis in range(index.width):
        cells = cell_at(leaf, index.width, first) + axis * LANES
        # Bins serve every node, so they are measured from zero whatever origin this node has.
        if origin != NULL and origin[axis] != 0:
            for lane in range(LANES):
                slot = slot_at(leaf, index.width, first + min(lane, count - 1))[0]
                gathered[lane] = <float>row_at(&index.store, slot)[axis]
            cells = gathered
        number_cells(cells, count, bins_of(index, axis), numbers[axis & 1])
        if axis & 1 or axis == index.width - 1:
            for lane in range(LANES):
                target[lane] = numbers[0][lane] | numbers[1][lane] << 4
            target += LANES


cdef void bin_leaf(Index* index, Node* node, int lane) noexcept nogil:
    cdef Leaf* leaf = <Leaf*>node.children[lane]
    cdef int first
    if index.bins == NULL or not reserve_binned(index, leaf):
        return
    for first in range(0, node.sizes[lane], 16):
        bin_block(index, leaf, first, min(node.sizes[lane] - first, <int>LANES))
    node.binned[lane] = leaf.binned


cdef int bin_leaves(Index* index, Node* node, int most) noexcept nogil:
    """Bin the leaves under a node that need it, until `most` cases are done, and return what is left."""
    cdef int lane
    for lane in range(node.count):
        if not is_leaf(node, lane):
            if not (<Node*>node.children[lane]).none_waiting:
                most = bin_leaves(index, <Node*>node.children[lane], most)
        elif node.binned[lane] == NULL:
            bin_leaf(index, node, lane)
            most -= node.sizes[lane]
        if most <= 0:
            return 0
    node.none_waiting = True
    return most


cdef void unbin_leaves(Node* node) noexcept nogil:
    """The leaves keep their memory, which lies in the order of the tree if they were built together."""
    cdef int lane
    node.none_waiting = False
    for lane in range(node.count):
        node.binned[lane] = NULL
        if not is_leaf(node, lane):
            unbin_leaves(<Node*>node.children[lane])


cdef void bin_case(Index* index, Leaf* leaf, int position, const double* row) noexcept nogil:
    """Note the bins of a case that joins a binned leaf."""
    cdef unsigned char* target = binned_at(leaf, index.width, position)
    cdef float* lows
    cdef float x
    cdef int axis, number, _halving, step
    for axis in range(index.width):
        x, lows, number, step = <float>row[axis], bins_of(index, axis), 0, BINS
        for _halving in range(4):
            step >>= 1
            number += step * (x >= lows[number + step])
        cover(lows, number, x)
        if axis & 1:
            target[axis // 2 * LANES] |= number << 4
        else:
            target[axis // 2 * LANES] = number


cdef void move_binned_case(const Index* index, Leaf* leaf, int source, int target) noexcept nogil:
    cdef unsigned char* hole = binned_at(leaf, index.width, target)
    cdef const unsigned char* moved = binned_at(leaf, index.width, source)
    cdef int pair
    for pair in range(pair_count(index.width)):
        hole[pair * LANES] = moved[pair * LANES]
