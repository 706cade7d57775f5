# The pairs of cases that may lie within a distance of each other, found leaf by leaf.
#
# A leaf meets itself, and then climbs to the top, meeting at each node the children that come after its own.
# So each two leaves meet at most once, and the cases of a leaf share one walk. Boxes are compared with boxes
# on the way, then the leaf's cases with the other leaf's box, and only those near it with its cases.
#
# Cases are compared in float32. With u = 2 ** -24, a gap on one axis errs by u times each of the two cells,
# the shift between their origins, and the shifted cell. That is under ROUNDING times the sum of the first
# three, which the boxes bound. Those errors form a vector, whose length is added to the reach.
# Every other rounding is a share of the sum, as in rounding.pxi.

from libc.math cimport INFINITY, fabs, sqrt

from dacl._core.search.join cimport HANDFUL, JOINED, Gauge, Join
from dacl._core.simd.lanes cimport (
    add, at_most, capped, first_lane, lanes, load, mul, pack, splat, store, sub, vabs, vmax, vmin,
)
from dacl._core.tree.layout cimport (
    LANES, MAX_LEAF, Leaf, Node, bits_of, cell_at, high_of, is_leaf, low_of, slot_at,
)


cdef extern from *:
    enum: CASES_AT_ONCE "(WIDTH / 2)"  # their sums fill eight registers

cdef enum:
    AXES_BETWEEN_TESTS = 8
    MOST_BLOCKS = MAX_LEAF >> 4

cdef struct Side:
    # A child of a node, with its box.
    const Node* node
    int lane
    const double* low
    const double* high

cdef struct Meeting:
    Side own
    unsigned joined[MOST_BLOCKS]  # for each block of its leaf
    Side other
    float limit  # on the sums, or infinity where float32 can tell nothing

cdef float LANE_NUMBERS[LANES]
LANE_NUMBERS[:] = list(range(LANES))


cdef inline Side side_of(const Join* join, const Node* node, int lane) noexcept nogil:
    return Side(node, lane, low_of(join.index, node, lane), high_of(join.index, node, lane))


cdef inline const Leaf* leaf_of(const Side* side) noexcept nogil:
    return <const Leaf*>side.node.children[side.lane]


cdef inline double origin_of(const Side* side, int axis) noexcept nogil:
    return side.node.origin[axis] if side.node.origin != NULL else 0


cdef inline double extent_of(const Side* side, int axis) noexcept nogil:
    """The greatest size of a float32 cell in a leaf."""
    return max(fabs(side.low[axis] - origin_of(side, axis)), fabs(side.high[axis] - origin_of(side, axis)))


cdef inline bint boxes_are_near(const Join* join, const Side* a, const Side* b) noexcept nogil:
    # The least limit keeps squares that have lost their digits from deciding anything.
    cdef double limit = max(join.reach * join.reach, 1e-280) if join.squared else join.reach
    cdef double total = 0, gap
    cdef const Gauge* gauge
    cdef int i, axis
    for i in range(join.gauge_count):
        gauge = &join.gauges[i]
        axis = gauge.axis
        gap = max(a.low[axis] - b.high[axis], b.low[axis] - a.high[axis], 0.0)
        if gauge.nominal and not bits_of(a.node, axis)[a.lane] & bits_of(b.node, axis)[b.lane]:
            gap = 1
        gap = min(gap * gauge.slope, gauge.cap)
        total += gap * gap if join.squared else gap
        if total > limit:
            return False
    return True


cdef inline float narrow_meeting(Join* join, const Meeting* meeting) noexcept nogil:
    """Set the shifts from the other leaf's origin to the own one's, and return the limit on the sums."""
    cdef double errors = 0, shift, size, error
    cdef int i, axis
    for i in range(join.gauge_count):
        axis = join.gauges[i].axis
        shift = origin_of(&meeting.other, axis) - origin_of(&meeting.own, axis)
        size = extent_of(&meeting.own, axis) + extent_of(&meeting.other, axis) + fabs(shift)
        if not size < LARGEST_NARROW:
            return INFINITY
        join.shifts[i] = shift
        if not join.gauges[i].nominal:  # codes are exact
            error = (ROUNDING * size + 1e-44) * join.gauges[i].slope
            errors += error * error if join.squared else error
    cdef double limit = (join.reach + sqrt(errors)) ** 2 if join.squared else join.reach + errors
    limit = limit * (1 + 4 * ROUNDING + join.gauge_count * ROUNDING_OF_A_SUM) + UNDERFLOW_SLACK
    return limit if limit < LARGEST_NARROW else INFINITY


cdef inline lanes add_gap(
    lanes total, lanes gap, const Gauge* gauge, bint coordinates, bint squared
) noexcept nogil:
    if coordinates:
        return accumulate(total, gap if squared else vabs(gap), squared)
    return accumulate(total, capped(mul(gap, splat(<float>gauge.slope)), splat(<float>gauge.cap)), squared)


cdef inline int cases_near_box(
    const Join* join, const Meeting* meeting, int* positions, bint coordinates, bint squared
) noexcept nogil:
    """List the own leaf's joined cases that are within reach of the other's box, and count them."""
    cdef int blocks = (meeting.own.node.sizes[meeting.own.lane] + LANES - 1) >> 4, count = 0, block, i, axis
    cdef const float* first = cell_at(leaf_of(&meeting.own), join.index.width, 0)
    cdef Py_ssize_t step = (join.index.width + 1) * LANES
    cdef lanes totals[MOST_BLOCKS]
    cdef lanes cells, low, high, gap
    cdef unsigned near
    for block in range(blocks):
        totals[block] = splat(0)
    for i in range(join.gauge_count if meeting.limit < INFINITY else 0):
        axis = join.gauges[i].axis
        low = splat(<float>(meeting.other.low[axis] - origin_of(&meeting.own, axis)))
        high = splat(<float>(meeting.other.high[axis] - origin_of(&meeting.own, axis)))
        for block in range(blocks):
            cells = load(first + block * step + axis * LANES)
            gap = sub(cells, vmin(vmax(cells, low), high))
            totals[block] = add_gap(totals[block], gap, &join.gauges[i], coordinates, squared)
    for block in range(blocks):
        near = at_most(totals[block], splat(meeting.limit)) & meeting.joined[block]
        while near:
            positions[count] = block * LANES + first_lane(near)
            count, near = count + 1, near & (near - 1)
    return count


cdef inline bint sum_for_block(
    Join* join, const float** cases, const float* block, float limit, lanes* totals, bint coordinates,
    bint squared,
) noexcept nogil:
    """Sum from several cases to a block. False means that it stopped, as all the sums passed the limit."""
    cdef Py_ssize_t start = 0, end = join.gauge_count if limit < INFINITY else 0, i, j, offset
    cdef lanes cells, nearest
    for j in range(CASES_AT_ONCE):
        totals[j] = splat(0)
    while start < end:
        for i in range(start, min(start + AXES_BETWEEN_TESTS, end)):
            offset = join.gauges[i].axis * LANES
            cells = add(load(block + offset), splat(join.shifts[i]))
            for j in range(CASES_AT_ONCE):
                totals[j] = add_gap(
                    totals[j], sub(cells, splat(cases[j][offset])), &join.gauges[i], coordinates, squared
                )
        start, nearest = start + AXES_BETWEEN_TESTS, totals[0]
        for j in range(1, CASES_AT_ONCE):
            nearest = vmin(totals[j], nearest)
        if not at_most(nearest, splat(limit)):
            return False
    return True


cdef inline int compare_leaves(
    Join* join, const Meeting* meeting, bint coordinates, bint squared
) except -1 nogil:
    cdef const Leaf* own = leaf_of(&meeting.own)
    cdef const Leaf* other = leaf_of(&meeting.other)
    cdef int positions[MAX_LEAF]
    cdef int near = cases_near_box(join, meeting, positions, coordinates, squared)
    cdef int width = join.index.width, size = meeting.other.node.sizes[meeting.other.lane]
    cdef Py_ssize_t slots = width * LANES, count, j
    cdef int group, start, i
    cdef float limit = meeting.limit
    cdef const float* cases[8]
    cdef float after[8]  # a case meets those of the other leaf from here on
    cdef lanes totals[8]
    cdef float unused[LANES]
    cdef const float* block
    cdef lanes places
    cdef unsigned inside, filled
    join.cells += <Py_ssize_t>(near + 4) * size * join.gauge_count
    for group in range((near + CASES_AT_ONCE - 1) // CASES_AT_ONCE):
        for j in range(CASES_AT_ONCE):
            i = group * CASES_AT_ONCE + j
            cases[j] = cell_at(own, width, positions[min(i, near - 1)])
            after[j] = size if i >= near else positions[i] + 1 if own == other else 0
        count = join.count
        for start in range(<int>after[0] & ~15, size, 16):
            block = cell_at(other, width, start)
            if not sum_for_block(join, cases, block, limit, totals, coordinates, squared):
                continue
            places, filled = add(load(LANE_NUMBERS), splat(start)), first_lanes(size - start)
            for j in range(CASES_AT_ONCE):
                inside = at_most(totals[j], splat(limit)) & at_most(splat(after[j]), places) & filled
                store(<float*>&join.firsts[count], splat(cases[j][slots]))  # this only moves the slot's bits
                count += pack(inside, block, <const int*>block + slots, unused, &join.seconds[count])
        join.count = count
        if count >= HANDFUL:
            join.take(join)
    return 0


cdef int meet(Join* join, Meeting* meeting, const Node* node, int lane) except -1 nogil:
    """Compare the own leaf with each near leaf under a child of a node."""
    cdef int below
    meeting.other = side_of(join, node, lane)
    join.cells += 16 * join.gauge_count
    if not boxes_are_near(join, &meeting.own, &meeting.other):
        return 0
    if not is_leaf(node, lane):
        node = <const Node*>node.children[lane]
        for below in range(node.count):
            meet(join, meeting, node, below)
        return 0
    meeting.limit = narrow_meeting(join, meeting)
    if join.index.coordinates and join.squared:
        return compare_leaves(join, meeting, coordinates=True, squared=True)
    if join.index.coordinates:
        return compare_leaves(join, meeting, coordinates=True, squared=False)
    if join.squared:
        return compare_leaves(join, meeting, coordinates=False, squared=True)
    return compare_leaves(join, meeting, coordinates=False, squared=False)


cdef int join_leaf(Join* join, const Leaf* leaf) except -1 nogil:
    """Find the candidates within a leaf, and between it and the leaves after it."""
    cdef const Node* node = leaf.link.parent
    cdef int first = leaf.link.lane, joined = 0, position, lane
    cdef Meeting meeting
    meeting.own = side_of(join, node, first)
    for position in range(MOST_BLOCKS):
        meeting.joined[position] = 0
    for position in range(node.sizes[first]):
        if join.parts == NULL or join.parts[slot_at(leaf, join.index.width, position)[0]] == JOINED:
            meeting.joined[position >> 4] |= 1U << (position & 15)
            joined += 1
    while joined and node != join.index.apex:
        for lane in range(first, node.count):
            meet(join, &meeting, node, lane)
        first, node = node.link.lane + 1, node.link.parent
    return 0
