# The search where a distance costs far more than its bound: vectors, words and texts.
#
# Measuring each case as it is met would waste most of the work, since better ones turn up later. So
# those whose bounds lie inside the ball wait in a shortlist. Now and then its best k are measured, to
# shrink the ball, and at the end the rest are, best bound first, until no bound can win.
#
# A query that asks nothing else leaves the trees alone. Its shortlist is of entries, straight from the
# column's store, and each stands for all the cases that have it.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy

from dacl._core.entries.entries cimport Entry, cases_with
from dacl._core.search.asked cimport Asked, AskedWords
from dacl._core.search.distances cimport WORDS, Term, entry_distance, local_distance, weigh, weighted_mean
from dacl._core.search.question cimport key_of, passes_filters
from dacl._core.search.result cimport Hit
from dacl._core.search.scratch cimport Scratch
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport at_most, first_lane, load, prefetch, splat
from dacl._core.tree.layout cimport leaf_cell
from dacl._core.tree.store cimport next_live, slot_of_holder


cdef enum:
    CHECK_SHARE = 4  # the ball is shrunk each time that the number bounded has grown by one part in so many
    QUEUE = 4  # places that are being loaded
    MOST_FETCHED = 4096  # bytes


cdef inline bint grow(void** memory, size_t* room, size_t size) noexcept nogil:
    cdef void* grown
    if size > room[0]:
        grown = realloc(memory[0], size + size // 2)
        if grown == NULL:
            return False
        memory[0], room[0] = grown, size + size // 2
    return True


cdef inline bint reserve_memory(Search* search, void** memory, size_t* room, size_t size) noexcept nogil:
    if grow(memory, room, size):
        return True
    search.result.out_of_memory = True
    return False


cdef inline size_t all_bounds_size(int places) noexcept nogil:
    return 4 * (<size_t>places + 16)


# The shortlist is a heap with the least on top. An item has the bits of a bound, which is never
# negative, above a slot or a code, so items order as integers.

cdef inline float bound_in(uint64_t item) noexcept nogil:
    cdef uint32_t bits = item >> 32
    cdef float bound
    memcpy(&bound, &bits, 4)
    return bound


cdef inline void push(Scratch* scratch, float bound, int place) noexcept nogil:
    cdef uint32_t bits
    cdef Py_ssize_t child = scratch.listed
    memcpy(&bits, &bound, 4)
    cdef uint64_t item = <uint64_t>(bits & 0x7FFFFFFF) << 32 | <uint32_t>place
    while child and scratch.shortlist[(child - 1) >> 1] > item:
        scratch.shortlist[child] = scratch.shortlist[(child - 1) >> 1]
        child = (child - 1) >> 1
    scratch.shortlist[child] = item
    scratch.listed += 1


cdef inline int pop(Scratch* scratch) noexcept nogil:
    cdef uint64_t* heap = scratch.shortlist
    cdef Py_ssize_t parent = 0, child = 1
    cdef int place = <uint32_t>heap[0]
    scratch.listed -= 1
    cdef uint64_t last = heap[scratch.listed]
    while child < scratch.listed:
        child += heap[child + 1] < heap[child]  # at the end this reads `last`, which is still there
        if last <= heap[child]:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = last
    return place


cdef inline void fetch(const void* start, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t offset
    for offset in range(0, min(size, <Py_ssize_t>MOST_FETCHED), 64):
        prefetch(<const char*>start + offset)


cdef inline const Entry* entry_at(const Term* term, int code) noexcept nogil:
    return &(<const Asked*>term.operand).entries.at[code]


cdef inline void fetch_place(const Search* search, int place) noexcept nogil:
    """Start loading what measuring a code or a slot will read."""
    cdef const Term* term = search.question.terms
    cdef const Entry* entry
    cdef double cell = place
    if search.question.index.coordinates:
        fetch(row_of(search, place), 8 * search.question.index.width)
        return
    if not search.scratch.by_code:
        term += search.scratch.first_scanned
        cell = row_of(search, place)[term.axis]
    if cell == cell and term.kind == WORDS:
        prefetch((<const AskedWords*>term.operand).bags[<int>cell])
    elif cell == cell:
        entry = entry_at(term, <int>cell)
        if entry.data != NULL:
            fetch(entry.data, entry.size)


cdef inline void fetch_address(const Search* search, int place) noexcept nogil:
    """Start loading what `fetch_place` will read."""
    cdef const Term* term = search.question.terms
    if not search.scratch.by_code:
        prefetch(row_of(search, place))
        return
    prefetch(entry_at(term, place))
    if term.kind == WORDS:
        prefetch((<const AskedWords*>term.operand).bags + place)


cdef inline Hit hit_by_term(const Search* search, double local, int slot) noexcept nogil:
    """A hit for a query that has just one term."""
    cdef bint squared = search.question.squared
    cdef double total = weigh(search.question.terms, local, squared)
    cdef double distance = weighted_mean(total, search.question.weight, squared)
    return keyed(key_of(&search.question, distance), distance, slot)


cdef void measure_entry(Search* search, int code) noexcept nogil:
    """Offer the cases that have an entry, unless it is as far as can be."""
    cdef const int64_t* ids
    cdef int i, count = cases_with(entry_at(search.question.terms, code), &ids)
    cdef double local = entry_distance(search.question.terms, code) if count else 1
    cdef Hit hit = hit_by_term(search, local, 0)
    search.result.cases += 1
    if local == 1 or not is_wanted(search, hit):
        return
    for i in range(count):
        hit.slot = slot_of_holder(&search.question.index.store, ids[i])
        if not is_wanted(search, hit):
            return
        take_hit(search, hit)


cdef void measure_shortlist(Search* search, Py_ssize_t most) noexcept nogil:
    """Measure up to `most` of the best. A few wait in a queue, while what they need is loaded."""
    cdef Scratch* scratch = &search.scratch
    cdef uint64_t queue[QUEUE]
    cdef Py_ssize_t taken = 0, done = 0
    cdef int place
    while True:
        while taken < min(most, done + QUEUE) and scratch.listed:
            if bound_in(scratch.shortlist[0]) > scratch.ball:
                scratch.listed = 0
            else:
                queue[taken % QUEUE], taken = scratch.shortlist[0], taken + 1
                fetch_place(search, pop(scratch))
        if done == taken or bound_in(queue[done % QUEUE]) > scratch.ball:
            return
        place, done = <uint32_t>queue[done % QUEUE], done + 1
        search.result.measured += 1
        if scratch.by_code:
            measure_entry(search, place)
        elif leaf_cell(&search.question.index.store, place)[0] != NULL:
            if passes_filters(&search.question, row_of(search, place)):
                measure_exactly(search, place)


cdef void consider(Search* search, const float* bounds, const int* places, int count) noexcept nogil:
    """Shortlist those of some places whose bounds lie inside the ball. Both arrays have a vector to spare."""
    cdef Scratch* scratch = &search.scratch
    cdef unsigned inside
    cdef int i
    cdef size_t size = 8 * (scratch.listed + count + 1)
    if not reserve_memory(search, <void**>&scratch.shortlist, &scratch.list_room, size):
        return
    for i in range(0, count, 16):
        inside = at_most(load(bounds + i), splat(scratch.ball)) & first_lanes(count - i)
        while inside:
            fetch_address(search, places[i + first_lane(inside)])
            push(scratch, bounds[i + first_lane(inside)], places[i + first_lane(inside)])
            inside &= inside - 1
    scratch.bounded += count
    if scratch.bounded >= scratch.next_check or search.result.count < search.question.k:
        measure_shortlist(search, search.question.k)
        scratch.next_check = scratch.bounded + max(scratch.bounded // CHECK_SHARE, search.question.k)


cdef void add_the_farthest(Search* search) noexcept nogil:
    """End a search of entries. Cases at the distance 1, blank ones too, fill up in order of arrival."""
    cdef const Term* term = search.question.terms
    cdef int slot = next_live(&search.question.index.store, 0)
    while slot < search.question.index.store.end and is_wanted(search, hit_by_term(search, 1, slot)):
        if local_distance(term, row_of(search, slot) + term.axis) == 1:
            take_hit(search, hit_by_term(search, 1, slot))
        slot = next_live(&search.question.index.store, slot + 1)
