"""Distances from candidate ideals to solutions, and how likely each ideal makes some preferences.

Ideals and solutions are rows in the encoding of a library, which the caller keeps from changing. The
ideal is the query, so each distance is the one that `retrieve` would report, up to rounding.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy

import numpy as np

from dacl._core.layout cimport Store, id_at, row_at
from dacl._core.logistic cimport log_sigmoid_sum
from dacl._core.query cimport Query
from dacl._core.retrieval cimport Retrieval
from dacl._core.terms cimport LINEAR, NOMINAL, Term, local_distance


cdef Query weighted_query(Retrieval library, const double[::1] weights, Py_ssize_t width):
    cdef Query query = library.begin_query(None, None)
    cdef int column
    if width != query.width or weights.shape[0] != width or width == 0:
        raise ValueError(f"rows and weights must have the library's {query.width} columns")
    for column in range(width):
        query.weights[column] = weights[column]
    return query


cdef class Sweep:
    """Measures from one ideal after another to the same solutions, a column at a time."""

    cdef Query query
    cdef const double[:, ::1] ideals
    cdef const double[:, ::1] columns
    cdef double[:, ::1] scaled  # the columns, each divided by its entry in `scales`
    cdef double[::1] scales
    cdef Py_ssize_t count

    def __cinit__(self, Retrieval library not None, weights not None, ideals not None, rows):
        self.ideals, self.columns = ideals, np.ascontiguousarray(rows.T)
        self.query = weighted_query(library, weights, self.ideals.shape[1])
        if self.columns.shape[0] != self.query.width:
            raise ValueError("the solutions and the ideals must have the same columns")
        self.scaled, self.scales = np.empty_like(self.columns), np.zeros(self.query.width)
        self.count = self.columns.shape[1]

    cdef inline int ask(self, Py_ssize_t ideal) except -1:
        if ideal & 255 == 255:
            PyErr_CheckSignals()
        if self.query.alive:
            del self.query.alive[:]
        return self.query.ask_row(&self.ideals[ideal, 0])

    cdef int measure(self, Py_ssize_t ideal, double* distances) except -1:
        cdef const Term* term
        cdef Py_ssize_t i
        self.ask(ideal)
        for i in range(self.count):
            distances[i] = 0
        for i in range(self.query.search.term_count):
            term = &self.query.search.terms[i]
            self.add(term, term.weight / self.query.search.weight, distances)
        return 0

    cdef inline int add(self, const Term* term, double share, double* distances) except -1:
        cdef const double* values = &self.columns[term.column, 0]
        cdef double* scaled = &self.scaled[term.column, 0]
        cdef Py_ssize_t i, count = self.count
        cdef Term unit
        if term.kind > NOMINAL:
            for i in range(count):
                distances[i] += share * local_distance(term, values[i])
            if self.query.errors:
                raise self.query.errors[0]
            return 0
        # With a constant kind and scale, the loop compiles to vector code without a division.
        if self.scales[term.column] != term.scale:
            self.scales[term.column] = term.scale
            for i in range(count):
                scaled[i] = values[i] / term.scale
        unit.kind, unit.scale, unit.value = LINEAR, 1, term.value / term.scale
        for i in range(count):
            distances[i] += share * local_distance(&unit, scaled[i])
        return 0


def rows_of(Retrieval library not None, ids):
    """The rows of the cases with these arrival ids."""
    cdef const Store* store = &library.forest.index.store
    cdef const int[::1] slots = library._slots(ids)
    cdef double[:, ::1] rows = np.empty((slots.shape[0], store.width))
    cdef Py_ssize_t i
    for i in range(slots.shape[0]):
        memcpy(&rows[i, 0], row_at(store, slots[i]), store.width * sizeof(double))
    return rows.base


def local_distances(library, ideals, rows):
    """By ideal, row and column; 0 where the ideal asks nothing or the column is not compared."""
    compared = np.array([column.role == "attribute" for column in library._schema.columns], float)
    cdef Sweep sweep = Sweep(library, compared, ideals, rows)
    cdef double[:, :, ::1] found = np.zeros((sweep.ideals.shape[0], len(compared), sweep.count))
    cdef const Term* term
    cdef Py_ssize_t ideal, i
    for ideal in range(found.shape[0] if sweep.count else 0):
        sweep.ask(ideal)
        for i in range(sweep.query.search.term_count):
            term = &sweep.query.search.terms[i]
            sweep.add(term, 1, &found[ideal, term.column, 0])
    return found.base.transpose(0, 2, 1)


def distances(library, weights, ideals, rows):
    """The distance from each ideal to each row."""
    cdef Sweep sweep = Sweep(library, weights, ideals, rows)
    cdef double[:, ::1] found = np.empty((sweep.ideals.shape[0], sweep.count))
    cdef Py_ssize_t ideal
    for ideal in range(found.shape[0] if sweep.count else 0):
        sweep.measure(ideal, &found[ideal, 0])
    return found.base


def log_likelihoods(library, weights, ideals, rows, const double[::1] betas not None):
    """For each ideal and beta, that the first half of the rows beat the second, one for one."""
    cdef Sweep sweep = Sweep(library, weights, ideals, rows)
    cdef double[:, ::1] found = np.zeros((sweep.ideals.shape[0], betas.shape[0]))
    cdef double[::1] scratch = np.empty(sweep.count + 1)
    cdef double* margins = &scratch[0]
    cdef Py_ssize_t ideal, i, pairs = sweep.count // 2
    for ideal in range(found.shape[0] if pairs else 0):
        sweep.measure(ideal, margins)
        for i in range(pairs):
            margins[i] = margins[pairs + i] - margins[i]
        for i in range(betas.shape[0]):
            found[ideal, i] = log_sigmoid_sum(margins, pairs, betas[i])
    return found.base


def nearest(Retrieval library not None, weights not None, const double[::1] ideal not None, k):
    """The arrival ids of the `k` cases nearest to an ideal; none if it asks nothing."""
    cdef Query query = weighted_query(library, weights, ideal.shape[0])
    query.limit(k, None, "exact", None)
    query.ask_row(&ideal[0])
    if query.search.term_count == 0:
        return []
    query.run()
    return [
        id_at(&library.forest.index.store, query.search.hits[rank].slot)
        for rank in range(query.search.count)
    ]
