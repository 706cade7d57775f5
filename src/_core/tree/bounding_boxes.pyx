"""Tight boxes (minimal virtual bounds), and the float32 copies that a search reads.

Boxes stay tight through removals, so the apex always knows the range of the cases now stored.
"""

from libc.math cimport INFINITY, fabs

from dacl._core.tree.layout cimport (
    LANES, NUMBERS, Link, bits_for, bits_of, bounds_of, cell_at, high_of, highest_of, id_at,
    is_leaf, leaf_cell, low_of, lowest_of, narrow_row, row_at, size_of, slot_at,
)
from dacl._core.tree.nodes cimport set_child

# An origin this many extents away leaves float32 too few digits to tell a node's cases apart.
cdef double TOO_FAR = 1024


cdef inline float narrow(const Node* node, int axis, double x) noexcept nogil:
    return <float>(x if node.origin == NULL else x - node.origin[axis])


cdef inline void write_bounds(Index* index, Node* node, int lane, int axis) noexcept nogil:
    cdef float* bounds = bounds_of(node, axis) + lane
    bounds[0] = narrow(node, axis, low_of(index, node, lane)[axis])
    bounds[LANES] = narrow(node, axis, high_of(index, node, lane)[axis])


cdef inline void stretch(
    double* low, double* high, const double* other_low, const double* other_high, int count
) noexcept nogil:
    # NaN fails both comparisons, so a missing value stretches nothing.
    cdef int axis
    for axis in range(count):
        low[axis] = other_low[axis] if other_low[axis] < low[axis] else low[axis]
        high[axis] = other_high[axis] if other_high[axis] > high[axis] else high[axis]


cdef void empty_box(Index* index, Node* node, int lane) noexcept nogil:
    cdef int axis
    for axis in range(index.width + 1):
        low_of(index, node, lane)[axis] = INFINITY
        high_of(index, node, lane)[axis] = -INFINITY
    for axis in range(index.width):
        bits_of(node, axis)[lane] = 0


cdef void fill_leaf(
    Index* index, Node* node, int lane, Leaf* leaf, const int* slots, int count
) noexcept nogil:
    """Hang a new leaf of these cases on a node. `write_lane` then makes it searchable."""
    cdef int position, axis, width = index.width
    cdef double* low = low_of(index, node, lane)
    cdef double* high = high_of(index, node, lane)
    cdef const double* row
    set_child(node, lane, leaf, True)
    node.sizes[lane] = count
    empty_box(index, node, lane)
    for position in range(count):
        slot_at(leaf, width, position)[0] = slots[position]
        leaf_cell(&index.store, slots[position])[0] = leaf
    for position in range(count):
        row = row_at(&index.store, slots[position])
        stretch(low, high, row, row, width + 1)
        if not index.coordinates:
            for axis in range(width):
                bits_of(node, axis)[lane] |= bits_for(index.contents[axis], row[axis])


cdef void write_case(Index* index, Leaf* leaf, int position) noexcept nogil:
    cdef const double* row = row_at(&index.store, slot_at(leaf, index.width, position)[0])
    narrow_row(index, row, leaf.link.parent.origin, cell_at(leaf, index.width, position))


cdef void write_lane(Index* index, Node* node, int lane) noexcept nogil:
    """Round a child's box to float32, and its cases too if it is a leaf."""
    cdef int axis, position
    for axis in range(index.width):
        write_bounds(index, node, lane, axis)
    if is_leaf(node, lane):
        for position in range(node.sizes[lane]):
            write_case(index, <Leaf*>node.children[lane], position)


cdef void fit_node(Index* index, Node* node) noexcept nogil:
    """Set the size and box that a node has in its parent from those of its children."""
    cdef Node* parent = node.link.parent
    cdef int lane = node.link.lane, child, axis
    empty_box(index, parent, lane)
    parent.sizes[lane] = 0
    for child in range(node.count):
        parent.sizes[lane] += node.sizes[child]
        stretch(
            low_of(index, parent, lane), high_of(index, parent, lane),
            low_of(index, node, child), high_of(index, node, child), index.width + 1,
        )
        for axis in range(index.width):
            bits_of(parent, axis)[lane] |= bits_of(node, axis)[child]
    write_lane(index, parent, lane)


cdef void fit_upwards(Index* index, Node* node) noexcept nogil:
    while node != index.apex:
        fit_node(index, node)
        choose_origin(index, node, False)
        node = node.link.parent


cdef void widen(Index* index, Leaf* leaf, const double* row) noexcept nogil:
    """Count a new case of this leaf in every box above it."""
    cdef Node* node = leaf.link.parent
    cdef int lane = leaf.link.lane, axis, width = index.width
    cdef bint changed = True
    cdef unsigned bits
    cdef double* low
    cdef double* high
    while node != NULL:
        low, high = low_of(index, node, lane), high_of(index, node, lane)
        node.sizes[lane] += 1
        node.changes += 1
        stretch(low + width, high + width, row + width, row + width, 1)
        if changed:
            changed = False
            for axis in range(width):
                if row[axis] < low[axis] or row[axis] > high[axis]:
                    stretch(low + axis, high + axis, row + axis, row + axis, 1)
                    write_bounds(index, node, lane, axis)
                    changed = True
                if not index.coordinates:
                    bits = bits_for(index.contents[axis], row[axis])
                    changed |= bits & ~bits_of(node, axis)[lane] != 0
                    bits_of(node, axis)[lane] |= bits
        lane, node = node.link.lane, node.link.parent


cdef struct Extent:
    double low
    double high
    unsigned bits


cdef bint shrinks(Index* index, Leaf* leaf, int axis, double gone, Extent* extent) noexcept nogil:
    """Measure a leaf along an axis, unless another case there still holds the value that has gone."""
    cdef int position, slot, size = size_of(leaf), first = index.store.end, last = 0
    cdef double x
    extent.low, extent.high, extent.bits = INFINITY, -INFINITY, 0
    for position in range(size):
        slot = slot_at(leaf, index.width, position)[0]
        if axis == index.width:
            first, last = min(first, slot), max(last, slot)
            continue
        x = row_at(&index.store, slot)[axis]
        if x == gone or (x != x and gone != gone):
            return False
        stretch(&extent.low, &extent.high, &x, &x, 1)
        extent.bits |= bits_for(index.contents[axis], x)
    if size and axis == index.width:
        extent.low, extent.high = id_at(&index.store, first), id_at(&index.store, last)
    return True


cdef void tighten_axis(Index* index, Link link, int axis, Extent extent) noexcept nogil:
    cdef Node* node
    cdef int lane
    cdef bint has_bits = axis < index.width
    cdef double* low
    cdef double* high
    while link.parent != NULL:
        node = link.parent
        low = low_of(index, node, link.lane) + axis
        high = high_of(index, node, link.lane) + axis
        if low[0] == extent.low and high[0] == extent.high:
            if not has_bits or bits_of(node, axis)[link.lane] == extent.bits:
                return
        low[0], high[0] = extent.low, extent.high
        if has_bits:
            bits_of(node, axis)[link.lane] = extent.bits
            write_bounds(index, node, link.lane, axis)
        for lane in range(node.count):
            stretch(
                &extent.low, &extent.high,
                low_of(index, node, lane) + axis, high_of(index, node, lane) + axis, 1,
            )
            if has_bits:
                extent.bits |= bits_of(node, axis)[lane]
        link = node.link


cdef void tighten(Index* index, Leaf* leaf, const double* row) noexcept nogil:
    """Take a case that has left this leaf out of every box above it."""
    cdef Link link = leaf.link
    cdef const double* low = low_of(index, link.parent, link.lane)
    cdef const double* high = high_of(index, link.parent, link.lane)
    cdef Extent extent
    cdef int axis
    while link.parent != NULL:
        link.parent.sizes[link.lane] -= 1
        link.parent.changes += 1
        link = link.parent.link
    for axis in range(index.width + 1):
        if low[axis] < row[axis] < high[axis] and index.contents[axis] == NUMBERS:
            continue
        if shrinks(index, leaf, axis, row[axis], &extent):
            tighten_axis(index, leaf.link, axis, extent)


cdef bint too_far(const Index* index, const Node* node, int axis, double origin) noexcept nogil:
    cdef double low = low_of(index, node.link.parent, node.link.lane)[axis]
    cdef double high = high_of(index, node.link.parent, node.link.lane)[axis]
    if index.contents[axis] != NUMBERS or low > high:
        return origin != 0
    cdef double extent = high - low if high > low else index.ranges[axis]
    if extent == 0 and not index.coordinates:
        extent = index.spans[axis] or 1  # the scale of a column that has only one value
    return fabs(low - origin) > TOO_FAR * extent


cdef void choose_origin(Index* index, Node* node, bint rewrite) noexcept nogil:
    """Move a node's origin if its cases have drifted from it. Zero is best: it costs nothing."""
    cdef double* origin = low_of(index, node, LANES)
    cdef int axis, lane
    for axis in range(index.width):
        rewrite |= too_far(index, node, axis, origin[axis] if node.origin != NULL else 0)
    if not rewrite:
        return
    node.origin = NULL
    for axis in range(index.width):
        origin[axis] = 0
        if too_far(index, node, axis, 0):
            origin[axis] = low_of(index, node.link.parent, node.link.lane)[axis]
            node.origin = origin
    for lane in range(node.count):
        write_lane(index, node, lane)


cdef void clear_origins(const Index* index, Node* node, int axis) noexcept nogil:
    """Ready an axis that has no cells for any content. Codes are exact only about an origin of 0."""
    cdef int lane
    if node.origin != NULL:
        node.origin[axis] = 0
    for lane in range(node.count):
        if not is_leaf(node, lane):
            clear_origins(index, <Node*>node.children[lane], axis)


cdef void measure_ranges(Index* index, int first_new) noexcept nogil:
    """Set each axis's range, over the indexed cases and the rows from `first_new` on."""
    # The apex has only one child, so the box of its second lane is free to work in.
    cdef double* low = low_of(index, index.apex, 1)
    cdef double* high = high_of(index, index.apex, 1)
    cdef const double* row
    cdef int slot, step, axis
    empty_box(index, index.apex, 1)
    stretch(low, high, lowest_of(index), highest_of(index), index.width)
    # The ranges only steer splits and origins, so a sample of about a thousand new rows will do.
    slot, step = first_new, 1 + 2 * ((index.store.end - first_new) // 2048)
    while slot < index.store.end:
        row = row_at(&index.store, slot)
        stretch(low, high, row, row, index.width)
        slot += step
    for axis in range(index.width):
        index.ranges[axis] = max(0.0, high[axis] - low[axis])
        if 0 < 11 * index.spreads[axis] < index.ranges[axis]:
            index.ranges[axis] = 4 * index.spreads[axis]  # about what is left without the wild values
