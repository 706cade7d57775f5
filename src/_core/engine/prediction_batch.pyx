"""A prediction for each row of a table, without the GIL."""

from libc.stdlib cimport free, malloc

import numpy as np

from dacl._core.encoding.category_column cimport CategoryColumn
from dacl._core.encoding.query cimport Query
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.predictor cimport Predictor, require_classes, required_target
from dacl._core.engine.reuse cimport Share, tally, vote
from dacl._core.engine.rwlock cimport pause_now_and_then
from dacl._core.engine.table_batch cimport TableBatch
from dacl._core.search.searcher cimport Search
from dacl._core.tree.layout cimport Store, row_at


cdef class PredictionBatch(TableBatch):
    """Keeps each query's solution, or the shares of its classes, in place of its matches."""

    cdef Predictor rule
    cdef double[::1] solutions
    cdef int[::1] examples  # the slot of a case of each winning class
    cdef double[:, ::1] shares  # None unless they are wanted
    cdef int[::1] places  # the column of `shares` for each class's code

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        TableBatch.pose(self, search, row)
        self.rule.pose(search)

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        cdef const Store* store = &search.question.index.store
        cdef Share* shares
        cdef int i
        self.rule.choose(search)
        if self.shares is None:
            self.solutions[row] = vote(
                store, self.rule.target, search.result.hits, search.result.count, &self.examples[row]
            )
            return 0
        shares = <Share*>malloc((search.result.count + 1) * sizeof(Share))
        if shares == NULL:
            raise MemoryError()
        for i in range(tally(store, self.rule.target, search.result.hits, search.result.count, shares)):
            self.shares[row, self.places[<int>shares[i].code]] = shares[i].share
        free(shares)
        return 0


cdef PredictionBatch batch_for(Predictor predictor, Py_ssize_t size, dict table, object k, dict options):
    required_target(predictor.cases.schema)
    cdef Query query = predictor.cases.begin_query(options)
    cdef Predictor rule = predictor.rule_for(query, k)
    cdef PredictionBatch batch = PredictionBatch(predictor.cases, query, size)
    batch.rule, batch.shares = rule, None
    batch.ask_table(table)
    return batch


def predict_table(
    Predictor predictor not None, Py_ssize_t size, dict table not None, k, dict options, workers
):
    """An array of means, or a list of classes with None where no case has a solution."""
    cdef PredictionBatch batch = batch_for(predictor, size, table, k, options)
    cdef CaseBase cases = predictor.cases
    cdef const Store* store = &cases.forest.index.store
    batch.solutions, batch.examples = np.empty(size), np.empty(size, np.intc)
    if batch.blank is not None:
        batch.solutions.base[batch.blank], batch.examples.base[batch.blank] = np.nan, -1
    batch.run(workers)
    if not predictor.target.classes:
        return batch.solutions.base
    cdef list classes = []
    cdef Py_ssize_t row
    for row in range(size):
        pause_now_and_then(row)
        if batch.examples[row] < 0:
            classes.append(None)
        else:
            classes.append(cases.schema.target.value(store, row_at(store, batch.examples[row])))
    return classes


def share_table(
    Predictor predictor not None, Py_ssize_t size, dict table not None, list classes not None, k,
    dict options, workers,
):
    """The shares of the vote, with a column for each of `classes`, which must list them all."""
    cdef PredictionBatch batch = batch_for(predictor, size, table, k, options)
    require_classes(predictor.cases.schema)
    target = predictor.cases.schema.target
    batch.places = np.zeros(len(target.categories) + 1, np.intc)
    for place, value in enumerate(classes):
        batch.places[(<CategoryColumn?>target).find(value)] = place
    batch.shares = shares = np.zeros((size, len(classes) or 1))
    batch.run(workers)
    return shares[:, :len(classes)]
