"""Noticing that the solutions of a stream have changed.

Each solved case is predicted by a plain vote, and its error is ranked among the errors before it. While
nothing changes, one error in four is among the worst quarter, whatever their distribution. Several bets
that such errors have become commoner each keep the logarithm of their winnings, and start again when that
falls to 0. This is Page's CUSUM (1954) on the conformal p-values of Vovk and others (2003). The bets are
ours.

Once a bet has won enough, the monitor starts afresh, and earlier cases no longer vote. Otherwise they
would keep the errors high, and hide the next change.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, log
from libc.string cimport memset

from dacl._core.encoding.query cimport Query
from dacl._core.engine.reuse cimport choose_voters
from dacl._core.engine.voting cimport Ballot, open_ballot
from dacl._core.search.filters cimport IDS, Filter
from dacl._core.search.question cimport require_value
from dacl._core.search.searcher cimport Search, ask_for, run_search
from dacl._core.stream.sort_keys cimport follows_a_sort


cdef enum:
    VOTERS = 8
    LAG = 48  # the latest errors may come from after a change, so they are no standard for the next
    FEWEST_ERRORS = 40

cdef double ENOUGH_EVIDENCE = 14  # by chance, a bet wins this much less than once in e ** 14 cases
cdef double MILD_ODDS = 3  # by how much a bet takes the odds of its tail to have grown
cdef double BOLD_ODDS = 16


# A rare class or a wild number, once stored, has a small say in many later votes. That must not look like
# a change, so these two pay no heed to a minority of the voters.

cdef double share_against(const Ballot* ballot, double solution) noexcept:
    cdef double share = 0
    cdef int rank
    for rank in range(ballot.count):
        share += ballot.weights[rank] * (ballot.solutions[rank] != solution)
    return share if share > 0.5 else 0


cdef double median_of(const Ballot* ballot) noexcept:
    """The least solution that has half of the weight at or below it."""
    cdef double median = INFINITY, below
    cdef int rank, other
    for rank in range(ballot.count):
        below = 0
        for other in range(ballot.count):
            below += ballot.weights[other] * (ballot.solutions[other] <= ballot.solutions[rank])
        if below >= 0.5:
            median = min(median, ballot.solutions[rank])
    return median


@cython.final
cdef class Monitor:
    cdef void restart(self, int64_t since) noexcept:
        self.since, self.watched = since, 0
        memset(self.evidence, 0, sizeof(self.evidence))

    cdef bint sees_drift(self, CaseBase cases, Target target, const double* row) except -1:
        """Take in a case whose solution has just become known, and which cannot vote yet."""
        cdef double error = self.error_on(cases, target, row)
        cdef int64_t case_id = <int64_t>row[cases.forest.index.width], first
        cdef bint has_won = False
        if error != error:
            return False
        if self.watched >= FEWEST_ERRORS:
            has_won = self.bet_on(error, self.rarity_of(error, not target.classes))
        self.errors[self.watched % REMEMBERED], self.ids[self.watched % REMEMBERED] = error, case_id
        self.watched += 1
        if not has_won:
            return False
        first = min(self.state()["ids"])
        self.restart(case_id + 1)
        return not follows_a_sort(cases, first)

    cdef double error_on(self, CaseBase cases, Target target, const double* row) except? -1:
        """NaN means that too few cases can vote."""
        cdef double solution = row[target.axis], error = NAN
        cdef Query query = cases.ask_with(row)
        cdef Search* search = &query.search
        cdef Filter* is_recent
        cdef Ballot ballot
        if self.since:
            is_recent = require_value(&search.question, cases.forest.index.width)
            is_recent.kind, is_recent.low = IDS, self.since
        ask_for(search, VOTERS)
        run_search(search)
        choose_voters(search, target, VOTERS, NULL)
        if search.result.count == VOTERS:
            open_ballot(&ballot, search, target, search.result.hits, VOTERS)
            error = share_against(&ballot, solution) if target.classes else solution - median_of(&ballot)
        cases.finish_quietly(query)
        return error

    cdef double rarity_of(self, double error, bint signed_errors) noexcept:
        """The share of the earlier errors that were at least as bad."""
        cdef int64_t first = max(0, self.watched - REMEMBERED), turn
        cdef int64_t end = self.watched - min(<int64_t>LAG, self.watched // 4)
        cdef double earlier, size = fabs(error) * (1 - 1e-9), sign = 1 if error > 0 else -1
        cdef double as_large = 0, as_far_out = 0
        for turn in range(first, end):
            earlier = self.errors[turn % REMEMBERED]
            as_large += fabs(earlier) >= size
            as_far_out += sign * earlier >= size
        # A bias that fades puts errors on a side that had none, so they must also be large.
        if signed_errors and error:
            as_large = max(as_far_out, as_large / 2)
        return (as_large + 1) / (end - first + 1)

    cdef bint bet_on(self, double error, double rarity) noexcept:
        """Settle every bet, and say whether one has now won enough."""
        cdef double tail, odds, most = 0
        cdef bint is_in_tail
        cdef int bet
        for bet in range(BETS):
            tail, odds = 0.5 ** (1 + bet % TAILS), BOLD_ODDS if bet // TAILS % 2 else MILD_ODDS
            is_in_tail = rarity <= tail and (error < 0) == (bet >= 2 * TAILS)
            self.evidence[bet] += log((odds if is_in_tail else 1) / (1 + (odds - 1) * tail))
            self.evidence[bet] = max(0.0, self.evidence[bet])
            most = max(most, self.evidence[bet])
        return most >= ENOUGH_EVIDENCE

    cdef dict state(self):
        cdef int count = min(self.watched, <int64_t>REMEMBERED)
        return {
            "counts": [self.since, self.watched],
            "errors": list(self.errors)[:count],
            "ids": list(self.ids)[:count],
            "evidence": list(self.evidence),
        }

    cdef int restore(self, state) except -1:
        since, watched = state["counts"]
        if not (0 <= since < 2 ** 54 and 0 <= watched < 2 ** 54):
            raise ValueError("a count of the drift monitor is out of range")
        missing = [0] * max(0, REMEMBERED - watched)
        self.errors[:], self.ids[:] = [*state["errors"], *missing], [*state["ids"], *missing]
        self.evidence[:] = state["evidence"]
        self.since, self.watched = since, watched
        return 0
