"""Stored cases as queries that may not find themselves: what evaluation and tuning are made of."""

from cpython.exc cimport PyErr_CheckSignals

import numpy as np

from dacl._core.encoding.query cimport Query
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.predictor cimport required_target
from dacl._core.engine.reuse cimport (
    NO_CASE, LeftOut, Target, ask_for_voters, choose_voters, fall_back_on_solved, solution_of,
)
from dacl._core.engine.table_batch cimport TableBatch, asks_something
from dacl._core.search.measuring cimport local_distances_to
from dacl._core.search.question cimport require_value
from dacl._core.search.searcher cimport Search
from dacl._core.tree.layout cimport Store, id_at, row_at


cdef class HeldOut:
    """Knows cases by row: their rank in order of arrival. Valid while the caller holds the lock."""

    cdef CaseBase cases
    cdef object slots, rows_by_slot, hidden, hidden_slots, workers

    def __cinit__(self, CaseBase cases not None, workers=1):
        self.cases, self.workers, self.slots = cases, workers, cases.slots(None)
        self.rows_by_slot = np.full(cases.forest.index.store.end + 1, -1, np.intc)
        self.rows_by_slot[self.slots] = np.arange(len(self.slots), dtype=np.intc)
        self.hidden, self.hidden_slots = np.zeros(len(self.rows_by_slot), np.uint8), self.slots[:0]

    def hide(self, rows):
        """From now on, no query finds these cases. Those hidden before are found again."""
        self.hidden[self.hidden_slots] = 0
        self.hidden_slots = self.slots[rows]
        self.hidden[self.hidden_slots] = 1

    def askable(self, weights):
        """Which cases have a value for some attribute that has a weight."""
        cdef const Store* store = &self.cases.forest.index.store
        cdef Query query = self.cases.begin_query({"weights": weights})
        cdef const int[::1] slots = self.slots
        cdef unsigned char[::1] found = np.zeros(slots.shape[0], np.uint8)
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            found[i] = asks_something(&query.recipe, row_at(store, slots[i]))
        return found.base.view(np.bool_)

    def solutions(self):
        """Each case's number or class code, or NaN."""
        required_target(self.cases.schema)
        return self.cases.schema.target.take(&self.cases.forest.index.store, self.slots).values

    cdef HeldOutBatch batch(self, rows, ks, dict options):
        cdef Target target = required_target(self.cases.schema)
        cdef const int[::1] own = self.slots[rows]
        cdef HeldOutBatch batch = HeldOutBatch(self.cases, self.cases.begin_query(options), own.shape[0])
        batch.hidden, batch.target, batch.ks = self.hidden, target, np.array(ks, np.intc)
        batch.hidden_share = len(self.hidden_slots) / max(1, len(self.slots))
        if batch.query.search.question.select != NULL:
            raise ValueError("held-out cases cannot be predicted with distinct= or diversity=")
        batch.neighbours = None
        batch.ask_cases(own)
        return batch

    def neighbours(self, rows, int k, weights):
        """The rows of the `k` nearest other cases that have a solution, padded with -1."""
        cdef HeldOutBatch batch = self.batch(rows, [k], {"weights": weights, "search": "exact"})
        require_value(&batch.query.search.question, batch.target.axis)
        batch.neighbours = found = np.full((batch.size, k), -1, np.intc)
        batch.run(self.workers)
        return self.rows_by_slot[found]

    def predictions(self, rows, ks, **options):
        """What `predict` would answer without the case itself, in a column for each of the rising `ks`."""
        counts = [max(1, min(k, len(self.slots))) for k in ks]
        if not counts or counts != sorted(counts):
            raise ValueError("the values of k must rise")
        cdef HeldOutBatch batch = self.batch(rows, counts, options)
        batch.predictions = found = np.empty((batch.size, len(counts)))
        batch.run(self.workers)
        return found

    def local_distances(self, queries, others):
        """From each query to its `others`, attribute by attribute.

        The queries are rows, or a dict of columns. An attribute that a query lacks gives 0, and so
        does the padding -1.
        """
        cdef const int[:, ::1] slots = np.where(others < 0, -1, self.slots[others]).astype(np.intc, "C")
        cdef dict attributes = self.cases.schema.attributes
        cdef Query query = self.cases.begin_query({"weights": dict.fromkeys(attributes, 1)})
        cdef TableBatch batch = TableBatch(self.cases, query, slots.shape[0])
        cdef Py_ssize_t[::1] places = np.full(self.cases.schema.count + 1, -1, np.intp)
        cdef float[:, :, ::1] found = np.zeros((*others.shape, len(attributes)), np.float32)
        cdef Py_ssize_t i
        for i, name in enumerate(attributes):
            places[self.cases.schema.column(name).number] = i
        if type(queries) is dict:
            batch.ask_table(queries)
            if batch.blank is not None:
                raise ValueError(f"row {batch.blank.argmax()}, the query gives a value for no attribute")
        elif len(queries) == slots.shape[0]:
            batch.ask_cases(self.slots[queries])
        else:
            raise ValueError("there must be a row of other cases for each query")
        for i in range(slots.shape[0]):
            PyErr_CheckSignals()
            batch.pose(&query.search, i)
            local_distances_to(&query.search.question, slots[i], places, found[i])
            query.check()
        return found.base


cdef class HeldOutBatch(TableBatch):
    cdef const unsigned char[::1] hidden
    cdef double hidden_share
    cdef Target target
    cdef const int[::1] ks
    cdef int[:, ::1] neighbours  # None unless they are wanted in place of predictions
    cdef double[:, ::1] predictions

    cdef inline LeftOut left_out(self, const Search* search, Py_ssize_t row) noexcept nogil:
        cdef LeftOut left_out
        left_out.ids[0], left_out.ids[1] = id_at(&search.question.index.store, self.own[row]), NO_CASE
        left_out.slots, left_out.share = &self.hidden[0], self.hidden_share
        return left_out

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        cdef LeftOut left_out = self.left_out(search, row)
        TableBatch.pose(self, search, row)
        ask_for_voters(search, self.ks[self.ks.shape[0] - 1], &left_out)

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        cdef LeftOut left_out = self.left_out(search, row)
        cdef int i, last = self.ks.shape[0] - 1
        choose_voters(search, self.target, self.ks[last], &left_out)
        if self.neighbours is not None:
            for i in range(search.result.count):
                self.neighbours[row, i] = search.result.hits[i].slot
            return 0
        self.predictions[row, last] = solution_of(search, self.target)
        # The voters for each smaller k are the first of those for the larger.
        for i in range(last - 1, -1, -1):
            search.result.count = min(search.result.count, self.ks[i])
            fall_back_on_solved(search, self.target, self.ks[i], &left_out)
            self.predictions[row, i] = solution_of(search, self.target)
        return 0
