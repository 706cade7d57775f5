"""The placement of a dynamic adaptive case library (DACL), after Orduña Cabrera (2015).

A DACL starts with no sub-libraries and needs no classes. Each new case meets four policies:

    retention    whether to keep it at all
    routing      which sub-library it joins, or whether it opens a new one
    forgetting   what it is worth, since the case of least worth leaves a full library
    upkeep       whether the tree that it went into should be rebuilt

The policies are the Python objects of `dacl.policies`. This module asks them in turn and carries out
what they decide. The first three are asked before anything has changed.
"""

from libc.math cimport INFINITY
from libc.string cimport memcmp

from dacl._core.encoding.column cimport Column
from dacl._core.encoding.query cimport Query
from dacl._core.engine.placement cimport DECLINED, NO_SLOT
from dacl._core.engine.rwlock cimport FULL_ACCESS, NO_ACCESS
from dacl._core.mcl.meta_case cimport Centre
from dacl._core.search.nearest_trees cimport nearest_tree
from dacl._core.stream.arrival cimport Candidate, nearest_group
from dacl._core.stream.cluster cimport Cluster
from dacl._core.stream.forgetting cimport checked_worth
from dacl._core.stream.growth cimport Growth, growth_of
from dacl._core.stream.merging cimport cheapest_merge
from dacl._core.stream.notes cimport ARRIVAL, NOTES, WORTH
from dacl._core.stream.routing cimport revisit
from dacl._core.tree.layout cimport Store, notes_of, row_at
from dacl._core.tree.store cimport next_live


cdef enum:
    APPRAISAL_INTERVAL = 16  # arrivals between one group's merge cost lapsing and the next's
    MOST_RECHECKS = 4


cdef int group_of(object chosen, Arrival arrival) except -2:
    if chosen is None:
        return NO_GROUP
    if not isinstance(chosen, Candidate) or (<Candidate>chosen).arrival is not arrival:
        raise TypeError(f"route must return one of this arrival's candidates or None, not {chosen!r}")
    return (<Candidate>chosen).group


cdef class ByStream(SubLibraries):
    """It takes the policies' methods, with None for each that need not be called, and 0 for no limit."""

    def __cinit__(
        self, cases, Predictor predictor not None, *, keep, route, revisits, double horizon, worth,
        reappraise, feedback, bint recheck, review, int max_libraries, int64_t max_cases, int64_t max_age,
    ):
        if predictor.cases is not cases or max_libraries < 1 or (worth is None) != (max_cases == 0):
            raise ValueError("the parts of this stream do not fit together")
        self.notes, self.one_by_one, self.predictor = NOTES, True, predictor
        self.sheds_columns = True
        self.keep, self.route, self.revisits, self.horizon = keep, route, revisits, horizon
        self.worth, self.reappraise, self.feedback, self.recheck = worth, reappraise, feedback, recheck
        self.review, self.max_libraries = review, max_libraries
        self.max_cases, self.max_age, self.events, self.grown = max_cases, max_age, [], NO_GROUP
        self.worths = None if worth is None else Worths(cases)
        self.monitor = Monitor()

    def serve(self, cases):
        SubLibraries.serve(self, cases)
        if self.worths is not None:
            self.worths.cases = cases

    cdef Centre new_centre(self):
        return Cluster()

    cdef double* notes_on(self, const double* row) noexcept:
        return notes_of(&self.cases.forest.index.store, row)

    cdef int announce(self, str kind, object name, object into) except -1:
        if self.listener is not None:
            self.events.append((kind, name, into, self.arrivals))
        return 0

    cdef int watch_for_drift(self, const double* row) except -1:
        """That takes a search for each solution, so it is done only while somebody listens."""
        cdef int axis = self.predictor.target.axis
        if self.listener is None or axis < 0 or row[axis] != row[axis]:
            return 0
        if not self.monitor.sees_drift(self.cases, self.predictor.target, row):
            return 0
        return self.announce("drift", self.centre(nearest_group(self, row)).id, None)

    cdef Arrival arrival_of(self, const double* row):
        cdef Arrival arrival = Arrival.__new__(Arrival)
        arrival.libraries, arrival.predictor, arrival.refinement = self, self.predictor, &self.refinement
        arrival.row, arrival.number = row, <int64_t>self.notes_on(row)[ARRIVAL]
        arrival.horizon, arrival.most_groups = self.horizon, self.max_libraries
        arrival.capacity, arrival.floor = self.max_cases, self.floor
        return arrival

    # Deciding.

    cdef int admit(self, double* row, list originals) except -2:
        cdef int group = NO_GROUP
        cdef bint wanted
        self.notes_on(row)[ARRIVAL] = self.arrivals
        cdef Arrival arrival = self.arrival_of(row)
        arrival.originals = originals
        try:
            wanted = self.keep is None or bool(self.keep(arrival))
            if wanted:
                group = self.choose(arrival)
            if wanted and self.worth is not None:
                self.notes_on(row)[WORTH] = checked_worth(self.worth(arrival))
            # A worth that is rechecked describes the stored cases, which a declined one leaves alone.
            if self.reappraise is not None and (wanted or not self.recheck):
                self.reappraise_nearest(arrival)
        finally:
            arrival.libraries = None
        if wanted and group == NO_GROUP:
            group = self.make_room(arrival.merge)
        self.arrivals += 1
        self.watch_for_drift(row)
        if not wanted:
            self.cases.learned()  # no stored case tells of this arrival
        # Merge costs can also fall, so each group's known cost lapses in its turn.
        if self.arrivals % APPRAISAL_INTERVAL == 0 and self.centres:
            lapsing = self.centres[self.arrivals // APPRAISAL_INTERVAL % len(self.centres)]
            (<Cluster>lapsing).merge_cost = 0
        self.grown = group
        return group if wanted else DECLINED

    cdef int choose(self, Arrival arrival) except -2:
        return group_of(self.route(arrival), arrival)

    cdef int reappraise_nearest(self, Arrival arrival) except -1:
        cdef int slot = arrival.nearest_slot()
        if slot >= 0:
            self.worths.set(slot, checked_worth(self.reappraise(self.worths.at(slot), arrival)))
        return 0

    cdef int make_room(self, Merge merge) except -1:
        """A vacant group. At the limit, the cheapest pair is merged to leave one."""
        if len(self.by_id) < self.max_libraries:
            return self.vacant_group(0)
        if merge.second < 0:
            merge = cheapest_merge(self, INFINITY, self.horizon)
        if merge.second < 0:
            return next(iter(self.groups().values()))  # the limit is one, so the case must join it
        cdef int source = merge.first, target = merge.second
        cdef Cluster giver = <Cluster>self.centre(source), heir = <Cluster>self.centre(target)
        # The larger lives on, and of equals the older.
        if (giver.size, heir.id) > (heir.size, giver.id):
            source, target, giver, heir = target, source, heir, giver
        self.announce("merged", giver.id, heir.id)
        self.merge_groups(source, target)
        cdef const Store* store = &self.cases.forest.index.store
        giver.split_gain, giver.protected_until = merge.split_gain, store.next_id + store.live // 2
        return source

    cdef int merge_groups(self, int source, int target) except -1:
        cdef Cluster giver = <Cluster>self.centre(source)
        if self.cases.journal is not None:
            self.cases.touch_all(self.cases.forest.ids_of(source))
        self.cases.forest.merge(source, target)
        self.centre(target).absorb(giver)
        self.clear_centre(source)
        SubLibraries.closed(self, source)
        return giver.clear()

    cdef int regroup(self, const double* old, const double* new, int group, list originals) except -1:
        """A case whose attributes have changed moves to the nearest meta-case."""
        cdef Column column = self.cases.schema.target
        if column is not None and old[column.axis] != old[column.axis]:
            self.watch_for_drift(new)
        for column in self.cases.schema.columns:
            if column.compared and memcmp(old + column.axis, new + column.axis, 8 * column.width):
                return self.group_for_revised(new, group)
        return group

    cdef int group_for_revised(self, const double* row, int group) except -1:
        cdef Query query = self.cases.ask_with(row)
        if query.search.question.term_count:
            group = nearest_tree(&query.search).slot
        self.cases.finish_quietly(query)
        return group

    # Hearing of changes.

    cdef int opened(self, const double* row, int group) except -1:
        if self.centre(group).id is None:  # a loaded one has its name already
            self.centre(group).id = self.next_name
            self.announce("opened", self.next_name, None)
            self.next_name += 1
            self.cases.learned()
        return SubLibraries.opened(self, row, group)

    cdef int closed(self, int group) except -1:
        self.announce("removed", self.centre(group).id, None)
        SubLibraries.closed(self, group)
        return (<Cluster>self.centre(group)).clear()

    cdef int entered(self, const double* row, int group) except -1:
        SubLibraries.entered(self, row, group)
        (<Cluster>self.centres[group]).unmeasured += 1
        if self.review is not None and group == self.grown:
            (<Cluster>self.centres[group]).observe(row)
        self.arrivals = max(self.arrivals, <int64_t>self.notes_on(row)[ARRIVAL] + 1)
        return 0 if self.worths is None else self.worths.entered(row)

    cdef int left(self, const double* row, int group) except -1:
        (<Cluster>self.centres[group]).unmeasured += 1
        if self.worths is not None:
            self.worths.left(row)
        return SubLibraries.left(self, row, group)

    # After each verb.

    cdef int next_to_forget(self) except -2:
        cdef const Store* store = &self.cases.forest.index.store
        cdef int slot
        if self.max_age and store.live:
            slot = next_live(store, 0)
            if self.arrivals - self.notes_on(row_at(store, slot))[ARRIVAL] > self.max_age:
                return slot
        if not 0 < self.max_cases < store.live:
            return NO_SLOT
        slot = self.least_after_rechecks() if self.recheck else self.worths.least()
        self.floor = max(self.floor, self.worths.at(slot))
        return slot

    cdef int least_after_rechecks(self) except -1:
        """Ask the worth of the least case again, until one stays the least."""
        cdef int slot = self.worths.least(), checked, _round
        cdef Arrival arrival
        for _round in range(MOST_RECHECKS):
            arrival = self.arrival_of(row_at(&self.cases.forest.index.store, slot))
            try:
                self.worths.set(slot, checked_worth(self.worth(arrival)))
            finally:
                arrival.libraries = None
            checked, slot = slot, self.worths.least()
            if slot == checked:
                break
        return slot

    cdef int tidy(self, bint forgot) except -1:
        cdef int grown = self.grown
        self.grown = NO_GROUP
        self.refine(grown, forgot)
        if grown != NO_GROUP and self.review is not None and self.centre(grown).size:
            self.review_tree(grown)
        while self.events:
            event = self.events.pop(0)
            if self.listener is not None:
                self.cases.lock.call(FULL_ACCESS, self.listener, event)
        return 0

    cdef int refine(self, int grown, bint forgot) except -1:
        cdef double visits
        # In a library that forgets, misplaced cases leave by themselves.
        if grown != NO_GROUP and self.revisits is not None and not forgot and len(self.by_id) > 1:
            visits = self.revisits(self.refinement.move_rate, self.cases.forest.index.store.live)
            if not 0 <= visits <= 1e6:
                raise ValueError(f"revisits must give a number from 0 to a million, not {visits!r}")
            revisit(self, &self.refinement, visits)
        return 0

    cdef int review_tree(self, int group) except -1:
        cdef Cluster cluster = <Cluster>self.centre(group)
        cdef Growth growth = growth_of(self.predictor, cluster, group)
        try:
            settings = self.review(growth)
        finally:
            growth.predictor = None
        if settings is not None:
            self.cases.forest.configure(group, dict(settings))
            self.cases.forest.reindex(group, False)
            cluster.arrivals, cluster.disturbances = 0, 0
            self.announce("rebuilt", cluster.id, None)
        return 0

    # For Python code.

    def report(self, case_id, bint helped):
        """Pass a user's feedback on a case to the forgetting policy."""
        cdef int slot
        self.cases.begin_change(NO_ACCESS)
        try:
            slot = self.cases.slot_of(case_id)
            if self.feedback is not None:
                worth = self.feedback(self.worths.at(slot), helped, self.max_cases)
                self.worths.set(slot, checked_worth(worth))
        finally:
            self.cases.end_change()

    def arrival_numbers(self, ids):
        """For cases by arrival id, how many cases had been offered before each."""
        return self.cases.placements(ids)[1][:, ARRIVAL].astype(int)

    def state(self):
        """What the stream has come to that its cases do not tell."""
        return {
            "counts": [self.arrivals, self.next_name],
            "floor": self.floor,
            "refinement": self.refinement,
            "monitor": self.monitor.state(),
            "groups": [(group, self.centres[group].state()) for group in self.groups().values()],
        }

    def restore(self, state):
        """Call this before loading the cases, which may be newer than the state, and `loaded` after."""
        (self.arrivals, self.next_name), self.floor = state["counts"], state["floor"]
        self.refinement = state["refinement"]
        if "monitor" in state:  # format 1 had none
            self.monitor.restore(state["monitor"])
        for group, figures in state["groups"]:
            self.centre(group).restore(figures)

    def numbering(self):
        """The count of arrivals, the next meta-case's id, and then each group's, or -1 if vacant."""
        cdef Centre centre
        names = [-1 if centre.id is None else centre.id for centre in self.centres]
        return [self.arrivals, self.next_name, *names]

    def restore_numbering(self, numbering):
        """Call this after `restore`, whose figures may be those of a meta-case that has since gone."""
        cdef Cluster cluster
        cdef int64_t name
        self.arrivals, self.next_name, *names = numbering
        for group, name in enumerate(names):
            cluster = <Cluster>self.centre(group)
            if cluster.id != name:
                cluster.clear()
                cluster.id = None if name < 0 else name

    def loaded(self):
        cdef Cluster cluster
        self.events.clear()
        for cluster in self.centres:
            cluster.unmeasured -= cluster.size  # loading is no change
            if cluster.size == 0:
                cluster.clear()

    def followed(self):
        """As `loaded`, where the cases came before `restore_numbering`, and may have given other ids."""
        cdef Cluster cluster
        self.by_id = self.groups()
        self.loaded()
        for cluster in self.centres:
            cluster.unmeasured = cluster.size

    def remeasured(self):
        """Let go of the figures that were worked out under other columns or measures."""
        cdef Cluster cluster
        self.monitor.restart(self.monitor.since)
        for cluster in self.centres:
            cluster.moments, cluster.merge_cost, cluster.unmeasured = [], 0, cluster.size
