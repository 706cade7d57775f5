"""Whether the order of a table explains why its errors have changed. The rule is ours.

A table that is sorted by some columns leads a stream from easy parts to hard ones, with no drift. Over any
stretch of it, the first of those columns that varies moves one way. An hour of the day also does so for a
while, but not over the whole library. A clock always does, and is no excuse, since drift goes with time.
"""

import numpy as np

from dacl._core.encoding.column cimport Column
from dacl._core.stream.notes cimport ARRIVAL
from dacl._core.tree.forest cimport ALL_GROUPS
from dacl._core.tree.layout cimport NUMBERS, Store, id_at, notes_of, row_at


cdef enum:
    MOST_READ = 512  # cases


cdef object cells_of(const Store* store, object slots):
    """An even sample of some cases: a row for each axis, and a last one for their arrival numbers."""
    places = np.linspace(0, len(slots) - 1, min(len(slots), MOST_READ)).astype(int)
    cdef const int[::1] sample = slots[places]
    cdef double[:, ::1] cells = np.empty((store.width + 1, sample.shape[0]))
    cdef int i, axis
    for i in range(sample.shape[0]):
        for axis in range(store.width):
            cells[axis, i] = row_at(store, sample[i])[axis]
        cells[store.width, i] = notes_of(store, row_at(store, sample[i]))[ARRIVAL]
    return cells.base


cdef bint is_in_order(object cells, object arrivals) except -1:
    """Whether numbers only rise or only fall, and not as a count of the cases does."""
    is_known = cells == cells
    with np.errstate(all="ignore"):
        rates = np.diff(cells[is_known]) / np.diff(arrivals[is_known])
        if (rates > 0).any() == (rates < 0).any():
            return False
        return not np.allclose(rates, rates[0], rtol=1e-6, atol=0)


cdef bint comes_in_blocks(object cells, bint are_numbers, bint are_far_apart) except -1:
    """Whether values repeat, blank among them, and none comes back after another."""
    _, codes, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) == 1 + np.count_nonzero(np.diff(codes)):
        return False
    # One long block, such as the blanks before a column began, says nothing of the other values.
    cdef int count = len(cells) - max(0, sizes.max() - 2)
    if are_numbers:
        return len(sizes) <= count // 2
    # Names that are all different are no blocks, although a thin sample of blocks may be so.
    return are_far_apart or len(sizes) <= count - 1 - count // 20


cdef bint has_sort_key(CaseBase cases, object slots, bint are_far_apart) except -1:
    cells = cells_of(&cases.forest.index.store, slots)
    arrivals = cells[cases.forest.index.width]
    cdef bint are_numbers
    cdef Column column
    for column in cases.schema.columns:
        if column.role != "target" and (not column.compared or column.holds in ("date", "zoned date")):
            continue
        are_numbers = column.content == NUMBERS
        for values in cells[column.axis:column.axis + column.width]:
            if comes_in_blocks(values, are_numbers, are_far_apart):
                return True
            if are_numbers and is_in_order(values, arrivals):
                return True
    return False


cdef bint follows_a_sort(CaseBase cases, int64_t first) except -1:
    """Whether the whole library is sorted, and the cases from the id `first` on have moved along in it."""
    cdef const int[::1] slots = cases.forest.slots_of(ALL_GROUPS)
    cdef int start = slots.shape[0]
    while start and id_at(&cases.forest.index.store, slots[start - 1]) >= first:
        start -= 1
    if not has_sort_key(cases, slots.base[start:], False):
        return False
    return has_sort_key(cases, slots.base, slots.shape[0] > MOST_READ)
