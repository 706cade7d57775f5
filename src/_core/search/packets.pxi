# The nearest point of a small KDTree, for sixteen queries at a time.
#
# A search of a small tree spends its time on branches, and not on distances. So here the lanes are
# queries, and every point is measured against all of them with no branch. That gives each query its
# least sum in each block. Only a block where that lies within the query's ball is measured again, to
# find the points that float64 must decide between.

from libc.math cimport INFINITY, fabs

from dacl._core.search.question cimport Question, take_values
from dacl._core.search.result cimport Hit, hit_at, worse
from dacl._core.search.searcher cimport PACKET_BLOCKS, PACKET_WIDTH, Search
from dacl._core.simd.lanes cimport (
    POINTS_AT_ONCE, add, at_most, first_lane, fma, lanes, load, pick, splat, store, vmin,
)
from dacl._core.tree.layout cimport LANES, Leaf, Node, cell_at, is_leaf, top_hub


cdef enum:
    MOST_PACKET_TIES = 8  # for each query. With more, the boxes of the tree settle them sooner

cdef struct Packet:
    int block_count
    const float* blocks[PACKET_BLOCKS]
    int sizes[PACKET_BLOCKS]
    float least[PACKET_BLOCKS][LANES]  # each query's least sum in each block
    float shifts[PACKET_WIDTH][LANES]  # the queries, axis by axis


cdef bint list_blocks(Packet* packet, const Node* node, int width) noexcept nogil:
    """False means that they are too many, or that some are not relative to zero."""
    cdef int lane, first
    for lane in range(node.count):
        if not is_leaf(node, lane):
            if not list_blocks(packet, <const Node*>node.children[lane], width):
                return False
            continue
        for first in range(0, node.sizes[lane], 16):
            if node.origin != NULL or packet.block_count == PACKET_BLOCKS:
                return False
            packet.blocks[packet.block_count] = cell_at(<const Leaf*>node.children[lane], width, first)
            packet.sizes[packet.block_count] = min(node.sizes[lane] - first, <int>LANES)
            packet.block_count += 1
    return True


cdef inline lanes measure_packet(Packet* packet, int width, bint squared) noexcept nogil:
    """Set the least sums of each block, and return the least of all."""
    cdef lanes totals[8]
    cdef const float* points[8]
    cdef lanes nearest = splat(INFINITY), in_block, shift
    cdef Py_ssize_t block, first, axis, i
    for block in range(packet.block_count):
        in_block, first = splat(INFINITY), 0
        while first < packet.sizes[block]:
            for i in range(POINTS_AT_ONCE):
                totals[i] = splat(0)
                points[i] = packet.blocks[block] + min(first + i, packet.sizes[block] - 1)
            for axis in range(width):
                shift = load(packet.shifts[axis])
                for i in range(POINTS_AT_ONCE):
                    totals[i] = add_coordinate(totals[i], shift, splat(points[i][axis * LANES]), squared)
            for i in range(POINTS_AT_ONCE):
                in_block = vmin(totals[i], in_block)
            first += POINTS_AT_ONCE
        store(packet.least[block], in_block)
        nearest = vmin(in_block, nearest)
    return nearest


cdef void load_packet(Search* search, Packet* packet, const double** queries, int count) noexcept nogil:
    """Round the queries to float32, and set a slack that is enough for any of them."""
    cdef double largest
    cdef int axis, lane
    for axis in range(search.question.term_count):
        largest = 0
        for lane in range(LANES):
            packet.shifts[axis][lane] = <float>queries[min(lane, count - 1)][axis]
            largest = max(largest, fabs(queries[min(lane, count - 1)][axis]))
        search.question.terms[axis].value = largest
    prepare_kernels(search)


cdef inline int settle_packet(
    Search* search, const Packet* packet, lanes nearest, const double** queries, int count, Hit* hits
) noexcept nogil:
    """Find each query's hit in float64, and return how many points that measured."""
    cdef Question* question = &search.question
    cdef float limits[LANES]
    cdef lanes slack = splat(search.scratch.slack), sums, shift
    cdef lanes limit = fma(add(nearest, slack), splat(search.scratch.stretch), slack)
    cdef const float* cells
    cdef unsigned waiting, inside
    cdef int block, query, axis, total = 0
    cdef Hit hit
    limit = pick(at_most(nearest, splat(LARGEST_NARROW)), limit, splat(INFINITY))
    store(limits, limit)
    for query in range(count):
        hits[query] = hit_at(INFINITY, question.index.store.end)
    for block in range(packet.block_count):
        waiting, cells = at_most(load(packet.least[block]), limit) & first_lanes(count), packet.blocks[block]
        while waiting:
            query, waiting, sums = first_lane(waiting), waiting & (waiting - 1), splat(0)
            for axis in range(question.term_count):
                shift = splat(packet.shifts[axis][query])
                sums = add_coordinate(sums, shift, load(cells + axis * LANES), question.squared)
            take_values(question, queries[query])
            inside = at_most(sums, splat(limits[query])) & first_lanes(packet.sizes[block])
            while inside:
                hit = measured(search, (<const int*>cells)[question.term_count * LANES + first_lane(inside)])
                hits[query] = hit if worse(hits[query], hit) else hits[query]
                inside, total = inside & (inside - 1), total + 1
    return total


cdef bint find_nearest_points(Search* search, const double** queries, int count, Hit* hits) noexcept nogil:
    """Give each query the hit that a search would. False means that it must be searched after all."""
    # A packet is larger than the whole stack of some threads.
    cdef Packet* packet = <Packet*>reserve_work(search, sizeof(Packet))
    cdef lanes nearest
    cdef int first, size, width = search.question.term_count, measured_points = 0
    if packet == NULL:
        return False
    packet.block_count = 0
    if not list_blocks(packet, top_hub(search.question.index), width):
        return False
    for first in range(0, count, 16):
        size = min(count - first, <int>LANES)
        load_packet(search, packet, queries + first, size)
        if not search.scratch.slack < USELESS_SLACK or measured_points > MOST_PACKET_TIES * (first + LANES):
            return False
        if search.question.squared:
            nearest = measure_packet(packet, width, squared=True)
        else:
            nearest = measure_packet(packet, width, squared=False)
        measured_points += settle_packet(search, packet, nearest, queries + first, size, hits + first)
    return True
