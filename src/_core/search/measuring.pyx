"""The float64 kernels: from one query to cases that the caller has chosen, with no tree."""

from dacl._core.search.distances cimport Term, local_distance
from dacl._core.search.question cimport distance_to
from dacl._core.tree.layout cimport row_at


cdef void distances_to(const Question* question, const int[::1] slots, double[::1] found) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(slots.shape[0]):
        found[i] = distance_to(question, row_at(&question.index.store, slots[i]))


cdef void local_distances_to(
    const Question* question, const int[::1] slots, const Py_ssize_t[::1] places, float[:, ::1] found
) noexcept nogil:
    """Fill a row of `found` for each case, with each column's local distance at its place.

    A slot or a place of -1 is passed over, and so is an attribute that the query does not ask.
    """
    cdef const double* row
    cdef const Term* term
    cdef Py_ssize_t i, t
    for i in range(slots.shape[0]):
        if slots[i] < 0:
            continue
        row = row_at(&question.index.store, slots[i])
        for t in range(question.term_count):
            term = &question.terms[t]
            if places[term.column] >= 0:
                found[i, places[term.column]] = local_distance(term, row + term.axis)
