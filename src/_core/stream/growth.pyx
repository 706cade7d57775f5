"""What an upkeep policy may ask about a sub-library that has just grown."""

from libc.string cimport memcpy

from dacl._core.stream.merging cimport Cluster
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport Index, row_at
from dacl._core.encoding.query cimport Query
from dacl._core.search.searcher cimport Searcher
from dacl._core.tree.store cimport append_rows


cdef enum:
    SAMPLE = 2048
    QUERIES = 32
    NODE_WORK = 64  # a node's sixteen bounds tests take about as long as this many cases


cdef Growth growth_of(Grouped library, int group):
    cdef Growth growth = Growth.__new__(Growth)
    cdef Cluster cluster = <Cluster>library.centre(group)
    growth.library, growth.group, growth.id, growth.size = library, group, cluster.id, cluster.size
    growth.arrivals, growth.disturbances = cluster.arrivals, cluster.disturbances
    return growth


cdef class Growth:
    """A sub-library that has just gained a case. It is valid only until the policy returns."""

    def work(self, **settings):
        """The work of an index with these settings, in cases visited for each query.

        The latest cases stand for recent queries, and are asked of a sample of the others.
        """
        if self.library is None:
            raise RuntimeError("a sub-library can be tried only while its policy is deciding")
        cdef const Index* index = &self.library.forest.index
        cdef const int[::1] slots = self.library.forest.slots_of(self.group)
        cdef int asked = min(QUERIES, (slots.shape[0] + 1) // 2), rest = slots.shape[0] - asked
        cdef int count = min(rest, SAMPLE), i
        cdef int64_t work = 0
        cdef Query query
        cdef Forest trial = Forest(index.width, False)
        self.library._schema.describe(&trial.index)
        trial.configure(0, self.library.forest.settings(self.group) | settings)
        append_rows(&trial.index.store, count)
        for i in range(count):
            memcpy(
                row_at(&trial.index.store, i), row_at(&index.store, slots[<int64_t>i * rest // count]),
                index.width * sizeof(double),
            )
        trial.add_many(0, NULL)
        for i in range(rest, slots.shape[0]):
            query = self.library.ask_with(row_at(&index.store, slots[i]))
            query.search.index = &trial.index
            query.limit(self.library._k, None, None, None)
            Searcher.run(query)
            work += query.search.cases + NODE_WORK * query.search.nodes
            self.library.done_with(query)
        return <double>work / asked
