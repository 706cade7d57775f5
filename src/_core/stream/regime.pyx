"""A cluster that a DACL found: when it is to be reviewed, and whether it still gains cases.

What changes with every case is worked out from the cases, so a file needs no record of it.
"""

cimport cython

import numpy as np

from dacl._core.encoding.schema cimport Schema
from dacl._core.mcl.meta_case cimport Centre
from dacl._core.stream.parts cimport LEAST_CLUSTER
from dacl._core.tree.layout cimport Store, id_at
from dacl._core.tree.sampling cimport sampled_id
from dacl._core.tree.store cimport find_slot, next_live, previous_live


cdef enum:
    YOUTH = 3000  # cases, over which a library's reviews grow rarer
    LONGEST_WAIT = 2048  # cases of one cluster, or a quarter of it if that is more
    STRAYS = 10  # call for a glance, and four times as many are an alarm
    STRAY_RARITY = 12  # a run of strays is over once they are fewer than one in this many
    MOST_DOUBLINGS = 4
    SILENT_GAPS = 20  # A steady cluster misses so many of its turns once in e ** 20 times.
    BRIEF_SILENCE = 32
    MANY_DOUBTS = 5  # One even cloud has a faint valley or two among its fine groups.
    RETURNS = 5
    LISTED = 8192  # a larger cluster is sampled without listing its cases


@cython.final
cdef class Regime(Cluster):
    def __cinit__(self):
        self.territory = b""

    cdef int clear(self) except -1:
        self.watch, self.territory = Watch(0, 0, 0, 0, 0, 0, 0, 0, 0, False, 0, 0, 0, 0), b""
        return Cluster.clear(self)

    cdef int reset(self, Schema schema) except -1:
        self.fresh, self.id_total = 0, 0
        return Cluster.reset(self, schema)

    cdef int count(self, const double* row, int sign) except -1:
        self.fresh += sign * (row[self.width] >= self.watch.reviewed_at)
        self.id_total += sign * row[self.width]
        self.watch.latest = max(self.watch.latest, <int64_t>row[self.width])
        return Cluster.count(self, row, sign)

    cdef int absorb(self, Centre other) except -1:
        self.id_total += (<Regime>other).id_total
        self.watch.latest = max(self.watch.latest, (<Regime>other).watch.latest)
        return Cluster.absorb(self, other)

    cdef void restart(self, int64_t now, bint changed) noexcept:
        self.watch.reviewed_at, self.watch.reviewed_size = now, 0 if changed else self.size
        self.fresh = self.watch.revised = self.watch.strays = 0

    cdef Review note_stray(self) noexcept:
        """A cluster that drifts has strays all the time, so each false alarm doubles those it takes."""
        cdef Watch* watch = &self.watch
        cdef int64_t unit = STRAYS << min(max(watch.false_alarms, 0), <int>MOST_DOUBLINGS)
        if watch.strays == 0 or self.fresh - watch.fresh_before_strays > STRAY_RARITY * (watch.strays + 1):
            watch.strays, watch.fresh_before_strays = 0, self.fresh - 1
        watch.strays, watch.returns = watch.strays + 1, 0
        if watch.strays >= 4 * unit:
            return ALARM
        return GLANCE if watch.strays % unit == 0 else NO_REVIEW

    cdef Review note_shift(self) noexcept:
        """It counts as two glances' worth of strays."""
        cdef Review review = NO_REVIEW
        cdef int _stray
        for _stray in range(2 * STRAYS):
            review = max(review, self.note_stray())
        self.watch.fresh_before_strays = min(self.watch.fresh_before_strays, self.fresh - 4 * STRAYS)
        return review

    cdef void note_review(self, Review review, int doubts) noexcept:
        """Its territory is about to take in its strays, which may be the start of another cluster."""
        cdef Watch* watch = &self.watch
        watch.doubts = doubts
        watch.close_looks = CLOSE_LOOKS if watch.strays >= STRAYS else max(watch.close_looks - 1, 0)
        watch.false_alarms = max(watch.false_alarms + (1 if review == ALARM else -1), 0)
        if 2 * watch.strays >= STRAYS:
            watch.second_look = 3 * STRAYS
        else:
            watch.second_look = 2 * watch.second_look if 4 * watch.second_look < self.size else 0

    cdef bint is_in_doubt(self) noexcept:
        return self.watch.doubts >= (1 if self.watch.reviewed_size < 2 * SMALL_SAMPLE else 2)

    cdef int sample_size(self, Review review) noexcept:
        if self.watch.doubts >= MANY_DOUBTS and review != TURNOVER:
            return LARGEST_SAMPLE
        if review == RESHAPED or (self.is_in_doubt() and review != TURNOVER) or self.size > 16 * SAMPLE:
            return LARGE_SAMPLE
        return SAMPLE

    cdef Review review_due(self, int64_t now) noexcept:
        """One is due once enough has changed. That is less in a young library, and while in doubt."""
        cdef const Watch* watch = &self.watch
        cdef int64_t gone = watch.reviewed_size - (self.size - self.fresh) + watch.revised
        cdef int64_t change = max(self.fresh + watch.revised, gone)
        if watch.reviewed_size == 0:
            return RESHAPED if self.size else NO_REVIEW
        if 0 < watch.second_look <= change:
            return GROWTH
        # A short regime may have come and gone among its latest cases.
        if self.fresh >= STRAYS and now - watch.latest > BRIEF_SILENCE:
            if watch.strays >= STRAYS or watch.second_look or now - watch.latest > self.longest_silence():
                return GROWTH
        if 5 * change < watch.reviewed_size or change < 4 or self.size < LEAST_CLUSTER:
            return NO_REVIEW
        cdef bint will_tell = self.is_in_doubt() and watch.reviewed_size < self.sample_size(GROWTH)
        cdef double share = min(0.2 + <double>now / YOUTH / (4 if will_tell else 1), 3)
        if self.size >= (1 + share) * watch.reviewed_size:
            return GROWTH
        if watch.close_looks and 3 * gone >= watch.reviewed_size:
            return GROWTH
        if self.is_in_doubt():
            share = min(share, 0.5)
        if gone >= min(share, 0.9) * watch.reviewed_size or change >= max(<int>LONGEST_WAIT, self.size // 4):
            return TURNOVER
        return NO_REVIEW

    cdef double longest_silence(self) noexcept:
        """Its cases lie about twice as far back as their mean, which gives their usual gap."""
        cdef double gap = max(2 * (self.watch.latest - self.id_total / self.size) / self.size, 1)
        cdef int doublings = min(max(self.watch.false_ends, 0), 16)
        return gap * SILENT_GAPS * (2 + 16.0 / self.size) * (1 << doublings)

    cdef bint ends(self, int64_t now) noexcept:
        if self.watch.has_ended or self.size < LEAST_CLUSTER:
            return False
        if now - self.watch.latest <= self.longest_silence():
            return False
        self.watch.has_ended, self.watch.ended_at = True, now
        self.watch.returns = self.watch.second_look = 0
        return True

    cdef bint resumes(self, int64_t now, int64_t silence) noexcept:
        """Note a case that came after it ended. If it comes back at once, it had only slowed down."""
        cdef double longest = self.longest_silence()
        if 0 < self.watch.second_look <= 6 * STRAYS:
            return False  # the case may be of another cluster, which has yet to show its valley
        self.watch.returns = self.watch.returns + 1 if 4 * silence <= longest else 1
        if self.watch.returns < RETURNS:
            return False
        self.watch.has_ended = False
        self.watch.false_ends += now - self.watch.ended_at < 3 * longest
        return True


cdef int[::1] sample_of(CaseBase cases, int group, int latest, int earlier):
    """The slots of a group's `latest` cases, and of about `earlier` from all the time before, newest first.

    Cases are chosen by when they came and never by where they lie, which could make a valley.
    """
    cdef const Store* store = &cases.forest.index.store
    cdef int size = cases.forest.index.trees[group].size, count = 0, slot = store.end, i, _step
    cdef int64_t oldest = id_at(store, next_live(store, 0)), stride, stretch
    cdef int[::1] chosen = np.empty(latest + earlier + earlier // 4, np.intc)
    cdef const int[::1] slots
    if size <= LISTED or store.next_id - oldest > 64 * <int64_t>size:
        slots = cases.forest.slots_of(group)
        for count in range(min(latest, size)):
            chosen[count] = slots[size - 1 - count]
        count = min(latest, size)
        size, earlier = size - count, min(earlier, size - count)
        for i in range(earlier):
            stretch = <int64_t>(earlier - 1 - i) * size // earlier
            stride = <int64_t>(earlier - i) * size // earlier - stretch
            chosen[count + i] = slots[stretch + sampled_id(i, stride) - i * stride]
        return chosen[:count + earlier]
    for _step in range(64 * latest):
        slot = previous_live(store, slot - 1)
        chosen[count] = slot
        count += cases.forest.group_at(slot) == group
        if count == latest or id_at(store, slot) == oldest:
            break
    cdef int64_t walked = id_at(store, slot)
    stride = size // earlier + 1
    for stretch in range(walked // stride - 1, oldest // stride - 1, -1):
        slot = find_slot(store, sampled_id(stretch, stride))
        if slot >= 0 and count < chosen.shape[0] and cases.forest.group_at(slot) == group:
            chosen[count], count = slot, count + 1
    return chosen[:count]
