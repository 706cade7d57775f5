"""The adaptation that `tune` learns, from an additive model g with one effect for each attribute.

For numbers, a voter x with the solution y answers a query q with

    y + (g(q) - g(x)) - (1 - trust) * (y - g(x))

The second part is a sum of one adjustment for each attribute that the query gives. The third takes back
some of the voter's premium, which is what its attributes do not explain and may be luck.

For classes, the log-odds are `trust` times those of the vote, plus the effects of the query's values. The
voters' values stand in for any that it leaves out.
"""

cimport cython
from libc.math cimport INFINITY, exp, fabs, log
from libc.stdlib cimport calloc, free

import numpy as np

from dacl._core.encoding.column cimport Column
from dacl._core.encoding.identity cimport key_for
from dacl._core.encoding.schema cimport Schema
from dacl._core.encoding.vocabulary cimport code_for
from dacl._core.engine.voting cimport frequency, mean_of
from dacl._core.search.distances cimport CYCLIC, FUNCTION, LINEAR, SHAPED
from dacl._core.tree.layout cimport CODES, id_at, row_at

# A mean premium that is this many times the usual one is no luck, so no more than that is taken back
# (the limited translation of Efron and Morris 1972). A neighbourhood that has changed is then followed.
cdef double LUCKIEST = 2.5
LEAST_CHANCE = 1e-9  # a vote with no prior gives most classes none, which has no logarithm
cdef double least_chance = LEAST_CHANCE


cpdef str shape_of(Column column):
    """What a column's effect is a function of: "number", "rank" or "category". None if it can have none."""
    cdef int kind = column.measure.kind
    if not column.compared or not column.decided or column.width > 1:
        return None
    if column.content == CODES and isinstance(column, CategoryColumn):
        return "rank" if kind == LINEAR else "category" if kind != FUNCTION else None
    return "number" if kind == LINEAR or kind == SHAPED or kind == CYCLIC else None


def period_of(Column column not None):
    return column.measure.scale if column.measure.kind == CYCLIC and column.content != CODES else 0.0


@cython.final
cdef class Levels:
    """The position of each of a column's codes among some values. Codes are reused, so it follows them."""

    def __cinit__(self, CategoryColumn column not None, values):
        self.column, self.known, self.other = column, [], len(values)
        self.by_value = {key_for(value): position for position, value in enumerate(values)}
        self.by_code = np.zeros(1, np.intc)
        for value in values:
            code = code_for(column.vocabulary, value)
            if code >= 0:
                self.learn(code)

    cdef int learn(self, int code) except -1:
        value = self.column.coded[code]
        if code < self.count and self.known[code] is value:
            return 0
        if code >= self.by_code.shape[0]:
            self.by_code = np.resize(self.by_code, 2 * code)
        while self.count <= code:
            self.known.append(None)
            self.by_code[self.count], self.count = self.other, self.count + 1
        self.known[code], self.by_code[code] = value, self.by_value.get(key_for(value), self.other)
        return 0


cdef inline void follow(Effect* effect, Levels levels) noexcept:
    effect.levels, effect.codes = &levels.by_code[0], levels.count


cdef inline double amount_at(const double* amounts, Position at, int outputs) noexcept nogil:
    """A spare row follows the last, so the next row can always be read."""
    amounts += at.row * outputs
    return amounts[0] + at.onward * (amounts[outputs] - amounts[0])


@cython.final
cdef class LearnedEffects(Adaptation):
    """It takes a `dacl.reuse.Effects`. Cases from the arrival id `first_unseen` on came after that.

    `review(predictor, cases)` is called as the cases change. It gives the count of edits to wait for.
    """

    def __cinit__(self, model, first_unseen=None, review=None):
        if len(model.classes) > MOST_CLASSES or len(model.baseline) != max(1, len(model.classes)):
            raise ValueError("the effects do not fit their classes")
        self.model, self.baseline = model, np.array(model.baseline, np.float64)
        self.trust, self.usual_premium, self.keeps_sign = model.trust, model.usual_premium, model.keeps_sign
        self.first_unseen = 2 ** 63 - 1 if first_unseen is None else first_unseen
        self.review = review
        self.effects = <Effect*>calloc(len(model.effects) + 1, sizeof(Effect))
        if self.effects == NULL:
            raise MemoryError()

    def __dealloc__(self):
        free(self.effects)

    cdef int bind(self, Schema schema) except -1:
        cdef Column column
        cdef Effect* effect
        Adaptation.bind(self, schema)
        self.count, self.rows, self.levels, self.classes, tables = 0, 0, [], None, []
        if schema.task != ("classification" if self.model.classes else "regression"):
            if schema.task is not None:
                raise ValueError(f"the effects are not those of a {schema.task}")
        elif self.model.classes:
            self.classes = Levels(schema.target, self.model.classes)
        for learned in self.model.effects:
            column = schema.by_name.get(learned.attribute)
            is_numeric = len(learned.knots) > 0
            fitting = ["number"] if is_numeric else ["rank", "category"]
            if column is None or shape_of(column) not in fitting:
                continue
            effect = &self.effects[self.count]
            effect.axis, effect.column, effect.first = column.axis, column.number, self.rows
            effect.blank = self.rows + (len(learned.knots) if is_numeric else len(learned.levels) + 1)
            effect.influence, effect.period = learned.influence, learned.period
            set_knots(effect, np.array(learned.knots, np.float64))
            self.levels.append(None if is_numeric else Levels(column, learned.levels))
            if not is_numeric:
                follow(effect, self.levels[self.count])
            tables.append(np.reshape(learned.amounts, (effect.blank + 1 - self.rows, len(self.baseline))))
            self.names.append(column.name)
            self.count, self.rows = self.count + 1, effect.blank + 1
        self.amounts = np.vstack([*tables, np.zeros(len(self.baseline))])
        return 0

    cdef int entered(self, const double* row) except -1:
        cdef int i
        for i in range(self.count):
            if self.levels[i] is not None and row[self.effects[i].axis] >= 0:
                (<Levels>self.levels[i]).learn(<int>row[self.effects[i].axis])
                follow(&self.effects[i], <Levels>self.levels[i])
        if self.classes is not None and row[self.classes.column.axis] >= 0:
            self.classes.learn(<int>row[self.classes.column.axis])
        return 0

    def settled(self, predictor, cases):
        if self.review is not None and cases.edits >= self.next_review:
            self.next_review = self.review(predictor, cases)

    # Numbers.

    cdef double expected(self, const double* row) noexcept nogil:
        """The model's own answer for a case."""
        cdef double total = self.baseline[0]
        cdef int i
        for i in range(self.count):
            total += amount_at(&self.amounts[0, 0], locate(&self.effects[i], row[self.effects[i].axis]), 1)
        return total

    cdef double adapted_mean(self, Ballot* ballot, const Problem* problem) except? -1 nogil:
        cdef const double* amounts = &self.amounts[0, 0]
        cdef double* premiums = ballot.spare
        cdef double* solutions = ballot.solutions
        cdef const Effect* effect
        cdef double asked, own, cell
        cdef bint is_asked, keeps_sign = self.keeps_sign
        cdef Py_ssize_t rank, i
        for rank in range(ballot.count):
            premiums[rank] = solutions[rank] - self.baseline[0]
            keeps_sign &= solutions[rank] >= 0
        for i in range(self.count):
            effect = &self.effects[i]
            is_asked = problem.row[effect.axis] == problem.row[effect.axis]
            asked = amount_at(amounts, locate(effect, problem.row[effect.axis]), 1)
            for rank in range(ballot.count):
                cell = row_at(ballot.store, ballot.voters[rank].slot)[effect.axis]
                own = amount_at(amounts, locate(effect, cell), 1)
                premiums[rank] -= own
                if is_asked:
                    solutions[rank] += asked - own
                    if problem.grid != NULL:
                        problem.grid[rank * self.grid_width + effect.column] = asked - own
        self.take_back(ballot, problem, premiums)
        cdef double estimate = mean_of(ballot)
        if not keeps_sign or estimate >= 0:
            return estimate
        # Where no solution was ever negative, as with prices, the estimate is not either.
        for rank in range(ballot.count):
            solutions[rank] -= estimate
            if problem.grid != NULL:
                problem.grid[(rank + 1) * self.grid_width - 1] -= estimate
        return 0

    cdef void take_back(self, Ballot* ballot, const Problem* problem, const double* premiums) noexcept nogil:
        cdef double mean = 0, share = 1 - self.trust
        cdef Py_ssize_t rank
        for rank in range(ballot.count):
            mean += ballot.weights[rank] * premiums[rank]
        if fabs(mean) > LUCKIEST * self.usual_premium:
            share *= LUCKIEST * self.usual_premium / fabs(mean)
        ballot.taken_back = share
        for rank in range(ballot.count if share else 0):
            ballot.solutions[rank] -= share * premiums[rank]
            if problem.grid != NULL:
                problem.grid[(rank + 1) * self.grid_width - 1] = -share * premiums[rank]

    # Classes.

    cdef double add_effects(
        self, const Ballot* ballot, const Problem* problem, double* scores
    ) noexcept nogil:
        """Add the effects of a query's values by class. Returns the influence of those that it leaves out."""
        cdef const Effect* effect
        cdef double unknown = 1, cell
        cdef int i, rank
        for i in range(self.count):
            effect = &self.effects[i]
            cell = problem.row[effect.axis]
            if cell == cell:
                unknown -= effect.influence
                self.add_effect(effect, cell, 1, scores)
                continue
            # The effects of attributes that go together may be large and cancel, so none can be dropped.
            for rank in range(ballot.count):
                cell = row_at(ballot.store, ballot.voters[rank].slot)[effect.axis]
                if cell == cell:
                    self.add_effect(effect, cell, ballot.weights[rank], scores)
        return max(0.0, unknown)

    cdef inline void add_effect(
        self, const Effect* effect, double cell, double share, double* scores
    ) noexcept nogil:
        cdef int output, outputs = self.baseline.shape[0]
        cdef Position at = locate(effect, cell)
        for output in range(outputs):
            scores[output] += share * amount_at(&self.amounts[0, output], at, outputs)

    cdef int adjust_chances(self, Ballot* ballot, const Problem* problem) except -1 nogil:
        """The model shares out what the vote gave the classes that it knows. A new class keeps its own."""
        cdef double scores[MOST_CLASSES]
        cdef int codes[MOST_CLASSES]
        cdef int output, code, rank, outputs = self.baseline.shape[0]
        cdef double best = -INFINITY, total = 0, known = 0, unseen = 0
        for output in range(outputs):
            scores[output], codes[output] = self.baseline[output], -1
        cdef double unknown = self.add_effects(ballot, problem, scores)
        for code in range(min(ballot.target.census.codes, self.classes.count)):
            output = self.classes.by_code[code]
            if output < outputs and frequency(ballot, code) > 0:
                scores[output] += self.trust * log(max(ballot.chances[code], least_chance))
                codes[output], best, known = code, max(best, scores[output]), known + ballot.chances[code]
        for output in range(outputs):
            scores[output] = exp(max(scores[output] - best, -30.0)) if codes[output] >= 0 else 0
            total += scores[output]
        # The model has less to say on a query that leaves out what matters, and among voters that came
        # after it was learned. There the plain vote has a share, so a retained correction counts at once.
        for rank in range(ballot.count):
            if id_at(ballot.store, ballot.voters[rank].slot) >= self.first_unseen:
                unseen += ballot.weights[rank]
        cdef double say = max(0.0, (1 - unknown) * (1 - unseen * unseen))
        for output in range(outputs):
            if codes[output] >= 0:
                ballot.chances[codes[output]] *= 1 - say
                ballot.chances[codes[output]] += say * known * scores[output] / total
        if problem.grid != NULL:
            self.write_grid(ballot, problem)
        return 0

    cdef void write_grid(self, const Ballot* ballot, const Problem* problem) noexcept nogil:
        cdef int i, code, output, outputs = self.baseline.shape[0]
        cdef Position at
        for i in range(self.count):
            at = locate(&self.effects[i], problem.row[self.effects[i].axis])
            for code in range(min(ballot.target.census.codes, self.classes.count)):
                output = self.classes.by_code[code]
                if output < outputs and at.row != self.effects[i].blank:
                    problem.grid[code * self.grid_width + self.effects[i].column] = amount_at(
                        &self.amounts[0, output], at, outputs
                    )


cdef int set_knots(Effect* effect, const double[::1] knots) except -1:
    cdef Py_ssize_t i, count = knots.shape[0]
    if count > MOST_KNOTS:
        raise ValueError(f"an effect has at most {MOST_KNOTS} knots")
    effect.knot_count, effect.first_step = count, 1
    while 2 * effect.first_step < count:
        effect.first_step *= 2
    for i in range(MOST_KNOTS):
        effect.knots[i] = knots[i] if i < count else INFINITY
        effect.slopes[i] = 1 / (knots[i + 1] - knots[i]) if i + 1 < count else 0
    return 0
