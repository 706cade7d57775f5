"""The placement of a DACL that finds its number of clusters: each sub-library is one of them.

A new case joins the cluster in whose territory it lies, which is all that most steps do. Now and then
a cluster is reviewed, on a sample of its cases:

    1. If the sample falls into parts with valleys between them, each part but one opens a cluster.
    2. The territories are fitted again, and a sweep moves the other cases to the new clusters.
    3. A neighbour with no valley toward it is merged with it.

It takes less of a valley to stay apart than to split, so clusters do not flicker. regime.pyx says
when a review is due. Nothing depends on the shape of a tree or on a clock.
"""

cimport cython
from libc.stdint cimport int64_t

import numpy as np

from dacl._core.encoding.query cimport Query
from dacl._core.mcl.meta_case cimport Centre
from dacl._core.search.nearest_trees cimport nearest_tree
from dacl._core.stream.arrival cimport Arrival
from dacl._core.stream.atlas cimport MOST_CLUSTERS, Atlas, Place, territory_of
from dacl._core.stream.budget cimport Budget, can_afford, spend
from dacl._core.stream.dacl cimport NO_GROUP, ByStream
from dacl._core.stream.features cimport Features
from dacl._core.stream.parts cimport DEPTH, LEAST_CLUSTER, Parting, enough_evidence, find_parts, labelled
from dacl._core.stream.points cimport Points, points_of
from dacl._core.stream.regime cimport (
    CLOSE_LOOKS, GLANCE, LARGE_SAMPLE, NO_REVIEW, RESHAPED, SAMPLE, SMALL_SAMPLE, TURNOVER, Regime, Review,
    sample_of,
)
from dacl._core.stream.routing cimport move_case
from dacl._core.stream.valleys cimport Line, Valley
from dacl._core.tree.layout cimport Store, id_at, row_at
from dacl._core.tree.store cimport find_slot, previous_live


cdef enum:
    FIRST_SWEEP = 4096  # cases are swept in a review
    LATER_SWEEP = 128  # and then this many with each change
    OVERHEAD = 32  # A sample of any size costs as much as this many more cases.
    ROUND = 16  # cases between two looks at all clusters
    MOST_AT_ONCE = 1500  # No more reviews start once an arrival has had so many cases sampled.
    FINE_GROUPS = 40  # to start from, or half as many for a cluster that seems settled
    SHIFT_CASES = 16  # the latest, whose mean is compared with their territory's every other round
    REWARD = 4000  # A new cluster pays for this many sampled cases, toward finding the next.
    SURCHARGE = 4  # times the usual price
    MANY_CLUSTERS = 40  # Beyond these there is no reward, and a valley needs more evidence.
    QUIETER = 8  # times
    UNNAMED = -2  # ids count down from here, until it is known that a new cluster will stay

cdef double SHALLOWEST = 0.7  # the density of a valley, beside its lower peak, at which clusters merge
cdef double OFF_THE_MAP = 4  # a case as remote as this goes to the nearest meta-case

cdef enum Texture:
    SMOOTH
    STEPPED  # Most columns have few values.
    RAGGED  # A column of many values is mostly one of them, or the cases wander.

cdef struct Sweep:
    int64_t next_id  # it goes back from here
    int64_t last_id
    int64_t first_new  # the least id of a meta-case that may gain cases


@cython.final
cdef class ByDensity(ByStream):
    cdef Features features
    cdef list layout  # of the features when the territories were fitted
    cdef Atlas atlas  # None while those differ
    cdef double[::1] point
    cdef Sweep sweep
    cdef Budget pressing  # for clusters that have grown, split or had strays
    cdef Budget routine  # for those that merely have other cases by now
    cdef int64_t sampled  # in the present change
    cdef int unnamed
    # These describe the case of the present change.
    cdef Place place
    cdef int64_t silence  # how long its cluster had gained no case
    cdef list revisions
    cdef int64_t departures  # A change that forgets many cases takes long anyway, and may sweep more.
    cdef int64_t may_sweep

    def __cinit__(self, *arguments, **options):
        self.layout, self.revisions = [], []
        self.start_budgets(0)

    cdef void start_budgets(self, int64_t now) noexcept:
        """Each starts with savings, since a young library has most to find."""
        self.pressing = Budget(paid_until=now - 3 * 20_000, price=3, most_saved=50_000)
        self.routine = Budget(paid_until=now - 12 * 4_000, price=12, most_saved=4_000)

    cdef Centre new_centre(self):
        return Regime()

    cdef inline Regime regime(self, int group):
        return <Regime>self.centres[group]

    cdef inline const Store* store(self) noexcept:
        return &self.cases.forest.index.store

    cdef int reshaped(self) except -1:
        self.features = Features(self.cases.schema)
        self.point = np.empty(2 * self.features.count + 1)
        ByStream.reshaped(self)
        return self.draw_atlas()

    cdef int draw_atlas(self) except -1:
        self.atlas = None
        if self.layout == self.features.layout:
            territories = {group: self.regime(group).territory for group in self.groups().values()}
            self.atlas = Atlas(self.features, territories)
        return 0

    cdef int closed(self, int group) except -1:
        ByStream.closed(self, group)
        self.cases.learned()
        return self.draw_atlas()

    cdef int left(self, const double* row, int group) except -1:
        if row[self.store().width] == self.regime(group).watch.latest:
            self.cases.learned()  # no stored case tells of it any more
        self.departures += find_slot(self.store(), <int64_t>row[self.store().width]) < 0
        return ByStream.left(self, row, group)

    # Finding a case's cluster.

    cdef Place locate(self, const double* row, dict asked, double* point) except *:
        if self.atlas is None:
            return Place(NO_GROUP, 0, 0, NO_GROUP)
        self.features.read(row, asked, point)
        return self.atlas.locate(point)

    cdef Place place_of(self, const double* row) except *:
        cdef Place place = self.locate(row, None, &self.point[0])
        cdef Query query
        if place.group == NO_GROUP or (place.remoteness > OFF_THE_MAP and len(self.by_id) > 1):
            query = self.cases.ask_with(row)
            place.group = nearest_tree(&query.search).slot
            self.cases.finish_quietly(query)
        return place

    cdef int choose(self, Arrival arrival) except -2:
        self.place = self.place_of(arrival.row)
        if self.place.group == NO_GROUP:
            return NO_GROUP
        # A case that could be of either, as one with blanks may, does not wake a silent cluster.
        if self.place.rival != NO_GROUP:
            if self.silence_of(self.place.group) > QUIETER * (self.silence_of(self.place.rival) + 1):
                self.place.group = self.place.rival
        self.silence = self.silence_of(self.place.group)
        return self.place.group

    cdef inline int64_t silence_of(self, int group) noexcept:
        return self.store().next_id - self.regime(group).watch.latest

    cdef int group_for_revised(self, const double* row, int group) except -1:
        group = self.place_of(row).group
        self.revisions.append(group)
        return group

    cdef int nearest_group(self, Query query, dict asked) except -2:
        # Readers run side by side, so each has a point of its own.
        cdef bytearray point = bytearray(sizeof(double) * (self.features.count + 1))
        cdef Place place = Place(NO_GROUP, 0, 0, NO_GROUP)
        if len(self.by_id) > 1:
            place = self.locate(query.row, asked, <double*><char*>point)
        if place.group == NO_GROUP or place.remoteness > OFF_THE_MAP:
            return ByStream.nearest_group(self, query, asked)
        return place.group

    # After each change.

    cdef int refine(self, int grown, bint forgot) except -1:
        cdef int64_t now = self.store().next_id
        cdef Review review = NO_REVIEW
        cdef Regime regime
        cdef int group
        self.sampled, self.may_sweep, self.departures = 0, FIRST_SWEEP + 4 * self.departures, 0
        while self.revisions:
            regime = self.regime(self.revisions.pop())
            regime.watch.revised += 1
            self.cases.learned()
        if grown != NO_GROUP and grown == self.place.group and self.regime(grown).size:
            review = self.note_arrival(self.regime(grown), now)
        if self.is_sweeping() and self.atlas is not None:
            self.sweep_on(LATER_SWEEP)
        if self.atlas is None:
            # Columns may come with every case, so the territories are not fitted for each.
            if now % (4 * ROUND) and now > 4 * ROUND:
                return 0
            self.refit_all()
        if review == NO_REVIEW and grown != NO_GROUP:
            review = self.review_due(grown, now)
            if review == NO_REVIEW and now % (2 * ROUND) == 0 and self.has_shifted(grown):
                review = self.regime(grown).note_shift()
                self.cases.learned()
        if not can_afford(self.budget_for(review), now):
            review = NO_REVIEW
        if review != NO_REVIEW:
            self.review_cluster(grown, review)
        if review != NO_REVIEW or grown == NO_GROUP or now % ROUND == 0:
            self.review_those_due(now, MOST_AT_ONCE * (10 if grown == NO_GROUP else 1))
            for group in range(len(self.centres)):
                if self.regime(group).ends(now):
                    self.announce("ended", self.regime(group).id, None)
                    self.cases.learned()
        return 0

    cdef Review note_arrival(self, Regime regime, int64_t now) except *:
        if self.place.remoteness > 1:
            self.cases.learned()
            return regime.note_stray()
        if regime.watch.has_ended:
            self.cases.learned()
            if regime.resumes(now, self.silence):
                self.announce("resumed", regime.id, None)
        return NO_REVIEW

    cdef bint has_shifted(self, int group) except -1:
        """Whether the latest cases lie to one side. In many dimensions that shows before any is a stray."""
        cdef const Store* store = self.store()
        cdef int slots[SHIFT_CASES]
        cdef int slot = store.end, count = 0, width = self.features.count, i, _case
        for _case in range(min(store.live, <int>SHIFT_CASES)):
            slots[count] = slot = previous_live(store, slot - 1)
            count += self.cases.forest.group_at(slot) == group
        if 2 * count <= SHIFT_CASES or self.regime(group).fresh < SHIFT_CASES:
            return False
        self.point[width:] = 0  # the second half sums the deviations
        for i in range(count):
            place = self.locate(row_at(store, slots[i]), None, &self.point[0])
            self.atlas.add_deviation(place, &self.point[0], &self.point[width])
        return self.atlas.is_aside(&self.point[width], count)

    cdef Budget* budget_for(self, Review review) noexcept:
        return &self.routine if review == TURNOVER else &self.pressing

    cdef Review review_due(self, int group, int64_t now) noexcept:
        cdef Review review = NO_REVIEW if self.is_sweeping() else self.regime(group).review_due(now)
        return review if can_afford(self.budget_for(review), now) else NO_REVIEW

    cdef int review_those_due(self, int64_t now, int most) except -1:
        """The parts of a split are reviewed at once. Other clusters take turns, to keep pauses short."""
        cdef int turn = 0, group
        cdef Review review
        while turn < len(self.centres) and self.sampled < most:
            group = (turn + now // ROUND) % len(self.centres)
            review, turn = self.review_due(group, now), turn + 1
            if review == RESHAPED or (review != NO_REVIEW and self.sampled == 0):
                self.review_cluster(group, review)
                turn = 0
        return 0

    cdef Points points_at(self, const int[::1] slots):
        self.sampled += slots.shape[0] + OVERHEAD
        return points_of(self.features, self.store(), slots)

    cdef int review_cluster(self, int group, Review review) except -1:
        """Some cases have valleys at every scale, so reviewing them costs more, and soon earns nothing."""
        cdef int count = len(self.by_id)
        cdef int64_t now = self.store().next_id, before = self.sampled
        cdef Texture texture = self.examine(group, review)
        cdef bint is_dear = texture == RAGGED or (texture == STEPPED and len(self.by_id) <= count)
        spend(self.budget_for(review), now, (self.sampled - before) * (SURCHARGE if is_dear else 1))
        if len(self.by_id) <= MANY_CLUSTERS // (SURCHARGE if texture == RAGGED else 1):
            spend(&self.pressing, now, REWARD * (count - len(self.by_id)))
        self.cases.learned()
        return 0

    cdef Texture examine(self, int group, Review review) except *:
        cdef Regime regime = self.regime(group)
        cdef int size = regime.sample_size(review), latest = SMALL_SAMPLE, earlier = size - latest
        if review == GLANCE:
            latest = max(1, min(regime.fresh - regime.watch.fresh_before_strays, <int>SAMPLE))
            earlier = SMALL_SAMPLE
        cdef const int[::1] slots = sample_of(self.cases, group, latest, earlier)
        cdef Points points = self.points_at(slots)
        cdef int[::1] labels = np.zeros(points.count, np.intc)
        cdef Parting parting = Parting(1, False, 0)
        if points.count >= 2 * LEAST_CLUSTER and points.dimensions:
            strictness = max(1, <double>len(self.by_id) / MANY_CLUSTERS) ** 2
            parting = find_parts(points, labels, FINE_GROUPS // (1 if size > SAMPLE else 2), strictness)
        if parting.parts + len(self.by_id) - 1 > MOST_CLUSTERS:
            parting.parts, labels[:] = 1, 0
        cdef Texture texture = STEPPED if points.are_mostly_steps() else SMOOTH
        if parting.wanders or points.has_spike:
            texture = RAGGED
        if review == GLANCE and parting.parts == 1:
            return texture
        regime.note_review(review, parting.doubts)
        cdef list before = list(self.by_id)
        self.refitted()
        try:
            groups = self.share_out(group, slots, points, labels, parting.parts, latest)
            # Until a sweep is over, clusters hold each other's cases, and would show no valley.
            for each in () if self.is_sweeping() else groups[::-1]:
                self.meet_neighbours(each)
        finally:
            self.name_new_clusters()
        if list(self.by_id) == before:
            regime.restart(self.store().next_id, False)
        else:
            regime.watch.false_alarms = regime.watch.second_look = 0
        return texture

    cdef list share_out(
        self, int group, const int[::1] slots, Points points, const int[::1] labels, int parts, int latest
    ):
        """Give each part a group and a territory. The part with the most cases keeps the present group."""
        cdef int[::1] room = np.empty(points.count + 1, np.intc)
        cdef double[::1] cases = np.zeros(parts)
        cdef const int[::1] members
        cdef int64_t now = self.store().next_id, oldest = now
        cdef int part, i, target
        cdef list groups = [group]
        cdef double thinned = (self.regime(group).size - latest) / <double>max(1, points.count - latest)
        for i in range(points.count):
            cases[labels[i]] += 1 if i < latest else thinned
        cdef int heir = cases.base.argmax()
        for part in range(parts):
            members, target = labelled(labels, part, room), group
            if part != heir:
                target = self.vacant_group(0)
                self.centre(target).id, self.unnamed = UNNAMED - self.unnamed, self.unnamed + 1
                groups.append(target)
                for i in range(members.shape[0]):
                    move_case(self, slots[members[i]], target)
                    oldest = min(oldest, id_at(self.store(), slots[members[i]]))
            self.regime(target).territory = territory_of(points, members, &self.cases.forest.index)
            self.regime(target).restart(now, True)
        self.draw_atlas()
        if parts > 1:
            # The sample thins out toward the past, so a new cluster may be older than it shows.
            oldest = max(0, now - 2 * (now - oldest) - SMALL_SAMPLE)
            if self.is_sweeping():
                self.sweep = Sweep(now, min(oldest, self.sweep.last_id), self.sweep.first_new)
            else:
                self.sweep = Sweep(now, oldest, self.next_name)
            self.sweep_on(min(self.may_sweep, self.store().live + 1))
            self.regime(group).watch.latest = id_at(self.store(), sample_of(self.cases, group, 1, 1)[0])
        return groups

    cdef inline bint is_sweeping(self) noexcept:
        return self.sweep.next_id > self.sweep.last_id

    cdef int sweep_on(self, int count) except -1:
        """Move earlier cases that lie in the territory of a new cluster."""
        cdef const Store* store = self.store()
        cdef int slot = slot_before(store, self.sweep.next_id), group, _case
        cdef Place place
        self.cases.learned()
        for _case in range(count):
            if slot < 0 or id_at(store, slot) < self.sweep.last_id:
                self.sweep.last_id = self.sweep.next_id
                break
            self.sweep.next_id = id_at(store, slot)
            self.sampled += _case % 8 == 0
            place = self.locate(row_at(store, slot), None, &self.point[0])
            if place.group != NO_GROUP and place.remoteness <= OFF_THE_MAP:
                if not 0 <= self.regime(place.group).id < self.sweep.first_new:
                    group = self.cases.forest.group_at(slot)
                    if group != place.group and group != place.rival and self.regime(group).size > 1:
                        move_case(self, slot, place.group)
            slot = previous_live(store, slot - 1)
        return 0

    cdef int meet_neighbours(self, int group) except -1:
        cdef int other
        for other in self.atlas.neighbours(group) if self.regime(group).size else ():
            # A small sample settles most pairs, but only a large one may merge them.
            if self.are_apart(group, other, SMALL_SAMPLE):
                continue
            if not self.are_apart(group, other, LARGE_SAMPLE):
                group = self.join(group, other)
        return 0

    cdef bint are_apart(self, int first, int second, int size) except -1:
        """Whether two clusters have a valley between them. Cases beyond it change sides."""
        cdef Regime one = self.regime(first), other = self.regime(second)
        if min(one.size, other.size) < LEAST_CLUSTER:
            return True  # it is fading away
        ones = sample_of(self.cases, first, 1, size - 1)
        cdef const int[::1] slots = np.concatenate([ones, sample_of(self.cases, second, 1, size - 1)])
        cdef const int[::1] members = np.arange(slots.shape[0], dtype=np.intc)
        cdef int count = ones.shape[0], rest = slots.shape[0] - count, i, source
        if min(count, rest) < LEAST_CLUSTER:
            return True
        cdef Line line = Line(self.points_at(slots))
        self.sampled -= slots.shape[0] // 2  # one line is less work than finding parts
        cdef bint is_new = min(one.id, other.id) < 0
        cdef double share = (<double>one.size / count) / (<double>other.size / rest)
        cdef double enough = enough_evidence(slots.shape[0]), depth = DEPTH if is_new else SHALLOWEST
        cdef double needed = enough
        if size == LARGE_SAMPLE and not is_new:
            needed = min(enough / 2, min(count, rest) / 4.0)
        cdef Valley valley = line.between(members[:count], members[count:], share, depth)
        if valley.evidence < needed and size == LARGE_SAMPLE:
            valley = line.at_border(members, count, share, depth, max(needed, 0.75 * enough))
        if valley.evidence < needed:
            return False
        one.watch.doubts += 2 * (valley.evidence < enough)
        for i in range(slots.shape[0] if valley.evidence >= enough else 0):
            if line.bins[i] >= valley.end if i < count else line.bins[i] < valley.start:
                source = first if i < count else second
                if self.regime(source).size > LEAST_CLUSTER:
                    move_case(self, slots[i], first + second - source)
        return True

    cdef int join(self, int first, int second) except -1:
        """Merge two clusters, and give the group that lives on."""
        cdef Regime giver = self.regime(first), heir = self.regime(second)
        if (giver.id >= 0, giver.size, heir.id) > (heir.id >= 0, heir.size, giver.id):
            first, second, giver, heir = second, first, heir, giver
        if giver.id >= 0:
            self.announce("merged", giver.id, heir.id)
        self.merge_groups(first, second)
        self.refit(second)
        heir.restart(self.store().next_id, True)
        heir.watch.close_looks = CLOSE_LOOKS
        self.draw_atlas()
        return second

    cdef int name_new_clusters(self) except -1:
        for name in [name for name in self.by_id if name < 0] if self.unnamed else ():
            group = self.by_id.pop(name)
            self.regime(group).id = None
            self.opened(NULL, group)
        self.unnamed = 0
        return 0

    cdef int refit(self, int group) except -1:
        cdef Points points = self.points_at(sample_of(self.cases, group, 1, SAMPLE))
        members = np.arange(points.count, dtype=np.intc)
        self.regime(group).territory = territory_of(points, members, &self.cases.forest.index)
        return 0

    cdef int refit_all(self) except -1:
        for group in self.groups().values():
            self.refit(group)
        self.layout = self.features.layout
        self.draw_atlas()
        return self.refitted()

    cdef int refitted(self) except -1:
        """Territories are too large to write with each change, so a file keeps them with the settings."""
        if self.cases.journal is not None:
            self.cases.journal.reconfigured = True
        return 0

    # For Python code.

    def state(self):
        territories = [(group, self.regime(group).territory) for group in self.groups().values()]
        return ByStream.state(self) | {"layout": self.layout, "territories": territories}

    def restore(self, state):
        ByStream.restore(self, state)
        self.layout = list(state["layout"])
        for group, territory in state["territories"]:
            if not 0 <= group < len(self.centres):
                raise ValueError("a territory has no sub-library")
            self.regime(group).territory = territory

    def watches(self):
        """What tells when each cluster is next reviewed, and how far the sweep has come."""
        cdef Regime regime
        figures = [list((<object>self.sweep).values()), [self.pressing.paid_until, self.routine.paid_until]]
        return figures + [list((<object>regime.watch).values()) for regime in self.centres]

    def restore_watches(self, watches):
        cdef Regime regime
        if any([abs(figure) > 2 ** 54 for figures in watches for figure in figures]):
            raise ValueError("a figure of the reviews is out of range")
        self.sweep = filled(self.sweep, watches[0])
        self.pressing.paid_until, self.routine.paid_until = watches[1]
        for regime, figures in zip(self.centres, watches[2:], strict=True):
            regime.watch = filled(regime.watch, figures)

    def loaded(self):
        ByStream.loaded(self)
        if min(self.by_id, default=0) < 0:
            raise ValueError("the id of a meta-case cannot be negative")
        self.draw_atlas()

    def remeasured(self):
        ByStream.remeasured(self)
        self.refit_all()
        self.start_budgets(self.store().next_id)
        for group in self.groups().values():
            self.regime(group).restart(self.store().next_id, True)


cdef dict filled(dict fields, figures):
    """A struct's fields with other figures."""
    return dict(zip(fields, figures, strict=True))


cdef int slot_before(const Store* store, int64_t case_id) noexcept:
    """The slot of the latest case with a lower id, or -1."""
    cdef int slot = find_slot(store, case_id)
    if slot >= 0:
        return previous_live(store, slot - 1)
    slot = previous_live(store, store.end - 1)
    while slot >= 0 and id_at(store, slot) >= case_id:
        slot = previous_live(store, slot - 1)
    return slot
