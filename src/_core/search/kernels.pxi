# The distance kernels: from the query to the cases of a leaf, sixteen at a time, in float32.
#
# A leaf keeps its cases in blocks of sixteen, axis by axis, so one vector holds one cell of sixteen
# cases. A kernel sums weighted local distances, squared for the Euclidean metric. rounding.pxi says
# how far those sums can be trusted.
#
# `coordinates` and `squared` are constants wherever these functions are inlined, so the compiler
# makes a loop without branches for each of the four combinations.

from libc.math cimport INFINITY, NAN

from dacl._core.search.scratch cimport LEAF_ROOM, NarrowTerm
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport (
    BLOCKS_AT_ONCE, add, at_most, capped, fma, lanes, load, pick, splat, store, sub, vabs, vmin,
)
from dacl._core.tree.layout cimport LANES, MAX_LEAF


cdef enum:
    LENIENT_AFTER = 12  # blocks in a row. Then it is quicker to measure first, several blocks at once

# A leaf of n cases starts its sums from the last n zeros here. The NaNs that follow them fill the
# vacant lanes of its last block, and pass no comparison.
cdef float FIRST_SUMS[LEAF_ROOM]
for lane in range(LANES):
    FIRST_SUMS[MAX_LEAF + lane] = NAN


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
    const Search* search, const float* cells, const float* start, float* sums, int blocks,
    bint coordinates, bint squared,
) noexcept nogil:
    """Sum for the cases of a constant number of blocks, and return the least sum in each lane."""
    cdef lanes totals[4]
    cdef lanes shift, nearest = splat(INFINITY)
    cdef Py_ssize_t step = block_size(search), i, block
    cdef const float* axis
    cdef const NarrowTerm* term
    for block in range(blocks):
        totals[block] = load(start + block * LANES)
    for i in range(search.question.term_count):
        term = &search.scratch.terms[i]
        axis = cells + (i * LANES if coordinates else term.offset)
        shift = splat(term.shift)
        if coordinates:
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
    cdef const float* start = FIRST_SUMS + MAX_LEAF - size
    cdef Py_ssize_t step = block_size(search)
    cdef int blocks = (size + LANES - 1) >> 4, _block
    cdef lanes nearest = splat(INFINITY)
    cdef unsigned passing
    if not coordinates and filters_first(search):
        for _block in range(blocks):
            passing = filter_block(search, cells)
            store(sums, pick(passing, load(start), splat(NAN)))
            search.scratch.blocks_passed = search.scratch.blocks_passed + 1 if passing else 0
            if passing:
                nearest = vmin(measure_blocks(search, cells, sums, sums, 1, False, squared), nearest)
            cells, start, sums = cells + step, start + LANES, sums + LANES
        return nearest
    while blocks >= BLOCKS_AT_ONCE:
        nearest = vmin(
            measure_blocks(search, cells, start, sums, BLOCKS_AT_ONCE, coordinates, squared), nearest
        )
        cells += BLOCKS_AT_ONCE * step
        start, sums = start + BLOCKS_AT_ONCE * LANES, sums + BLOCKS_AT_ONCE * LANES
        blocks -= BLOCKS_AT_ONCE
    if blocks == 3:
        nearest = vmin(measure_blocks(search, cells, start, sums, 3, coordinates, squared), nearest)
    elif blocks == 2:
        nearest = vmin(measure_blocks(search, cells, start, sums, 2, coordinates, squared), nearest)
    elif blocks == 1:
        nearest = vmin(measure_blocks(search, cells, start, sums, 1, coordinates, squared), nearest)
    return nearest
