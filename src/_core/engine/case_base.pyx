"""The verbs that read a library: retrieve, predict, and look up."""

from libc.stdint cimport int64_t

import numpy as np

from dacl._core.encoding.column cimport Column
from dacl._core.engine.matches cimport key_array
from dacl._core.tree.layout cimport CODES, Store, id_at, notes_of, row_at
from dacl._core.engine.rwlock cimport Hold
from dacl._core.encoding.query cimport require_value
from dacl._core.search.searcher cimport Searcher
from dacl._core.tree.store cimport find_slot
from dacl._core.engine.table_batch cimport TableBatch
from dacl._core.engine.reuse cimport Share, any_solution, mean_solution, tally, winning_slot


cdef enum:
    VALUE
    SHARES
    EVERYTHING

cdef object DEFAULT_K = 5


cdef class Retrieval(Engine):
    """Subclasses in Python supply `_read(table)`, which gives its size, columns and hints."""

    def __cinit__(self):
        self._schema, self.keys, self.matches_type, self._k = Schema(()), {}, Found, DEFAULT_K

    def _use_matches_type(self, matches_type):
        if not issubclass(matches_type, Found):
            raise TypeError("matches must derive from Found")
        self.matches_type = matches_type

    cdef Searcher new_searcher(self):
        return Query(self.forest.index.width)

    cdef Query begin_query(self, object weights, object where):
        cdef Query query = <Query>self.searcher()
        if self.knows_no_names():
            weights = where = None
        query.start(self._schema, weights, where)
        return query

    cdef bint knows_no_names(self) except -1:
        """A library that awaits its first case cannot check a query, and has nothing to find."""
        return self.forest.index.store.next_id == 0 and self._is_growing()

    def _is_growing(self):
        """Whether new cases may bring new columns."""
        return False

    cdef dict pose(self, Query query, object asked):
        cdef dict given = asked if type(asked) is dict else self._schema.as_dict(asked)
        if self.knows_no_names():
            query.search.term_count = 0
        else:
            query.ask(given)
        return given

    cdef Found found(self, Query query, dict asked):
        cdef Found found = self.matches_type.__new__(self.matches_type)
        found.capture(query, asked)
        if query.errors:
            raise query.errors.pop()
        return found

    def retrieve(
        self, query, k=None, *, weights=None, where=None, radius=None, search=None, probe=None
    ):
        """The `k` cases nearest to a query: 5 by default, or all within `radius`."""
        cdef Hold hold
        cdef Query question
        self.lock.read(&hold)
        try:
            question = self.begin_query(weights, where)
            question.limit(DEFAULT_K if k is None and radius is None else k, radius, search, probe)
            asked = self.pose(question, query)
            question.run()
            found = self.found(question, asked)
            self.put_back(question)
            return found
        finally:
            self.lock.done_reading(&hold)

    def _visits(self, query, k, *, search=None, probe=None, where=None):
        cdef Query question = self.begin_query(None, where)
        question.limit(k, None, search, probe)
        self.pose(question, query)
        return self.visits(question)

    def _retrieve_many(self, table, k, weights, where, radius, search, probe, workers):
        size, columns, _hints = self._read(table)
        cdef Query question = self.begin_query(weights, where)
        cdef TableBatch batch = TableBatch()
        question.limit(DEFAULT_K if k is None and radius is None else k, radius, search, probe)
        batch.prepare(self, question, size)
        if not self.knows_no_names():
            batch.ask_table(columns)
        return batch.matches(workers, radius is not None)

    def _neighbours(self, ids, k, weights=None, where=None, workers=1):
        """For stored cases by arrival id, their `k` nearest cases, which may include themselves."""
        cdef int[::1] slots = self._slots(ids)
        cdef Query question = self.begin_query(weights, where)
        cdef TableBatch batch = TableBatch()
        question.limit(k, None, "exact", None)
        batch.prepare(self, question, slots.shape[0])
        batch.ask_cases(slots)
        return batch.matches(workers, False)

    cdef int check_target(self) except -1:
        if self._schema.target is None:
            raise ValueError("this library has no target to predict; name one with target=")
        return 0

    cdef int seek_solution(self, Query query, object k, object search, object probe) except -1:
        """Find the cases that vote. If none has a solution, take the nearest that do."""
        query.limit(self._k if k is None else k, None, search, probe)
        query.run()
        if not any_solution(&query.search, self._schema.target.position):
            require_value(&query.search, self._schema.target.position)
            query.run()
        return 0

    cdef object solution(self, Query query):
        cdef Column target = self._schema.target
        cdef double mean
        cdef int slot
        if target.content != CODES:
            mean = mean_solution(&query.search, target.position)
            return mean if mean == mean else None
        slot = winning_slot(&query.search, target.position)
        if slot < 0:
            return None
        return self._schema.value(
            &self.forest.index.store, row_at(&self.forest.index.store, slot), target
        )

    cdef dict shares(self, Query query):
        cdef Column target = self._schema.target
        cdef bytearray memory = bytearray((query.search.count + 1) * sizeof(Share))
        cdef Share* shares = <Share*><char*>memory
        if target.content != CODES:
            return {}
        return {
            target.vocabulary.values[<int>shares[i].code]: shares[i].share
            for i in range(tally(&query.search, target.position, shares))
        }

    cdef object reuse_one(self, int wanted, asked, k, weights, where, search, probe):
        cdef Hold hold
        cdef Query query
        self.lock.read(&hold)
        try:
            self.check_target()
            query = self.begin_query(weights, where)
            asked = self.pose(query, asked)
            self.seek_solution(query, k, search, probe)
            if wanted == VALUE:
                answer = self.solution(query)
            elif wanted == SHARES:
                self._check_classes()
                answer = self.shares(query)
            else:
                answer = self.solution(query), self.shares(query), self.found(query, asked)
            self.put_back(query)
            return answer
        finally:
            self.lock.done_reading(&hold)

    def _check_classes(self):
        if self._schema.target.decided and self._schema.target.content != CODES:
            raise ValueError(
                f"{self._schema.target.name!r} is averaged, so it has no class probabilities; "
                'pass task="classification" to vote on it'
            )

    def predict(self, query, k=None, *, weights=None, where=None, search=None, probe=None):
        """The distance-weighted vote or mean of the nearest cases; None if none has a solution."""
        return self.reuse_one(VALUE, query, k, weights, where, search, probe)

    def predict_proba(self, query, k=None, *, weights=None, where=None, search=None, probe=None):
        """Each class's share of the vote, for the classes among the nearest cases."""
        return self.reuse_one(SHARES, query, k, weights, where, search, probe)

    def _reuse(self, query, k, *, weights=None, where=None, search=None, probe=None):
        return self.reuse_one(EVERYTHING, query, k, weights, where, search, probe)

    cdef ReuseBatch reuse_batch(self, table, k, weights, where, search, probe):
        self.check_target()
        size, columns, _hints = self._read(table)
        cdef Query query = self.begin_query(weights, where)
        cdef ReuseBatch batch = ReuseBatch()
        query.limit(self._k if k is None else k, None, search, probe)
        batch.prepare(self, query, size)
        if not self.knows_no_names():
            batch.ask_table(columns)
        batch.target = self._schema.target.position
        batch.voting = self._schema.target.content == CODES or not self._schema.target.decided
        return batch

    def _predict_many(
        self, table, k, *, weights=None, where=None, search=None, probe=None, workers=1
    ):
        cdef ReuseBatch batch = self.reuse_batch(table, k, weights, where, search, probe)
        cdef const Store* store = &self.forest.index.store
        cdef Column target = self._schema.target
        cdef Py_ssize_t row
        if not batch.voting:
            batch.means = means = np.empty(batch.size)
            batch.run(workers)
            return means
        batch.winners = np.empty(batch.size, np.intc)
        batch.run(workers)
        return [
            self._schema.value(store, row_at(store, batch.winners[row]), target)
            if batch.winners[row] >= 0 else None
            for row in range(batch.size)
        ]

    def _predict_proba_many(
        self, table, list classes, k, *, weights=None, where=None, search=None, probe=None,
        workers=1,
    ):
        cdef ReuseBatch batch = self.reuse_batch(table, k, weights, where, search, probe)
        cdef Column target = self._schema.target
        self._check_classes()
        batch.class_numbers = np.zeros(len(target.categories) + 1, np.intc)
        for number, value in enumerate(classes):
            batch.class_numbers[<int>target.vocabulary.codes[value]] = number
        batch.shares = shares = np.zeros((batch.size, len(classes) or 1))
        batch.sharing = True
        batch.run(workers)
        return shares[:, :len(classes)]

    cdef int slot_of(self, object case_id) except -1:
        if self._schema.key is None:
            return Engine.slot_of(self, case_id)
        if case_id not in self.keys:
            raise KeyError(f"no case has the id {case_id!r}")
        return find_slot(&self.forest.index.store, self.keys[case_id])

    cdef object id_of(self, int slot):
        """The id that users know a case by."""
        cdef const Store* store = &self.forest.index.store
        if self._schema.key is None:
            return id_at(store, slot)
        return self._schema.value(store, row_at(store, slot), self._schema.key)

    def __getitem__(self, case_id):
        cdef Hold hold
        self.lock.read(&hold)
        try:
            return self._schema.decode(
                &self.forest.index.store, row_at(&self.forest.index.store, self.slot_of(case_id))
            )
        finally:
            self.lock.done_reading(&hold)

    # The rest serve Python code that holds the lock. They speak of arrival ids, which count from 0
    # whether or not users give ids of their own.

    def _slots(self, ids):
        """The slots of these cases, or of all for None."""
        if ids is None:
            return self.forest.slots_of(-1)
        cdef const int64_t[::1] wanted = np.ascontiguousarray(ids, np.int64)
        cdef int[::1] slots = np.empty(wanted.shape[0], np.intc)
        cdef Py_ssize_t i
        for i in range(wanted.shape[0]):
            slots[i] = find_slot(&self.forest.index.store, wanted[i])
            if slots[i] < 0:
                raise KeyError(f"no case has the id {wanted[i]}")
        return slots.base

    def _arrival_ids(self, int group=-1):
        return self.forest.ids_of(group)

    def _arrival_id(self, case_id):
        return id_at(&self.forest.index.store, self.slot_of(case_id))

    def _user_ids(self, ids):
        if self._schema.key is None:
            return ids
        keys = [self.id_of(slot) for slot in self._slots(np.ravel(ids)).tolist()]
        return key_array(keys).reshape(np.shape(ids))

    def _cells(self, name, ids=None):
        """A column of all cases, or of these."""
        return self._schema.cells(
            &self.forest.index.store, self._slots(ids), self._schema.column(name)
        )

    def _all_cells(self, ids=None):
        """Every column by name, of all cases or of these."""
        cdef const int[::1] slots = self._slots(ids)
        return {
            column.name: self._schema.cells(&self.forest.index.store, slots, column)
            for column in self._schema.columns
        }

    def _placements(self, ids=None):
        """The group and the notes of all cases, or of these."""
        cdef const int[::1] slots = self._slots(ids)
        cdef const Store* store = &self.forest.index.store
        cdef int[::1] groups = np.zeros(slots.shape[0], np.intc)
        cdef double[:, :] notes = np.empty((slots.shape[0], store.notes))
        cdef Py_ssize_t i, note
        for i in range(slots.shape[0] if self.forest.index.tree_count > 1 or store.notes else 0):
            groups[i] = self.forest.group_at(slots[i])
            for note in range(store.notes):
                notes[i, note] = notes_of(store, row_at(store, slots[i]))[note]
        return groups.base, notes.base

    @property
    def _next_id(self):
        return self.forest.index.store.next_id
