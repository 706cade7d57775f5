"""Split rules: NIAR, the mean (AvKd) and the median, after Orduña Cabrera (2015).

Cases at or below the split value go left, and missing values go right.
"""

from libc.math cimport INFINITY, cbrt, fabs, isfinite
from libc.stdint cimport int64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from dacl._core.tree.layout cimport MEDIAN, NIAR, NUMBERS, SplitRule, Store, row_at


cdef enum:
    SAMPLE = 64
    WELL_SHARED = 12  # cases to a category


cdef struct Sample:
    const int* slots
    int count
    double* values  # those present in the column last read
    int present
    double among  # how many cases it was drawn from


cdef void draw_sample(const int* slots, int count, int* picked, int size) noexcept nogil:
    """One case from each of `size` equal stretches, at an offset that defeats periodic tables."""
    cdef int64_t i, step = count // size
    for i in range(size):
        picked[i] = slots[i * count // size + ((i * 2654435761LL & 0xFFFF) * step >> 16)]


cdef void read_column(const Index* index, Sample* sample, int column) noexcept nogil:
    cdef int i, present = 0
    cdef double x
    for i in range(sample.count):
        x = row_at(&index.store, sample.slots[i])[column]
        if x == x:
            sample.values[present] = x
            present += 1
    sample.present = present


cdef double mean_of(const Sample* sample) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(sample.present):
        total += sample.values[i]
    return total / sample.present if isfinite(total) else sample.values[0]


cdef double value_spread(const Index* index, const Sample* sample, int column) noexcept nogil:
    """The mean absolute deviation as a local distance. For codes, how often two cases differ."""
    cdef const double* values = sample.values
    cdef double mean, spread = 0, span = index.spans[column] or index.ranges[column]
    cdef int i, differing = 0
    for i in range(1, sample.present):
        differing += values[i] != values[i >> 1]
    if differing == 0:
        return 0
    mean = mean_of(sample)
    for i in range(sample.present):
        spread += fabs(values[i] - mean)
    spread /= sample.count
    if index.contents[column] == NUMBERS or span > 1:
        # Values that differ must never read as no spread, whatever underflows.
        return max(1e-300, spread if index.raw else min(1.0, spread / span))
    if 10 * differing < 9 * sample.present:
        return <double>differing / sample.count
    # Among very many categories nearly all cases differ however often they are split, and they
    # would take every split. So they count for less as they narrow, and if few cases share one.
    cdef double categories = 4 * spread + 1  # as many evenly spread codes deviate this much
    cdef double shared = min(1.0, sample.among / categories / WELL_SHARED)
    cdef double left = min(1.0, categories / (index.ranges[column] + 1))
    return shared * shared * cbrt(left) * differing / sample.count


cdef int widest_coordinate(const Index* index, const Sample* sample) noexcept nogil:
    """What `value_spread` would choose among raw coordinates, a row at a time so that it vectorises."""
    cdef double* means = index.scratch
    cdef double* spreads = means + index.width
    cdef const double* row
    cdef int i, column, widest = 0, width = index.width
    memset(means, 0, 2 * width * sizeof(double))
    for i in range(sample.count):
        row = row_at(&index.store, sample.slots[i])
        for column in range(width):
            means[column] += row[column] * (1.0 / sample.count)
    for i in range(sample.count):
        row = row_at(&index.store, sample.slots[i])
        for column in range(width):
            spreads[column] += fabs(row[column] - means[column])
    for column in range(width):
        widest = column if spreads[column] > spreads[widest] else widest
    return widest


cdef double missing_spread(const Sample* sample) noexcept nogil:
    cdef double share = <double>sample.present / sample.count
    return 2 * share * (1 - share)


cdef int ascending(const void* a, const void* b) noexcept nogil:
    return ((<double*>a)[0] > (<double*>b)[0]) - ((<double*>a)[0] < (<double*>b)[0])


cdef double split_value(Sample* sample, SplitRule rule) noexcept nogil:
    cdef double* values = sample.values
    cdef double value, mean, highest = -INFINITY, below = -INFINITY
    cdef int i
    if rule == MEDIAN:
        qsort(values, sample.present, sizeof(double), ascending)
        value = values[(sample.present - 1) // 2]
    else:
        value = mean = mean_of(sample)
    if rule == NIAR:
        value = values[0]
        for i in range(1, sample.present):
            if fabs(values[i] - mean) <= fabs(value - mean):
                if fabs(values[i] - mean) < fabs(value - mean) or values[i] < value:
                    value = values[i]
    # No side may be empty, so a value outside [lowest, highest) gives way to the runner-up.
    for i in range(sample.present):
        highest = max(highest, values[i])
    for i in range(sample.present):
        if values[i] <= value < highest:
            return value
        if values[i] < highest:
            below = max(below, values[i])
    return below


cdef Split choose_split(
    const Index* index, Sample* sample, SplitRule rule, bint cycle, int last_axis
) noexcept nogil:
    """The split for a sample, on axis -1 if its cases are all alike."""
    cdef Split split = Split(-1, 0, 0)
    cdef double of_values, of_missing, spread, widest = -1
    cdef bint part_missing = False
    cdef int turn, column
    cdef int first = widest_coordinate(index, sample) if index.raw and not cycle else 0
    for turn in range(index.width):
        column = ((last_axis + 1 if cycle else first) + turn) % index.width
        if index.weights[column] == 0:
            continue
        read_column(index, sample, column)
        of_values, of_missing = value_spread(index, sample, column), missing_spread(sample)
        spread = index.weights[column] * max(of_values, of_missing)
        if (of_values > 0 or of_missing > 0) and spread > widest:
            widest, split.axis, part_missing = spread, column, of_missing > of_values
            if cycle or (index.raw and turn == 0):
                break
    if part_missing:
        split.value = INFINITY
    elif split.axis >= 0:
        read_column(index, sample, split.axis)
        split.value = split_value(sample, rule)
    return split


cdef int partition(
    const Index* index, int* slots, int count, Split split, int* spare
) noexcept nogil:
    # Stable and free of branches. Reading the rows in a pass of their own lets misses overlap.
    cdef unsigned char* goes_left = <unsigned char*>(spare + count)
    cdef Store store = index.store
    cdef int i, slot, left = 0
    for i in range(count):
        goes_left[i] = row_at(&store, slots[i])[split.axis] <= split.value
    for i in range(count):
        slot = slots[i]
        slots[left] = slot
        spare[i - left] = slot
        left += goes_left[i]
    memcpy(slots + left, spare, (count - left) * sizeof(int))
    return left


cdef Split split_cases(
    const Index* index, const Tree* tree, int* slots, int count, int last_axis, bint even,
    double* scratch, double stands_for,
) noexcept nogil:
    """Choose a split for two or more cases and sort them to its sides.

    `even` asks for the median whatever the tree's rule. `scratch` has room for `count` numbers.
    Where the cases are themselves a sample, each `stands_for` more than one.
    """
    cdef SplitRule rule = MEDIAN if even else tree.rule
    cdef int picked[SAMPLE]
    # Near the leaves, where splits are many, half the sample serves as well.
    cdef int size = SAMPLE if count > 8 * SAMPLE else SAMPLE // 2
    cdef Sample few = Sample(&picked[0], size, scratch, 0, count * stands_for)
    cdef Sample every = Sample(slots, count, scratch, 0, count * stands_for)
    cdef Split split = Split(-1, 0, 0)
    cdef bint alike = last_axis == index.width  # only identical cases are parted by id
    if count > SAMPLE and not tree.cycle and not alike:
        draw_sample(slots, count, picked, few.count)
        split = choose_split(index, &few, rule, False, last_axis)
    if split.axis < 0 and not alike:
        split = choose_split(index, &every, rule, tree.cycle, last_axis)
    if split.axis < 0:
        split.axis = index.width
        read_column(index, &every, split.axis)
        split.value = split_value(&every, NIAR)
    split.left = partition(index, slots, count, split, <int*>scratch)
    return split
