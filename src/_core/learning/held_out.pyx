"""Stored cases as queries that may not find themselves: what evaluation and tuning are made of."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.column cimport Column
from dacl._core.encoding.identity cimport exact_value
from dacl._core.encoding.query cimport Query
from dacl._core.engine.batch cimport is_exact
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.effects cimport LearnedEffects, Position, locate
from dacl._core.engine.excerpt cimport excerpt_of
from dacl._core.engine.predictor cimport ask_among_solved, require_target
from dacl._core.engine.reuse cimport NO_CASE, LeftOut, ask_for_voters, choose_voters
from dacl._core.engine.table_batch cimport TableBatch, asks_something
from dacl._core.engine.voting cimport Target
from dacl._core.learning.polls cimport Polls
from dacl._core.search.filters cimport NEGATION, Filter, Interval, Judge
from dacl._core.search.measuring cimport local_distances_to
from dacl._core.search.question cimport Question, require_value
from dacl._core.search.result cimport Hit, Result
from dacl._core.search.searcher cimport Search
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport NUMBERS, Index, Store, id_at, row_at
from dacl._core.tree.sampling cimport scramble
from dacl._core.tree.store cimport slot_of_holder


cdef enum:
    CASES_BUILT_PER_VOTER = 5  # so many go into a tree in the time that a poor tree takes to find a voter
    MANY_VOTERS = 20  # a search for fewer is quick in most trees

cdef struct Mask:
    const Store* store
    const unsigned char* hidden  # by slot


cdef bint is_shown(void* context, const double* row) noexcept nogil:
    cdef const Mask* mask = <const Mask*>context
    return not mask.hidden[slot_of_holder(mask.store, <int64_t>row[mask.store.width])]


def asked_cells(Column column not None, list values not None):
    """The cell of each of some queries' values in a column of one cell, or NaN where it takes none."""
    cdef double[::1] cells = np.full(len(values), np.nan)
    cdef Py_ssize_t i
    for i, value in enumerate(values):
        try:
            column.ask(value, &cells[i])
        except (TypeError, ValueError):
            cells[i] = NAN  # A query may hold anything in a column that is not compared.
    return cells.base


def rounded_together(CaseBase cases not None, Column column not None):
    """Two different values of a column that have the same cell, such as long integers, or None."""
    cdef const Store* store = &cases.forest.index.store
    cdef dict by_cell = {}
    if column.content != NUMBERS or column.originals.size == 0:
        return None
    for slot in cases.slots(None):
        if row_at(store, slot)[column.axis] != row_at(store, slot)[column.axis]:
            continue
        value = column.value(store, row_at(store, slot))
        first = by_cell.setdefault(row_at(store, slot)[column.axis], value)
        if exact_value(first) != exact_value(value):
            return first, value
    return None


cdef class HeldOut:
    """Knows cases by row: their rank in order of arrival. Valid while the caller holds the lock.

    No case finds another of its own value in the column `groups`, or one that is not earlier in `time`.
    """

    cdef CaseBase cases
    cdef Column groups, time
    cdef double margin  # no other group's number lies this near to a group's
    cdef object slots, rows_by_slot, hidden, hidden_slots, workers
    cdef object originals, copy_counts  # by slot, or None

    def __cinit__(self, CaseBase cases not None, workers=1, Column groups=None, Column time=None):
        self.cases, self.workers, self.slots = cases, workers, cases.slots(None)
        self.groups, self.time = groups, time
        self.rows_by_slot = np.full(cases.forest.index.store.end + 1, -1, np.intc)
        self.rows_by_slot[self.slots] = np.arange(len(self.slots), dtype=np.intc)
        self.hidden, self.hidden_slots = np.zeros(len(self.rows_by_slot), np.uint8), self.slots[:0]
        if groups is not None and groups.content == NUMBERS:
            # float32 can rule out a box of one group only if the group's range is wider than a point.
            numbers = np.nan_to_num(self.cells(groups))
            if (numbers == np.rint(numbers)).all() and (np.abs(numbers) < 2.0 ** 50).all():
                self.margin = 0.5

    def hide(self, rows):
        """From now on, no query finds these cases. Those hidden before are found again."""
        self.hidden[self.hidden_slots] = 0
        self.hidden_slots = self.slots[rows]
        self.hidden[self.hidden_slots] = 1

    def pair_copies(self, originals):
        """From now on, no case finds its copies. Each row is given the row that stands for them all."""
        self.originals = np.full(len(self.rows_by_slot), -1, np.intc)
        self.copy_counts = np.zeros(len(self.rows_by_slot), np.intc)
        self.originals[self.slots] = originals
        self.copy_counts[self.slots] = np.bincount(originals)[originals] - 1

    def digests(self, list columns not None):
        """A hash of each case's cells in some columns."""
        cdef const int[::1] slots = self.slots
        cdef const int[::1] axes = np.array(
            [column.axis + part for column in columns for part in range(column.width)], np.intc
        )
        cdef uint64_t[::1] digests = np.zeros(slots.shape[0], np.uint64)
        cdef const double* row
        cdef double cell
        cdef uint64_t bits, digest
        cdef Py_ssize_t i, j
        for i in range(slots.shape[0]):
            row, digest = row_at(&self.cases.forest.index.store, slots[i]), 0
            for j in range(axes.shape[0]):
                # All blanks are alike, and adding 0 turns -0 into 0.
                cell = row[axes[j]] + 0.0 if row[axes[j]] == row[axes[j]] else NAN
                memcpy(&bits, &cell, sizeof(double))
                digest = scramble(digest + bits + 1)
            digests[i] = digest
        return digests.base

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

    def cells(self, Column column not None, rows=slice(None)):
        """The first cell of a column in some cases: a number, a code, or NaN."""
        cdef const int[::1] slots = np.ascontiguousarray(self.slots[rows])
        cdef double[::1] cells = np.empty(slots.shape[0])
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            cells[i] = row_at(&self.cases.forest.index.store, slots[i])[column.axis]
        return cells.base

    def expected(self, LearnedEffects effects not None):
        """What bound effects on a number answer for each case, with no voters."""
        cdef const int[::1] slots = self.slots
        cdef double[::1] expected = np.empty(slots.shape[0])
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            expected[i] = effects.expected(row_at(&self.cases.forest.index.store, slots[i]))
        return expected.base

    def worth(self, LearnedEffects effects not None, rows):
        """For some solved cases, the sum of bound effects and the solution, with a column for each class.

        A class's solution is 1 or 0. A number has one column.
        """
        cdef const int[::1] slots = np.ascontiguousarray(self.slots[rows])
        cdef int outputs = effects.baseline.shape[0], output, level, j, axis = self.cases.schema.target.axis
        cdef double[:, :, ::1] found = np.zeros((2, slots.shape[0], outputs))
        cdef const double* row
        cdef Position at
        cdef double low
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            row = row_at(&self.cases.forest.index.store, slots[i])
            for j in range(effects.count):
                at = locate(&effects.effects[j], row[effects.effects[j].axis])
                for output in range(outputs):
                    low = effects.amounts[at.row, output]
                    found[0, i, output] += low + at.onward * (effects.amounts[at.row + 1, output] - low)
            if effects.classes is None:
                found[1, i, 0] = row[axis]
            elif 0 <= row[axis] < effects.classes.count:
                level = effects.classes.by_code[<int>row[axis]]
                if level < outputs:
                    found[1, i, level] = 1
        return found.base

    def poll(self, rows, int k, double before=INFINITY, left_out=(), **options):
        """Find the k voters on each of some cases. They must also be earlier than the time `before`.

        The cases are asked as if they had no value in the columns that `left_out` names.
        """
        require_target(self.cases.schema)
        cdef Query query = self.cases.begin_query(options)
        if query.search.question.select != NULL:
            raise ValueError("held-out cases cannot be predicted with distinct= or diversity=")
        ask_among_solved(query)
        cdef PollBatch batch = PollBatch(self.cases, query, len(rows))
        batch.ask_cases(self.slots[rows])
        for column in [self.cases.schema.column(name) for name in left_out]:
            batch.rows.base[:, column.axis:column.axis + column.width] = np.nan
        batch.keep_apart(self.groups, self.margin, self.time, before)
        batch.hidden, batch.hidden_share = self.hidden, len(self.hidden_slots) / max(1, len(self.slots))
        batch.originals, batch.copy_counts = self.originals, self.copy_counts
        batch.target.axis = self.cases.schema.target.axis
        batch.polls = Polls(batch, max(1, min(k, len(self.slots))), self.rows_by_slot, self.hidden)
        if self.excerpt_would_pay(batch, options):
            batch.run_on_excerpt(self.slots[self.hidden[self.slots] == 0], self.workers)
        else:
            if self.hides_groups():
                batch.filter_hidden()
            batch.run(self.workers)
        polls, batch.polls = batch.polls, None
        return polls

    cdef bint hides_groups(self) except -1:
        return self.groups is not None and len(self.hidden_slots) > 0

    cdef bint excerpt_would_pay(self, PollBatch batch, dict options) except -1:
        """The library's own tree prunes badly under other weights, or where whole groups are hidden."""
        # Filters and stores of entries know the library's slots, and approximate answers need its tree.
        if options.keys() - {"weights", "search"} or batch.has_operands:
            return False
        if not is_exact(&batch.query.search.question):
            return False
        if batch.size * batch.polls.most * CASES_BUILT_PER_VOTER < len(self.slots):
            return False
        return self.hides_groups() or (bool(options.get("weights")) and batch.polls.most >= MANY_VOTERS)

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


cdef class PollBatch(TableBatch):
    cdef const unsigned char[::1] hidden
    cdef double hidden_share
    cdef const int[::1] originals, copy_counts
    cdef Target target
    cdef Polls polls
    cdef int group_filter, time_filter  # their places, or -1
    cdef double before, margin
    cdef Mask mask
    cdef Judge judge
    cdef Interval everything
    cdef const Store* store  # the library's
    cdef const int[::1] shown  # the library's slot for each slot of the excerpt, or None without one

    def __cinit__(self):
        self.store, self.shown = &self.query.search.question.index.store, None

    cdef int run_on_excerpt(self, const int[::1] shown, object workers) except -1:
        """Search a new tree, which holds only these cases and is split to suit the weights of the poll."""
        cdef Question* question = &self.query.search.question
        cdef const Index* whole = question.index
        cdef Forest forest = excerpt_of(self.query.schema, self.store, shown, notes=0)
        cdef Column column
        cdef int axis, slot
        for column in self.query.schema.columns:
            for axis in range(column.axis, column.axis + column.width):
                forest.index.weights[axis] = self.query.recipe.weights[column.number]
        forest.assign_ids(0, [id_at(self.store, shown[slot]) for slot in range(shown.shape[0])])
        forest.add_many(0, None)
        question.index, self.shown, self.hidden_share = &forest.index, shown, 0
        try:
            self.set_queries(self.rows)
            return self.run(workers)
        finally:
            question.index = whole

    cdef int keep_apart(self, Column groups, double margin, Column time, double before) except -1:
        """Add the filters that `pose` sets for each case in turn."""
        cdef Filter* test
        self.query.reserve_filters(self.query.search.question.filter_count + 3)
        self.group_filter, self.time_filter, self.before, self.margin = -1, -1, before, margin
        if groups is not None:
            test = require_value(&self.query.search.question, 0)
            test.kind, test.size, self.group_filter = NEGATION, 1, self.query.search.question.filter_count
            require_value(&self.query.search.question, groups.axis).has_codes = groups.content != NUMBERS
        if time is not None:
            self.time_filter = self.query.search.question.filter_count
            require_value(&self.query.search.question, time.axis)
        return 0

    cdef int filter_hidden(self) except -1:
        """A hidden group may lie all around a case, and searching ever further past it would be slow."""
        self.query.reserve_filters(self.query.search.question.filter_count + 1)
        cdef Filter* test = require_value(&self.query.search.question, self.target.axis)
        self.mask = Mask(&self.query.search.question.index.store, &self.hidden[0])
        self.judge.passes, self.judge.context = is_shown, &self.mask
        self.everything = Interval(-INFINITY, INFINITY, INFINITY, -INFINITY)
        test.count, test.intervals, test.judge, self.hidden_share = 1, &self.everything, &self.judge, 0
        return 0

    cdef inline LeftOut left_out(self, Py_ssize_t row) noexcept nogil:
        cdef LeftOut left_out
        left_out.ids[0], left_out.ids[1] = id_at(self.store, self.own[row]), NO_CASE
        left_out.slots, left_out.share = &self.hidden[0] if self.shown is None else NULL, self.hidden_share
        return left_out

    cdef inline int wanted(self, Py_ssize_t row) noexcept nogil:
        """So many cases are found that enough remain without the case's copies."""
        return self.polls.most + (0 if self.originals is None else self.copy_counts[self.own[row]])

    cdef void drop_copies(self, Result* result, Py_ssize_t row) noexcept nogil:
        cdef int rank, kept = 0
        for rank in range(result.count):
            if self.originals[result.hits[rank].slot] != self.originals[self.own[row]]:
                result.hits[kept] = result.hits[rank]
                kept += 1
        result.count = min(kept, self.polls.most)

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        cdef LeftOut left_out = self.left_out(row)
        cdef const double* own = row_at(self.store, self.own[row])
        cdef Filter* test
        TableBatch.pose(self, search, row)
        if self.group_filter >= 0:
            test = &search.question.filters[self.group_filter]
            test.low, test.high = own[test.axis] - self.margin, own[test.axis] + self.margin
            if test.low != test.low:  # a case with no group is kept from no other
                test.low, test.high = INFINITY, -INFINITY
        if self.time_filter >= 0:
            test = &search.question.filters[self.time_filter]
            test.high = nextafter(min(self.before, own[test.axis]), -INFINITY)
        ask_for_voters(search, self.wanted(row), &left_out)

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        cdef LeftOut left_out = self.left_out(row)
        cdef Hit* kept = self.polls.hits + row * self.polls.most
        cdef int rank
        choose_voters(search, self.target, self.wanted(row), &left_out)
        if self.shown is not None:
            for rank in range(search.result.count):
                search.result.hits[rank].slot = self.shown[search.result.hits[rank].slot]
        if self.originals is not None:
            self.drop_copies(&search.result, row)
        self.polls.counts[row] = search.result.count
        if search.result.count:
            memcpy(kept, search.result.hits, search.result.count * sizeof(Hit))
        return 0
