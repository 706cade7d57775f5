"""One prediction as Python values, from a query whose voters have been found."""

from cpython.object cimport PyObject

import numpy as np

from dacl._core.engine.adaptation cimport Problem
from dacl._core.engine.predictor cimport class_named, example_of
from dacl._core.engine.voting cimport Ballot, reach_of, spread_around
from dacl._core.search.result cimport Hit, Result, tie_key
from dacl._core.search.searcher cimport sort_nearest_first


cdef inline object as_solution(Predictor rule, const Ballot* ballot, double estimate):
    if estimate != estimate:
        return None
    if rule.target.classes:
        return class_named(rule.cases, estimate, example_of(ballot, estimate))
    return estimate


cdef object solution_of(Predictor rule, Query query, dict asked):
    cdef Problem problem = Problem(query.row, <PyObject*>asked, NULL)
    cdef Ballot ballot
    rule.open(&ballot, &query.search)
    return as_solution(rule, &ballot, rule.estimate(&ballot, &query.search, &problem))


cdef list likeliest_first(const Ballot* ballot):
    """The codes that have a chance. As in `predict`, the class with the nearer voter wins a tie."""
    cdef int code, rank, count = 0, codes = ballot.target.census.codes
    cdef bytearray memory = bytearray(codes * sizeof(Hit))
    cdef Hit* order = <Hit*><char*>memory  # hits are sorted by distance and then by slot, as is needed here
    for code in range(codes):
        order[code] = Hit(-tie_key(ballot.chances[code]), ballot.count + code, code)
        count += ballot.chances[code] > 0
    for rank in reversed(range(ballot.count)):
        order[<int>ballot.solutions[rank]].slot = rank
    sort_nearest_first(order, codes)
    return [order[rank].residue for rank in range(count)]


cdef dict by_class(Predictor rule, const Ballot* ballot, list codes):
    cdef list classes = rule.cases.schema.target.coded
    return {classes[code]: ballot.chances[<int>code] for code in codes}


cdef dict chances_of(Predictor rule, Query query, dict asked):
    cdef Problem problem = Problem(query.row, <PyObject*>asked, NULL)
    cdef Ballot ballot
    rule.open(&ballot, &query.search)
    if ballot.count == 0:
        return {}
    rule.weigh_classes(&ballot, &query.search, &problem)
    return by_class(rule, &ballot, likeliest_first(&ballot))


cdef object new_order(Predictor rule, Query query):
    """Put the voters in order of their true distances, and give the ranks that they had before."""
    cdef const Result* result = &query.search.result
    cdef list slots = [result.hits[rank].slot for rank in range(result.count)]
    if not rule.show_distances(&query.search):
        return slice(None)
    ranks = {slot: rank for rank, slot in enumerate(slots)}
    return [ranks[result.hits[rank].slot] for rank in range(result.count)]


cdef tuple evidence_of(Predictor rule, Query query, dict asked):
    """The fields of `dacl.results.prediction.Evidence`."""
    cdef const Result* result = &query.search.result
    cdef Ballot ballot
    rule.open(&ballot, &query.search)
    cdef Py_ssize_t rank, count = ballot.count
    cdef double[:, ::1] grid = None
    cdef Problem problem = Problem(query.row, <PyObject*>asked, NULL)
    cdef list weights = [ballot.weights[rank] for rank in range(count)]
    cdef list solutions = [ballot.solutions[rank] for rank in range(count)]
    if rule.adaptation is not None and count:
        rows = ballot.target.census.codes if ballot.target.classes else count
        grid = np.zeros((rows, rule.adaptation.grid_width))
        problem.grid = &grid[0, 0]
    cdef double estimate = rule.estimate(&ballot, &query.search, &problem), spread = 0
    value, chances, codes = as_solution(rule, &ballot, estimate), {}, None
    if ballot.target.classes and count:
        rule.weigh_classes(&ballot, &query.search, &problem)
        codes = likeliest_first(&ballot)
        chances = by_class(rule, &ballot, codes)
        solutions = [rule.cases.schema.target.coded[<int>code] for code in solutions]
    elif count:
        spread = spread_around(&ballot, estimate)
    order, adjustments, rest = new_order(rule, query), {}, None
    if grid is not None:
        table = grid.base[order if codes is None else codes]
        for name in rule.adaptation.names:
            column = rule.cases.schema.column(name)
            if query.row[<int>column.axis] == query.row[<int>column.axis]:
                adjustments[name] = table[:, column.number]
        rest = table[:, table.shape[1] - 1]
    if type(order) is list:
        weights, solutions = [weights[rank] for rank in order], [solutions[rank] for rank in order]
    return value, chances, weights, solutions, adjustments, rest, spread, reach_of(result.hits, count)
