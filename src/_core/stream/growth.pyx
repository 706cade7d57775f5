"""What an upkeep policy may ask about a sub-library that has just grown."""

from libc.string cimport memcpy

from dacl._core.encoding.query cimport Query
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.search.searcher cimport run_search
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport Index, row_at
from dacl._core.tree.store cimport append_rows


cdef enum:
    SAMPLE = 2048
    QUERIES = 32
    NODE_WORK = 64  # a node's sixteen bounds tests take about as long as this many cases


cdef Growth growth_of(Predictor predictor, Cluster cluster, int group):
    cdef Growth growth = Growth.__new__(Growth)
    growth.predictor, growth.group, growth.id, growth.size = predictor, group, cluster.id, cluster.size
    growth.arrivals, growth.disturbances = cluster.arrivals, cluster.disturbances
    return growth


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
        """Count the work of another index, in cases visited for each query.

        The latest cases stand for recent queries, and are asked of a sample of the others.

        Args:
            **settings: The `IndexSettings` that differ from the sub-library's present ones.
        """
        if self.predictor is None:
            raise RuntimeError("a sub-library can be tried only while its policy is deciding")
        cdef CaseBase cases = self.predictor.cases
        cdef const Index* index = &cases.forest.index
        cdef const int[::1] slots = cases.forest.slots_of(self.group)
        cdef int asked = min(QUERIES, (slots.shape[0] + 1) // 2), rest = slots.shape[0] - asked
        cdef int count = min(rest, SAMPLE), i
        cdef int64_t work = 0
        cdef Query query
        cdef Forest trial = Forest(index.width, False)
        cases.schema.describe(&trial.index)
        trial.configure(0, cases.forest.settings(self.group) | settings)
        append_rows(&trial.index.store, count)
        for i in range(count):
            memcpy(
                row_at(&trial.index.store, i), row_at(&index.store, slots[<int64_t>i * rest // count]),
                index.width * sizeof(double),
            )
        trial.add_many(0, None)
        for i in range(rest, slots.shape[0]):
            query = cases.ask_with(row_at(&index.store, slots[i]))
            query.search.question.index = &trial.index
            query.set_k(self.predictor.k)
            run_search(&query.search)
            work += query.search.result.cases + NODE_WORK * query.search.result.nodes
            cases.finish_quietly(query)
        return <double>work / asked
