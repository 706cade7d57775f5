"""Stored cases put as queries to a subset of the library: the loops behind every editor.

A case is known here by its position among the library's cases. The subset has a tree of its own
but takes its ranges from the whole library, so a distance never depends on what is held.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy

import numpy as np

from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport CODES, Index, Store, notes_of, row_at
from dacl._core.encoding.query cimport require_value
from dacl._core.engine.case_base cimport Retrieval
from dacl._core.search.searcher cimport Search, run_search
from dacl._core.tree.store cimport append_rows, find_slot
from dacl._core.engine.table_batch cimport TableBatch
from dacl._core.engine.reuse cimport any_solution, mean_solution, winning_slot


cdef enum:
    NOBODY = -1
    CELLS_BETWEEN_SIGNALS = 100000000


cdef class Subset(TableBatch):
    """Some of a library's cases. The caller holds the library's lock for as long as this lives."""

    cdef Index* whole
    cdef int[::1] slots
    cdef Forest held
    cdef Search* search
    cdef int target
    cdef bint voting
    cdef double tolerance
    cdef double[::1] balls  # how far each case's last vote in `absorb` reached
    cdef int64_t cells

    def __cinit__(self, Retrieval library not None, double tolerance, search):
        library.check_target()
        self.whole, self.tolerance = &library.forest.index, tolerance
        self.target = library._schema.target.position
        self.voting = library._schema.target.content == CODES
        self.prepare(library, library.begin_query(None, None), self.whole.store.live)
        self.question.limit(1, None, search, None)
        self.search = &self.question.search
        self.slots = library.forest.slots_of(-1)
        self.ask_cases(self.slots)
        self.balls = np.full(self.size, INFINITY)
        self.hold([])

    @property
    def rows(self):
        """Each case as numbers, with NaN for a missing value."""
        return np.asarray(self.values)

    cdef int[::1] positions(self, object given):
        checked = np.ascontiguousarray(given, np.intc)
        if checked.size and not 0 <= checked.min() <= checked.max() < self.size:
            raise IndexError("no case has that position")
        return checked

    def hold(self, cases):
        """Hold just these cases, given in rising order."""
        cdef int[::1] positions = self.positions(cases)
        cdef Forest forest = Forest(self.whole.width, False, 1)
        cdef int slot
        self.query.schema.describe(&forest.index)
        append_rows(&forest.index.store, positions.shape[0])
        for slot in range(positions.shape[0]):
            self.copy_case(positions[slot], &forest.index.store, slot)
        forest.assign_ids(0, positions)
        forest.add_many(0, NULL)
        self.held, self.search.index = forest, &forest.index
        if not self.ordered and 2 * positions.shape[0] > self.size:
            self.order_by_leaf(self.values)  # a library of many trees has given no order

    def drop(self, cases):
        for case in self.positions(cases):
            self.drop_case(case)

    cdef int drop_case(self, int case) except -1 nogil:
        cdef int slot = find_slot(&self.held.index.store, case)
        if slot < 0:
            raise KeyError("that case is not held")
        self.held.remove(slot)
        return 0

    cdef void copy_case(self, int case, Store* store, int slot) noexcept:
        cdef const double* row = row_at(&self.whole.store, self.slots[case])
        memcpy(row_at(store, slot), row, store.width * sizeof(double))
        notes_of(store, row_at(store, slot))[0] = case

    cdef int case_at(self, int rank) noexcept nogil:
        cdef const Store* store = &self.search.index.store
        return <int>notes_of(store, row_at(store, self.search.hits[rank].slot))[0]

    cdef int seek(self, const Index* index, int case, int k, double radius) except -1 nogil:
        cdef Search* search = self.search
        search.index = self.whole
        self.pose(search, case)
        search.index, search.k, search.radius = index, min(k, index.store.live), radius
        run_search(search)
        search.filter_count = 0
        if search.failed:
            raise MemoryError("no memory for the matches")
        self.cells += (search.cases + 64 * search.count + 64) * (search.term_count + 8)
        if self.cells > CELLS_BETWEEN_SIGNALS:
            with gil:
                self.check()
        return 0

    cdef int ask(self, const Index* index, int case, int k) except -1 nogil:
        """Find the cases of an index that would vote in a prediction."""
        self.seek(index, case, k, INFINITY)
        if not any_solution(self.search, self.target):
            require_value(self.search, self.target)
            self.seek(index, case, k, INFINITY)
        return 0

    cdef int check(self) except -1:
        self.cells = 0
        if self.query.errors:
            raise self.query.errors[0]
        return PyErr_CheckSignals()

    cdef int ask_others(self, int case, int k, int absent) except -1 nogil:
        """Find the k nearest held cases but the case itself and one that is `absent`."""
        cdef int rank, count = 0
        self.ask(&self.held.index, case, k + 1 + (absent != NOBODY))
        for rank in range(self.search.count):
            if count < k and self.case_at(rank) != case and self.case_at(rank) != absent:
                self.search.hits[count] = self.search.hits[rank]
                count += 1
        self.search.count = count
        return 0

    cdef bint fits(self, double solution, int case) noexcept nogil:
        return fabs(solution - self.values[case, self.target]) <= self.tolerance

    cdef bint is_right(self, int case) except -1 nogil:
        """Whether the matches just found predict the case's solution."""
        if not self.voting:
            return self.fits(mean_solution(self.search, self.target), case)
        cdef int slot = winning_slot(self.search, self.target)
        return slot >= 0 and self.fits(row_at(&self.search.index.store, slot)[self.target], case)

    cdef int[::1] in_leaf_order(self, const int[::1] cases):
        """The order in which to ask these cases, so that the tree stays in cache."""
        if not self.ordered or cases.shape[0] < self.size // 16:
            return np.arange(cases.shape[0], dtype=np.intc)
        turn = np.full(self.size, NOBODY, np.intc)
        turn[cases] = np.arange(cases.shape[0])
        turn = turn[self.order]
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
                self.ask_others(asked[i], k, NOBODY)
                outvoted[i] = self.search.count > 0 and not self.is_right(asked[i])
                for rank in range(self.search.count):
                    nearest[i, rank] = self.case_at(rank)
        self.check()
        return nearest.base, outvoted.base.view(bool)

    def reachability(self, cases, int k):
        """A row for each case of the library: itself and those that solve it, padded with -1."""
        cdef int[::1] asked = self.positions(cases), turns = self.in_leaf_order(asked)
        cdef int[:, ::1] solvers = np.full((self.size, k + 1), NOBODY, np.intc)
        cdef int turn, case, rank, other, count
        cdef bint blocked
        with nogil:
            for turn in range(turns.shape[0]):
                case = asked[turns[turn]]
                self.ask_others(case, k, NOBODY)
                solvers[case, 0], count, blocked = case, 1, False
                for rank in range(self.search.count):
                    other = self.case_at(rank)
                    # A twin that disagrees does not hide the twins that agree.
                    if blocked and self.search.hits[rank].distance > 0:
                        break
                    if self.fits(self.values[other, self.target], case):
                        solvers[case, count] = other
                        count += 1
                    else:
                        blocked = True
        self.check()
        return solvers.base

    cdef bint is_safe(self, int case, int k, double margin) except -1 nogil:
        """Whether the vote is right, and the nearest case too, with no wrong one close behind."""
        cdef const Search* search = self.search
        cdef double solution, reach = INFINITY
        cdef int rank
        self.ask(&self.held.index, case, k)
        self.balls[case] = search.hits[k - 1].distance if search.count == k else INFINITY
        for rank in range(search.count):
            solution = self.values[self.case_at(rank), self.target]
            if solution != solution:
                continue
            if reach == INFINITY:
                reach = search.hits[rank].distance * (1 + margin)
                if reach > 0 and not self.fits(solution, case):
                    return False
            elif search.hits[rank].distance < reach and not self.fits(solution, case):
                return False
        return self.is_right(case)

    cdef bint is_contradicted(self, int case, int k) except -1 nogil:
        """Whether the whole library gets a case wrong although it holds it."""
        # Matches at distance 0 take the whole vote, and are much cheaper to find.
        self.seek(self.whole, case, k, 0)
        if not any_solution(self.search, self.target):
            self.ask(self.whole, case, k)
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
        """One pass of CNN: take in each case that those held get wrong. Returns those taken."""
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
                        self.copy_case(asked[i], &self.held.index.store, slot)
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
                self.seek(&self.held.index, case, 1, self.balls[case])
                near[turns[turn]] = self.search.count
        self.check()
        return asked.base[near.base.view(bool)]

    cdef bint any_without(self, int absent, const int[:] cases, int k, bint right) except -1 nogil:
        """Whether, without one case, the others get any of these right, or else any wrong."""
        cdef int i
        for i in range(cases.shape[0]):
            if find_slot(&self.held.index.store, cases[i]) >= 0:
                self.ask_others(cases[i], k, absent)
                if self.is_right(cases[i]) == right:
                    return True
        return False

    def drop_blamed(self, suspects, coverage, liability, int k):
        """BBNR: drop each suspect without which a case it misled is right, and all it covers too."""
        cdef int[::1] asked = self.positions(suspects)
        cdef const int64_t[::1] covered_from = coverage[0], misled_from = liability[0]
        cdef const int[::1] covered = self.positions(coverage[1])
        cdef const int[::1] misled = self.positions(liability[1])
        cdef unsigned char[::1] dropped = np.zeros(asked.shape[0], np.uint8)
        cdef int i, case
        if min(covered_from.shape[0], misled_from.shape[0]) <= self.size:
            raise ValueError("there must be one set for each case")
        with nogil:
            for i in range(asked.shape[0]):
                case = asked[i]
                if self.any_without(
                    case, misled[misled_from[case]:misled_from[case + 1]], k, True
                ) and not self.any_without(
                    case, covered[covered_from[case]:covered_from[case + 1]], k, False
                ):
                    self.drop_case(case)
                    dropped[i] = True
        self.check()
        return asked.base[dropped.base.view(bool)]
