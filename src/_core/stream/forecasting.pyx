"""A library whose predictions follow a Forecaster, unless the caller gives k or weights."""

from libc.stdlib cimport qsort

from dacl._core.stream.drift cimport ForecastBatch
from dacl._core.tree.layout cimport row_at
from dacl._core.encoding.query cimport Query
from dacl._core.search.searcher cimport Hit, distance_to
from dacl._core.engine.table_batch cimport ReuseBatch


cdef int nearer(const void* first, const void* second) noexcept nogil:
    cdef const Hit* a = <const Hit*>first
    cdef const Hit* b = <const Hit*>second
    return (a.distance > b.distance) - (a.distance < b.distance) or a.slot - b.slot


cdef class Forecasting(Grouped):
    def __cinit__(self):
        self._forecaster = Forecaster()

    cdef int reshaped(self) except -1:
        self._forecaster.follow(self._schema)
        return Grouped.reshaped(self)

    cdef int entered(self, const double* row, int group) except -1:
        cdef int target = self._forecaster.target
        if target >= 0 and row[target] == row[target]:
            self._forecaster.newest = max(self._forecaster.newest, <int64_t>row[self._schema.width])
        return Grouped.entered(self, row, group)

    cdef int teach(self, const double* row, int64_t newest) except -1:
        """Learn from a case, as if it had been predicted when `newest` was the last one solved."""
        cdef int target = self._forecaster.target
        if target < 0 or row[target] != row[target] or newest < 0:
            return 0
        if not self._forecaster.wants_lesson():
            return 0
        cdef Query query = self.ask_with(row)
        if query.search.term_count:
            self._forecaster.learn(&query.search, row[target], newest)
        return self.done_with(query)

    cdef int seek_solution(self, Query query, object k, object search, object probe) except -1:
        if k is not None or not self._forecaster.ready() or query.search.term_count == 0:
            return Grouped.seek_solution(self, query, k, search, probe)
        query.limit(1, None, search, probe)
        self._forecaster.forecast(&query.search)
        if query.errors:
            raise query.errors.pop()
        return 0

    cdef object reuse_one(self, int wanted, asked, k, weights, where, search, probe):
        k = self._k if k is None and weights is not None else k
        return Grouped.reuse_one(self, wanted, asked, k, weights, where, search, probe)

    cdef dict shares(self, Query query):
        """Also gives the voters back their distances without age, so that their reasons add up."""
        cdef dict shares = Grouped.shares(self, query)
        cdef Hit* hits = query.search.hits
        cdef int rank
        for rank in range(query.search.count):
            hits[rank].distance = distance_to(
                &query.search, row_at(&self.forest.index.store, hits[rank].slot)
            )
        if query.search.count:
            qsort(hits, query.search.count, sizeof(Hit), nearer)
        return shares

    cdef ReuseBatch reuse_batch(self, table, k, weights, where, search, probe):
        cdef ReuseBatch plain = Grouped.reuse_batch(self, table, k, weights, where, search, probe)
        if k is not None or weights is not None or not self._forecaster.ready():
            return plain
        cdef ForecastBatch batch = ForecastBatch()
        batch.prepare(self, plain.question, plain.size)
        batch.values, batch.operands = plain.values, plain.operands
        batch.target, batch.voting, batch.forecaster = plain.target, plain.voting, self._forecaster
        return batch
