"""A predictor chooses the cases that vote on a query, and turns their vote into a solution.

This one takes the k nearest, and learns nothing from the cases that arrive. stream/drift.pyx also
considers their age.
"""

from libc.math cimport INFINITY, NAN

from dacl._core.encoding.category_column cimport CategoryColumn
from dacl._core.encoding.vocabulary cimport Census
from dacl._core.engine.reuse cimport choose_voters
from dacl._core.engine.voting cimport Voting, count_chances, frequency, open_ballot, vote
from dacl._core.search.filters cimport CELLS, Filter
from dacl._core.search.question cimport Question, require_value
from dacl._core.search.result cimport tie_key
from dacl._core.search.searcher cimport run_search
from dacl._core.tree.layout cimport CODES, Store, row_at

from dacl.checks import positive_integer

cdef Census NO_CLASSES = Census(NULL, 0, 0)


cdef Target target_of(Schema schema, Voting voting) noexcept:
    cdef Target target = Target(-1, False, -1, &NO_CLASSES, voting)
    if schema.target is not None:
        target.axis, target.classes = schema.target.axis, not schema.target.decided
        if schema.target.content == CODES:
            target.classes, target.census = True, &(<CategoryColumn>schema.target).vocabulary.census
    if schema.case_weight is not None:
        target.weight_axis = schema.case_weight.axis
    return target


cdef int require_target(Schema schema) except -1:
    if schema.target is None:
        raise ValueError("this library has no target to predict; name one with target=")
    return 0


cdef int require_classes(Schema schema) except -1:
    require_target(schema)
    if schema.target.decided and schema.target.content != CODES:
        raise ValueError(
            f"{schema.target.name!r} is averaged, so it has no class probabilities; "
            'pass task="classification" to vote on it'
        )
    return 0


cdef int require_numbers(Schema schema) except -1:
    require_target(schema)
    if schema.target.content == CODES:
        raise ValueError(f"{schema.target.name!r} holds classes, which have probabilities and no interval")
    return 0


cdef int ask_among_solved(Query query) except -1:
    """Where some cases have no solution, passing over them at once spares a second search."""
    cdef Question* question = &query.search.question
    if query.schema.target is not None and query.schema.target.solved < question.index.store.live:
        query.reserve_filters(question.filter_count + 1)
        require_value(question, query.schema.target.axis)
    return 0


cdef int example_of(const Ballot* ballot, double code) noexcept nogil:
    """The slot of the nearest voter of a class, or -1."""
    cdef int rank
    for rank in range(ballot.count):
        if ballot.solutions[rank] == code:
            return ballot.voters[rank].slot
    return -1


cdef object class_named(CaseBase cases, double code, int example):
    """A class as the case in a slot spells it, since 1 and 1.0 share a code."""
    cdef const Store* store = &cases.forest.index.store
    if example < 0:
        return cases.schema.target.typical(&code)
    return cases.schema.target.value(store, row_at(store, example))


cdef bint restricts_classes(const Question* question, int axis) noexcept nogil:
    cdef const Filter* test
    cdef int i
    for i in range(question.filter_count):
        test = &question.filters[i]
        if test.kind == CELLS and test.axis == axis and (test.low > -INFINITY or test.high < INFINITY):
            return True
    return False


cdef void keep_to_voters(Ballot* ballot) noexcept nogil:
    """Leave a chance only to the classes of the voters."""
    cdef int rank, code
    for rank in range(ballot.count):
        ballot.spare[rank] = ballot.chances[<int>ballot.solutions[rank]]
    for code in range(ballot.target.census.codes):
        ballot.chances[code] = 0
    for rank in range(ballot.count):
        ballot.chances[<int>ballot.solutions[rank]] = ballot.spare[rank]


cdef void allow_for_blanks(Ballot* ballot, Schema schema, const Problem* problem) noexcept nogil:
    """A small prior suits the voters on a whole query. Those on a partial one are less to be trusted."""
    cdef double left_out = 0, total = 0, cell
    cdef int column
    if not 0 < ballot.target.voting.prior < 1:
        return
    for column in range(schema.count):
        cell = problem.row[schema.measures[column].axis]
        total += schema.measures[column].weight
        if cell != cell:
            left_out += schema.measures[column].weight
    if left_out > 0:
        ballot.target.voting.prior = max(ballot.target.voting.prior, (left_out / total) ** 2)


cdef int likeliest(const Ballot* ballot) noexcept nogil:
    """The code with the highest chance. Of the voters' classes, the nearer wins a tie."""
    cdef int rank, code, best = <int>ballot.solutions[0]
    for rank in range(ballot.count):
        code = <int>ballot.solutions[rank]
        if tie_key(ballot.chances[code]) > tie_key(ballot.chances[best]):
            best = code
    for code in range(ballot.target.census.codes):
        if tie_key(ballot.chances[code]) > tie_key(ballot.chances[best]):
            best = code
    return best


cdef class Predictor:
    """Until `set_reuse`, its voters count alike."""

    def __cinit__(self, CaseBase cases not None, k, *arguments, **options):
        self.cases, self.k = cases, positive_integer("k", k)
        self.target = target_of(cases.schema, Voting(0, 0, 0))

    def serve(self, CaseBase cases not None):
        """Go on with another case base, which is about to take over the cases of this one."""
        self.cases = cases

    cpdef set_k(self, k):
        self.k = positive_integer("k", k)

    cpdef set_reuse(self, voting, bint voting_is_fixed, Adaptation adaptation, bint balanced):
        """Take a `dacl.Voting` and an adaptation. If that does not fit the columns, nothing changes."""
        cdef Voting kernel
        kernel.power, kernel.offset, kernel.prior = voting.power, voting.offset, voting.prior
        if not (kernel.power >= 0 and kernel.offset >= 0 and 0 <= kernel.prior <= 1):
            raise ValueError(f"{voting!r} is not a valid way to vote")
        if adaptation is not None:
            adaptation.bind(self.cases.schema)
        self.target.voting = kernel
        self.voting_is_fixed, self.adaptation, self.balanced = voting_is_fixed, adaptation, balanced

    cpdef reshaped(self):
        """The columns or their weights have changed."""
        self.target = target_of(self.cases.schema, self.target.voting)
        if self.balanced:
            require_classes(self.cases.schema)
        if self.adaptation is not None:
            self.adaptation.bind(self.cases.schema)

    # A prediction goes through these in turn.

    cdef Predictor rule_for(self, Query query, object k):
        """The predictor that answers this query, or this batch. `k` is None unless the caller gave it."""
        query.set_k(self.k if k is None else k)
        return self

    cdef void pose(self, Search* search) noexcept nogil:
        """Adjust a question that is about to be searched."""

    cdef int choose(self, Search* search) except -1 nogil:
        """Turn the hits of that search into the voters, each at the distance by which it counts."""
        return choose_voters(search, self.target, search.question.k, NULL)

    cdef int open(self, Ballot* ballot, Search* search) except -1 nogil:
        return open_ballot(ballot, search, self.target, search.result.hits, search.result.count)

    cdef double estimate(self, Ballot* ballot, const Search* search, const Problem* problem) except? -1 nogil:
        """The adapted mean, or the code of the likeliest class, or NaN if there are no voters."""
        if ballot.count == 0:
            return NAN
        if self.target.classes and (self.adaptation is not None or self.balanced):
            self.weigh_classes(ballot, search, problem)
            return likeliest(ballot)
        if self.adaptation is not None:
            return self.adaptation.adapted_mean(ballot, problem)
        if self.target.classes:
            allow_for_blanks(ballot, self.cases.schema, problem)
        return vote(ballot)

    cdef int weigh_classes(
        self, Ballot* ballot, const Search* search, const Problem* problem
    ) except -1 nogil:
        """Fill in the ballot's probability of every code. There must be a voter."""
        cdef bint is_restricted = restricts_classes(&search.question, self.target.axis)
        cdef double total = 0
        cdef int code
        allow_for_blanks(ballot, self.cases.schema, problem)
        count_chances(ballot)
        if self.adaptation is not None:
            self.adaptation.adjust_chances(ballot, problem)
        if not is_restricted and not self.balanced:
            # Rounding can take a unanimous vote just past 1, which scikit-learn's scores refuse.
            for code in range(self.target.census.codes):
                ballot.chances[code] = min(ballot.chances[code], 1.0)
            return 0
        if is_restricted:
            keep_to_voters(ballot)  # the prior must not bring back a class that a filter rules out
        for code in range(self.target.census.codes):
            if self.balanced and ballot.chances[code] > 0:
                ballot.chances[code] /= frequency(ballot, code)
            total += ballot.chances[code]
        for code in range(self.target.census.codes):
            ballot.chances[code] /= total
        return 0

    cdef bint show_distances(self, Search* search) noexcept nogil:
        """Give the voters the distances that their reasons add up to. True if that may reorder them."""
        return False

    # Changes call these.

    cdef int arriving(self, double* row) except -1:
        """A new case is about to be offered to the placement."""
        return 0

    cdef int learn(self, const double* row) except -1:
        """A valid case was offered, and is not yet stored."""
        return 0

    cdef int revising(self, const double* old, const double* new) except -1:
        return 0

    cdef int entered(self, const double* row) except -1:
        return 0 if self.adaptation is None else self.adaptation.entered(row)

    cdef Predictor find_voters(self, Query query, object k):
        """Leave the voters on one query as its hits, and return the predictor that chose them."""
        cdef Predictor rule = self.rule_for(query, k)
        ask_among_solved(query)
        rule.pose(&query.search)
        run_search(&query.search)
        rule.choose(&query.search)
        return rule
