"""Stored cases as queries that may not find themselves: what evaluation and tuning are made of."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN

import numpy as np

from dacl._core.encoding.column cimport Column
from dacl._core.tree.layout cimport CODES, Store, row_at
from dacl._core.encoding.query cimport Query, require_value
from dacl._core.engine.case_base cimport Retrieval
from dacl._core.search.searcher cimport Search, run_search
from dacl._core.engine.table_batch cimport TableBatch
from dacl._core.search.distances cimport Term, local_distance
from dacl._core.engine.reuse cimport any_solution, mean_solution, winning_slot


cdef class Trials:
    """Knows cases by row: their rank in order of arrival. Valid while the caller holds the lock."""

    cdef Retrieval library
    cdef object slots, rows_by_slot, hidden, hidden_slots, workers
    cdef list compared

    def __cinit__(self, Retrieval library not None, workers=1):
        self.library, self.workers = library, workers
        self.slots = library.forest.slots_of(-1)
        self.rows_by_slot = np.full(library.forest.index.store.end + 1, -1, np.intc)
        self.rows_by_slot[self.slots] = np.arange(len(self.slots), dtype=np.intc)
        self.hidden, self.hidden_slots = np.zeros(len(self.rows_by_slot), np.uint8), self.slots[:0]
        self.compared = [
            column for column in library._schema.columns
            if column.role == "attribute" and column.attribute is not None
        ]

    def hide(self, rows):
        """From now on, no query finds these cases. Those hidden before are found again."""
        self.hidden[self.hidden_slots] = 0
        self.hidden_slots = self.slots[rows]
        self.hidden[self.hidden_slots] = 1

    def askable(self, weights):
        """Which cases have a value for some attribute that has a weight."""
        cdef const Store* store = &self.library.forest.index.store
        cdef Query query = self.library.begin_query(weights, None)
        cdef const int[::1] slots = self.slots
        cdef unsigned char[::1] found = np.zeros(slots.shape[0], np.uint8)
        cdef const double* row
        cdef Py_ssize_t i, column
        for i in range(slots.shape[0]):
            row = row_at(store, slots[i])
            for column in range(store.width):
                if query.weights[column] and row[column] == row[column]:
                    found[i] = True
                    break
        return found.base.view(np.bool_)

    def solutions(self):
        """Each case's number or class code, or NaN."""
        self.library.check_target()
        return self.library._cells(self.library._schema.target.name).values

    cdef HeldOutBatch batch(self, rows, k, weights, search, probe):
        self.library.check_target()
        cdef Query query = self.library.begin_query(weights, None)
        cdef HeldOutBatch batch = HeldOutBatch()
        cdef Column target = self.library._schema.target
        batch.own, batch.hidden = self.slots[rows], self.hidden
        batch.target, batch.voting = target.position, target.content == CODES
        batch.wanted, batch.surplus = k, len(self.hidden_slots) / max(1, len(self.slots))
        query.limit(k, None, search, probe)
        batch.prepare(self.library, query, batch.own.shape[0])
        batch.ask_cases(batch.own)
        return batch

    def neighbours(self, rows, int k, weights):
        """The rows of the `k` nearest other cases that have a solution, padded with -1."""
        cdef HeldOutBatch batch = self.batch(rows, k, weights, "exact", None)
        require_value(&batch.query.search, batch.target)
        batch.neighbours = found = np.full((batch.size, k), -1, np.intc)
        batch.run(self.workers)
        return self.rows_by_slot[found]

    def predictions(self, rows, ks, weights=None, search=None, probe=None):
        """What `predict` would answer without the case itself, in a column for each k."""
        counts = np.array([max(1, min(k, len(self.slots))) for k in ks], np.intc)
        cdef HeldOutBatch batch = self.batch(rows, counts.max(), weights, search, probe)
        batch.ks, batch.predicting = counts, True
        batch.predictions = found = np.full((batch.size, len(counts)), np.nan)
        batch.run(self.workers)
        return found

    def local_distances(self, queries, others):
        """From each query (a row, or a case of a table) to its `others`, attribute by attribute.

        An attribute that the query lacks gives 0, and so does the padding -1.
        """
        cdef const Store* store = &self.library.forest.index.store
        cdef const int[:, ::1] slots = np.where(others < 0, -1, self.slots[others]).astype(np.intc, "C")
        cdef Query query = self.library.begin_query({column.name: 1 for column in self.compared}, None)
        cdef TableBatch batch = TableBatch()
        cdef Py_ssize_t[::1] places = np.full(store.width + 1, -1, np.intp)
        cdef float[:, :, ::1] found = np.zeros((*others.shape, len(self.compared)), np.float32)
        cdef Py_ssize_t i, j, t
        cdef const Term* term
        cdef const double* row
        for i, column in enumerate(self.compared):
            places[(<Column>column).position] = i
        if len(queries) != slots.shape[0]:
            raise ValueError("there must be a row of other cases for each query")
        query.limit(1, None, None, None)
        batch.prepare(self.library, query, slots.shape[0])
        if isinstance(queries, np.ndarray):
            batch.ask_cases(self.slots[queries])
        else:
            batch.ask_table(self.library._read(queries)[1])
        for i in range(slots.shape[0]):
            PyErr_CheckSignals()
            batch.pose(&query.search, i)
            for j in range(slots.shape[1]):
                if slots[i, j] >= 0:
                    row = row_at(store, slots[i, j])
                    for t in range(query.search.term_count):
                        term = &query.search.terms[t]
                        if places[term.column] >= 0:
                            found[i, j, places[term.column]] = local_distance(term, row[term.column])
            if query.errors:
                raise query.errors[0]
        return found.base


cdef class HeldOutBatch(TableBatch):
    cdef const int[::1] own
    cdef const unsigned char[::1] hidden
    cdef double surplus  # the share of cases that are hidden
    cdef int wanted, target
    cdef bint voting, predicting
    cdef int[:, ::1] neighbours
    cdef const int[::1] ks
    cdef double[:, ::1] predictions

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        TableBatch.pose(self, search, row)
        search.k = <int>min(self.wanted * (1 + 2 * self.surplus) + 1, search.index.store.live)

    cdef int keep_visible(self, Search* search, Py_ssize_t row) except -1 nogil:
        """Drop the case itself and the hidden ones, searching further until enough are left."""
        cdef int rank, kept
        while True:
            if search.failed:
                raise MemoryError("no memory for the matches")
            kept = 0
            for rank in range(search.count):
                if search.hits[rank].slot != self.own[row] and not self.hidden[search.hits[rank].slot]:
                    search.hits[kept] = search.hits[rank]
                    kept += 1
            if kept >= self.wanted or search.count < search.k or search.k == search.index.store.live:
                search.count = min(kept, self.wanted)
                return 0
            search.k = <int>min(2.0 * search.k, search.index.store.live)
            run_search(search)

    cdef int vote(self, Search* search, Py_ssize_t row) except -1 nogil:
        """Predict for each k that has no answer yet. Returns whether some still have none."""
        cdef int count = search.count, i
        cdef bint lacking = False
        cdef double answer
        for i in range(self.ks.shape[0]):
            search.count = min(count, self.ks[i])
            if self.predictions[row, i] == self.predictions[row, i]:
                continue
            if not any_solution(search, self.target):
                answer, lacking = NAN, True
            elif self.voting:
                answer = row_at(&search.index.store, winning_slot(search, self.target))[self.target]
            else:
                answer = mean_solution(search, self.target)
            self.predictions[row, i] = answer
        search.count = count
        return lacking

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        cdef int rank
        self.keep_visible(search, row)
        if not self.predicting:
            for rank in range(search.count):
                self.neighbours[row, rank] = search.hits[rank].slot
        elif self.vote(search, row):
            require_value(search, self.target)
            run_search(search)
            self.keep_visible(search, row)
            self.vote(search, row)
            search.filter_count -= 1
        return 0
