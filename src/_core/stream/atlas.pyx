"""Where each cluster lies, so that a new case finds its own without a search.

The nearest meta-case would not do: it cuts into a long cluster, and into a wide one beside a tight
one. So a cluster's territory is a few patches, each a Gaussian with a deviation for each feature, and
a case goes to the patch under which it is likeliest. Beyond that patch's reach it is a stray.

A territory is saved as float64 rows:   | reach | mean of each feature | 1 / deviation of each |
"""

cimport cython
from libc.math cimport INFINITY, fabs, log, sqrt

import numpy as np

from dacl._core.simd.clones cimport wide_void
from dacl._core.stream.features cimport AS_NUMBERS, Source, column_of
from dacl._core.stream.points cimport k_means, unwrapped
from dacl._core.tree.layout cimport highest_of, lowest_of


cdef enum:
    PATCH_SIZE = 40  # points, on average
    LEAST_PATCH = 5  # fewer are outliers
    BORROWED = 8  # a patch's variances count the whole territory's as this many points
    MOST_NEIGHBOURS = 3
    NEAR = 16  # squared deviations beyond a reach, within which clusters may touch
    CLEAR_LEAD = 6  # twice the logarithm of odds of twenty to one
    ALL_PATCHES = MOST_PATCHES * MOST_CLUSTERS

cdef extern from *:
    const double FAR "1e30"  # A squared gap is capped, so that sums stay finite.


cdef double span_of(const Source* source, int part, const Index* index) noexcept:
    """How far a feature's values lie apart in the whole library."""
    if source.reading != AS_NUMBERS:
        return 1
    cdef double low = lowest_of(index)[source.axis + part], high = highest_of(index)[source.axis + part]
    return min(max(high - low, 1e-6 * fabs(high)), 1e300) or 1e-6 if low <= high else 1


cdef double[::1] units_of(Points points, const int[::1] members):
    """For each feature 1, or the size of its values if their squares might overflow or vanish."""
    cdef double[::1] units = np.ones(points.features.count + 1)
    cdef double largest, x
    cdef int feature, i
    for feature in range(points.features.count):
        largest = 0
        for i in range(members.shape[0]):
            x = fabs(points.raw[members[i], feature])
            largest = x if x > largest else largest
        if largest > 1e100 or 0 < largest < 1e-100:
            units[feature] = largest
    return units


cdef bytes territory_of(Points points, const int[::1] members, const Index* index):
    """Fit patches to some points of a sample."""
    cdef int size = members.shape[0], width = points.features.count, i, patch, number, feature
    cdef int[::1] labels = np.empty(size, np.intc)
    cdef int count = k_means(points, members, min(size // PATCH_SIZE, <int>MOST_PATCHES), labels)
    cdef double[:, ::1] rows = np.zeros((count, 1 + 2 * width))
    cdef double[:, ::1] known = np.zeros((count, width + 1))
    cdef double x, pooled, freedom, mean, variance, span
    cdef const Source* source
    points.blank_wild(members)
    cdef double[::1] units = units_of(points, members)
    for i in range(size):
        patch = labels[i]
        known[patch, width] += 1
        for feature in range(width):
            x = points.raw[members[i], feature]
            known[patch, feature] += x == x
            rows[patch, 1 + feature] += x if x == x else 0
    for patch in range(count):
        for feature in range(width):
            rows[patch, 1 + feature] /= known[patch, feature] or 1
    for i in range(size):
        for feature in range(width):
            x = (points.raw[members[i], feature] - rows[labels[i], 1 + feature]) / units[feature]
            rows[labels[i], 1 + width + feature] += x * x if x == x else 0
    cdef list kept = [patch for patch in range(count) if known[patch, width] >= min(size, <int>LEAST_PATCH)]
    for number in range(points.features.source_count):
        source = &points.features.sources[number]
        for feature in range(source.first, source.first + source.count):
            pooled, freedom, mean, span = 0, 0, 0, span_of(source, feature - source.first, index)
            for patch in kept:
                if known[patch, feature]:
                    pooled += rows[patch, 1 + width + feature]
                    freedom += known[patch, feature] - 1
                    mean = rows[patch, 1 + feature]
            span = min(span / units[feature], 1e150)
            # Values that are all equal, or all missing, tell no deviation.
            if freedom and pooled > max(1e-300, 1e-28 * (mean / units[feature]) ** 2 * freedom):
                pooled = pooled / freedom * (1 + 4 / freedom)
            else:
                pooled = (span / 20 if freedom else span) ** 2
            for patch in kept:
                if not known[patch, feature]:
                    rows[patch, 1 + feature] = mean
                variance = rows[patch, 1 + width + feature] + BORROWED * pooled
                variance /= max(known[patch, feature] - 1, 0) + BORROWED
                variance += (points.raw_grains[feature] / units[feature]) ** 2 / 12
                x = sqrt(max(variance, 1e-300)) * units[feature]
                rows[patch, 1 + width + feature] = 1 / max(x, 1e-300)
                if column_of(points.features, source).measure.weight == 0:
                    rows[patch, 1 + width + feature] = 0
    rows[:, 0] = reach_of(points, members, labels, rows)
    return rows.base[kept].astype("<f8").tobytes()


cdef double reach_of(Points points, const int[::1] members, const int[::1] labels, double[:, ::1] rows):
    """The sum of squared deviations within which nearly all new cases of the cluster should fall."""
    cdef int width = points.features.count, size = members.shape[0], i, feature
    cdef double[::1] squares = np.zeros(size)
    cdef double gap
    for i in range(size):
        for feature in range(width):
            gap = points.raw[members[i], feature] - rows[labels[i], 1 + feature]
            gap *= rows[labels[i], 1 + width + feature]
            squares[i] += min(gap * gap, FAR) if gap == gap else 0
    squares.base.sort()
    # The points that were fitted lie nearer than new ones will. Outliers have no patch to be measured by.
    return min(squares[size - 1 - size // 32], 4 * squares[size // 2] + 16) * (1.2 + 4.0 / size) + 4


cdef wide_void add_deviations(
    const double* point, const double* means, const double* scales, const double* periods, int width,
    int count, double* squares,
) noexcept nogil:
    cdef double gap, x
    cdef Py_ssize_t feature, patch
    for feature in range(width):
        x = point[feature]
        if x == x and periods[feature]:
            for patch in range(count):
                gap = unwrapped(x - means[patch], periods[feature]) * scales[patch]
                squares[patch] += min(gap * gap, FAR)
        elif x == x:
            for patch in range(count):
                gap = (x - means[patch]) * scales[patch]
                squares[patch] += min(gap * gap, FAR)
        means, scales = means + count, scales + count


@cython.final
cdef class Atlas:
    """The territories of all clusters, by group, side by side."""

    def __cinit__(self, Features features not None, dict territories not None):
        cdef int width = features.count, number, patch, feature
        cdef list groups = []
        for group, territory in territories.items():
            patches, rest = divmod(len(territory), 8 * (1 + 2 * width))
            if rest or patches > MOST_PATCHES or len(territories) > MOST_CLUSTERS:
                raise ValueError("the territories do not fit the columns")
            groups += [group] * patches
        rows = np.frombuffer(b"".join(territories.values()), "<f8").reshape(-1, 1 + 2 * width)
        columns = np.array(rows.T, float, order="C")
        self.features, self.count, self.groups = features, len(groups), np.array(groups, np.intc)
        self.reaches, self.means, self.scales = columns[0], columns[1:1 + width], columns[1 + width:]
        self.volumes, self.periods = np.zeros(self.count), np.zeros(width)
        for number in range(features.source_count):
            self.periods[features.sources[number].first] = features.sources[number].period
        for feature in range(width):
            for patch in range(self.count):
                self.volumes[patch] -= 2 * log(self.scales[feature, patch] or 1)

    cdef void measure(self, const double* point, double* squares, double* volumes) noexcept:
        """For each patch, a point's squared deviations, and the log variances of the features that it has."""
        cdef int patch, feature, width = self.features.count
        for patch in range(self.count):
            squares[patch], volumes[patch] = 0, self.volumes[patch]
        add_deviations(
            point, &self.means[0, 0], &self.scales[0, 0], &self.periods[0], width, self.count, squares
        )
        for feature in range(width):
            for patch in range(self.count if point[feature] != point[feature] else 0):
                volumes[patch] += 2 * log(self.scales[feature, patch] or 1)

    cdef Place locate(self, const double* point) noexcept:
        cdef double squares[ALL_PATCHES]
        cdef double volumes[ALL_PATCHES]
        cdef double least = INFINITY
        cdef int patch, best = 0
        if self.count == 0 or self.features.count == 0:
            return Place(-1, 0, 0, -1)
        self.measure(point, squares, volumes)
        for patch in range(self.count):
            best = patch if squares[patch] + volumes[patch] < least else best
            least = min(least, squares[patch] + volumes[patch])
        cdef Place place = Place(self.groups[best], best, squares[best] / self.reaches[best], -1)
        # Without all its features, a point may favour a patch that is merely small.
        least += CLEAR_LEAD * (1 if volumes[best] == self.volumes[best] else 2)
        for patch in range(self.count):
            if squares[patch] + volumes[patch] < least and self.groups[patch] != place.group:
                place.rival, least = self.groups[patch], squares[patch] + volumes[patch]
        return place

    cdef void add_deviation(self, Place place, const double* point, double* total) noexcept:
        """Add up, feature by feature, how far points lie from the middle of their patches."""
        cdef double gap
        cdef int feature
        for feature in range(self.features.count if place.group >= 0 else 0):
            gap = unwrapped(point[feature] - self.means[feature, place.patch], self.periods[feature])
            total[feature] += gap * self.scales[feature, place.patch] if gap == gap else 0

    cdef bint is_aside(self, const double* total, int count) noexcept:
        """Whether the mean of those deviations is far more than chance gives."""
        cdef double square = 0
        cdef int feature
        for feature in range(self.features.count):
            square += (total[feature] / count) ** 2
        return square > 3 + 4.0 * self.features.count / count

    cdef double excess(self, int patch, int other) noexcept:
        """How far the middle of another patch lies beyond this one's reach, in squared deviations."""
        cdef double total = -self.reaches[patch], gap
        cdef int feature
        for feature in range(self.features.count):
            gap = unwrapped(self.means[feature, other] - self.means[feature, patch], self.periods[feature])
            total += (gap * self.scales[feature, patch]) ** 2
        return total

    cdef list neighbours(self, int group):
        """The few other groups, nearest first, whose territories come close to this one's."""
        cdef dict nearness = {}
        cdef double excess
        cdef int own, patch
        for own in range(self.count):
            for patch in range(self.count if self.groups[own] == group else 0):
                excess = min(self.excess(own, patch), self.excess(patch, own))
                if self.groups[patch] != group and excess < NEAR:
                    other = self.groups[patch]
                    nearness[other] = min(excess, nearness.get(other, INFINITY))
        return sorted(nearness, key=nearness.get)[:MOST_NEIGHBOURS]
