"""What an upkeep policy may ask about a sub-library that has just grown."""

cimport cython
from libc.math cimport INFINITY, floor

import numpy as np

from dacl._core.encoding.query cimport Query
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.excerpt cimport excerpt_of
from dacl._core.search.result cimport Result
from dacl._core.search.searcher cimport ask_for, run_search
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport EXACT, PER_TREE, Leaf, Store, Strategy, row_at
from dacl._core.tree.store cimport find_slot


cdef enum:
    MOST_QUERIES = 128
    CASES_PER_QUERY = 8  # the least, so that holding the queries out leaves the tree much as it is
    # Bounding a node's children, and entering a leaf, take about as long as reading this many cases.
    # Sifting makes many of those cases cheap, so lower figures would favour leaves that are too small.
    NODE_WORK = 160
    LEAF_WORK = 64

cdef double GOLDEN = 0.6180339887498949  # its multiples cover a range evenly, and keep to no period


cdef Growth growth_of(Predictor predictor, Cluster cluster, int group):
    cdef Growth growth = Growth.__new__(Growth)
    growth.predictor, growth.group, growth.id, growth.size = predictor, group, cluster.id, cluster.size
    growth.arrivals, growth.disturbances = cluster.arrivals, cluster.disturbances
    return growth


def review_as_new(review, Predictor predictor not None, int group, meta_case_id):
    """Ask an upkeep policy about a sub-library, as if all its cases had just arrived."""
    cdef Growth growth = Growth.__new__(Growth)
    growth.predictor, growth.group, growth.id = predictor, group, meta_case_id
    growth.arrivals = growth.size = predictor.cases.forest.tree(group).size
    try:
        return review(growth)
    finally:
        growth.predictor = None


cdef inline int64_t spread_over(int64_t count, int turn) noexcept:
    return <int64_t>(count * (turn * GOLDEN - floor(turn * GOLDEN)))


@cython.final
@cython.internal
cdef class Trial:
    """A tree of other settings over copies of some cases, which counts the work of queries."""

    cdef CaseBase cases
    cdef Forest forest
    cdef size_t[::1] trace
    cdef int k

    def __cinit__(self, Predictor predictor not None, const int[::1] slots, dict settings):
        self.cases, self.k = predictor.cases, predictor.k
        cdef const Store* store = &self.cases.forest.index.store
        self.forest = excerpt_of(self.cases.schema, store, slots, notes=0)
        self.trace = np.empty(2 * slots.shape[0] + 1, np.uintp)
        self.forest.locate_columns(self.cases.schema.axes_of)
        self.forest.configure(0, settings)
        self.forest.add_many(0, None)

    cdef int64_t work(self, int slot, double radius, Strategy strategy) except -1:
        """The work of finding the cases nearest to one of the library's, within a radius."""
        cdef Query query = self.cases.ask_with(row_at(&self.cases.forest.index.store, slot))
        cdef Result* result = &query.search.result
        query.search.question.index, query.search.question.radius = &self.forest.index, radius
        query.search.question.strategy = strategy
        ask_for(&query.search, self.k)
        result.trace = <const Leaf**>&self.trace[0]
        try:
            run_search(&query.search)
        finally:
            result.trace = NULL
        cdef int64_t work = result.cases + LEAF_WORK * result.traced
        if not query.search.scratch.approximate:  # those searches follow the splits, and bound no boxes
            work += NODE_WORK * result.nodes
        self.cases.finish_quietly(query)
        return work

    cdef int64_t work_of_outsider(self, int slot) except -1:
        """A query from another sub-library comes with the ball that its own has given it."""
        cdef Query query = self.cases.ask_with(row_at(&self.cases.forest.index.store, slot))
        cdef const Result* result = &query.search.result
        ask_for(&query.search, self.k + 1)
        run_search(&query.search)
        cdef double radius = result.hits[result.count - 1].distance if result.count else INFINITY
        self.cases.finish_quietly(query)
        # If it gets no further than the root, the box around the whole tree would mostly have kept it out.
        return self.work(slot, radius, PER_TREE) if self.work(slot, radius, EXACT) > NODE_WORK else 0


cdef class Growth:
    """A sub-library that has just gained a case. It is valid only until the policy returns.

    Attributes:
        id: The id of its meta-case.
        size: How many cases it holds.
        arrivals: How many it has gained since its tree was built.
        disturbances: The sum, over those, of the share of their numbers that lay a standard
            deviation or more from the mean.
    """

    def work(self, **settings):
        """Build another index, and count its work in cases measured for each query.

        Some of the latest cases are held out, and stand for recent queries. Those of other
        sub-libraries count too, for the work that they would do in this one.

        Args:
            **settings: The `IndexSettings` that differ from the sub-library's present ones.
        """
        if self.predictor is None:
            raise RuntimeError("a sub-library can be tried only while its policy is deciding")
        cdef Forest forest = self.predictor.cases.forest
        cdef const Store* store = &forest.index.store
        slots = forest.slots_of(self.group)
        cdef int size = len(slots), recent = max(1, min(self.arrivals, size)), turn, slot
        cdef int turns = max(1, min(MOST_QUERIES, size // CASES_PER_QUERY))
        asked = np.unique([size - 1 - spread_over(recent, turn) for turn in range(turns)])
        settings = forest.settings(self.group) | settings
        cdef Trial trial = Trial(self.predictor, np.delete(slots, asked), settings)
        cdef double own = 0, foreign = 0
        for slot in slots[asked]:
            own += trial.work(slot, INFINITY, PER_TREE)
        cdef int64_t latest = <int64_t>store.live * recent // size
        cdef int outsiders = 0
        for turn in range(2 * turns):
            slot = find_slot(store, store.next_id - 1 - spread_over(latest, turn))
            if slot >= 0 and forest.group_at(slot) != self.group:
                foreign, outsiders = foreign + trial.work_of_outsider(slot), outsiders + 1
        return own / len(asked) + foreign / max(1, outsiders) * (store.live - size) / size
