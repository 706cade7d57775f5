"""Tight boxes (minimal virtual bounds), and the float32 copies that a search reads.

Boxes stay tight through removals, so the apex always knows the range of the cases now stored.
"""

from libc.math cimport INFINITY, fabs

from dacl._core.tree.layout cimport (
    LANES, NUMBERS, TAG_SETS, Link, bits_for, bits_of, bounds_of, cell_at, high_of, id_at, is_leaf,
    leaf_cell, low_of, row_at, size_of, slot_at,
)
from dacl._core.tree.nodes cimport set_child

# An origin this many extents away leaves float32 too few digits to tell a node's cases apart.
cdef double TOO_FAR = 1024


cdef inline float narrow(const Node* node, int column, double x) noexcept nogil:
    return <float>(x if node.origin == NULL else x - node.origin[column])


cdef inline void write_bounds(Index* index, Node* node, int lane, int column) noexcept nogil:
    cdef float* bounds = bounds_of(node, column) + lane
    bounds[0] = narrow(node, column, low_of(index, node, lane)[column])
    bounds[LANES] = narrow(node, column, high_of(index, node, lane)[column])


cdef inline void stretch(
    double* low, double* high, const double* other_low, const double* other_high, int count
) noexcept nogil:
    # Written so that NaN, a missing value, stretches nothing.
    cdef int column
    for column in range(count):
        low[column] = other_low[column] if other_low[column] < low[column] else low[column]
        high[column] = other_high[column] if other_high[column] > high[column] else high[column]


cdef void empty_box(Index* index, Node* node, int lane) noexcept nogil:
    cdef int column
    for column in range(index.width + 1):
        low_of(index, node, lane)[column] = INFINITY
        high_of(index, node, lane)[column] = -INFINITY
    for column in range(index.width):
        bits_of(node, column)[lane] = 0


cdef void fill_leaf(
    Index* index, Node* node, int lane, Leaf* leaf, const int* slots, int count
) noexcept nogil:
    """Hang a new leaf of these cases on a node. `write_lane` then makes it searchable."""
    cdef int position, column, width = index.width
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
        if not index.raw:
            for column in range(width):
                bits_of(node, column)[lane] |= bits_for(index.contents[column], row[column])


cdef void write_case(Index* index, Leaf* leaf, int position) noexcept nogil:
    cdef int column, width = index.width
    cdef float* cell = cell_at(leaf, width, position)
    cdef const double* row = row_at(&index.store, slot_at(leaf, width, position)[0])
    cdef const Node* node = leaf.link.parent
    if index.raw and node.origin == NULL:
        for column in range(width):
            cell[column * LANES] = <float>row[column]
        return
    for column in range(width):
        if index.contents[column] == TAG_SETS:
            (<unsigned*>cell)[column * LANES] = bits_for(TAG_SETS, row[column])
        else:
            cell[column * LANES] = narrow(node, column, row[column])


cdef void write_lane(Index* index, Node* node, int lane) noexcept nogil:
    """Round a child's box to float32, and its cases too if it is a leaf."""
    cdef int column, position
    for column in range(index.width):
        write_bounds(index, node, lane, column)
    if is_leaf(node, lane):
        for position in range(node.sizes[lane]):
            write_case(index, <Leaf*>node.children[lane], position)


cdef void fit_node(Index* index, Node* node) noexcept nogil:
    """Set the size and box that a node has in its parent from those of its children."""
    cdef Node* parent = node.link.parent
    cdef int lane = node.link.lane, child, column
    empty_box(index, parent, lane)
    parent.sizes[lane] = 0
    for child in range(node.count):
        parent.sizes[lane] += node.sizes[child]
        stretch(
            low_of(index, parent, lane), high_of(index, parent, lane),
            low_of(index, node, child), high_of(index, node, child), index.width + 1,
        )
        for column in range(index.width):
            bits_of(parent, column)[lane] |= bits_of(node, column)[child]
    write_lane(index, parent, lane)


cdef void fit_upwards(Index* index, Node* node) noexcept nogil:
    while node != index.apex:
        fit_node(index, node)
        choose_origin(index, node, False)
        node = node.link.parent


cdef void widen(Index* index, Leaf* leaf, const double* row) noexcept nogil:
    """Count a new case of this leaf in every box above it."""
    cdef Node* node = leaf.link.parent
    cdef int lane = leaf.link.lane, column, width = index.width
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
            for column in range(width):
                if row[column] < low[column] or row[column] > high[column]:
                    stretch(low + column, high + column, row + column, row + column, 1)
                    write_bounds(index, node, lane, column)
                    changed = True
                if not index.raw:
                    bits = bits_for(index.contents[column], row[column])
                    changed |= bits & ~bits_of(node, column)[lane] != 0
                    bits_of(node, column)[lane] |= bits
        lane, node = node.link.lane, node.link.parent


cdef struct Extent:
    double low
    double high
    unsigned bits


cdef bint shrinks(Index* index, Leaf* leaf, int column, double gone, Extent* extent) noexcept nogil:
    """Measure a leaf's column, unless another case there still holds the value that has gone."""
    cdef int position, slot, size = size_of(leaf), first = index.store.end, last = 0
    cdef double x
    extent.low, extent.high, extent.bits = INFINITY, -INFINITY, 0
    for position in range(size):
        slot = slot_at(leaf, index.width, position)[0]
        if column == index.width:
            first, last = min(first, slot), max(last, slot)
            continue
        x = row_at(&index.store, slot)[column]
        if x == gone or (x != x and gone != gone):
            return False
        stretch(&extent.low, &extent.high, &x, &x, 1)
        extent.bits |= bits_for(index.contents[column], x)
    if size and column == index.width:
        extent.low, extent.high = id_at(&index.store, first), id_at(&index.store, last)
    return True


cdef void tighten_column(Index* index, Link link, int column, Extent extent) noexcept nogil:
    cdef Node* node
    cdef int lane
    cdef bint has_bits = column < index.width
    cdef double* low
    cdef double* high
    while link.parent != NULL:
        node = link.parent
        low = low_of(index, node, link.lane) + column
        high = high_of(index, node, link.lane) + column
        if low[0] == extent.low and high[0] == extent.high:
            if not has_bits or bits_of(node, column)[link.lane] == extent.bits:
                return
        low[0], high[0] = extent.low, extent.high
        if has_bits:
            bits_of(node, column)[link.lane] = extent.bits
            write_bounds(index, node, link.lane, column)
        for lane in range(node.count):
            stretch(
                &extent.low, &extent.high,
                low_of(index, node, lane) + column, high_of(index, node, lane) + column, 1,
            )
            if has_bits:
                extent.bits |= bits_of(node, column)[lane]
        link = node.link


cdef void tighten(Index* index, Leaf* leaf, const double* row) noexcept nogil:
    """Take a case that has left this leaf out of every box above it."""
    cdef Link link = leaf.link
    cdef const double* low = low_of(index, link.parent, link.lane)
    cdef const double* high = high_of(index, link.parent, link.lane)
    cdef Extent extent
    cdef int column
    while link.parent != NULL:
        link.parent.sizes[link.lane] -= 1
        link.parent.changes += 1
        link = link.parent.link
    for column in range(index.width + 1):
        if low[column] < row[column] < high[column] and index.contents[column] == NUMBERS:
            continue
        if shrinks(index, leaf, column, row[column], &extent):
            tighten_column(index, leaf.link, column, extent)


cdef bint too_far(const Index* index, const Node* node, int column, double origin) noexcept nogil:
    cdef double low = low_of(index, node.link.parent, node.link.lane)[column]
    cdef double high = high_of(index, node.link.parent, node.link.lane)[column]
    if index.contents[column] != NUMBERS or low > high:
        return origin != 0
    return fabs(low - origin) > TOO_FAR * (high - low if high > low else index.ranges[column])


cdef void choose_origin(Index* index, Node* node, bint rewrite) noexcept nogil:
    """Move a node's origin if its cases have drifted from it. Zero is best: it costs nothing."""
    cdef double* origin = low_of(index, node, LANES)
    cdef int column, lane
    for column in range(index.width):
        rewrite |= too_far(index, node, column, origin[column] if node.origin != NULL else 0)
    if not rewrite:
        return
    node.origin = NULL
    for column in range(index.width):
        origin[column] = 0
        if too_far(index, node, column, 0):
            origin[column] = low_of(index, node.link.parent, node.link.lane)[column]
            node.origin = origin
    for lane in range(node.count):
        write_lane(index, node, lane)


cdef void measure_ranges(Index* index, int first_new) noexcept nogil:
    """Set each column's range, over the indexed cases and the rows from `first_new` on."""
    # The apex has lanes to spare.
    cdef double* low = low_of(index, index.apex, 1)
    cdef double* high = high_of(index, index.apex, 1)
    cdef const double* row
    cdef int slot, step, column
    empty_box(index, index.apex, 1)
    stretch(low, high, low_of(index, index.apex, 0), high_of(index, index.apex, 0), index.width)
    # They only steer splits and origins, so a thousand of the new rows will do.
    slot, step = first_new, 1 + 2 * ((index.store.end - first_new) // 2048)
    while slot < index.store.end:
        row = row_at(&index.store, slot)
        stretch(low, high, row, row, index.width)
        slot += step
    for column in range(index.width):
        index.ranges[column] = max(0.0, high[column] - low[column])
