# The distance kernels: from the query to the cases of a leaf, sixteen at a time, in float32.
#
# A leaf keeps its cases in blocks of sixteen, axis by axis, so one vector holds one cell of sixteen
# cases. A kernel sums weighted local distances, squared for the Euclidean metric. rounding.pxi says
# how far those sums can be trusted.
#
# `coordinates` and `squared` are constants wherever these functions are inlined, so the compiler
# makes a loop without branches for each of the four combinations.

from libc.math cimport INFINITY, NAN

from dacl._core.search.scratch cimport NarrowTerm
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport (
    ALL_LANES, BLOCKS_AT_ONCE, add, at_most, capped, fma, lanes, load, pick, splat, store, sub, vabs, vmin,
)
from dacl._core.tree.layout cimport LANES


cdef enum:
    LENIENT_AFTER = 12  # blocks in a row. Then it is quicker to measure first, several blocks at once


cdef inline unsigned first_lanes(int count) noexcept nogil:
    return ALL_LANES >> max(0, 16 - count)


cdef inline lanes accumulate(lanes total, lanes local, bint squared) noexcept nogil:
    return fma(local, local, total) if squared else add(total, local)


cdef inline lanes add_coordinate(lanes total, lanes a, lanes b, bint squared) noexcept nogil:
    """`accumulate` for the coordinates of a KDTree."""
    return accumulate(total, sub(a, b) if squared else vabs(sub(a, b)), squared)


cdef inline Py_ssize_t block_size(const Search* search) noexcept nogil:
    return (search.question.index.width + 1) * LANES


cdef inline lanes plain_distance(const NarrowTerm* term, const float* cells) noexcept nogil:
    return capped(fma(load(cells), splat(-term.slope), splat(term.shift)), splat(term.cap))


cdef void add_special_terms(
    const Search* search, const float* cells, float* sums, int blocks
) noexcept nogil:
    # This is a function of its own because a call among the plain terms would force their sums
    # out of the registers.
    cdef float local[LANES]
    cdef const NarrowTerm* narrow
    cdef const float* axis
    cdef float* total
    cdef lanes bound
    cdef unsigned present
    cdef int i, block
    for i in range(search.question.term_count):
        narrow = &search.scratch.terms[i]
        if narrow.plain or narrow.unbounded:
            continue
        for block in range(blocks):
            axis, total = cells + narrow.offset + block * block_size(search), sums + block * LANES
            if narrow.lenient:
                present = at_most(load(axis), load(axis))
                bound = pick(present, plain_distance(narrow, axis), splat(narrow.blank))
            else:
                special_bound(&search.question.terms[i], narrow, axis, axis, <const unsigned*>axis, local)
                bound = load(local)
            store(total, accumulate(load(total), bound, search.question.squared))


cdef inline lanes measure_blocks(
    const Search* search, const float* cells, unsigned present, float* sums, int blocks,
    bint coordinates, bint squared,
) noexcept nogil:
    """Sum for the cases of a constant number of blocks, and return the least sum in each lane.

    The lanes of the last block that are not `present` get NaN, which passes no comparison.
    """
    cdef lanes totals[4]
    cdef lanes shift, nearest = splat(INFINITY)
    cdef Py_ssize_t step = block_size(search), i, block
    cdef const float* axis
    cdef const NarrowTerm* term
    for block in range(blocks):
        totals[block] = splat(0) if block < blocks - 1 else pick(present, splat(0), splat(NAN))
    for i in range(search.question.term_count):
        term = &search.scratch.terms[i]
        axis = cells + (i * LANES if coordinates else term.offset)
        if coordinates:
            shift = splat(search.scratch.shifts[i])
            for block in range(blocks):
                totals[block] = add_coordinate(totals[block], shift, load(axis + block * step), squared)
        elif term.plain:
            for block in range(blocks):
                totals[block] = accumulate(totals[block], plain_distance(term, axis + block * step), squared)
    for block in range(blocks):
        store(sums + block * LANES, totals[block])
    if not coordinates and not search.scratch.all_plain:
        add_special_terms(search, cells, sums, blocks)
        for block in range(blocks):
            totals[block] = load(sums + block * LANES)
    for block in range(blocks):
        nearest = vmin(totals[block], nearest)
    return nearest


cdef inline bint filters_first(const Search* search) noexcept nogil:
    return search.question.filter_count != 0 and search.scratch.blocks_passed < LENIENT_AFTER


cdef lanes filter_inside(const Search* search, const float* cells, int size, float* sums) noexcept nogil:
    """Put NaN for the cases inside the ball that are filtered out, and return the least in each lane."""
    cdef lanes nearest = splat(INFINITY), limit = splat(search.scratch.ball + search.scratch.slack)
    cdef int i
    for i in range(0, size, 16):
        if at_most(load(sums + i), limit):
            store(sums + i, pick(filter_block(search, cells), load(sums + i), splat(NAN)))
            nearest = vmin(load(sums + i), nearest)
        cells += block_size(search)
    return nearest


cdef inline lanes measure_leaf(
    Search* search, const float* cells, int size, float* sums, bint coordinates, bint squared
) noexcept nogil:
    """Sum for each case of a leaf, and return the least in each lane.

    While the filters rule out whole blocks they go first, and a case that fails has the sum NaN.
    """
    cdef Py_ssize_t step = block_size(search)
    cdef lanes nearest = splat(INFINITY)
    cdef unsigned present
    cdef int first
    if not coordinates and filters_first(search):
        for first in range(0, size, 16):
            present = filter_block(search, cells) & first_lanes(size - first)
            search.scratch.blocks_passed = search.scratch.blocks_passed + 1 if present else 0
            if present:
                nearest = vmin(measure_blocks(search, cells, present, sums, 1, False, squared), nearest)
            else:
                store(sums, splat(NAN))
            cells, sums = cells + step, sums + LANES
        return nearest
    while size > (BLOCKS_AT_ONCE - 1) * LANES:
        present = first_lanes(size - (BLOCKS_AT_ONCE - 1) * LANES)
        nearest = vmin(
            measure_blocks(search, cells, present, sums, BLOCKS_AT_ONCE, coordinates, squared), nearest
        )
        cells, sums = cells + BLOCKS_AT_ONCE * step, sums + BLOCKS_AT_ONCE * LANES
        size -= BLOCKS_AT_ONCE * LANES
    present = ALL_LANES >> (-size & 15)
    if size > 2 * LANES:
        nearest = vmin(measure_blocks(search, cells, present, sums, 3, coordinates, squared), nearest)
    elif size > LANES:
        nearest = vmin(measure_blocks(search, cells, present, sums, 2, coordinates, squared), nearest)
    elif size > 0:
        nearest = vmin(measure_blocks(search, cells, present, sums, 1, coordinates, squared), nearest)
    return nearest
