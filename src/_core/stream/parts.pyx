"""The clusters of a sample, however many there are.

This follows ISO-SPLIT (Magland and Barnett 2015). It starts from too many groups, and takes the nearest
pair that it has not tested. With no valley between them they join, and otherwise they trade the
points that lie on the wrong side of it.
"""

from libc.math cimport INFINITY, log

import numpy as np

from dacl._core.stream.points cimport add_times, dot, k_means
from dacl._core.stream.valleys cimport Line, Valley, is_beyond


cdef enum:
    WANDERINGS = 4
    FINE_SIZE = 10  # points in a fine group, on average

DEPTH = 0.5  # a valley is at most this dense, beside the lower of its peaks
cdef double DOUBT = 0.6  # of enough evidence


cdef double enough_evidence(int count) noexcept:
    """What chance next to never gives in one even cloud of so many points. It was set by simulation."""
    return 5 + log(count)


cdef int[::1] labelled(const int[::1] labels, int label, int[::1] room) noexcept:
    """The points with a label, listed in `room`, which has one place more than there are points."""
    cdef int i, count = 0
    for i in range(labels.shape[0]):
        room[count] = i
        count += labels[i] == label
    return room[:count]


cdef class Groups:
    cdef Points points
    cdef Line line
    cdef int count
    cdef int[::1] labels, sizes, first_room, second_room
    cdef float[:, ::1] means
    cdef float[:, ::1] squares  # between two means, or infinite once the pair has shown a valley
    cdef double strictness
    cdef int doubts

    def __cinit__(self, Points points not None, int[::1] labels, int most):
        cdef int group, wanted = min(points.count // FINE_SIZE + 2, most)
        self.points, self.labels, self.line = points, labels, Line(points)
        self.first_room, self.second_room = np.empty((2, points.count + 1), np.intc)
        self.count = k_means(points, np.arange(points.count, dtype=np.intc), wanted, labels)
        self.sizes = np.zeros(self.count, np.intc)
        self.means = np.zeros((self.count + 1, points.width), np.float32)
        self.squares = np.full((self.count, self.count), INFINITY, np.float32)
        for group in range(self.count):
            self.remeasure(group)

    cdef void remeasure(self, int group) noexcept:
        """A group has other members, so it is to be tested against all again."""
        cdef const int[::1] members = labelled(self.labels, group, self.first_room)
        cdef float* mean = &self.means[group, 0]
        cdef float* gap = &self.means[self.count, 0]
        cdef int i, other, width = self.points.width
        self.sizes[group], self.means[group, :] = members.shape[0], 0
        for i in range(members.shape[0]):
            add_times(mean, &self.points.scaled[members[i], 0], 1.0 / members.shape[0], width)
        for other in range(self.count):
            self.squares[min(group, other), max(group, other)] = INFINITY
            if other != group and self.sizes[other] and self.sizes[group]:
                for i in range(width):
                    gap[i] = self.means[group, i] - self.means[other, i]
                self.squares[min(group, other), max(group, other)] = dot(gap, gap, width)

    cdef void settle(self) noexcept:
        cdef int first, second, a, b, trades = 2 * self.count  # a limit, since trading can go round
        cdef float least
        while True:
            least, first, second = INFINITY, 0, 0
            for a in range(self.count):
                for b in range(a + 1, self.count if self.sizes[a] else 0):
                    if self.squares[a, b] < least:
                        least, first, second = self.squares[a, b], a, b
            if first == second:
                return
            trades -= self.compare(first, second, trades > 0)

    cdef bint compare(self, int first, int second, bint may_trade) noexcept:
        """Join two groups or keep them apart, and say whether they traded points."""
        cdef const int[::1] ones = labelled(self.labels, first, self.first_room)
        cdef const int[::1] others = labelled(self.labels, second, self.second_room)
        cdef Valley valley = Valley(0, 0, 0)
        cdef int i, traded = 0
        if min(ones.shape[0], others.shape[0]) >= LEAST_CLUSTER:
            valley = self.line.between(ones, others, 1, DEPTH)
        cdef bint apart = self.is_clear(valley, enough_evidence(ones.shape[0] + others.shape[0]))
        if not apart:
            for i in range(others.shape[0]):
                self.labels[others[i]] = first
        elif may_trade:
            traded = self.hand_over(ones, valley, True, second) + self.hand_over(others, valley, False, first)
        if traded or not apart:
            self.remeasure(second)
            self.remeasure(first)
        else:
            self.squares[first, second] = INFINITY
        return traded > 0

    cdef bint is_clear(self, Valley valley, double enough) noexcept:
        enough *= self.strictness
        self.doubts += DOUBT * enough <= valley.evidence < enough
        return valley.evidence >= enough

    cdef int hand_over(self, const int[::1] members, Valley valley, bint upper, int label) noexcept:
        """Relabel the members on one side of a valley, and count them."""
        cdef int i, count = 0
        for i in range(members.shape[0]):
            if is_beyond(self.line.bins[members[i]], valley) == upper:
                self.labels[members[i]] = label
                count += 1
        return count

    cdef bint cut_across(self) noexcept:
        """Cut the one group that is left at a valley on a single axis, if it has one."""
        cdef const int[::1] members = labelled(self.labels, self.labels[0], self.first_room)
        cdef double enough = enough_evidence(members.shape[0] * self.points.dimensions)
        cdef Valley valley
        cdef int axis
        for axis in range(self.points.dimensions):
            valley = self.line.along(members, axis, DEPTH)
            self.doubts += DOUBT * enough <= valley.evidence  # few tests of this kind err, so it counts twice
            if self.is_clear(valley, enough):
                self.labels[:] = 0
                self.hand_over(members, valley, True, 1)
                return True
        return False


cdef Parting find_parts(Points points, int[::1] labels, int most_groups, double strictness) except *:
    """Label each point with its cluster, from 0. A valley needs `strictness` times enough evidence."""
    cdef Groups groups = Groups(points, labels, most_groups)
    cdef int group, i, parts = 0
    groups.strictness = strictness
    groups.settle()
    for group in range(groups.count):
        groups.first_room[group] = parts
        parts += groups.sizes[group] > 0
    for i in range(points.count):
        labels[i] = groups.first_room[labels[i]]
    if parts == 1 and groups.cut_across():
        parts = 2
    return Parting(parts, groups.line.wanderings >= WANDERINGS, groups.doubts)
