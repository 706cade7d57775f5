"""Distances from candidate ideals to solutions, and how likely each ideal makes some preferences.

Ideals and solutions are rows in the encoding of a library, which the caller keeps from changing. The
ideal is the query, so each distance is the one that `retrieve` would report, up to rounding. Only
an ideal with a wild value differs: it does not widen the range, as a query would.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import numpy as np

from dacl._core.tree.layout cimport Store, lowest_of, row_at
from dacl._core.learning.logistic cimport BLOCK, MOST_DOUBLINGS, add_log_sigmoids
from dacl._core.simd.clones cimport wide_void
from dacl._core.simd.lanes cimport prefetch
from dacl._core.encoding.query cimport Query, compose
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.search.distances cimport LINEAR, Term, is_plain, local_distance
from dacl._core.search.question cimport passes_filters


cdef enum:
    AHEAD = 16  # rows that are fetched before they are tested


cdef Query weighted_query(CaseBase library, const double[::1] weights, Py_ssize_t width):
    cdef Query query = library.begin_query(None)
    cdef int column
    if width != query.width or weights.shape[0] != query.recipe.count or width == 0:
        raise ValueError(f"rows and weights must fit the library's {query.recipe.count} columns")
    for column in range(query.recipe.count):
        query.recipe.weights[column] = weights[column]
    return query


cdef wide_void add_gaps(
    double value, const double* ideals, const double* shares, double* sums, Py_ssize_t lanes
) noexcept nogil:
    # A constant kind and scale, and two loops for one, let the compiler use vectors.
    cdef double local[BLOCK]
    cdef Term unit
    cdef Py_ssize_t i
    unit.kind, unit.scale, unit.value = LINEAR, 1, value
    for i in range(lanes):
        local[i] = local_distance(&unit, ideals + i)
    for i in range(lanes):
        sums[i] += shares[i] * local[i]


@cython.final
@cython.internal
cdef class Measurer:
    """Measures from a block of ideals at a time to the same rows.

    Plain columns, of numbers, ranks or names, are the same both ways, so there a row can ask and
    the ideals can lie side by side. For the others, each ideal asks in turn.
    """

    cdef Query query  # of the columns that are not plain
    cdef const double[:, ::1] ideals
    cdef const double[:, ::1] rows
    cdef double[:, ::1] block  # by row and ideal
    cdef double[:, ::1] plain  # the axis, weight and scale of each plain column
    cdef int plain_count
    cdef bint has_special

    def __cinit__(self, CaseBase library not None, weights not None, ideals not None, rows not None):
        cdef Query query
        self.ideals, self.rows = ideals, rows
        self.query = query = weighted_query(library, weights, self.ideals.shape[1])
        if self.rows.shape[1] != query.width:
            raise ValueError("the rows and the ideals must have the same columns")
        self.block, self.plain = np.empty((len(rows) + 1, BLOCK)), np.empty((query.width, 3))
        # A row that lies within every range shows the scales.
        cdef int column
        memcpy(query.row, lowest_of(query.search.question.index), query.width * sizeof(double))
        for column in range(query.schema.ranged_count):
            if query.schema.ranged_measures[column].range.low < INFINITY:
                query.row[query.schema.ranged_measures[column].axis] = (
                    query.schema.ranged_measures[column].range.low
                )
        compose(&query.search.question, &query.recipe, query.row, query.operands)
        cdef const Term* term
        cdef double* plain
        cdef int i
        for i in range(query.search.question.term_count):
            term, plain = &query.search.question.terms[i], &self.plain[self.plain_count, 0]
            if not is_plain(term.kind) or not is_plain(query.schema.measures[term.column].kind):
                self.has_special = True
                continue
            plain[0], plain[1], plain[2] = term.axis, term.weight, term.scale
            query.recipe.weights[term.column] = 0
            self.plain_count += 1

    cdef Py_ssize_t measure(self, Py_ssize_t first) except -1:
        """Fill the block for the ideals from `first` on, and return how many those are."""
        cdef Py_ssize_t lanes = min(self.ideals.shape[0] - first, <Py_ssize_t>BLOCK), i, row
        cdef double totals[BLOCK]
        cdef double values[BLOCK]
        cdef double shares[BLOCK]
        cdef double weight, scale, x
        cdef int term, axis
        PyErr_CheckSignals()
        memset(&self.block[0, 0], 0, self.rows.shape[0] * BLOCK * sizeof(double))
        memset(totals, 0, sizeof(totals))
        for term in range(self.plain_count):
            axis, weight = <int>self.plain[term, 0], self.plain[term, 1]
            for i in range(lanes):
                x = self.ideals[first + i, axis]
                totals[i] += weight * (x == x)
        if self.has_special:
            for i in range(lanes):
                totals[i] = self.measure_special(&self.ideals[first + i, 0], i, totals[i])
        for i in range(lanes):
            totals[i] = 1 / totals[i] if totals[i] else 0
        for term in range(self.plain_count):
            axis, weight, scale = <int>self.plain[term, 0], self.plain[term, 1], self.plain[term, 2]
            for i in range(lanes):
                x = self.ideals[first + i, axis]
                values[i], shares[i] = x / scale, weight * totals[i] * (x == x)
            for row in range(self.rows.shape[0]):
                add_gaps(self.rows[row, axis] / scale, values, shares, &self.block[row, 0], lanes)
        return lanes

    cdef double measure_special(self, const double* ideal, Py_ssize_t lane, double total) except -1:
        """Start one lane of the block. Returns `total` with the weights of what the ideal asks."""
        cdef const Term* term
        cdef Py_ssize_t i, row
        del self.query.alive[:]
        self.query.ask_row(ideal)
        if self.query.search.question.term_count:
            total += self.query.search.question.weight
        for i in range(self.query.search.question.term_count):
            term = &self.query.search.question.terms[i]
            for row in range(self.rows.shape[0]):
                self.block[row, lane] += (
                    term.weight / total * local_distance(term, &self.rows[row, term.axis])
                )
        self.query.check()
        return total


def rows_of(CaseBase library not None, ids):
    """The rows of the cases with these arrival ids."""
    cdef const Store* store = &library.forest.index.store
    cdef const int[::1] slots = library.slots(ids)
    cdef double[:, ::1] rows = np.empty((slots.shape[0], store.width))
    cdef Py_ssize_t i
    for i in range(slots.shape[0]):
        memcpy(&rows[i, 0], row_at(store, slots[i]), store.width * sizeof(double))
    return rows.base


def distances(library, weights, ideals, rows):
    """The distance from each ideal to each row; 0 from an ideal that asks nothing."""
    cdef Measurer measurer = Measurer(library, weights, ideals, rows)
    cdef double[:, ::1] found = np.empty((len(ideals), len(rows)))
    cdef Py_ssize_t first, i, row
    for first in range(0, found.shape[0], BLOCK):
        for i in range(measurer.measure(first)):
            for row in range(found.shape[1]):
                found[first + i, row] = measurer.block[row, i]
    return found.base


def local_distances(library, columns, ideals, rows):
    """The same in each of some columns alone: by ideal, row and column."""
    alone = np.equal.outer(columns, range(len(library.schema.columns))).astype(np.float64)
    return np.stack([distances(library, weights, ideals, rows) for weights in alone], axis=-1)


def log_likelihoods(library, weights, ideals, rows, double beta, int doublings):
    """That the first half of the rows beat the second: by ideal, and by doubling of beta."""
    if not 0 <= doublings <= MOST_DOUBLINGS:
        raise ValueError(f"beta can be doubled at most {MOST_DOUBLINGS} times")
    cdef Measurer measurer = Measurer(library, weights, ideals, rows)
    cdef double[:, ::1] found = np.zeros((len(ideals), doublings + 1))
    cdef double* margins = &measurer.block[0, 0]
    cdef Py_ssize_t first, lanes, i, pairs = len(rows) // 2
    if pairs == 0:
        return found.base
    for first in range(0, found.shape[0], BLOCK):
        lanes = measurer.measure(first)
        for i in range(pairs * BLOCK):
            margins[i] = margins[pairs * BLOCK + i] - margins[i]
        add_log_sigmoids(margins, pairs, BLOCK, lanes, beta, doublings, &found[first, 0])
    return found.base


def passing(CaseBase library not None, where, const int64_t[::1] ids=None):
    """Of some arrival ids, or of all, those that meet conditions. The library has lost no case."""
    cdef Query query = library.begin_query({"where": where})
    cdef const Store* store = &library.forest.index.store
    cdef Py_ssize_t i, count = 0, size = store.live if ids is None else ids.shape[0]
    cdef int64_t[::1] found = np.empty(size, np.int64)
    if store.live != store.next_id:
        raise ValueError("the library must have all the cases that it was given")
    for i in range(size):
        if ids is not None and i + AHEAD < size and 0 <= ids[i + AHEAD] < store.live:
            prefetch(row_at(store, ids[i + AHEAD]))
        found[count] = i if ids is None else ids[i]
        if not 0 <= found[count] < store.live:
            raise KeyError(f"no case has the id {found[count]}")
        count += passes_filters(&query.search.question, row_at(store, found[count]))
    query.check()
    return found.base[:count]
