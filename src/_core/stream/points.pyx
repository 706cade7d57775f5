"""A sample of cases as points without blanks, and fine groups of them by k-means.

Each column is scaled to its spread in the sample and to its weight, so a review of one cluster sees
it as large as a review of all would see the library.
"""

cimport cython
from libc.math cimport INFINITY, M_PI, NAN, atan2, copysign, cos, fabs, log, sin, sqrt

import numpy as np

from dacl._core.mcl.ranking cimport uniform
from dacl._core.simd.clones cimport wide_void
from dacl._core.stream.features cimport AS_CATEGORY, AS_NUMBERS, AS_TAGS, Source, column_of
from dacl._core.tree.layout cimport row_at


cdef enum:
    GLIMPSE = 48  # values tell a feature's middle, spread and grain
    FEW_VALUES = 25  # steps across its spread
    WILD = 6  # spreads from the middle
    DONORS = 384  # points of about its time may fill a point's blanks
    SPARSEST = 4  # A feature that fewer than one case in this many has is left out.
    TIES = 3  # among those show that it goes in steps

cdef double CATEGORY_SPREAD = 0.4  # beside 1 for a number, or fine groups would follow categories alone
cdef float BLANK_SQUARE = 0.05  # stands for the squared gap to a blank

cdef struct Outline:
    double middle
    double spread
    double grain
    bint is_spike


cdef wide_void sort(double* values, int count) noexcept:
    """By rank, which takes no branch that could be mispredicted."""
    cdef double given[GLIMPSE]
    cdef Py_ssize_t i, j, rank
    for i in range(count):
        given[i], values[i] = values[i], NAN
    for i in range(count):
        rank = 0
        for j in range(count):
            rank += given[j] < given[i]
        values[rank] = given[i]
    for i in range(1, count):
        values[i] = values[i] if values[i] == values[i] else values[i - 1]


cdef Outline outline_of(const double[:] values, bint is_category) noexcept:
    cdef double seen[GLIMPSE]
    cdef double gaps[GLIMPSE]
    cdef double low = INFINITY, high = -INFINITY
    cdef int i, known = 0, count = 0, steps = 0, due = 0
    for i in range(values.shape[0]):
        low, high = min(low, values[i]), max(high, values[i])
        known += values[i] == values[i]
    if not low < high or SPARSEST * known < values.shape[0]:
        return Outline(0, 0, 0, False)
    for i in range(values.shape[0]):
        due += GLIMPSE * (values[i] == values[i])
        if due >= known and values[i] == values[i] and count < GLIMPSE:
            seen[count], count, due = values[i], count + 1, due - known
    sort(seen, count)
    for i in range(1, count):
        gaps[steps] = seen[i] - seen[i - 1]
        steps += gaps[steps] > 0
    if is_category or steps == 0:
        return Outline(seen[count // 2], high - low, high - low, False)
    cdef int trimmed = max(count // 16, count >= 8)
    cdef double spread = seen[count - 1 - trimmed] - seen[trimmed] or high - low
    if count - 1 - steps < min(<int>TIES, count // 4 + 1):
        return Outline(seen[count // 2], spread, 0, False)
    sort(gaps, steps)
    cdef bint is_spike = steps > 1 and seen[count // 5] == seen[count * 4 // 5]
    return Outline(seen[count // 2], spread, gaps[(steps - 1) // 2], is_spike)


cdef void unwrap(double[:] values, double period) noexcept:
    """Cut a cycle open opposite the mean of its values."""
    cdef double sines = 0, cosines = 0, turn = 2 * M_PI / period
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        if values[i] == values[i]:
            sines, cosines = sines + sin(values[i] * turn), cosines + cos(values[i] * turn)
    cdef double mean = atan2(sines, cosines) / turn
    for i in range(values.shape[0]):
        values[i] = mean + unwrapped(values[i] - mean, period)


cdef wide_void add_squares(float* squares, const float* axis, float x, int count) noexcept nogil:
    cdef float gap
    cdef int i
    for i in range(count):
        gap = axis[i] - x
        squares[i] += gap * gap if gap == gap else BLANK_SQUARE


cdef void measure_from(const float[:, ::1] axes, int first, const float* point, float[::1] squares) noexcept:
    """The squared distances from one point to those from `first` on, which lie axis by axis."""
    cdef int axis
    squares[:] = 0
    for axis in range(axes.shape[0]):
        if point[axis] == point[axis]:
            add_squares(&squares[0], &axes[axis, first], point[axis], squares.shape[0])


@cython.final
cdef class Points:
    cdef int scale_column(self, int number) except -1:
        cdef Source source = self.features.sources[number]
        cdef bint is_category = source.reading == AS_CATEGORY or source.reading == AS_TAGS
        cdef Outline outlines[32]
        cdef double spread = 0, x, weight = column_of(self.features, &source).measure.weight, heaviest = 0
        cdef int part, i, axis
        for i in range(self.features.source_count):
            heaviest = max(heaviest, column_of(self.features, &self.features.sources[i]).measure.weight)
        if source.period:
            unwrap(self.raw[:, source.first], source.period)
        for part in range(source.count):
            outlines[part] = outline_of(self.raw[:, source.first + part], is_category)
            self.raw_grains[source.first + part] = outlines[part].grain
            spread = max(spread, outlines[part].spread)
        if weight == 0 or spread < 1e-290:
            return 0
        self.columns += 1
        self.has_spike |= outlines[0].is_spike
        self.stepped += outlines[0].grain * FEW_VALUES > spread or is_category
        weight *= (CATEGORY_SPREAD if is_category else 1) / heaviest
        if source.reading != AS_NUMBERS:
            weight /= sqrt(sqrt(source.count))
        for part in range(source.count):
            if outlines[part].spread:
                axis, self.dimensions = self.dimensions, self.dimensions + 1
                self.sources[axis], self.grains[axis] = number, min(outlines[part].grain / spread, 2) * weight
                for i in range(self.count):
                    x = (self.raw[i, source.first + part] - outlines[part].middle) / spread
                    self.has_far_values |= fabs(x) > WILD
                    # Far values are drawn in, so that one wild value cannot rule a mean.
                    self.scaled[i, axis] = weight * (copysign(2 + log(fabs(x) - 1), x) if fabs(x) > 2 else x)
        return 0

    cdef bint are_mostly_steps(self) noexcept:
        return 2 * self.stepped > self.columns

    cdef int blank_wild(self, const int[::1] members) except -1:
        """Take out of `raw` the values that are wild among these points."""
        cdef double[::1] values = np.empty(members.shape[0])
        cdef Outline outline
        cdef int feature, i
        for feature in range(self.features.count if self.has_far_values else 0):
            for i in range(members.shape[0]):
                values[i] = self.raw[members[i], feature]
            outline = outline_of(values, False)
            for i in range(members.shape[0] if outline.spread else 0):
                if fabs(values[i] - outline.middle) > WILD * outline.spread:
                    self.raw[members[i], feature] = NAN
        return 0

    cdef int fill_blanks(self) except -1:
        """Give each blank the value of the nearest point that has one. A mean would fall in a valley."""
        cdef const float[:, ::1] axes = self.scaled.base[:, :self.dimensions].T.copy()
        self.has_blanks, self.filled = True, np.isnan(self.scaled.base).view(np.uint8)
        cdef int count = min(self.count, <int>DONORS), i, axis, first, donor
        cdef float[::1] squares = np.empty(count, np.float32)
        for i in range(self.count):
            donor, first = -1, max(0, min(i - count // 2, self.count - count))
            for axis in range(self.dimensions):
                if axes[axis, i] == axes[axis, i]:
                    continue
                if donor < 0:
                    measure_from(axes, first, &self.scaled[i, 0], squares)
                if donor < 0 or axes[axis, first + donor] != axes[axis, first + donor]:
                    donor = nearest_known(&axes[axis, first], squares, i - first)
                self.scaled[i, axis] = axes[axis, first + donor]
                if self.scaled[i, axis] != self.scaled[i, axis]:
                    self.scaled[i, axis] = 0  # the middle, since no case of that time has a value
        return 0


cdef int nearest_known(const float* values, const float[::1] squares, int start) noexcept:
    """Each point starts from itself, or all those that tie would pile up on one donor."""
    cdef float least = INFINITY
    cdef int step, other, nearest = start, count = squares.shape[0]
    for step in range(start, start + count):
        other = step if step < count else step - count
        if squares[other] < least and values[other] == values[other]:
            nearest, least = other, squares[other]
    return nearest


cdef Points points_of(Features features, const Store* store, const int[::1] slots):
    cdef Points points = Points.__new__(Points)
    cdef int room = (features.count // BLOCK + 1) * BLOCK, i
    cdef float total = 0
    points.features, points.count = features, slots.shape[0]
    points.raw, points.raw_grains = np.empty((points.count, room)), np.zeros(room)
    points.scaled = np.zeros((points.count, room), np.float32)
    points.grains, points.sources = np.zeros(room, np.float32), np.zeros(room, np.intc)
    for i in range(points.count):
        features.read(row_at(store, slots[i]), None, &points.raw[i, 0])
    for i in range(features.source_count):
        points.scale_column(i)
    points.width = max(1, (points.dimensions + BLOCK - 1) // BLOCK) * BLOCK
    for i in range(points.count):
        total += dot(&points.scaled[i, 0], &points.scaled[i, 0], points.width)
    if total != total:
        points.fill_blanks()
    return points


cdef wide_void keep_nearer(
    float* least, int* labels, const float* squares, int label, int count
) noexcept nogil:
    cdef int i
    for i in range(count):
        labels[i] = label if squares[i] < least[i] else labels[i]
        least[i] = squares[i] if squares[i] < least[i] else least[i]


cdef int next_seed(const float[::1] least, int number) noexcept:
    """A point with odds of its squared distance (Arthur and Vassilvitskii 2007), or -1 if all are 0.

    Every fourth is the furthest, which gives a small far cluster a seed of its own.
    """
    cdef float total = 0
    cdef int i, furthest = 0
    if number % 4 == 3:
        for i in range(least.shape[0]):
            furthest = i if least[i] > least[furthest] else furthest
        return furthest if least[furthest] > 0 else -1
    for i in range(least.shape[0]):
        total += least[i]
    total *= uniform(least.shape[0], number) * 0.999
    for i in range(least.shape[0]):
        total -= least[i]
        if total < 0:
            return i
    return -1


cdef int k_means(Points points, const int[::1] members, int wanted, int[::1] labels) except -1:
    """Label some points, in their order, with up to `wanted` groups. Some may be empty."""
    cdef int count = members.shape[0], groups = 0, seed = 0, i, axis, group, _round
    labels[:] = 0
    if wanted < 2 or points.dimensions == 0:
        return 1
    cdef float[:, ::1] axes = np.empty((points.dimensions, count), np.float32)
    cdef float[:, ::1] sums = np.empty((wanted, points.width), np.float32)
    cdef float[:, ::1] work = np.empty((3, count + wanted), np.float32)
    cdef float[::1] least = work[0, :count], squares = work[1, :count], sizes = work[2]
    for i in range(count):
        for axis in range(points.dimensions):
            axes[axis, i] = points.scaled[members[i], axis]
    least[:] = INFINITY
    while groups < wanted and seed >= 0:
        measure_from(axes, 0, &points.scaled[members[seed], 0], squares)
        keep_nearer(&least[0], &labels[0], &squares[0], groups, count)
        groups += 1
        seed = next_seed(least, groups)
    for _round in range(2):
        sums[:, :], sizes[:], least[:] = 0, 0, INFINITY
        for i in range(count):
            add_times(&sums[labels[i], 0], &points.scaled[members[i], 0], 1, points.width)
            sizes[labels[i]] += 1
        for group in range(groups):
            if sizes[group]:
                for axis in range(points.dimensions):
                    sums[group, axis] /= sizes[group]
                measure_from(axes, 0, &sums[group, 0], squares)
                keep_nearer(&least[0], &labels[0], &squares[0], group, count)
    return groups
