"""The voters on some held-out cases, found once, so that many ways of reusing them can be tried."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.stdlib cimport free

import numpy as np

from dacl._core.encoding.category_column cimport CategoryColumn
from dacl._core.encoding.column cimport Column
from dacl._core.engine.effects cimport Effect, LearnedEffects, Position, locate
from dacl._core.engine.predictor cimport likeliest
from dacl._core.engine.voting cimport Target, open_ballot, reach_of, spread_around
from dacl._core.search.searcher cimport zeros
from dacl._core.tree.layout cimport Store, row_at

ctypedef fused real:
    float
    double


cdef inline void add_at(real* row, Position at, double weight) noexcept nogil:
    row[at.row] += weight * (1 - at.onward)
    row[at.row + 1] += weight * at.onward


@cython.final
cdef class Polls:
    """`HeldOut.poll` makes one. Each method takes the k, the vote and the adaptation of a predictor."""

    def __cinit__(self, TableBatch batch not None, int most, rows_by_slot, hidden):
        cdef const Store* store = &batch.query.search.question.index.store
        cdef Column target = batch.query.schema.target
        self.batch, self.most, self.counts = batch, most, np.zeros(batch.size, np.intc)
        self.rows_by_slot, self.hidden = rows_by_slot, hidden.copy()
        self.hits = <Hit*>zeros(batch.size * most + 1, sizeof(Hit))
        if not isinstance(target, CategoryColumn):
            return
        self.census = (<CategoryColumn>target).vocabulary.census
        counts = [self.census.counts[code] for code in range(self.census.codes)]
        self.class_counts = np.array([*counts, 0], np.intc)
        self.census.counts = &self.class_counts[0]
        cdef Py_ssize_t i
        cdef const Py_ssize_t[::1] slots = np.flatnonzero(hidden)
        for i in range(slots.shape[0]):
            if row_at(store, slots[i])[target.axis] >= 0:
                self.census.counts[<int>row_at(store, slots[i])[target.axis]] -= 1
                self.census.total -= 1

    def __dealloc__(self):
        free(self.hits)

    def __len__(self):
        return self.batch.size

    @property
    def rows(self):
        """The rows of each case's voters, nearest first, padded with -1."""
        cdef int[:, ::1] rows = np.full((self.batch.size, self.most), -1, np.intc)
        cdef Py_ssize_t case, rank
        for case in range(self.batch.size):
            for rank in range(self.counts[case]):
                rows[case, rank] = self.rows_by_slot[self.hits[case * self.most + rank].slot]
        return rows.base

    cdef int open(self, Ballot* ballot, Predictor rule, Py_ssize_t case) except -1:
        cdef Target target = rule.target
        cdef int own = self.batch.own[case], count = self.counts[case]
        if rule.k < self.most:
            count = min(count, <int>rule.k)
        if case & 4095 == 4095:
            PyErr_CheckSignals()
        if target.classes:
            target.census = &self.census
        open_ballot(ballot, &self.batch.query.search, target, self.hits + case * self.most, count)
        if target.classes and not self.hidden[own] and row_at(ballot.store, own)[target.axis] >= 0:
            ballot.own_class = <int>row_at(ballot.store, own)[target.axis]
        return 0

    cdef Problem problem(self, Predictor rule, Py_ssize_t case) except *:
        cdef const Store* store = &self.batch.query.search.question.index.store
        if rule.adaptation is not None and rule.adaptation.needs_values:
            self.values = self.batch.query.schema.decode(store, row_at(store, self.batch.own[case]))
            if self.batch.query.preferred is not None:
                self.values |= self.batch.query.preferred.values
        return Problem(&self.batch.queries[case, 0], <PyObject*>self.values, NULL)

    def averages(self, Predictor rule not None, const double[:, ::1] claims not None):
        """For the first cases: the weighted mean of a number from each voter, and their effective number."""
        cdef double[:, ::1] found = np.zeros((2, claims.shape[0]))
        cdef Py_ssize_t case, rank
        cdef Ballot ballot
        if claims.shape[0] > self.batch.size or claims.shape[1] != self.most:
            raise ValueError("there must be a claim for each voter")
        for case in range(claims.shape[0]):
            self.open(&ballot, rule, case)
            for rank in range(ballot.count):
                found[0, case] += ballot.weights[rank] * claims[case, rank]
            found[1, case] = ballot.effective if ballot.count else 0
        return found.base

    def solutions(self, Predictor rule not None):
        """Each voter's number as it is adapted to its case, padded with 0."""
        cdef double[:, ::1] found = np.zeros((self.batch.size, self.most))
        cdef Py_ssize_t case, rank
        cdef Ballot ballot
        cdef Problem problem
        for case in range(self.batch.size):
            self.open(&ballot, rule, case)
            problem = self.problem(rule, case)
            rule.estimate(&ballot, &self.batch.query.search, &problem)
            for rank in range(ballot.count):
                found[case, rank] = ballot.solutions[rank]
        return found.base

    def estimates(self, Predictor rule not None):
        """For numbers, three rows: what `predict` answers, the spread and the reach. NaN with no voter."""
        cdef double[:, ::1] found = np.full((3, self.batch.size), np.nan)
        cdef Py_ssize_t case
        cdef Ballot ballot
        cdef Problem problem
        for case in range(self.batch.size):
            self.open(&ballot, rule, case)
            if ballot.count:
                problem = self.problem(rule, case)
                found[0, case] = rule.estimate(&ballot, &self.batch.query.search, &problem)
                found[1, case] = spread_around(&ballot, found[0, case])
                found[2, case] = reach_of(ballot.voters, ballot.count)
        return found.base

    def chances(self, Predictor rule not None, const int[::1] codes not None):
        """For classes: the code that `predict` answers, the chance of the true one, and those of some codes.

        A case with no voter has NaN for the first two.
        """
        cdef double[:, ::1] found = np.full((2, self.batch.size), np.nan)
        cdef double[:, ::1] chances = np.zeros((self.batch.size, codes.shape[0]))
        cdef Py_ssize_t case, i
        cdef Ballot ballot
        cdef Problem problem
        cdef double truth
        if codes.shape[0] and not 0 <= np.min(codes) <= np.max(codes) < self.census.codes:
            raise ValueError("these are not the codes of classes")
        for case in range(self.batch.size):
            self.open(&ballot, rule, case)
            truth = self.batch.queries[case, ballot.target.axis]
            if ballot.count and ballot.target.classes and truth >= 0:
                problem = self.problem(rule, case)
                rule.weigh_classes(&ballot, &self.batch.query.search, &problem)
                found[0, case], found[1, case] = likeliest(&ballot), ballot.chances[<int>truth]
                for i in range(codes.shape[0]):
                    chances[case, i] = ballot.chances[codes[i]]
        return found.base[0], found.base[1], chances.base

    def fill_design(self, Predictor rule not None, double trust, real[:, ::1] design not None):
        """Write by how much each row of the amounts of some learned effects moves each case's estimate.

        `design` is zeros, with a row for each case, and a column for each row of amounts and one to spare.
        """
        cdef LearnedEffects layout = <LearnedEffects?>rule.adaptation
        cdef const Effect* effect
        cdef Py_ssize_t case, rank, i
        cdef double cell, share
        cdef Ballot ballot
        if layout is None or design.shape[0] != self.batch.size or design.shape[1] != layout.rows + 1:
            raise ValueError("the design does not fit the effects")
        for case in range(self.batch.size):
            self.open(&ballot, rule, case)
            for i in range(layout.count):
                effect = &layout.effects[i]
                cell, share = self.batch.queries[case, effect.axis], -trust
                if cell == cell:
                    add_at(&design[case, 0], locate(effect, cell), 1)
                else:
                    share += 1  # with no adjustment, the voters' own effects stay in the estimate
                if ballot.target.classes or share == 0:
                    continue
                for rank in range(ballot.count):
                    cell = row_at(ballot.store, ballot.voters[rank].slot)[effect.axis]
                    add_at(&design[case, 0], locate(effect, cell), share * ballot.weights[rank])
