"""Stored cases put as queries to a subset of the library: the loops behind every editor.

A case is known here by its position among the library's cases. The subset has a tree of its own
but takes its ranges from the whole library, so a distance never depends on what is held.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.query cimport Query
from dacl._core.encoding.vocabulary cimport Census
from dacl._core.engine.batch cimport CELLS_BETWEEN_SIGNALS, work_in_cells
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.excerpt cimport excerpt_of
from dacl._core.engine.predictor cimport Predictor, require_target
from dacl._core.engine.reuse cimport LeftOut, ask_for_voters, choose_voters, solution_of
from dacl._core.engine.table_batch cimport TableBatch
from dacl._core.engine.voting cimport Target
from dacl._core.search.result cimport Result
from dacl._core.search.searcher cimport Search, ask_for, run_search
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport Index, Store, notes_of, row_at
from dacl._core.tree.store cimport append_rows, find_slot


cdef enum:
    NOBODY = -1


cdef class Subset:
    """Some of a library's cases. The caller holds the library's lock for as long as this lives."""

    cdef Index* whole
    cdef int[::1] slots
    cdef Forest held
    cdef TableBatch cases  # every case of the library, as a query
    cdef Search* search
    cdef Result* found
    cdef Target target
    cdef Census census  # of the cases that are held, which is what a condensed library will have
    cdef int[::1] class_counts
    cdef double tolerance
    cdef double[::1] balls  # how far each case's last vote in `absorb` reached
    cdef int64_t cells

    def __cinit__(self, Predictor predictor not None, double tolerance, search):
        cdef CaseBase cases = predictor.cases
        require_target(cases.schema)
        self.target = predictor.target
        self.whole, self.tolerance, self.slots = &cases.forest.index, tolerance, cases.slots(None)
        cdef Query query = cases.begin_query({"search": search})
        self.search, self.found = &query.search, &query.search.result
        self.cases = TableBatch(cases, query, self.slots.shape[0])
        self.cases.ask_cases(self.slots)
        self.balls = np.full(self.cases.size, INFINITY)
        self.hold([])

    @property
    def rows(self):
        """Each case as cells, with NaN for a missing value."""
        return np.asarray(self.cases.rows)

    cdef int[::1] positions(self, object given):
        checked = np.ascontiguousarray(given, np.intc)
        if checked.size and not 0 <= checked.min() <= checked.max() < self.cases.size:
            raise IndexError("no case has that position")
        return checked

    def hold(self, cases):
        """Hold just these cases, given in rising order."""
        cdef int[::1] positions = self.positions(cases)
        slots = np.take(self.slots, positions)
        cdef Forest forest = excerpt_of(self.cases.query.schema, &self.whole.store, slots, notes=1)
        cdef int slot
        self.class_counts = np.zeros(self.target.census.codes + 1, np.intc)
        self.census = Census(&self.class_counts[0], self.target.census.codes, 0)
        for slot in range(positions.shape[0]):
            self.note_case(positions[slot], &forest.index.store, slot)
        forest.assign_ids(0, positions)
        forest.add_many(0, None)
        self.held, self.search.question.index = forest, &forest.index
        if self.cases.order is None and 2 * positions.shape[0] > self.cases.size:
            self.cases.set_queries(self.cases.rows)  # a library of many trees has given no order

    def drop(self, cases):
        for case in self.positions(cases):
            self.drop_case(case)

    cdef int drop_case(self, int case) except -1 nogil:
        cdef int slot = find_slot(&self.held.index.store, case)
        if slot < 0:
            raise KeyError("that case is not held")
        self.held.remove(slot)
        return 0

    cdef void note_case(self, int case, Store* store, int slot) noexcept nogil:
        cdef const double* row = row_at(store, slot)
        notes_of(store, row)[0] = case
        if self.target.classes and row[self.target.axis] >= 0:
            self.census.counts[<int>row[self.target.axis]] += 1
            self.census.total += 1

    cdef int case_at(self, int rank) noexcept nogil:
        cdef const Store* store = &self.search.question.index.store
        return <int>notes_of(store, row_at(store, self.found.hits[rank].slot))[0]

    cdef inline double solution(self, int case) noexcept nogil:
        return self.cases.rows[case, self.target.axis]

    cdef void pose(self, const Index* index, int case) noexcept nogil:
        """Put a case as a query to an index, under the ranges of the whole library."""
        self.cases.pose(self.search, case)
        self.search.question.index, self.search.question.radius = index, INFINITY

    cdef int run(self) except -1 nogil:
        run_search(self.search)
        self.cells += work_in_cells(self.search) + 512
        if self.cells > CELLS_BETWEEN_SIGNALS:
            with gil:
                self.check()
        return 0

    cdef int check(self) except -1:
        self.cells = 0
        self.cases.query.check()
        return PyErr_CheckSignals()

    cdef int find_within(self, const Index* index, int case, int k, double radius) except -1 nogil:
        self.pose(index, case)
        ask_for(self.search, k)
        self.search.question.radius = radius
        return self.run()

    cdef int find_voters(self, const Index* index, int case, int k, const LeftOut* left_out) except -1 nogil:
        self.pose(index, case)
        ask_for_voters(self.search, k, left_out)
        self.run()
        return choose_voters(self.search, self.target, k, left_out)

    cdef int find_others(self, int case, int k, int absent) except -1 nogil:
        """Find the held cases that vote on a case, without itself and one that is `absent`."""
        cdef LeftOut left_out
        # `hold` gave each case its position as its id.
        left_out.ids[0], left_out.ids[1], left_out.slots, left_out.share = case, absent, NULL, 0
        return self.find_voters(&self.held.index, case, k, &left_out)

    cdef bint fits(self, double solution, int case) noexcept nogil:
        return fabs(solution - self.solution(case)) <= self.tolerance

    cdef bint is_right(self, int case) except -1 nogil:
        """Whether the voters just found predict the case's solution."""
        return self.fits(solution_of(self.search, self.target), case)

    cdef int[::1] in_leaf_order(self, const int[::1] cases):
        """The order in which to ask these cases, so that the tree stays in cache."""
        if self.cases.order is None or cases.shape[0] < self.cases.size // 16:
            return np.arange(cases.shape[0], dtype=np.intc)
        turn = np.full(self.cases.size, NOBODY, np.intc)
        turn[cases] = np.arange(cases.shape[0])
        turn = turn[self.cases.order]
        return turn[turn != NOBODY]

    def leave_one_out(self, cases, int k):
        """For each case: its k nearest others, padded with -1, and whether they outvote it."""
        cdef int[::1] asked = self.positions(cases), turns = self.in_leaf_order(asked)
        cdef int[:, ::1] nearest = np.full((asked.shape[0], k), NOBODY, np.intc)
        cdef unsigned char[::1] outvoted = np.zeros(asked.shape[0], np.uint8)
        cdef int turn, i, rank
        with nogil:
            for turn in range(turns.shape[0]):
                i = turns[turn]
                self.find_others(asked[i], k, NOBODY)
                outvoted[i] = self.found.count > 0 and not self.is_right(asked[i])
                for rank in range(self.found.count):
                    nearest[i, rank] = self.case_at(rank)
        self.check()
        return nearest.base, outvoted.base.view(bool)

    def reachability(self, cases, int k):
        """A row for each case of the library: itself and those that solve it, padded with -1."""
        cdef int[::1] asked = self.positions(cases), turns = self.in_leaf_order(asked)
        cdef int[:, ::1] solvers = np.full((self.cases.size, k + 1), NOBODY, np.intc)
        cdef int turn, case, rank, other, count
        cdef bint blocked
        with nogil:
            for turn in range(turns.shape[0]):
                case = asked[turns[turn]]
                self.find_others(case, k, NOBODY)
                solvers[case, 0], count, blocked = case, 1, False
                for rank in range(self.found.count):
                    other = self.case_at(rank)
                    # A twin that disagrees does not hide the twins that agree.
                    if blocked and self.found.hits[rank].distance > 0:
                        break
                    if self.fits(self.solution(other), case):
                        solvers[case, count] = other
                        count += 1
                    else:
                        blocked = True
        self.check()
        return solvers.base

    cdef bint is_safe(self, int case, int k, double margin) except -1 nogil:
        """Whether the vote is right, and the nearest case too, with no wrong one close behind."""
        cdef double solution, reach = INFINITY
        cdef Target target = self.target
        cdef int rank
        self.find_voters(&self.held.index, case, k, NULL)
        self.balls[case] = self.found.hits[k - 1].distance if self.found.count == k else INFINITY
        for rank in range(self.found.count):
            solution = self.solution(self.case_at(rank))
            if reach == INFINITY:
                reach = self.found.hits[rank].distance * (1 + margin)
                if reach > 0 and not self.fits(solution, case):
                    return False
            elif self.found.hits[rank].distance < reach and not self.fits(solution, case):
                return False
        target.census = &self.census
        return self.fits(solution_of(self.search, target), case)

    cdef bint is_contradicted(self, int case, int k) except -1 nogil:
        """Whether the whole library gets a case wrong although it holds it."""
        self.find_voters(self.whole, case, k, NULL)
        return not self.is_right(case)

    def contradicted(self, cases, int k):
        cdef int[::1] asked = self.positions(cases)
        cdef unsigned char[::1] wrong = np.zeros(asked.shape[0], np.uint8)
        cdef int i
        with nogil:
            for i in range(asked.shape[0]):
                wrong[i] = self.is_contradicted(asked[i], k)
        self.check()
        return wrong.base.view(bool)

    def absorb(self, cases, int k, double margin):
        """One pass of the condensed nearest neighbour rule: take in each case that those held get wrong.

        Returns those that were taken.
        """
        cdef int[::1] asked = self.positions(cases)
        cdef unsigned char[::1] taken = np.zeros(asked.shape[0], np.uint8)
        cdef int i, slot
        with nogil:
            for i in range(asked.shape[0]):
                if self.is_safe(asked[i], k, margin):
                    continue
                if not self.is_contradicted(asked[i], k):
                    with gil:
                        slot = append_rows(&self.held.index.store, 1)
                        row = row_at(&self.whole.store, self.slots[asked[i]])
                        memcpy(row_at(&self.held.index.store, slot), row, self.whole.width * sizeof(double))
                        self.note_case(asked[i], &self.held.index.store, slot)
                        self.held.add(slot, 0)
                    taken[i] = True
        self.check()
        return asked.base[taken.base.view(bool)]

    def disturbed(self, cases):
        """Those cases in whose last vote a case now held could have taken part."""
        cdef int[::1] asked = self.positions(cases), turns = self.in_leaf_order(asked)
        cdef unsigned char[::1] near = np.zeros(asked.shape[0], np.uint8)
        cdef int turn, case
        with nogil:
            for turn in range(turns.shape[0]):
                case = asked[turns[turn]]
                self.find_within(&self.held.index, case, 1, self.balls[case])
                near[turns[turn]] = self.found.count
        self.check()
        return asked.base[near.base.view(bool)]

    cdef bint is_held(self, int case) noexcept nogil:
        return find_slot(&self.held.index.store, case) >= 0

    cdef bint is_right_without(self, int absent, int case, int k) except -1 nogil:
        self.find_others(case, k, absent)
        return self.is_right(case)

    cdef bint leaving_helps(self, int suspect, const int[:] misled, int k) except -1 nogil:
        """Whether a case that the suspect misled is predicted rightly without it."""
        cdef int i
        for i in range(misled.shape[0]):
            if self.is_held(misled[i]) and self.is_right_without(suspect, misled[i], k):
                return True
        return False

    cdef bint leaving_harms(self, int suspect, const int[:] covered, int k) except -1 nogil:
        """Whether a case that the suspect helps to solve is predicted wrongly without it."""
        cdef int i
        for i in range(covered.shape[0]):
            if self.is_held(covered[i]) and not self.is_right_without(suspect, covered[i], k):
                return True
        return False

    def drop_blamed(self, suspects, coverage, liability, int k):
        """Blame-based noise reduction: drop each suspect whose leaving helps and does no harm."""
        cdef int[::1] asked = self.positions(suspects)
        cdef const int64_t[::1] covered_from = coverage[0], misled_from = liability[0]
        cdef const int[::1] covered = self.positions(coverage[1])
        cdef const int[::1] misled = self.positions(liability[1])
        cdef unsigned char[::1] dropped = np.zeros(asked.shape[0], np.uint8)
        cdef int i, case
        if min(covered_from.shape[0], misled_from.shape[0]) <= self.cases.size:
            raise ValueError("there must be one set for each case")
        with nogil:
            for i in range(asked.shape[0]):
                case = asked[i]
                if not self.leaving_helps(case, misled[misled_from[case]:misled_from[case + 1]], k):
                    continue
                if not self.leaving_harms(case, covered[covered_from[case]:covered_from[case + 1]], k):
                    self.drop_case(case)
                    dropped[i] = True
        self.check()
        return asked.base[dropped.base.view(bool)]
