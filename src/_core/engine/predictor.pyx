"""A predictor chooses the cases that vote on a query, and may learn from the cases that arrive.

This one takes the k nearest, and learns nothing. stream/drift.pyx also considers their age.
"""

from dacl._core.engine.reuse cimport choose_voters
from dacl._core.search.searcher cimport run_search
from dacl._core.tree.layout cimport CODES

from dacl.checks import positive_integer


cdef Target target_of(Schema schema) noexcept:
    if schema.target is None:
        return Target(-1, False)
    return Target(schema.target.axis, schema.target.content == CODES or not schema.target.decided)


cdef Target required_target(Schema schema) except *:
    if schema.target is None:
        raise ValueError("this library has no target to predict; name one with target=")
    return target_of(schema)


cdef int require_classes(Schema schema) except -1:
    if not required_target(schema).classes:
        raise ValueError(
            f"{schema.target.name!r} is averaged, so it has no class probabilities; "
            'pass task="classification" to vote on it'
        )
    return 0


cdef class Predictor:
    def __cinit__(self, CaseBase cases not None, k, *arguments, **options):
        self.cases, self.target, self.k = cases, target_of(cases.schema), positive_integer("k", k)

    def serve(self, CaseBase cases not None):
        """Go on with another case base, which is about to take over the cases of this one."""
        self.cases = cases

    cpdef set_k(self, k):
        self.k = positive_integer("k", k)

    cpdef reshaped(self):
        """The columns or their weights have changed."""
        self.target = target_of(self.cases.schema)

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

    cdef void show_distances(self, Search* search) noexcept:
        """After the vote, give the voters the distances that their reasons add up to."""

    # Changes call these.

    cdef int arriving(self, double* row) except -1:
        """A new case is about to be offered to the placement."""
        return 0

    cdef int learn(self, const double* row) except -1:
        """A valid case was offered, and is not yet stored."""
        return 0

    cdef int revising(self, const double* old, const double* new) except -1:
        return 0

    cdef void entered(self, const double* row) noexcept:
        pass

    cdef Predictor find_voters(self, Query query, object k):
        """Leave the voters on one query as its hits, and return the predictor that chose them."""
        cdef Predictor rule = self.rule_for(query, k)
        rule.pose(&query.search)
        run_search(&query.search)
        rule.choose(&query.search)
        return rule
