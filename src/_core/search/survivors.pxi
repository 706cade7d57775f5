# The cases that sifting could not rule out.
#
# They are few and far apart, and a case's float64 row is an eighth of the size of a block of sixteen
# cases. So their rows are copied into a leaf of their own, which is measured as any other. They wait
# until there are enough to fill a block, and meanwhile their slots and then their rows are loaded.

from dacl._core.search.scratch cimport Sieve
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport count_lanes, first_lane, prefetch
from dacl._core.tree.layout cimport LANES, Index, Leaf, cell_at, narrow_row, slot_at


cdef inline void fetch_survivors(Search* search, int count) noexcept nogil:
    """Start to load the rows of the first so many survivors."""
    cdef Sieve* sieve = &search.scratch.sieve
    cdef int i, axis, width = search.question.index.width
    cdef const double* row
    for i in range(sieve.fetched, count):
        slot_at(sieve.leaf, width, i)[0] = sieve.survivors[i][0]
        row = row_of(search, sieve.survivors[i][0])
        for axis in range(0, width + 7, 8):
            prefetch(row + axis)
    sieve.fetched = count


cdef bint add_survivors(Search* search, const Leaf* leaf, int size, const unsigned* masks) noexcept nogil:
    """Note the masked cases of a leaf, unless they are so many that it is quicker to measure all of it."""
    cdef Sieve* sieve = &search.scratch.sieve
    cdef int i, count = 0, earlier = sieve.survivor_count, words = (size + 31) >> 5
    cdef unsigned inside
    for i in range(words):
        count += count_lanes(masks[i])
    if count > LANES or count * sieve.copying_cost > size:
        return False
    search.result.spared -= count * sieve.copying_cost
    count = earlier
    for i in range(words):
        inside = masks[i]
        while inside:
            sieve.survivors[count] = slot_at(leaf, search.question.index.width, 32 * i + first_lane(inside))
            prefetch(sieve.survivors[count])
            count, inside = count + 1, inside & (inside - 1)
    sieve.survivor_count = count
    fetch_survivors(search, earlier)
    return True


cdef void gather_survivors(Search* search) noexcept nogil:
    cdef const Index* index = search.question.index
    cdef Sieve* sieve = &search.scratch.sieve
    cdef double subtree_bound = search.scratch.subtree_bound
    cdef int i, count = sieve.survivor_count
    fetch_survivors(search, count)
    for i in range(count):
        narrow_row(index, row_of(search, sieve.survivors[i][0]), NULL, cell_at(sieve.leaf, index.width, i))
    # They come from all over the tree, so nothing is known of how near they are.
    sieve.survivor_count, sieve.fetched, search.scratch.subtree_bound = 0, 0, 0
    measure_and_offer(search, sieve.leaf, count, NULL)
    search.scratch.subtree_bound = subtree_bound


cdef inline void measure_survivors(Search* search) noexcept nogil:
    """A search of the trees ends with this."""
    if search.scratch.sieve.survivor_count:
        gather_survivors(search)
