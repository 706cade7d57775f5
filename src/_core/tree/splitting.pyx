"""Parting some cases in two: the choice of an axis, and the move to each side.

The thesis takes the axes in turn (`axis="cycle"`). By default we take the one along which the
cases are furthest apart, by weight. split_rules.pyx then says where to cut it.

With an order of columns, only those take turns, and a category keeps its turn until each of its
values has a branch. That is the thesis's discriminant tree, in binary splits.
"""

from libc.math cimport INFINITY, cbrt, fabs
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy, memset

from dacl._core.tree.layout cimport CODES, NIAR, NUMBERS, Store, row_at
from dacl._core.tree.split_rules cimport mean_of, split_value
from dacl._core.tree.workspace cimport SPLIT_SAMPLE


cdef enum:
    WELL_SHARED = 12  # cases to a category


cdef Span draw_sample(int[::1] slots, Span cases, int start, int size) noexcept nogil:
    """Copy one case from each of `size` equal stretches to the slots from `start` on."""
    cdef int64_t i, offset, step = cases.count // size
    for i in range(size):
        # A hash of i sets the place within the stretch, so a periodic table cannot fool the sample.
        offset = (i * 2654435761LL & 0xFFFF) * step >> 16
        slots[start + i] = slots[cases.start + i * cases.count // size + offset]
    return Span(start, size, cases.stands_for * cases.count / size)


cdef inline int read_axis(
    const Store* store, const int[::1] slots, Span cases, int axis, double[::1] values
) noexcept nogil:
    """Copy the cells that are not missing to `values`, and return how many those are."""
    cdef int i, present = 0
    cdef double x
    for i in range(cases.start, cases.start + cases.count):
        x = row_at(store, slots[i])[axis]
        if x == x:
            values[present] = x
            present += 1
    return present


cdef inline double value_spread(
    const Index* index, int axis, Span cases, const double[::1] values, int present
) noexcept nogil:
    """The mean absolute deviation as a local distance. For codes, how often two cases differ."""
    cdef double mean, spread = 0, span = index.spans[axis] or index.ranges[axis]
    cdef int i, differing = 0
    for i in range(1, present):
        differing += values[i] != values[i >> 1]
    if differing == 0:
        return 0
    mean = mean_of(values, present)
    for i in range(present):
        spread += fabs(values[i] - mean)
    spread /= cases.count
    if index.contents[axis] == NUMBERS or span > 1:
        # Values that differ must never read as no spread, whatever underflows.
        return max(1e-300, spread if index.coordinates else min(1.0, spread / span))
    if 10 * differing < 9 * present:
        return <double>differing / cases.count
    # Among very many categories nearly all cases differ however often they are split, and they
    # would take every split. So they count for less as they narrow, and if few cases share one.
    cdef double categories = 4 * spread + 1  # as many evenly spread codes deviate this much
    cdef double shared = min(1.0, cases.count * cases.stands_for / categories / WELL_SHARED)
    cdef double left = min(1.0, categories / (index.ranges[axis] + 1))
    return shared * shared * cbrt(left) * differing / cases.count


cdef inline double missing_spread(Span cases, int present) noexcept nogil:
    """How often one of two cases has a value and the other has none."""
    cdef double share = <double>present / cases.count
    return 2 * share * (1 - share)


cdef inline int widest_coordinate(const Index* index, const int[::1] slots, Span cases) noexcept nogil:
    """What `value_spread` would choose in a KDTree, but a row at a time so that it vectorises."""
    cdef double* means = index.scratch
    cdef double* spreads = means + index.width
    cdef const double* row
    cdef int i, axis, widest = 0, width = index.width
    memset(means, 0, 2 * width * sizeof(double))
    for i in range(cases.start, cases.start + cases.count):
        row = row_at(&index.store, slots[i])
        for axis in range(width):
            means[axis] += row[axis] * (1.0 / cases.count)
    for i in range(cases.start, cases.start + cases.count):
        row = row_at(&index.store, slots[i])
        for axis in range(width):
            spreads[axis] += fabs(row[axis] - means[axis])
    for axis in range(width):
        widest = axis if spreads[axis] > spreads[widest] else widest
    return widest


cdef inline int next_turn(const Index* index, const Tree* tree, int last_axis) noexcept nogil:
    """Whose turn it is below a split on `last_axis`: an axis, or a place in the tree's order."""
    cdef int place
    if tree.order == NULL:
        return last_axis + 1
    for place in range(tree.order_length):
        if tree.order[place] == last_axis:
            return place if index.contents[last_axis] == CODES else place + 1
    return 0


cdef Split choose_split(
    const Index* index, const Tree* tree, SplitRule rule, bint cycle, const int[::1] slots, Span cases,
    int last_axis, double[::1] values,
) noexcept nogil:
    """The split for some cases, on axis -1 if they are alike on all the axes that it may take."""
    cdef Split split = Split(-1, 0, 0)
    cdef double of_values, of_missing, spread, widest = -1
    cdef bint part_missing = False
    cdef int turn, axis, present, first = 0
    cdef bint ordered = cycle and tree.order != NULL
    cdef int turns = tree.order_length if ordered else index.width
    if cycle:
        first = next_turn(index, tree, last_axis)
    elif index.coordinates:
        first = widest_coordinate(index, slots, cases)
    for turn in range(turns):
        axis = tree.order[(first + turn) % turns] if ordered else (first + turn) % turns
        if index.weights[axis] == 0:
            continue
        present = read_axis(&index.store, slots, cases, axis, values)
        of_values = value_spread(index, axis, cases, values, present)
        of_missing = missing_spread(cases, present)
        spread = index.weights[axis] * max(of_values, of_missing)
        if (of_values > 0 or of_missing > 0) and spread > widest:
            widest, split.axis, part_missing = spread, axis, of_missing > of_values
            if cycle or (index.coordinates and turn == 0):
                break
    if part_missing:
        split.value = INFINITY
    elif split.axis >= 0:
        split.value = split_value(rule, values, read_axis(&index.store, slots, cases, split.axis, values))
    return split


cdef inline bint all_identical(const Store* store, const int[::1] slots, Span cases) noexcept nogil:
    """Whether some cases have the very same cells. This reads each row once, for all its axes."""
    cdef const double* first = row_at(store, slots[cases.start])
    cdef int i
    for i in range(cases.start + 1, cases.start + cases.count):
        if memcmp(first, row_at(store, slots[i]), store.width * sizeof(double)):
            return False
    return True


cdef inline int partition(
    Store store, int[::1] slots, Span cases, Split split, int[::1] right, unsigned char[::1] goes_left
) noexcept nogil:
    """Put the cases of the left side first, keeping their order, and return how many they are."""
    # Reading the rows in a pass of their own lets their cache misses overlap. The second pass
    # writes each slot to both sides and advances only one, so it has no branch to mispredict.
    cdef Py_ssize_t i, left = 0, start = cases.start, count = cases.count, axis = split.axis
    cdef int slot
    for i in range(count):
        goes_left[i] = row_at(&store, slots[start + i])[axis] <= split.value
    for i in range(count):
        slot = slots[start + i]
        slots[start + left] = slot
        right[i - left] = slot
        left += goes_left[i]
    memcpy(&slots[start + left], &right[0], (count - left) * sizeof(int))
    return left


cdef Split split_cases(
    const Index* index, const Tree* tree, SplitRule rule, Workspace work, Span cases, int last_axis
) noexcept nogil:
    """Choose a split for two or more cases, below one on `last_axis`, and sort them to its sides."""
    cdef Split split = Split(-1, 0, 0)
    cdef Span sample
    cdef bint alike = last_axis == index.width  # only identical cases are parted by id
    if cases.count > SPLIT_SAMPLE and not tree.cycle and not alike:
        # Near the leaves, where splits are many, half the sample serves as well.
        sample = draw_sample(
            work.slots, cases, work.room,
            SPLIT_SAMPLE if cases.count > 8 * SPLIT_SAMPLE else SPLIT_SAMPLE // 2,
        )
        split = choose_split(index, tree, rule, False, work.slots, sample, last_axis, work.values)
    if split.axis < 0 and not alike and not all_identical(&index.store, work.slots, cases):
        split = choose_split(index, tree, rule, tree.cycle, work.slots, cases, last_axis, work.values)
        if split.axis < 0 and tree.order != NULL:
            split = choose_split(index, tree, rule, False, work.slots, cases, last_axis, work.values)
    if split.axis < 0:
        split.axis = index.width
        read_axis(&index.store, work.slots, cases, split.axis, work.values)
        split.value = split_value(NIAR, work.values, cases.count)
    split.left = partition(index.store, work.slots, cases, split, work.moved, work.ways)
    return split
