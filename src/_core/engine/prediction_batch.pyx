"""A prediction for each row of a table, without the GIL."""

from cpython.object cimport PyObject

import numpy as np

from dacl._core.encoding.category_column cimport CategoryColumn
from dacl._core.encoding.query cimport Query
from dacl._core.engine.adaptation cimport Problem
from dacl._core.engine.predictor cimport (
    Predictor, ask_among_solved, class_named, example_of, require_classes, require_numbers, require_target,
)
from dacl._core.engine.rwlock cimport pause_now_and_then
from dacl._core.engine.table_batch cimport TableBatch
from dacl._core.engine.voting cimport Ballot, reach_of, spread_around
from dacl._core.search.searcher cimport Search


cdef class PredictionBatch(TableBatch):
    """Keeps each query's solution, or the chances of its classes, in place of its matches."""

    cdef Predictor rule
    cdef list values  # each query as a dict, if the adaptation needs that
    cdef double[::1] solutions
    cdef int[::1] examples  # the slot of a voter of each winning class
    cdef double[:, ::1] doubts  # None, or each query's spread and reach
    cdef double[:, ::1] chances  # None unless they are wanted
    cdef int[::1] places  # the column of `chances` for each class's code

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        TableBatch.pose(self, search, row)
        self.rule.pose(search)

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        cdef Problem problem = Problem(&self.queries[row, 0], NULL, NULL)
        cdef Ballot ballot
        cdef int code
        self.rule.choose(search)
        self.rule.open(&ballot, search)
        if ballot.count == 0:
            return 0
        if self.chances is not None:
            self.rule.weigh_classes(&ballot, search, &problem)
            for code in range(ballot.target.census.codes):
                if ballot.chances[code] > 0:
                    self.chances[row, self.places[code]] = ballot.chances[code]
            return 0
        if self.values is not None:
            with gil:
                problem.values = <PyObject*>self.values[row]
        self.solutions[row] = self.rule.estimate(&ballot, search, &problem)
        if ballot.target.classes:
            self.examples[row] = example_of(&ballot, self.solutions[row])
        elif self.doubts is not None:
            self.doubts[row, 0] = spread_around(&ballot, self.solutions[row])
            self.rule.show_distances(search)
            self.doubts[row, 1] = reach_of(search.result.hits, search.result.count)
        return 0

    cdef int keep_values(self, dict table) except -1:
        listed = {
            name: table[name] if type(table[name]) is list else table[name].tolist()
            for name in self.rule.adaptation.names if name in table
        }
        preferred = {} if self.query.preferred is None else self.query.preferred.values
        self.values = [{name: listed[name][row] for name in listed} | preferred for row in range(self.size)]
        return 0


cdef PredictionBatch batch_for(Predictor predictor, Py_ssize_t size, dict table, object k, dict options):
    require_target(predictor.cases.schema)
    cdef Query query = predictor.cases.begin_query(options)
    cdef Predictor rule = predictor.rule_for(query, k)
    ask_among_solved(query)
    cdef PredictionBatch batch = PredictionBatch(predictor.cases, query, size)
    batch.rule, batch.chances, batch.doubts = rule, None, None
    batch.solutions, batch.examples = np.full(size, np.nan), np.empty(size, np.intc)
    batch.ask_table(table)
    if rule.adaptation is not None and rule.adaptation.needs_values:
        batch.keep_values(table)
    return batch


def predict_table(
    Predictor predictor not None, Py_ssize_t size, dict table not None, k, dict options, workers
):
    """An array of means, or a list of classes with None where no case has a solution."""
    cdef PredictionBatch batch = batch_for(predictor, size, table, k, options)
    batch.run(workers)
    if not predictor.target.classes:
        return batch.solutions.base
    cdef list classes = []
    cdef Py_ssize_t row
    for row in range(size):
        pause_now_and_then(row)
        if batch.solutions[row] != batch.solutions[row]:
            classes.append(None)
        else:
            classes.append(class_named(predictor.cases, batch.solutions[row], batch.examples[row]))
    return classes


def estimate_table(
    Predictor predictor not None, Py_ssize_t size, dict table not None, k, dict options, workers
):
    """The means, and a row with the spread and the reach of each: what an interval is made of."""
    require_numbers(predictor.cases.schema)
    cdef PredictionBatch batch = batch_for(predictor, size, table, k, options)
    batch.doubts = np.full((size, 2), np.nan)
    batch.run(workers)
    return batch.solutions.base, batch.doubts.base


def chance_table(
    Predictor predictor not None, Py_ssize_t size, dict table not None, list classes not None, k,
    dict options, workers,
):
    """The probabilities, with a column for each of `classes`, which must list them all."""
    cdef PredictionBatch batch = batch_for(predictor, size, table, k, options)
    require_classes(predictor.cases.schema)
    target = predictor.cases.schema.target
    batch.places = np.zeros(len(target.categories) + 1, np.intc)
    for place, value in enumerate(classes):
        batch.places[(<CategoryColumn?>target).find(value)] = place
    batch.chances = chances = np.zeros((size, len(classes) or 1))
    batch.run(workers)
    return chances[:, :len(classes)]
