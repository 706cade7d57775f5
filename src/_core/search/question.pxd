# What a search is asked. The search only reads it.

from libc.math cimport fabs, rint

from dacl._core.search.distances cimport (
    CYCLIC, LINEAR, SHAPED, Shape, Term, at_most_one, coordinate_distances, is_plain, local_distance,
    rounding_of, special_distance, weigh, weighted_mean, with_allowance,
)
from dacl._core.search.filters cimport Filter, any_value, passes_all
from dacl._core.search.result cimport tie_key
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
    const int* listed  # when not NULL, the slots of the few cases that can pass the filters
    int listed_count
    # When not NULL, this is given the Search, runs it as often as it needs, and chooses among its hits.
    int (*select)(void* search) except -1 nogil
    void* asker  # what `select` needs to know


cdef inline double distance_to(const Question* question, const double* row) noexcept nogil:
    """The distance from the query to a row. A query that asks nothing is at 0 from every row."""
    cdef const Term* term
    cdef double total = 0
    cdef int i
    if question.index.coordinates:
        coordinate_distances(question.terms, question.term_count, &row, 1, question.squared, &total)
        return total
    for i in range(question.term_count):
        term = &question.terms[i]
        total += weigh(term, local_distance(term, row + term.axis), question.squared)
    return weighted_mean(total, question.weight, question.squared)


cdef inline void distances_side_by_side(
    const Question* question, const double** rows, Py_ssize_t count, double* distances
) noexcept nogil:
    """`distance_to` for several rows. Going term by term lets their arithmetic overlap."""
    cdef Term term
    cdef bint squared = question.squared
    cdef double local
    cdef Py_ssize_t i, t
    if question.index.coordinates:
        for i in range(0, count - 3, 4):
            coordinate_distances(question.terms, question.term_count, rows + i, 4, squared, distances + i)
        for i in range(count - count % 4, count):
            distances[i] = distance_to(question, rows[i])
        return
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


cdef inline bint ties_are_exact(const Question* question) noexcept nogil:
    """A KDTree has no weights or scales to blur a tie, unless it scales its points for the cosine."""
    return question.index.coordinates and not question.index.store.notes


cdef inline double key_of(const Question* question, double distance) noexcept nogil:
    """What cases are ranked by."""
    return distance if ties_are_exact(question) else tie_key(distance)


cdef inline double rounding_in(const Term* term) noexcept nogil:
    """How far the rounding of the values that people typed may have moved a local distance."""
    if term.kind != LINEAR and term.kind != SHAPED and term.kind != CYCLIC:
        return 0
    cdef const Shape* shape = <const Shape*>term.operand
    cdef double scale = min(shape.spans[0], shape.spans[1]) or term.scale
    return 2 * rounding_of(shape.digits) * (fabs(term.value) / scale + 1) * (1 + (term.kind == CYCLIC))


cdef inline double radius_as_typed(const Question* question) noexcept nogil:
    """The radius, wide enough to hold a case that lies on it as typed: 0.4 is 0.15 from 0.25."""
    cdef double allowance = 0, rounding = rounding_of(53)
    cdef const Term* term
    cdef int i
    if question.radius > 1e6 or rint(question.radius * 1e9) / 1e9 != question.radius:
        return question.radius  # so many digits were computed and not typed, and each of them counts
    for i in range(question.term_count):
        term = &question.terms[i]
        if question.index.coordinates:
            allowance += 2 * rounding * fabs(term.value)
        else:
            allowance += weigh(term, rounding_in(term), question.squared)
    if not question.index.coordinates:
        allowance = weighted_mean(allowance, question.weight, question.squared) * (1 + question.radius)
    allowance += question.radius * rounding * (4 + question.term_count)
    return with_allowance(question.radius, allowance)


cdef inline bint passes_filters(const Question* question, const double* row) noexcept nogil:
    return passes_all(question.filters, question.filter_count, row)


cdef inline Filter* require_value(Question* question, int axis) noexcept nogil:
    """Add a filter that only a missing cell fails, and return it for the caller to narrow."""
    question.filters[question.filter_count] = any_value(axis)
    question.filter_count += 1
    return &question.filters[question.filter_count - 1]


cdef inline void take_values(Question* question, const double* row) noexcept nogil:
    """Ask the same plain terms with the values of a row."""
    cdef int i
    for i in range(question.term_count):
        question.terms[i].value = row[question.terms[i].axis]
