"""A library that organises itself: each case meets retention, routing, forgetting and upkeep.

Policies decide in `admit`, before anything has changed. A policy of None stands for the default,
which runs here without a call to Python.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcmp

from dacl._core.stream.routing cimport Refinement, cheapest_group, revisit
from dacl._core.stream.arrival cimport Arrival, Candidate
from dacl._core.mcl.meta_case cimport Centre
from dacl._core.stream.merging cimport ARRIVAL, NEWEST, WORTH, Cluster, Pair, cheapest_merge
from dacl._core.encoding.column cimport Column
from dacl._core.stream.forecasting cimport Forecasting
from dacl._core.engine.matches cimport key_array
from dacl._core.mcl.sub_libraries cimport nearest_centre
from dacl._core.stream.growth cimport Growth, growth_of
from dacl._core.tree.layout cimport Store, id_at, notes_of, row_at
from dacl._core.engine.changes cimport DECLINED
from dacl._core.encoding.query cimport Query
from dacl._core.mcl.ranking cimport Entry, Ranking
from dacl._core.tree.store cimport find_slot, next_live


cdef enum:
    APPRAISAL_INTERVAL = 16  # arrivals between one group's merge cost lapsing and the next's
    MOST_RECHECKS = 4


cdef class Stream(Forecasting):
    cdef object routing, retention, forgetting, upkeep, reappraise
    cdef bint recheck, in_batch
    cdef double horizon
    cdef int most_groups
    cdef int64_t most_cases, oldest_age  # 0 for no limit
    cdef readonly int64_t _arrivals
    cdef int64_t next_name
    cdef double floor
    cdef Refinement refinement
    cdef Ranking ranking  # the cases by worth, unless the oldest is always next to go
    cdef list kept
    cdef list events
    cdef int grown  # the group that has just gained a case, or -1
    cdef public object _on_event

    def __cinit__(self):
        self.events, self.grown, self.most_groups, self.one_by_one = [], -1, 1, True

    def _govern(self, routing, retention, forgetting, upkeep, horizon, groups, cases, age):
        self.routing, self.retention, self.forgetting = routing, retention, forgetting
        self.upkeep, self.horizon, self.most_groups = upkeep, horizon, groups
        self.most_cases, self.oldest_age = cases, age
        self.reappraise = getattr(forgetting, "reappraise", None)
        self.recheck = getattr(forgetting, "recheck", False)
        self.ranking = None if forgetting is None else Ranking()

    cdef Centre new_centre(self):
        return Cluster()

    cdef inline double* notes(self, const double* row) noexcept:
        return notes_of(&self.forest.index.store, row)

    cdef int announce(self, str kind, object name, object into) except -1:
        if self._on_event is not None:
            self.events.append((kind, name, into, self._arrivals))
        return 0

    cdef object keep(self, double* row, list kept):
        self.kept = kept
        return Forecasting.keep(self, row, kept)

    cdef list keep_each(self, Py_ssize_t size, dict columns):
        cdef bint nested = self.in_batch
        self.in_batch = True
        try:
            return Forecasting.keep_each(self, size, columns)
        finally:
            self.in_batch = nested

    cdef list encode_table(self, Store* store, Py_ssize_t size, dict columns):
        """A batch teaches before any of it is stored: its order says nothing about drift."""
        cdef list kept = Forecasting.encode_table(self, store, size, columns)
        cdef int slot
        for slot in range(store.end if store != &self.forest.index.store else 0):
            self.teach(row_at(store, slot), self._forecaster.newest)
            PyErr_CheckSignals()
        return kept

    cdef Arrival arrival_of(self, const double* row):
        cdef Arrival arrival = Arrival.__new__(Arrival)
        arrival.library, arrival.row, arrival.number = self, row, <int64_t>self.notes(row)[ARRIVAL]
        arrival.horizon, arrival.most_groups = self.horizon, self.most_groups
        arrival.capacity, arrival.floor = self.most_cases, self.floor
        return arrival

    cdef int admit(self, double* row) except -2:
        cdef Pair merge = Pair(INFINITY, -1, -1, 0)
        cdef int group = -1
        cdef bint wanted = True
        self.notes(row)[ARRIVAL], self.notes(row)[NEWEST] = self._arrivals, self._forecaster.newest
        if self.routing is not None or self.retention is not None or self.forgetting is not None:
            wanted = self.consult(row, &group, &merge)
        if wanted and self.routing is None:
            group = cheapest_group(self, row, self.most_groups, &merge, &self.refinement)
        if not self.in_batch:
            self.teach(row, self._forecaster.newest)
        if wanted and group < 0:
            group = self.make_room(merge)
        self._arrivals += 1
        if self._arrivals % APPRAISAL_INTERVAL == 0 and self.centres:
            lapsing = self.centres[self._arrivals // APPRAISAL_INTERVAL % len(self.centres)]
            (<Cluster>lapsing).merge_cost = 0
        self.grown = group if wanted else -1
        return group if wanted else DECLINED

    cdef bint consult(self, double* row, int* group, Pair* merge) except -1:
        """Ask the policies whether to keep a case, in which group, and what it is worth."""
        cdef Arrival arrival = self.arrival_of(row)
        cdef int neighbour = -1
        cdef double worth = 0
        arrival.kept = self.kept
        try:
            wanted = self.retention is None or bool(self.retention.keep(arrival))
            if wanted and self.routing is not None:
                group[0], merge[0] = group_of(self.routing.route(arrival), arrival), arrival.merge
            if wanted and self.forgetting is not None:
                self.notes(row)[WORTH] = checked(self.forgetting.worth(arrival))
            if self.reappraise is not None and (wanted or not self.recheck):
                neighbour = arrival.nearest_slot()
            if neighbour >= 0:
                worth = self.notes(row_at(&self.forest.index.store, neighbour))[WORTH]
                self.set_worth(neighbour, checked(self.reappraise(worth, arrival)))
            return wanted
        finally:
            arrival.library = None

    cdef int make_room(self, Pair merge) except -1:
        """A vacant group. At the limit, the cheapest pair is merged to leave one."""
        if len(self.groups) < self.most_groups:
            return self.vacant_group(0)
        if merge.second < 0:
            merge = cheapest_merge(self, INFINITY, self.horizon)
        if merge.second < 0:
            return next(iter(self._groups().values()))
        cdef int source = merge.first, target = merge.second
        cdef Centre giver = self.centre(source), heir = self.centre(target)
        if (giver.size, heir.id) > (heir.size, giver.id):
            source, target, giver, heir = target, source, heir, giver
        if self._journal is not None:
            self._journal.touched(self.forest.ids_of(source).tolist())
        self.announce("merged", giver.id, heir.id)
        self.forest.merge(source, target)
        heir.absorb(giver)
        giver.reset(self._schema)
        self.forest.tree(source).centre = giver.row
        Forecasting.closed(self, source)
        (<Cluster>giver).clear()
        (<Cluster>giver).promise = merge.promise
        (<Cluster>giver).promised_until = self.forest.index.store.next_id + self.forest.index.store.live // 2
        return source

    cdef int regroup(self, const double* old, double* new, int group) except -1:
        cdef int target = self._forecaster.target
        cdef Column column
        cdef Query query
        if target >= 0 and old[target] != old[target]:
            self.teach(new, <int64_t>self.notes(old)[NEWEST])
        for column in self._schema.columns:
            if column.compared and memcmp(old + column.position, new + column.position, sizeof(double)):
                query = self.ask_with(new)
                group = nearest_centre(&query.search).slot if query.search.term_count else group
                self.done_with(query)
                break
        return group

    cdef int opened(self, const double* row, int group) except -1:
        if self.centre(group).id is None:  # a loaded one has its name already
            self.centre(group).id = self.next_name
            self.announce("opened", self.next_name, None)
            self.next_name += 1
        return Forecasting.opened(self, row, group)

    cdef int closed(self, int group) except -1:
        self.announce("removed", self.centre(group).id, None)
        Forecasting.closed(self, group)
        return (<Cluster>self.centre(group)).clear()

    cdef int entered(self, const double* row, int group) except -1:
        Forecasting.entered(self, row, group)
        (<Cluster>self.centres[group]).unmeasured += 1
        if self.upkeep is not None and group == self.grown:
            (<Cluster>self.centres[group]).observe(row)
        self._arrivals = max(self._arrivals, <int64_t>self.notes(row)[ARRIVAL] + 1)
        return self.rank(row) if self.ranking is not None else 0

    cdef int left(self, const double* row, int group) except -1:
        cdef double case_id = row[self._schema.width]
        (<Cluster>self.centres[group]).unmeasured += 1
        if self.ranking is not None and find_slot(&self.forest.index.store, <int64_t>case_id) < 0:
            self.ranking.remove(case_id)
        return Forecasting.left(self, row, group)

    cdef int rank(self, const double* row) except -1:
        cdef Entry entry = self.ranking.entry(row[self._schema.width])
        entry.score, entry.order = self.notes(row)[WORTH], <int64_t>entry.value
        self.ranking.changed(entry)
        return 0

    cdef int set_worth(self, int slot, double worth) except -1:
        cdef const double* row = row_at(&self.forest.index.store, slot)
        if worth != self.notes(row)[WORTH]:
            self.notes(row)[WORTH] = worth
            self.rank(row)
            self.touch(id_at(&self.forest.index.store, slot))
        return 0

    cdef int least_worth(self) except -1:
        """The slot of the next case to go. The newest stays, since its id is about to be given."""
        cdef const Store* store = &self.forest.index.store
        cdef Arrival arrival
        cdef int slot, _round
        self.ranking.remove(store.next_id - 1)
        try:
            for _round in range(MOST_RECHECKS if self.recheck else 0):
                slot = find_slot(store, <int64_t>self.ranking.first().value)
                arrival = self.arrival_of(row_at(store, slot))
                try:
                    self.set_worth(slot, checked(self.forgetting.worth(arrival)))
                finally:
                    arrival.library = None
                if self.ranking.first().value == id_at(store, slot):
                    break
            self.floor = max(self.floor, self.ranking.first().score)
            return find_slot(store, <int64_t>self.ranking.first().value)
        finally:
            slot = find_slot(store, store.next_id - 1)
            if slot >= 0:
                self.rank(row_at(store, slot))

    cdef int review(self, int group) except -1:
        cdef Growth growth = growth_of(self, group)
        cdef Cluster cluster = <Cluster>self.centre(group)
        try:
            settings = self.upkeep.review(growth)
        finally:
            growth.library = None
        if settings is not None:
            self.forest.configure(group, dict(settings))
            self.forest.reindex(group, False)
            cluster.arrivals, cluster.disturbances = 0, 0
            self.announce("rebuilt", cluster.id, None)
        return 0

    cdef int settle(self) except -1:
        cdef const Store* store = &self.forest.index.store
        cdef int grown = self.grown, held = store.live
        self.grown, self.kept, self.lock.sealed = -1, None, True
        try:
            while self.oldest_age and store.live and self.oldest_age < (
                self._arrivals - self.notes(row_at(store, next_live(store, 0)))[ARRIVAL]
            ):
                self.discard(next_live(store, 0))
            while 0 < self.most_cases < store.live:
                self.discard(next_live(store, 0) if self.ranking is None else self.least_worth())
            # In a library that forgets, misplaced cases leave by themselves.
            if self.routing is None and grown >= 0 and store.live == held:
                revisit(self, &self.refinement)
            if self.upkeep is not None and grown >= 0 and self.centre(grown).size:
                self.review(grown)
        finally:
            self.lock.sealed = False
        while self.events:
            self._tell(*self.events.pop(0))
        return 0

    def _feedback(self, case_id, helped):
        cdef int slot = self.slot_of(case_id)
        if hasattr(self.forgetting, "feedback"):
            worth = self.notes(row_at(&self.forest.index.store, slot))[WORTH]
            self.lock.sealed = True
            self.set_worth(slot, checked(self.forgetting.feedback(worth, helped, self.most_cases)))

    def _id_array(self, list ids not None):
        return key_array(ids)

    def _progress(self):
        """What the stream has come to that its cases do not tell."""
        return {
            "counts": [self._arrivals, self.next_name],
            "floor": self.floor,
            "refinement": self.refinement,
            "groups": [(group, self.centres[group].state()) for group in self._groups().values()],
            "drift": self._forecaster.state(),
        }

    def _resume(self, progress):
        """Call before loading the cases, and `_resumed` after. They may be newer than this."""
        (self._arrivals, self.next_name), self.floor = progress["counts"], progress["floor"]
        self.refinement = progress["refinement"]
        self._forecaster.restore(progress["drift"])
        for group, state in progress["groups"]:
            self.centre(group).restore(state)

    def _resumed(self):
        cdef Cluster cluster
        self.events.clear()
        for cluster in self.centres:
            cluster.unmeasured -= cluster.size  # loading is no change
            if cluster.size == 0:
                cluster.clear()


cdef int group_of(object chosen, Arrival arrival) except -2:
    if chosen is None:
        return -1
    if not isinstance(chosen, Candidate) or (<Candidate>chosen).arrival is not arrival:
        raise TypeError(f"route must return one of this arrival's candidates or None, not {chosen!r}")
    return (<Candidate>chosen).group


cdef double checked(object worth) except? -1:
    if not hasattr(worth, "__float__") or worth != worth:
        raise ValueError(f"a case's worth must be a number, not {worth!r}")
    return worth
