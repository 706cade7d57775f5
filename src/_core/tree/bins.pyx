"""Choosing sixteen bins for each axis, by which a search rules out most of a leaf without reading it.

Any bins give the right answer, since each knows the true ends of the cells that were put in it. Good
ones are narrow where cases are many. So they are chosen from a sample, and chosen again once the forest
has had as many changes as it had cases. binning.pyx puts the cases in them.
"""

from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, nextafterf
from libc.stdint cimport int64_t

from dacl._core.simd.lanes cimport prefetch
from dacl._core.tree.binning cimport bin_leaves, unbin_leaves
from dacl._core.tree.layout cimport BINS, NARROWEST_BINNED, WIDEST_BINNED, bins_of, lowest_of, row_at, top_hub
from dacl._core.tree.nodes cimport allocate, bins_bytes, slot_at_rank


cdef enum:
    FEWEST_BINNED = 1000  # cases. So few leaves are measured before the bins would have paid
    LEAST_SAMPLE = 96
    MOST_SAMPLE = 512
    CELLS_PER_CHANGE = 16384  # that are binned again after a fitting

cdef struct Part:
    # A part of the sample, which becomes one bin.
    int start
    int count
    float low
    float high
    double mean


cdef inline Part part_of(const float* sample, int start, int count) noexcept nogil:
    cdef Part part = Part(start, count, INFINITY, -INFINITY, 0)
    cdef int i
    for i in range(start, start + count):
        part.low, part.high = min(part.low, sample[i]), max(part.high, sample[i])
        part.mean += sample[i]
    part.mean /= count
    return part


cdef inline int partition(float* values, int count, double cut) noexcept nogil:
    """Put the values at or below the cut first, and count them."""
    cdef int i, left = 0
    cdef float x
    for i in range(count):
        x = values[i]
        values[i], values[left] = values[left], x
        left += x <= cut
    return left


cdef int divide(float* sample, int count, int most, Part* parts) noexcept nogil:
    """Divide a sample into up to `most` parts, in rising order, and return how many there are.

    The part that hides the most, by its cases times its width, is cut at its mean. That gives each of
    a few values a bin of its own, and spends only one on a wild value.
    """
    cdef int made = 1, i, worst, left
    cdef double loss, worst_loss
    cdef Part whole
    parts[0] = part_of(sample, 0, count)
    while made < most:
        worst, worst_loss = -1, 0
        for i in range(made):
            loss = parts[i].count * (<double>parts[i].high - parts[i].low)
            if loss > worst_loss:
                worst, worst_loss = i, loss
        if worst < 0:
            break
        whole = parts[worst]
        left = partition(sample + whole.start, whole.count, whole.mean)
        if not 0 < left < whole.count:
            break  # the mean was rounded onto an end
        for i in range(made, worst + 1, -1):
            parts[i] = parts[i - 1]
        parts[worst] = part_of(sample, whole.start, left)
        parts[worst + 1] = part_of(sample, whole.start + left, whole.count - left)
        made += 1
    return made


cdef void fit_axis(Index* index, int axis, const double** rows, int size) noexcept nogil:
    """Set where each bin of an axis begins, and leave them all empty."""
    cdef float sample[MOST_SAMPLE]
    cdef Part parts[BINS]
    cdef float* lows = bins_of(index, axis)
    cdef int i, count = 0
    for i in range(size):
        sample[count] = <float>rows[i][axis]
        count += -INFINITY < sample[count] < INFINITY
    for i in range(BINS):
        lows[i], lows[BINS + i] = INFINITY, -INFINITY
    if count == 0:
        return
    # Missing cells fall in the first bin, where any number beside them would hide how far they are.
    cdef int used = count < size
    cdef int made = divide(sample, count, BINS - used, parts), spare = BINS - used - made
    for i in range(made):
        lows[used] = parts[i].low if i else min(parts[i].low, <float>lowest_of(index)[axis])
        used += 1
        # Spare bins wait for values that the sample missed, which would blur their neighbours' bins.
        if made - i <= spare:
            lows[used] = nextafterf(parts[i].high, INFINITY)
            used += 1
    lows[0] = INFINITY  # the first bin takes all that is below the second, and learns its own low end


cdef void fit_bins(Index* index) noexcept nogil:
    """Choose the bins, if the forest has them or has grown to need them. No leaf is binned afterwards."""
    cdef const double* rows[MOST_SAMPLE]
    cdef int live = index.store.live, i, axis
    cdef int size = min(live, max(<int>LEAST_SAMPLE, min(live // 32, <int>MOST_SAMPLE)))
    if index.bins == NULL and live >= FEWEST_BINNED and NARROWEST_BINNED <= index.width <= WIDEST_BINNED:
        index.bins = <float*>allocate(index, bins_bytes(index))
    if index.bins == NULL:
        return
    for i in range(size):
        rows[i] = row_at(&index.store, slot_at_rank(index, top_hub(index), <int64_t>i * live // size))
        prefetch(rows[i])
    for axis in range(index.width):
        fit_axis(index, axis, rows, size)
    unbin_leaves(index.apex)
    index.changes_until_fitting = max(live, <int>FEWEST_BINNED)


cdef void renew_bins(Index* index) noexcept nogil:
    """Choose the bins and bin every case, after a build that took far longer than this does."""
    fit_bins(index)
    if index.bins != NULL:
        bin_leaves(index, index.apex, INT_MAX)


cdef void keep_bins_fitted(Index* index) noexcept nogil:
    """Call this after a change. Leaves are binned again a few at a time, so that there is no pause."""
    index.changes_until_fitting -= 1
    if index.changes_until_fitting < 0:
        fit_bins(index)
    if index.bins != NULL and not index.apex.none_waiting:
        bin_leaves(index, index.apex, CELLS_PER_CHANGE // index.width)
