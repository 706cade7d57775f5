"""The loops of `dacl.policies.Drift`: rules for choosing the voters compete, and the leader predicts.

A rule ranks the nearest and the latest cases by distance + recency * spacing * age, under the
library's weights or under learned ones, and lets k of them vote. When a case's solution arrives,
every rule may be scored on how it would have predicted that case: by its log loss for classes, and its
absolute error for numbers. Each also learns its own prior then. Nothing else changes any state.
The leader answers only the queries that the stream has given evidence on: see evidence.pyx and
sorts.pyx.
"""

from libc.math cimport log
from libc.stdint cimport int64_t

import numpy as np

from dacl._core.encoding.column cimport Column
from dacl._core.encoding.query cimport Query
from dacl._core.engine.adaptation cimport Adaptation
from dacl._core.engine.predictor cimport Predictor
from dacl._core.engine.reuse cimport choose_voters
from dacl._core.engine.voting cimport Ballot, Target, chance_of, frequency, open_ballot, vote
from dacl._core.search.question cimport Question, distance_to
from dacl._core.search.result cimport Hit, check_memory, reserve_hits
from dacl._core.search.searcher cimport Search, ask_for, run_search, sort_nearest_first
from dacl._core.stream.emphasis cimport Emphasis, loss_of
from dacl._core.stream.evidence cimport drop_outdated, is_like_the_latest, learn_steps
from dacl._core.stream.notes cimport LATEST_SOLVED, NOTES
from dacl._core.stream.sorts cimport CONSTANT, SORTED, Order, order_of_solutions
from dacl._core.stream.voters cimport MOST_VOTERS, Pool, gather, measure_again, rank_with_age
from dacl._core.tree.layout cimport MAX_CASES, Store, notes_of, row_at
from dacl._core.tree.sampling cimport scramble
from dacl._core.tree.store cimport find_slot


cdef enum:
    # The running means are over about this many of the latest scored cases.
    SPACING_MEMORY = 100
    USUAL_MEMORY = 300
    RECENT_MEMORY = 16
    SORT_MEMORY = 6
    LEAST_TEACHERS = 15  # voters from which the weights are learned

cdef double PRIOR_STEP = 0.1
cdef double LEAST_PRIOR = 0.01
cdef double LEAST_CHANCE = 1e-3  # so that a class that no rule could know of costs them all the same

cdef struct Rule:
    bint learned  # whether it uses the learned weights
    double recency
    int k


cdef list gauged(tuple columns):
    """The columns that keep the size of the stream's steps. A place has parts for its coordinates."""
    cdef Column column
    return [*columns, *[part for column in columns if column.width > 1 for part in column.range_keepers()]]


cdef class DriftPredictor(Predictor):
    """It takes the fields and the methods of the policy.

    Rules are numbered by their weights, then their recency, then their k.
    """

    cdef Predictor plain  # for a caller who gives k or weights, and wherever there is no evidence
    cdef int plain_k
    cdef object prefers, is_surprised  # the policy's methods
    cdef int[::1] ks
    cdef const double[::1] recencies
    cdef int nearest, latest, stride
    cdef int64_t warm_up, eager
    cdef double decay
    cdef readonly bint k_is_fixed

    cdef Emphasis emphasis
    cdef double[::1] losses, priors  # by rule
    cdef int leader
    cdef int64_t newest  # the latest case to have had a solution
    cdef int64_t scored
    cdef double spacing[2]  # the usual distance to the nearest case, under each weighting
    cdef double usual_loss, recent_loss  # of the leader
    cdef double plain_loss, blind_loss  # of the plain vote, and of taking any earlier solution
    cdef bint surprised
    cdef double sortedness  # the share of the latest scored cases that continued a sort

    def __cinit__(
        self, cases, k, *, ks, recencies, int nearest, int latest, double decay, double learning_rate,
        double shrinkage, int64_t warm_up, int64_t eager, int stride, prefers, is_surprised,
    ):
        sizes = [*ks, len(ks), nearest, latest]
        if not 1 <= min(sizes) <= max(sizes) <= MOST_VOTERS or recencies[0] != 0 or stride < 1:
            raise ValueError("these are not the constants of a valid drift policy")
        self.plain, self.prefers, self.is_surprised = Predictor(cases, k), prefers, is_surprised
        self.plain_k = min(self.k, MAX_CASES)
        self.ks, self.recencies = np.array(sorted(ks), np.intc), np.array(recencies, np.float64)
        self.nearest, self.latest, self.stride = nearest, latest, stride
        self.warm_up, self.eager, self.decay = warm_up, eager, decay
        self.emphasis = Emphasis(learning_rate, shrinkage)
        self.losses = np.zeros(2 * self.recencies.shape[0] * self.ks.shape[0])
        self.priors = np.ones(self.losses.shape[0])
        self.leader, self.newest = self.ks.shape[0] // 2, -1

    cdef inline Rule rule(self, int number) noexcept nogil:
        cdef int ranking = number // self.ks.shape[0], recencies = self.recencies.shape[0]
        cdef int k = self.ks[number % self.ks.shape[0]]
        return Rule(ranking >= recencies, self.recencies[ranking % recencies], k)

    cdef inline int most_voters(self) noexcept nogil:
        return self.ks[self.ks.shape[0] - 1]

    cdef inline bint is_ready(self) noexcept nogil:
        return self.scored >= self.warm_up and self.sortedness < 0.5 and self.most_voters() <= MOST_VOTERS

    cpdef set_k(self, k):
        """From now on, every rule has this k."""
        Predictor.set_k(self, k)
        self.plain.set_k(k)
        self.plain_k = min(self.k, MAX_CASES)
        self.ks[:], self.k_is_fixed = min(self.k, MOST_VOTERS + 1), True

    cpdef set_reuse(self, voting, bint voting_is_fixed, Adaptation adaptation, bint balanced):
        Predictor.set_reuse(self, voting, voting_is_fixed, adaptation, balanced)
        self.plain.set_reuse(voting, voting_is_fixed, adaptation, balanced)

    def serve(self, cases):
        Predictor.serve(self, cases)
        self.plain.serve(cases)

    cpdef reshaped(self):
        if self.cases.forest.index.store.notes != NOTES:
            raise ValueError("prediction under drift needs the placement of a stream")
        Predictor.reshaped(self)
        self.plain.reshaped()
        self.emphasis.follow(self.cases.schema)

    # Predicting.

    cdef Predictor rule_for(self, Query query, object k):
        if k is not None or query.reweighted or query.search.question.select != NULL or not self.is_ready():
            return self.plain.rule_for(query, k)
        return self

    cdef inline bint has_evidence_on(self, const Search* search) noexcept nogil:
        return is_like_the_latest(&search.question, self.cases.schema.measures, self.target, self.newest)

    cdef void pose(self, Search* search) noexcept nogil:
        cdef Rule rule = self.rule(self.leader)
        if not self.has_evidence_on(search):
            ask_for(search, max(self.plain_k, self.nearest) if rule.recency else self.plain_k)
            return
        ask_for(search, max(rule.k, self.nearest) if rule.recency else rule.k)
        if rule.learned:
            self.emphasis.apply(&search.question)

    cdef int choose(self, Search* search) except -1 nogil:
        cdef Rule rule = self.rule(self.leader)
        cdef Pool pool
        if not self.has_evidence_on(search):
            if rule.recency:
                drop_outdated(search, self.cases.schema.measures, self.target)
                ask_for(search, self.plain_k)
                search.result.count = min(search.result.count, search.question.k)
            return self.plain.choose(search)
        choose_voters(search, self.target, search.question.k, NULL)
        if rule.recency == 0:
            return 0
        gather(&pool, search, self.target, self.latest, self.newest)
        reserve_hits(&search.result, rule.k)
        check_memory(&search.result)
        search.result.count = self.rank(&pool, rule, rule.k, search.result.hits)
        return 0

    cdef inline Target target_for(self, int number) noexcept nogil:
        cdef Target target = self.target
        if not self.voting_is_fixed:
            target.voting.prior = self.priors[number]
        return target

    cdef int open(self, Ballot* ballot, Search* search) except -1 nogil:
        if not self.target.classes or not self.has_evidence_on(search):
            return self.plain.open(ballot, search)
        cdef Target target = self.target_for(self.leader)
        return open_ballot(ballot, search, target, search.result.hits, search.result.count)

    cdef inline int rank(self, const Pool* pool, Rule rule, int k, Hit* voters) noexcept nogil:
        return rank_with_age(pool, rule.recency * self.spacing[rule.learned], k, voters)

    cdef bint show_distances(self, Search* search) noexcept nogil:
        cdef Hit* hits = search.result.hits
        cdef int rank
        for rank in range(search.result.count):
            hits[rank].distance = distance_to(
                &search.question, row_at(&search.question.index.store, hits[rank].slot)
            )
        sort_nearest_first(hits, search.result.count)
        return True

    # Learning.

    cdef int arriving(self, double* row) except -1:
        notes_of(&self.cases.forest.index.store, row)[LATEST_SOLVED] = self.newest
        return 0

    cdef int learn(self, const double* row) except -1:
        return self.consider(row, <int64_t>row[self.cases.forest.index.width], self.newest)

    cdef int revising(self, const double* old, const double* new) except -1:
        """A solution that comes late is scored by the cases that were solved when its case came."""
        cdef const Store* store = &self.cases.forest.index.store
        if not self.has_solution(old):
            self.consider(new, <int64_t>new[store.width], <int64_t>notes_of(store, old)[LATEST_SOLVED])
        return 0

    cdef int entered(self, const double* row) except -1:
        if self.has_solution(row):
            self.newest = max(self.newest, <int64_t>row[self.cases.forest.index.width])
        return Predictor.entered(self, row)

    cdef inline bint has_solution(self, const double* row) noexcept:
        return self.target.axis >= 0 and row[self.target.axis] == row[self.target.axis]

    cdef int consider(self, const double* row, int64_t number, int64_t newest) except -1:
        """Score every solved case at first and while the leader does badly, and otherwise a sample."""
        if not self.has_solution(row) or newest < 0 or self.most_voters() > MOST_VOTERS:
            return 0
        # The id decides, since a count of cases would have to be saved with each of them.
        if self.scored >= self.eager and not self.surprised and scramble(number) % self.stride:
            return 0
        cdef Query query = self.cases.ask_with(row)
        if query.search.question.term_count:
            self.score(query, row, newest)
        return self.cases.finish_quietly(query)

    cdef int find_pools(self, Query query, const double* row, int64_t newest, Pool* pools) except -1:
        """The possible voters under the library's weights and under the learned ones.

        One search, under the leader's weights, finds both. The question is left under the learned ones.
        """
        cdef Search* search = &query.search
        cdef bint learned = self.rule(self.leader).learned
        ask_for(search, max(self.most_voters(), self.nearest))
        if learned:
            self.emphasis.apply(&search.question)
        run_search(search)
        choose_voters(search, self.target, search.question.k, NULL)
        gather(&pools[learned], search, self.target, self.latest, newest)
        pools[not learned] = pools[learned]
        if learned:
            query.ask_row(row)
            measure_again(&pools[0], &search.question)
        self.emphasis.apply(&search.question)
        if not learned:
            measure_again(&pools[1], &search.question)
        return 0

    cdef int score(self, Query query, const double* row, int64_t newest) except -1:
        """Score every rule on a case, by the cases up to the one with the id `newest`."""
        cdef const Question* question = &query.search.question
        cdef const Store* store = &question.index.store
        cdef Pool pools[2]
        cdef Hit voters[MOST_VOTERS]
        cdef int number, learned, i, count = 0, rules = self.losses.shape[0], best = rules // 2
        cdef double solution = row[self.target.axis], nearest, leaders_loss = 0
        cdef Ballot ballot
        cdef Rule rule
        self.find_pools(query, row, newest, pools)
        if pools[0].count == 0:
            return 0
        self.scored += 1
        self.cases.learned()
        for learned in range(2):
            nearest = 1
            for i in range(pools[learned].count):
                nearest = min(nearest, pools[learned].hits[i].distance)
            self.spacing[learned] += (nearest - self.spacing[learned]) / min(self.scored, SPACING_MEMORY)
        if pools[0].latest:
            learn_steps(question, self.cases.schema.measures, row_at(store, pools[0].hits[0].slot))
        for number in range(rules):
            rule, i = self.rule(number), number % self.ks.shape[0]
            if i == 0:
                count = self.rank(&pools[rule.learned], rule, self.most_voters(), voters)
            open_ballot(&ballot, &query.search, self.target_for(number), voters, min(count, rule.k))
            if number == self.ks.shape[0] // 2:
                self.judge_order(loss_of(self.target, vote(&ballot), solution), solution, newest)
            if number == self.leader:
                leaders_loss = loss_of(self.target, vote(&ballot), solution)
            self.losses[number] = self.decay * self.losses[number] + self.charge(number, &ballot, solution)
            if rule.learned and self.losses[number] < self.losses[best]:
                best = number
        count = self.rank(&pools[1], self.rule(best), max(self.most_voters(), LEAST_TEACHERS), voters)
        self.emphasis.learn(question, self.target, voters, count, solution)
        return self.elect(leaders_loss)

    cdef double charge(self, int number, Ballot* ballot, double solution) noexcept:
        """The loss of a rule's vote. For classes, its prior takes a step down the slope of that loss."""
        if not self.target.classes:
            return loss_of(self.target, vote(ballot), solution)
        cdef double share = 0, slope, prior = ballot.target.voting.prior
        cdef int rank, code = <int>solution
        for rank in range(ballot.count):
            share += ballot.weights[rank] * (ballot.solutions[rank] == solution)
        cdef double chance = chance_of(ballot, code, share)
        if chance > 0 and not self.voting_is_fixed:
            slope = (frequency(ballot, code) / chance - 1) * prior / (ballot.effective + prior)
            prior *= 1 + PRIOR_STEP * slope
            self.priors[number] = max(LEAST_PRIOR, min(1.0, prior))
        return -log(max(chance, LEAST_CHANCE))

    cdef void judge_order(self, double plain_loss, double solution, int64_t newest) noexcept:
        cdef const Store* store = &self.cases.forest.index.store
        cdef int slot = find_slot(store, newest - <int64_t>(scramble(self.scored) % store.live))
        cdef double share = 1.0 / min(self.scored, SPACING_MEMORY), blind_loss
        if slot >= 0 and self.has_solution(row_at(store, slot)):
            blind_loss = loss_of(self.target, row_at(store, slot)[self.target.axis], solution)
            self.plain_loss += (plain_loss - self.plain_loss) * share
            self.blind_loss += (blind_loss - self.blind_loss) * share
        cdef Order order = order_of_solutions(store, self.target, newest, self.plain_loss, self.blind_loss)
        if order != CONSTANT:
            self.sortedness += ((order == SORTED) - self.sortedness) / SORT_MEMORY

    cdef int elect(self, double leaders_loss) except -1:
        cdef int best = self.leader, number
        self.usual_loss += (leaders_loss - self.usual_loss) / min(self.scored, USUAL_MEMORY)
        self.recent_loss += (leaders_loss - self.recent_loss) / min(self.scored, RECENT_MEMORY)
        self.surprised = self.is_surprised(self.recent_loss, self.usual_loss, self.target.classes)
        for number in range(self.losses.shape[0]):
            if self.losses[number] < self.losses[best]:
                best = number
        if best != self.leader and self.scored >= self.warm_up:
            mistake = 1 if self.target.classes else self.usual_loss
            if self.prefers(self.losses[best], self.losses[self.leader], mistake):
                self.leader = best
        return 0

    # For Python code that holds the lock.

    def leading_rule(self):
        """Its k, its recency and its factor on each column's weight; None for the plain vote."""
        cdef Rule rule = self.rule(self.leader)
        if not self.is_ready():
            return None
        factors = [(<Column>column).measure.emphasis for column in self.cases.schema.columns]
        return rule.k, rule.recency, factors if rule.learned else [1.0] * len(factors)

    def state(self):
        cdef Column column
        columns = self.cases.schema.columns
        return {
            "counts": [self.newest, self.scored, self.leader],
            "averages": [
                self.spacing[0], self.spacing[1], self.usual_loss, self.recent_loss,
                self.emphasis.usual_step,
            ],
            "order": [self.sortedness, self.plain_loss, self.blind_loss],
            "losses": list(self.losses),
            "priors": list(self.priors),
            "emphasis": [column.measure.emphasis for column in columns],
            "steps": [
                (column.measure.step, column.measure.step_square, column.measure.steps_seen)
                for column in gauged(columns)
            ],
        }

    def restore(self, state):
        cdef Column column
        self.newest, *_, self.scored, leader = state["counts"]  # format 1 had one more
        factors, losses = np.array(state["emphasis"], np.float64), np.array(state["losses"], np.float64)
        if losses.shape != (len(self.losses),):
            raise ValueError("the saved prediction rules are not those of this drift policy")
        if not 0 <= leader < len(losses) or not (abs(np.log(factors)) < 7).all():
            raise ValueError("the saved prediction rule is not a valid one")
        self.leader = leader
        self.spacing[0], self.spacing[1], self.usual_loss, self.recent_loss, self.emphasis.usual_step = (
            state["averages"]
        )
        self.losses = losses
        self.priors = np.clip(np.broadcast_to(state.get("priors", 1.0), losses.shape), LEAST_PRIOR, 1)
        self.sortedness, self.plain_loss, self.blind_loss = state.get("order", (0, 0, 0))
        for column, factor in zip(self.cases.schema.columns, factors):
            column.measure.emphasis = factor
        for column, (step, square, seen) in zip(gauged(self.cases.schema.columns), state.get("steps", ())):
            column.measure.step, column.measure.step_square = step, square
            column.measure.steps_seen = max(0, seen)
        self.surprised = self.is_surprised(self.recent_loss, self.usual_loss, self.target.classes)
