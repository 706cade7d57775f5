"""Prediction under drift: rules for choosing the voters compete, and the leader predicts.

A rule ranks the nearest and the latest cases by distance + recency * spacing * age, under the
library's weights or under learned ones, and lets k of them vote. Only lessons change anything.
"""

from libc.math cimport INFINITY, exp, fabs, log, sqrt
from libc.stdlib cimport realloc
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.column cimport Column
from dacl._core.tree.layout cimport CODES, PER_TREE, Store, row_at
from dacl._core.stream.ordering cimport looks_sorted
from dacl._core.mcl.ranking cimport scramble
from dacl._core.encoding.schema cimport Schema
from dacl._core.search.searcher cimport Hit, distance_to
from dacl._core.search.distances cimport Term, local_distance, weigh
from dacl._core.engine.reuse cimport mean_solution, winning_slot
from dacl._core.stream.voters cimport MOST_VOTERS, Pool, find_solved, gather, recency_of, rerank


cdef enum:
    PLAIN = 1  # the rule that a CaseLibrary follows
    LEARNED = 18  # the first rule with learned weights
    FIRST_LESSONS = 32  # no leader is chosen on fewer
    EAGER_LESSONS = 500
    STRIDE = 16  # after those, one case in this many teaches

cdef double DECAY = 0.995  # of each rule's loss, at each lesson
cdef double MARGIN = 0.02  # by which a rival's loss must be lower
cdef double RATE = 0.03  # of a step in the logarithms of the weights
cdef double PULL = 0.001  # of those logarithms toward 0


cdef inline double loss_of(Forecaster forecaster, double guess, double solution) noexcept nogil:
    return guess != solution if forecaster.voting else min(fabs(guess - solution), 1e150)


cdef double vote(Forecaster forecaster, Search* search, Hit* voters, int count) except? -1:
    cdef Hit* own = search.hits
    search.hits, search.count = voters, count
    try:
        if not forecaster.voting:
            return mean_solution(search, forecaster.target)
        return row_at(&search.index.store, winning_slot(search, forecaster.target))[forecaster.target]
    finally:
        search.hits, search.count = own, 0


cdef void descend(
    Forecaster forecaster, const Search* search, const Hit* voters, int count, double solution
) noexcept:
    """One gradient step on the expected loss of a soft choice among the voters, as in
    neighbourhood components analysis (Goldberger, Roweis, Hinton and Salakhutdinov 2004)."""
    cdef const Store* store = &search.index.store
    cdef double reach = (voters[count - 1].distance - voters[0].distance) / 2
    cdef double pulls[MOST_VOTERS]
    cdef double losses[MOST_VOTERS]
    cdef double total = 0, expected = 0, size = 0, slope, local, distance, level
    cdef const Term* term
    cdef int i, j
    if not reach > 0:
        return
    for j in range(count):
        pulls[j] = exp((voters[0].distance - voters[j].distance) / reach)
        losses[j] = loss_of(forecaster, row_at(store, voters[j].slot)[forecaster.target], solution)
        total += pulls[j]
        expected += pulls[j] * losses[j]
    for j in range(count):
        pulls[j] *= (losses[j] - expected / total) / total / reach
        size += fabs(pulls[j])
    if not 0 < size < INFINITY:
        return
    # The search is over, so its scratch row is free to hold the gradient.
    for i in range(search.term_count):
        search.corner[i] = 0
    for j in range(count):
        distance = distance_to(search, row_at(store, voters[j].slot))
        level = distance * distance if search.squared else distance
        slope = pulls[j] / search.weight / (2 * distance if search.squared and distance else 1)
        for i in range(search.term_count):
            term = &search.terms[i]
            local = local_distance(term, row_at(store, voters[j].slot)[term.column])
            search.corner[i] += slope * (weigh(term, local, search.squared) - term.weight * level)
    size = 0
    for i in range(search.term_count):
        size += search.corner[i] * search.corner[i] / search.term_count
    if not 0 < size < INFINITY:
        return
    forecaster.usual_step += (size - forecaster.usual_step) * (0.01 if forecaster.usual_step else 1)
    for i in range(search.term_count):
        j = search.terms[i].column
        if (<const char*>forecaster.free_weights)[j]:
            slope = RATE * search.corner[i] / sqrt(forecaster.usual_step)
            forecaster.emphasis[j] = exp(
                max(-6.0, min(6.0, (1 - PULL) * log(forecaster.emphasis[j]) + slope))
            )


cdef class Forecaster:
    def __cinit__(self):
        self.emphasis, self.free_weights = np.ones(0), b""
        self.ks, self.leader, self.newest, self.target = [1, 5, 15], PLAIN, -1, -1

    def follow(self, Schema schema not None):
        """Take on the columns and weights as they are now."""
        cdef Column column
        free = [
            column.attribute is None or not column.attribute.weight_is_fixed
            for column in schema.columns
        ]
        emphasis = np.append(self.emphasis, np.ones(schema.width))[:schema.width]
        self.emphasis, self.free_weights = np.where(free, emphasis, 1.0), bytes(free)
        self.target = -1 if schema.target is None else schema.target.position
        self.voting = schema.target is not None and schema.target.content == CODES

    def fix_k(self, k):
        self.ks = [max(1, min(k, MOST_VOTERS + 1))] * 3

    def leading_rule(self):
        """Its k, its recency and its factor on each column's weight; None for the plain vote."""
        if not self.ready():
            return None
        factors = np.array(self.emphasis) if self.leader >= LEARNED else np.ones(len(self.emphasis))
        return self.ks[self.leader % 3], recency_of(self.leader), factors.tolist()

    def state(self):
        return {
            "counts": [self.newest, self.offered, self.lessons, self.leader],
            "averages": [
                self.spacing[0], self.spacing[1], self.usual_loss, self.recent_loss, self.usual_step
            ],
            "losses": self.losses,
            "emphasis": list(self.emphasis),
        }

    def restore(self, state):
        emphasis = np.array(state["emphasis"], np.float64)
        if not 0 <= state["counts"][3] < RULES or not (abs(np.log(emphasis)) < 7).all():
            raise ValueError("the saved prediction rule is not a valid one")
        self.newest, self.offered, self.lessons, self.leader = state["counts"]
        self.spacing[0], self.spacing[1], self.usual_loss, self.recent_loss, self.usual_step = (
            state["averages"]
        )
        self.losses = state["losses"]
        np.asarray(self.emphasis)[:len(emphasis)] = emphasis

    cdef bint ready(self) noexcept nogil:
        return self.active and self.lessons >= FIRST_LESSONS and self.ks[2] <= MOST_VOTERS

    cdef bint wants_lesson(self) noexcept nogil:
        """Every case teaches at first and while the leader does badly; otherwise a sample does."""
        if not self.active or self.ks[2] > MOST_VOTERS:
            return False
        self.offered += 1
        cdef bint surprised = self.recent_loss > 2 * self.usual_loss + 0.1 * self.voting
        return self.lessons < EAGER_LESSONS or surprised or scramble(self.offered) % STRIDE == 0

    cdef void emphasise(self, Search* search) noexcept nogil:
        cdef int i
        search.weight = 0
        for i in range(search.term_count):
            search.terms[i].weight *= self.emphasis[search.terms[i].column]
            search.weight += search.terms[i].weight

    cdef int forecast(self, Search* search) except -1 nogil:
        """Leave the leader's voters as the hits of a search, each at its distance with age."""
        cdef int k = self.ks[self.leader % 3]
        cdef Pool pool
        cdef void* memory
        if self.leader >= LEARNED:
            self.emphasise(search)
        if recency_of(self.leader) == 0:
            return find_solved(search, self.target, k)
        gather(&pool, search, self.target, k, self.newest)
        if search.room <= k:
            memory = realloc(search.hits, (k + 1) * sizeof(Hit))
            if memory == NULL:
                raise MemoryError("no memory for the matches")
            search.hits, search.room = <Hit*>memory, k + 1
        search.count = rerank(&pool, self.leader, self.spacing[self.leader >= LEARNED], k, search.hits)
        return 0

    cdef int learn(self, Search* search, double solution, int64_t newest) except -1:
        """Score every rule on a case that is asked in `search`, by the cases up to `newest`."""
        cdef Pool pools[2]
        cdef Hit voters[MOST_VOTERS + 1]
        cdef int leading = self.leader >= LEARNED, most = self.ks[2], best = LEARNED
        cdef int learned, rule, count = 0, i
        cdef double loss = 0, leaders_loss = 0, nearest
        search.radius, search.strategy, search.probe = INFINITY, PER_TREE, 0
        # One search, under the leader's weights, finds the candidates for both weightings.
        cdef double plain_weight = search.weight
        for i in range(search.term_count):
            search.corner[i] = search.terms[i].weight
        if leading:
            self.emphasise(search)
        gather(&pools[leading], search, self.target, most, newest)
        if pools[leading].count == 0:
            return 0
        if leading:
            search.weight = plain_weight
            for i in range(search.term_count):
                search.terms[i].weight = search.corner[i]
        else:
            self.emphasise(search)
        memcpy(&pools[1 - leading], &pools[leading], sizeof(Pool))
        for i in range(pools[0].count):
            pools[1 - leading].hits[i].distance = distance_to(
                search, row_at(&search.index.store, pools[0].hits[i].slot)
            )
        if leading:
            self.emphasise(search)
        self.lessons += 1
        for learned in range(2):
            nearest = 1
            for i in range(pools[0].count):
                nearest = min(nearest, pools[learned].hits[i].distance)
            self.spacing[learned] += (nearest - self.spacing[learned]) / min(self.lessons, 100)
        # Recency would win on any sorted table, and then give its last solution to every query.
        cdef bint in_order = looks_sorted(
            &search.index.store, &pools[0], self.target, self.voting, solution, newest
        )
        cdef double ageless[3]
        for rule in range(RULES):
            learned = rule >= LEARNED
            if rule % 3 == 0:
                count = rerank(&pools[learned], rule, self.spacing[learned], most, voters)
            loss = loss_of(self, vote(self, search, voters, min(count, self.ks[rule % 3])), solution)
            leaders_loss = loss if rule == self.leader else leaders_loss
            if recency_of(rule) == 0:
                ageless[rule % 3] = loss
            self.losses[rule] = DECAY * self.losses[rule] + (ageless[rule % 3] if in_order else loss)
            best = rule if learned and self.losses[rule] < self.losses[best] else best
        count = rerank(&pools[1], best, self.spacing[1], max(most, 15), voters)
        descend(self, search, voters, count, solution)
        self.elect(leaders_loss)
        return 0

    cdef void elect(self, double loss) noexcept nogil:
        """A rival must be clearly better, or luck would change the leader on a steady stream."""
        cdef int best = self.leader, rule
        self.usual_loss += (loss - self.usual_loss) / min(self.lessons, 300)
        self.recent_loss += (loss - self.recent_loss) / min(self.lessons, 16)
        for rule in range(RULES):
            best = rule if self.losses[rule] < self.losses[best] else best
        cdef double lead = MARGIN * self.losses[self.leader] + 2 * (1 if self.voting else self.usual_loss)
        if self.lessons >= FIRST_LESSONS and self.losses[best] + lead < self.losses[self.leader]:
            self.leader = best


cdef class ForecastBatch(ReuseBatch):
    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        ReuseBatch.pose(self, search, row)
        search.k = 0  # `record` runs the search

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        self.forecaster.forecast(search)
        return ReuseBatch.record(self, search, row)
