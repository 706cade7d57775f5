"""Whether two groups of points have a valley between them.

As in ISO-SPLIT (Magland and Barnett 2015), the points are projected on the line that best parts the
groups, and a cluster is what has one peak on every such line. The test itself is ours. It compares
a stretch of the line with the densest stretch on either side, by the likelihood ratio of Poisson
counts, and the weaker side gives the evidence.

Three things would show valleys that are not there. A line fitted to few points in many dimensions parts
them by chance, so each half of the points is projected on the line of the other half. Whole numbers
and categories leave gaps between their values, so the points are blurred by one column's step.
A stream that wanders lingers here and there, so points that follow each other closely count for less.
"""

cimport cython
from libc.math cimport INFINITY, fabs, log, sqrt
from libc.string cimport memset

import numpy as np

from dacl._core.mcl.ranking cimport uniform
from dacl._core.stream.points cimport add_times, dot


cdef enum:
    FIRST_MEAN = 14  # the bins at which the means of two groups fall
    SECOND_MEAN = 34
    FITTED = 48  # points of each group decide a line
    STEPS = 4  # of conjugate gradients
    ZOOM = 5  # for a row of many clusters, whose valleys are narrower than a bin
    BORDER_AXES = 2
    PEAK_WIDTHS = 7
    VALLEY_WIDTHS = 13

cdef enum:  # the rows of `vectors`
    ORIGIN
    GAP
    DIRECTION
    VARIANCES
    ADDED
    REST
    STEP
    IMAGE
    VECTORS

cdef int[VALLEY_WIDTHS] WIDTHS = [1, 2, 3, 4, 6, 9, 13, 16, 18, 23, 29, 36, 42]
cdef double[MOST_POINTS + 1] LOGS
cdef float[MOST_POINTS + 1] ROOTS
cdef float[MOST_POINTS] BLURS
cdef int number
for number in range(MOST_POINTS):
    LOGS[number + 1], ROOTS[number + 1] = log(number + 1), sqrt(number + 1)
    BLURS[number] = uniform(0, number) - 0.5

cdef double LEAST_WORTH = 0.05

cdef struct Peak:
    int count
    double cases


cdef inline double fit_of(int count, int width) noexcept:
    return count * (LOGS[count] - LOGS[width])


cdef inline double evidence_beside(const Peak* peaks, Peak valley, int width, double depth) noexcept:
    """Against the valley's being as dense as the peak on one side, which is given at each width."""
    cdef double best = 0, apart, together
    cdef int i
    for i in range(PEAK_WIDTHS):
        if valley.cases * WIDTHS[i] < depth * width * peaks[i].cases:
            if valley.count * WIDTHS[i] < width * peaks[i].count:
                apart = fit_of(peaks[i].count, WIDTHS[i]) + fit_of(valley.count, width)
                together = fit_of(peaks[i].count + valley.count, WIDTHS[i] + width)
                best = max(best, apart - together)
    return best


cdef inline Peak stretch(const Peak* totals, int start, int end) noexcept:
    start, end = max(start, 0), min(end, <int>BINS)
    return Peak(totals[end].count - totals[start].count, totals[end].cases - totals[start].cases)


cdef inline Peak higher(Peak a, Peak b) noexcept:
    return a if a.cases > b.cases else b


cdef bint may_have_valley(const Histogram* histogram, int start, int end) noexcept:
    """A quick test that most histograms fail. The square root of a count has a deviation of a half."""
    cdef int totals[BINS + 1]
    cdef float roots[BINS]
    cdef float after[BINS + 1]
    cdef float before
    cdef int edge, width = 1
    totals[0] = 0
    for edge in range(BINS):
        totals[edge + 1] = totals[edge] + histogram.counts[edge]
    while width <= 8:
        for edge in range(BINS + 1 - width):
            roots[edge] = ROOTS[totals[edge + width] - totals[edge]]
        before = after[BINS + 1 - width] = 0
        for edge in range(BINS - width, -1, -1):
            after[edge] = max(roots[edge], after[edge + 1])
        for edge in range(end + 1 - width):
            if edge >= start and min(before, after[edge]) - roots[edge] > 1.9:
                return True
            before = max(before, roots[edge])
        width *= 2
    return False


cdef Valley clearest_valley(const Histogram* histogram, int start, int end, double depth) noexcept:
    """Among the bins from `start` to `end`, and at most `depth` times as dense as both its peaks."""
    cdef Peak totals[BINS + 1]
    cdef Peak before[BINS + 1][PEAK_WIDTHS]
    cdef Peak after[BINS + 1][PEAK_WIDTHS]
    cdef Peak valley
    cdef Valley best = Valley(0, 0, 0)
    cdef double evidence
    cdef int edge, back, i, width
    if not may_have_valley(histogram, start, end):
        return best
    totals[0] = Peak(0, 0)
    for i in range(PEAK_WIDTHS):
        before[0][i] = after[BINS][i] = totals[0]
    for edge in range(BINS):
        totals[edge + 1].count = totals[edge].count + histogram.counts[edge]
        totals[edge + 1].cases = totals[edge].cases + histogram.cases[edge]
    for edge in range(1, BINS + 1):
        back = BINS - edge
        for i in range(PEAK_WIDTHS):
            before[edge][i] = higher(stretch(totals, edge - WIDTHS[i], edge), before[edge - 1][i])
            after[back][i] = higher(stretch(totals, back, back + WIDTHS[i]), after[back + 1][i])
    for edge in range(start, end):
        for i in range(VALLEY_WIDTHS):
            width = WIDTHS[i]
            if edge + width > end:
                break
            valley = stretch(totals, edge, edge + width)
            if valley.cases < depth * width * min(before[edge][0].cases, after[edge + width][0].cases):
                evidence = evidence_beside(before[edge], valley, width, depth)
                if evidence > best.evidence:
                    evidence = min(evidence, evidence_beside(after[edge + width], valley, width, depth))
                if evidence > best.evidence:
                    best = Valley(evidence, edge, edge + width)
    return best


cdef inline int drop_in(Histogram* histogram, float place, double cases, bint is_guessed) noexcept:
    """Count a point, unless it falls off either end or its place is guessed, and give its bin."""
    if not 0 <= place < BINS:
        return -1 if place < 0 else BINS
    if not is_guessed:
        histogram.counts[<int>place] += 1
        histogram.cases[<int>place] += cases
    return <int>place


cdef int centre_some(
    Points points, const int[::1] members, int fold, float* mean, float* residuals
) noexcept:
    """Take the mean of some members at even or at odd places, and list their differences from it."""
    cdef int available = (members.shape[0] + 1 - fold) // 2, count = min(available, <int>FITTED), i
    cdef Py_ssize_t width = points.width
    cdef const float* point
    memset(mean, 0, width * sizeof(float))
    memset(residuals, 0, count * width * sizeof(float))
    for i in range(count):
        point = &points.scaled[members[2 * (i * available // count) + fold], 0]
        add_times(residuals + i * width, point, 1, width)
        add_times(mean, point, 1.0 / count, width)
    for i in range(count):
        add_times(residuals + i * width, mean, -1, width)
    return count


@cython.final
cdef class Line:
    """Projects points of one sample. Each group that it is given has at least two."""

    def __cinit__(self, Points points not None):
        if points.count > MOST_POINTS:
            raise ValueError("the sample is too large")
        self.points, self.bins = points, np.empty(points.count, np.intc)
        self.places = np.empty(points.count, np.float32)
        self.residuals = np.empty((2 * FITTED, points.width), np.float32)
        self.vectors = np.zeros((VECTORS, points.width), np.float32)

    cdef bint aim(self, const int[::1] first, const int[::1] second, int fold) noexcept:
        """Set the origin and the direction, in bins, from half of the points. False if there is none."""
        cdef float* origin = &self.vectors[ORIGIN, 0]
        cdef float* gap = &self.vectors[GAP, 0]
        cdef int count = centre_some(self.points, first, fold, origin, &self.residuals[0, 0]), axis
        count += centre_some(self.points, second, fold, gap, &self.residuals[count, 0])
        add_times(gap, origin, -1, self.points.width)
        self.discriminate(count)
        cdef float length = dot(&self.vectors[DIRECTION, 0], gap, self.points.width)
        if not 1e-20 < length < INFINITY:
            return False
        for axis in range(self.points.dimensions):
            self.vectors[DIRECTION, axis] *= (SECOND_MEAN - FIRST_MEAN) / length
        return True

    cdef void discriminate(self, int count) noexcept:
        """Fisher's direction, which parts long clusters that lie side by side.

        A few steps of conjugate gradients spare forming the covariance. The fewer the residuals, the
        more it is shrunk toward its diagonal, and that toward its mean.
        """
        cdef int width = self.points.width, dimensions = self.points.dimensions, i, axis, _step
        cdef float* variances = &self.vectors[VARIANCES, 0]
        cdef float* added = &self.vectors[ADDED, 0]
        cdef float* direction = &self.vectors[DIRECTION, 0]
        cdef float* rest = &self.vectors[REST, 0]
        cdef float* step = &self.vectors[STEP, 0]
        cdef float* image = &self.vectors[IMAGE, 0]
        cdef const float* residual
        cdef float mean = 0, least, size = 0, last_size, curvature
        cdef float trust = max(0.0, 0.999 - (1.5 * dimensions / count) ** 2)
        self.vectors[DIRECTION:, :] = 0
        for i in range(count):
            residual = &self.residuals[i, 0]
            for axis in range(width):
                variances[axis] += residual[axis] * residual[axis]
        for axis in range(dimensions):
            mean += variances[axis] / count / dimensions
        for axis in range(dimensions):
            least = mean * 24 / (count * count) + self.points.grains[axis] ** 2 / 8 + 1e-9
            added[axis] = (1 - trust) * variances[axis] / count + least
            variances[axis] = variances[axis] / count + least
            rest[axis] = self.vectors[GAP, axis]
        for _step in range(min(<int>STEPS, dimensions) if trust else 1):
            last_size, size = size, 0
            for axis in range(dimensions):
                size += rest[axis] * rest[axis] / variances[axis]
            if size <= 1e-3 * last_size:
                return
            for axis in range(dimensions):
                step[axis] *= size / (last_size or 1)
                step[axis] += rest[axis] / variances[axis]
                image[axis] = added[axis] * step[axis]
            for i in range(count if trust else 0):
                residual = &self.residuals[i, 0]
                add_times(image, residual, dot(residual, step, width) * (trust / count), width)
            curvature = dot(step, image, width)
            if not curvature > 0:
                return
            add_times(direction, step, size / curvature, width)
            add_times(rest, image, -size / curvature, width)

    cdef bint is_guessed(self, int point) noexcept:
        """Whether a third of the line is along a point's blanks, whose fillings repeat and so clump."""
        cdef float bins = 0
        cdef int axis
        for axis in range(self.points.dimensions if self.points.has_blanks else 0):
            if self.points.filled[point, axis]:
                bins += fabs(self.vectors[DIRECTION, axis] * self.vectors[GAP, axis])
        return 3 * bins > SECOND_MEAN - FIRST_MEAN

    cdef double independence(self, const int[::1] members, Valley valley) noexcept:
        """What share of an independent point each is worth, by von Neumann's ratio beside a valley.

        Members are in order of arrival. Those at even and at odd places may lie on different lines.
        """
        cdef double counts[4]
        cdef double totals[4]
        cdef double last[4]
        cdef double squares = 0, steps = 0, place
        cdef int i, series
        for series in range(4):
            counts[series] = totals[series] = 0
        for i in range(members.shape[0]):
            series, place = i % 2 + 2 * is_beyond(self.bins[members[i]], valley), self.places[members[i]]
            if counts[series]:
                steps += (place - last[series]) ** 2
                squares += (place - totals[series] / counts[series]) ** 2 / (1 + 1 / counts[series])
            counts[series], totals[series], last[series] = counts[series] + 1, totals[series] + place, place
        if squares == 0:
            return 1
        cdef double correlation = 1 - steps / (2 * squares)
        if correlation < 2.5 / sqrt(members.shape[0]):
            return 1
        self.wanderings += correlation > 0.6
        return max((1 - correlation) / (1 + correlation), LEAST_WORTH)

    cdef Valley between(
        self, const int[::1] first, const int[::1] second, double first_share, double depth
    ) noexcept:
        """A point of the first group stands for `first_share` times the cases that one of the second does."""
        cdef Points points = self.points
        cdef const float* direction = &self.vectors[DIRECTION, 0]
        cdef const int* members
        cdef Histogram histogram
        cdef float offset, grain, own, place
        cdef int fold, side, axis, i
        memset(&histogram, 0, sizeof(Histogram))
        for fold in range(2):
            if not self.aim(first, second, 1 - fold):
                return Valley(0, 0, 0)
            offset, grain, own = FIRST_MEAN - dot(direction, &self.vectors[ORIGIN, 0], points.width), 0, 0
            for axis in range(points.dimensions):
                own = own if axis and points.sources[axis] == points.sources[axis - 1] else 0
                own += fabs(direction[axis]) * points.grains[axis]
                grain = max(grain, own)
            for side in range(2):
                members = &second[0] if side else &first[0]
                for i in range(fold, second.shape[0] if side else first.shape[0], 2):
                    place = dot(direction, &points.scaled[members[i], 0], points.width) + offset
                    self.places[members[i]] = place
                    place += grain * BLURS[members[i]]
                    self.bins[members[i]] = drop_in(
                        &histogram, place, 1 if side else first_share, self.is_guessed(members[i])
                    )
        cdef Valley valley = clearest_valley(&histogram, FIRST_MEAN, SECOND_MEAN, depth)
        if valley.evidence:
            valley.evidence *= min(self.independence(first, valley), self.independence(second, valley))
        return valley

    cdef Valley along(self, const int[::1] members, int axis, double depth) noexcept:
        """The valley on one axis, which fine groups miss where other axes are mere noise."""
        cdef const float[:] values = self.points.scaled[:, axis]
        cdef float grain = self.points.grains[axis], low = INFINITY, high = -INFINITY
        cdef Histogram histogram
        cdef int i, below = 0, above = 0
        for i in range(members.shape[0]):
            low, high = min(low, values[members[i]]), max(high, values[members[i]])
        if high - low <= 1.01 * grain + 1e-5:
            return Valley(0, 0, 0)
        cdef double middle = (low + high) / 2, half = 0.501 * (high - low + grain)
        cdef View whole = View(axis, middle - half, middle + half, 1, 0, 1)
        cdef View near = View(axis, middle - half / ZOOM, middle + half / ZOOM, 1, 0, 1)
        cdef Valley valley = self.within(members, whole, depth, &histogram), closer
        for i in range(BINS // 4):
            below, above = below + histogram.counts[i], above + histogram.counts[BINS - 1 - i]
        # Only an axis whose ends are both crowded can be a row of clusters.
        if 8 * min(below, above) < members.shape[0]:
            return valley
        closer = self.within(members, near, depth, &histogram)
        if closer.evidence >= valley.evidence:
            return closer
        return self.within(members, whole, depth, &histogram)  # again, for its bins

    cdef Valley at_border(
        self, const int[::1] members, int first_count, double first_share, double depth, double enough
    ) except *:
        """A valley with enough evidence where two groups meet, on one of the axes that part them best."""
        cdef Histogram histogram
        cdef Valley valley
        cdef View view
        cdef double gap, border, half
        cdef int axis, rank
        both = self.points.scaled.base[members, :self.points.dimensions].astype(float)
        ones, others = both[:first_count], both[first_count:]
        gaps = others.mean(axis=0) - ones.mean(axis=0)
        merits = gaps * gaps / (ones.var(axis=0) + others.var(axis=0) + 1e-9)
        for axis in np.argsort(-merits, kind="stable")[:BORDER_AXES]:
            gap = gaps[axis]
            rank = first_count if gap > 0 else members.shape[0] - first_count
            border = np.sort(both[:, axis])[rank - 1:rank + 1].mean()
            for half in (1.2 * gap, 1.2 * gap / ZOOM) if fabs(gap) > 1e-5 else ():
                view = View(axis, border - half, border + half, FIRST_MEAN, first_count, first_share)
                valley = self.within(members, view, depth, &histogram)
                if valley.evidence >= enough:
                    return valley
        return Valley(0, 0, 0)

    cdef Valley within(self, const int[::1] members, View view, double depth, Histogram* histogram) noexcept:
        cdef const float[:] values = self.points.scaled[:, view.axis]
        cdef float scale = BINS / (view.end - view.start), start = view.start, place
        cdef float grain = self.points.grains[view.axis] * scale
        cdef int i
        memset(histogram, 0, sizeof(Histogram))
        for i in range(members.shape[0]):
            self.places[members[i]] = (values[members[i]] - start) * scale
            place = self.places[members[i]] + grain * BLURS[members[i]]
            self.bins[members[i]] = drop_in(
                histogram, place, view.first_share if i < view.first_count else 1,
                self.points.has_blanks and self.points.filled[members[i], view.axis],
            )
        cdef Valley valley = clearest_valley(histogram, view.margin, BINS - view.margin, depth)
        if valley.evidence:
            valley.evidence *= self.independence(members, valley)
        return valley
