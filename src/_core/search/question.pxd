# What a search is asked. The search only reads it.

from libc.math cimport fabs

from dacl._core.search.distances cimport (
    Term, at_most_one, coordinate_distance, is_plain, local_distance, special_distance, weigh,
    weighted_mean,
)
from dacl._core.search.filters cimport Filter, any_value, passes
from dacl._core.tree.layout cimport Index, Strategy


cdef enum:
    EVERY_GROUP = -1

cdef struct Question:
    const Index* index
    Term* terms
    int term_count
    double weight  # the sum of the terms' weights
    Filter* filters
    int filter_count
    bint squared  # whether the metric is Euclidean
    int k
    double radius
    Strategy strategy
    int probe  # when not 0, search only this many trees, those with the nearest meta-cases
    int group  # the only tree to search, or EVERY_GROUP


cdef inline double distance_to(const Question* question, const double* row) noexcept nogil:
    """The distance from the query to a row. A query that asks nothing is at 0 from every row."""
    cdef const Term* term
    cdef double total = 0
    cdef int i
    if question.index.coordinates:
        return coordinate_distance(question.terms, question.term_count, row, question.squared)
    for i in range(question.term_count):
        term = &question.terms[i]
        total += weigh(term, local_distance(term, row + term.axis), question.squared)
    return weighted_mean(total, question.weight, question.squared)


cdef inline void distances_side_by_side(
    const Question* question, const double** rows, Py_ssize_t count, double* distances
) noexcept nogil:
    """`distance_to` for several rows of a table. Going term by term lets their divisions overlap."""
    cdef Term term
    cdef bint squared = question.squared
    cdef double local
    cdef Py_ssize_t i, t
    for i in range(count):
        distances[i] = 0
    for t in range(question.term_count):
        term = question.terms[t]
        if is_plain(term.kind):
            for i in range(count):
                local = at_most_one(fabs(rows[i][term.axis] - term.value) / term.scale)
                distances[i] += weigh(&term, local, squared)
        else:
            for i in range(count):
                local = special_distance(&question.terms[t], rows[i] + term.axis)
                distances[i] += weigh(&term, local, squared)
    for i in range(count):
        distances[i] = weighted_mean(distances[i], question.weight, squared)


cdef inline bint passes_filters(const Question* question, const double* row) noexcept nogil:
    cdef int i
    for i in range(question.filter_count):
        if not passes(&question.filters[i], row):
            return False
    return True


cdef inline Filter* require_value(Question* question, int axis) noexcept nogil:
    """Add a filter that only a missing cell fails, and return it for the caller to narrow."""
    question.filters[question.filter_count] = any_value(axis)
    question.filter_count += 1
    return &question.filters[question.filter_count - 1]
