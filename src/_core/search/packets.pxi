# The nearest point of a KDTree, for a packet of queries that go down the tree together.
#
# A search for one match spends its time waiting: for each node before it can choose a child, and
# for branches that cannot be predicted. So a packet takes each step for all its members in one loop,
# whose turns the processor can overlap. At a node, each member first enters its nearest child, which
# gives it a ball. Then each child is entered by the other members whose balls overlap it.
#
# Queries wait at nodes as in the buffer k-d tree (Gieseke, Heinermann, Oancea and Igel 2014).
# A member that meets many ties or reads much is handed back, for a search of its own.

from libc.math cimport INFINITY, NAN, isnan

from dacl._core.search.question cimport take_values
from dacl._core.search.result cimport Hit, hit_at, worse
from dacl._core.search.scratch cimport LEAF_ROOM, MOST_CANDIDATES, Scratch
from dacl._core.search.searcher cimport HANDED_BACK, MOST_IN_A_PACKET, MOST_READ_IN_A_PACKET, Search
from dacl._core.simd.frames cimport uninlined_void
from dacl._core.simd.lanes cimport (
    QUERIES_AT_ONCE, any_bit, at_most, first_lane, lanes, least, load, pack, pick, prefetch, splat, store,
    sub, vmin,
)
from dacl._core.tree.layout cimport LANES, Leaf, Node, cell_at, is_leaf, top_hub


cdef enum:
    MOST_WAITING = 2048  # members at all the nodes on a path, and a vector to spare for each node
    TIE_COST = 16  # in cases read

cdef struct Member:
    const double* point
    const double* origin  # to which its shifts and its slack belong
    float* shifts
    float slack
    float ball  # NaN, which overlaps nothing, once it is handed back
    int cases_left  # until it is handed back

cdef struct Packet:
    float sums[8][LEAF_ROOM]  # of a leaf's cases, for the members that are measured at once
    float nearest[8][LANES]
    # Each node on the path has a stretch of the next three arrays, with a place for each member there.
    float bounds[MOST_WAITING][LANES]  # on each child, less the slack
    unsigned wanted[MOST_WAITING]  # the children that it will enter next
    int waiting[MOST_WAITING]  # its number
    int places[MOST_IN_A_PACKET + LANES]  # 0, 1, 2 and so on
    int owners[MOST_CANDIDATES]  # the member whose candidate each is
    Member members[MOST_IN_A_PACKET]
    Hit* hits


cdef void aim_member(Search* search, Member* member, const double* origin) noexcept nogil:
    """Express a member relative to an origin. It is handed back if float32 cannot bound its distances."""
    take_values(&search.question, member.point)
    member.origin, member.slack = origin, shift_point(&search.question, origin, member.shifts)
    if not member.slack < USELESS_SLACK:
        member.ball = NAN


cdef inline void turn_to(Search* search, Member* member, const double* origin) noexcept nogil:
    """Let the kernels measure from a member."""
    if member.origin != origin:
        aim_member(search, member, origin)
    search.scratch.shifts = member.shifts


cdef inline Hit measure_for(Search* search, Packet* packet, int number, int slot) noexcept nogil:
    """Measure a case from a member in float64, and keep it if it is that member's best."""
    take_values(&search.question, packet.members[number].point)
    cdef Hit hit = measured(search, slot)
    if worse(packet.hits[number], hit):
        packet.hits[number] = hit
    return hit


cdef void measure_owned_candidates(Search* search, Packet* packet) noexcept nogil:
    """Measure the candidates that are still inside their owners' balls."""
    cdef Scratch* scratch = &search.scratch
    cdef int i, number, kept = 0
    for i in range(scratch.candidate_count):
        packet.owners[kept] = number = packet.owners[i]
        scratch.candidate_slots[kept] = scratch.candidate_slots[i]
        prefetch(row_of(search, scratch.candidate_slots[i]))
        kept += scratch.candidate_bounds[i] <= packet.members[number].ball
    for i in range(kept):
        measure_for(search, packet, packet.owners[i], scratch.candidate_slots[i])
    scratch.candidate_count = 0


cdef void settle_many_ties(Search* search, Packet* packet, int number, int first) noexcept nogil:
    """If the earliest of the candidates from `first` on is the query itself, the others cannot win."""
    cdef Scratch* scratch = &search.scratch
    cdef int i, earliest = scratch.candidate_slots[first]
    for i in range(first, scratch.candidate_count):
        earliest = min(earliest, scratch.candidate_slots[i])
    scratch.candidate_count = first
    if measure_for(search, packet, number, earliest).distance != 0:
        packet.members[number].ball = NAN


cdef inline void offer_to_member(
    Search* search, Packet* packet, int number, const Leaf* leaf, int size, float* sums, lanes nearest
) noexcept nogil:
    """`offer_leaf` for one member, whose candidates share a list with those of the others."""
    cdef Scratch* scratch = &search.scratch
    cdef Member* member = &packet.members[number]
    cdef int i, first = scratch.candidate_count
    member.cases_left -= size
    if member.cases_left < 0:
        member.ball = NAN
    if not at_most(nearest, splat(member.ball + member.slack)):
        return
    scratch.ball, scratch.slack = member.ball, member.slack
    shrink_ball(scratch, least(nearest) + member.slack)
    member.ball = scratch.ball
    add_candidates(search, leaf, size, sums, nearest)
    member.cases_left -= TIE_COST * (scratch.candidate_count - first)
    for i in range(LANES):
        packet.owners[first + i] = number
    if scratch.candidate_count > first + LANES:
        settle_many_ties(search, packet, number, first)
    elif scratch.candidate_count > MOST_CANDIDATES - LEAF_ROOM:
        measure_owned_candidates(search, packet)


cdef inline void measure_for_several(
    const Search* search, Packet* packet, const float* cells, int size, const int* numbers, bint squared
) noexcept nogil:
    """`measure_leaf` for QUERIES_AT_ONCE members, which loads each cell once for all of them."""
    cdef const float* shifts[8]
    cdef lanes totals[8]
    cdef Py_ssize_t i, axis, first
    for i in range(QUERIES_AT_ONCE):
        shifts[i] = packet.members[numbers[i]].shifts
        store(packet.nearest[i], splat(INFINITY))
    for first in range(0, size, 16):
        for i in range(QUERIES_AT_ONCE):
            totals[i] = pick(first_lanes(size - first), splat(0), splat(NAN))
        for axis in range(search.question.term_count):
            for i in range(QUERIES_AT_ONCE):
                totals[i] = add_coordinate(
                    totals[i], load(cells + axis * LANES), splat(shifts[i][axis]), squared
                )
        for i in range(QUERIES_AT_ONCE):
            store(packet.sums[i] + first, totals[i])
            store(packet.nearest[i], vmin(totals[i], load(packet.nearest[i])))
        cells += block_size(search)


cdef inline void measure_for_members(
    Search* search, Packet* packet, const Node* node, int lane, const int* numbers, int count, bint squared
) noexcept nogil:
    cdef const Leaf* leaf = <const Leaf*>node.children[lane]
    cdef const float* cells = cell_at(leaf, search.question.index.width, 0)
    cdef lanes nearest
    cdef int i, size = node.sizes[lane]
    while count >= QUERIES_AT_ONCE:
        for i in range(QUERIES_AT_ONCE):
            turn_to(search, &packet.members[numbers[i]], node.origin)
        measure_for_several(search, packet, cells, size, numbers, squared)
        for i in range(QUERIES_AT_ONCE):
            offer_to_member(search, packet, numbers[i], leaf, size, packet.sums[i], load(packet.nearest[i]))
        numbers, count = numbers + QUERIES_AT_ONCE, count - QUERIES_AT_ONCE
    for i in range(count):
        turn_to(search, &packet.members[numbers[i]], node.origin)
        nearest = measure_leaf(search, cells, size, packet.sums[0], True, squared)
        offer_to_member(search, packet, numbers[i], leaf, size, packet.sums[0], nearest)


cdef uninlined_void visit_leaf_together(
    Search* search, Packet* packet, const Node* node, int lane, const int* numbers, int count
) noexcept nogil:
    if search.question.squared:
        measure_for_members(search, packet, node, lane, numbers, count, squared=True)
    else:
        measure_for_members(search, packet, node, lane, numbers, count, squared=False)


cdef inline int call_members(Packet* packet, int lane, int start, int count, int* numbers) noexcept nogil:
    """List the members that want a child and whose balls still overlap it, and count them."""
    cdef float unused[LANES]
    cdef unsigned wanting
    cdef int i, place, called = 0, kept = 0
    for i in range(0, count, 16):
        wanting = any_bit(packet.wanted + start + i, 1U << lane) & first_lanes(count - i)
        called += pack(wanting, packet.bounds[0], packet.places + i, unused, numbers + called)
    for i in range(called):
        place = start + numbers[i]
        numbers[kept] = packet.waiting[place]
        kept += packet.bounds[place][lane] <= packet.members[packet.waiting[place]].ball
    return kept


cdef inline void enter_children(
    Search* search, Packet* packet, const Node* node, int start, int count, unsigned children, bint has_balls
) noexcept nogil:
    cdef int lane, called, below = start + count
    while children:
        lane, children = first_lane(children), children & (children - 1)
        called = call_members(packet, lane, start, count, packet.waiting + below)
        if is_leaf(node, lane):
            visit_leaf_together(search, packet, node, lane, packet.waiting + below, called)
        elif called:
            visit_node_together(search, packet, <const Node*>node.children[lane], below, called, has_balls)


cdef void visit_node_together(
    Search* search, Packet* packet, const Node* node, int start, int count, bint has_balls
) noexcept nogil:
    """Search under a node for the `count` members that wait from `start` on."""
    cdef unsigned children = (1U << node.count) - 1, nearest = 0, entered = 0
    cdef Member* member
    cdef lanes bounds
    cdef int place
    # In a very deep tree there is no room to list them again at a child, so they are all handed back.
    if start + 2 * count + LANES > MOST_WAITING:
        for place in range(start, start + count):
            packet.members[packet.waiting[place]].ball = NAN
        return
    for place in range(start, start + count):
        member = &packet.members[packet.waiting[place]]
        turn_to(search, member, node.origin)
        if search.question.squared:
            bounds = measure_boxes(search, node, coordinates=True, squared=True)
        else:
            bounds = measure_boxes(search, node, coordinates=True, squared=False)
        store(packet.bounds[place], sub(bounds, splat(member.slack)))
        if not has_balls:
            least_bound(bounds, children, &nearest)
        packet.wanted[place] = nearest & ~(nearest - 1)
        entered |= packet.wanted[place]
    enter_children(search, packet, node, start, count, entered, has_balls=False)
    entered = 0
    for place in range(start, start + count):
        member = &packet.members[packet.waiting[place]]
        packet.wanted[place] = children & ~packet.wanted[place]
        packet.wanted[place] &= at_most(load(packet.bounds[place]), splat(member.ball))
        entered |= packet.wanted[place]
    enter_children(search, packet, node, start, count, entered, has_balls=True)


cdef void find_nearest_points(Search* search, const double** queries, int count, Hit* hits) noexcept nogil:
    """Give each query the hit that a search would, or one with the slot HANDED_BACK."""
    cdef const Node* top = top_hub(search.question.index)
    cdef float* own_shifts = search.scratch.shifts
    cdef int i, width = search.question.term_count
    begin(search)
    # A packet is larger than the whole stack of some threads. Its members' shifts follow it.
    cdef Packet* packet = <Packet*>reserve_work(search, sizeof(Packet) + count * width * sizeof(float))
    if packet == NULL:
        return
    packet.hits = hits
    for i in range(count):
        packet.members[i] = Member(
            point=queries[i], origin=NULL, shifts=<float*>(packet + 1) + i * width, slack=0, ball=INFINITY,
            cases_left=MOST_READ_IN_A_PACKET,
        )
        aim_member(search, &packet.members[i], NULL)
        packet.places[i] = packet.waiting[i] = i
        hits[i] = hit_at(INFINITY, search.question.index.store.end)
    if top.count == 1:
        top = <const Node*>top.children[0]
    visit_node_together(search, packet, top, 0, count, has_balls=False)
    measure_owned_candidates(search, packet)
    search.scratch.shifts = own_shifts
    for i in range(count):
        search.result.cases += MOST_READ_IN_A_PACKET - packet.members[i].cases_left
        if isnan(packet.members[i].ball):
            hits[i].slot = HANDED_BACK
