"""The float64 tests of the filters that are more than ranges. filters.pxd describes them."""

from dacl._core.search.distances cimport kilometres, shared_tags


cdef bint passes_otherwise(const Filter* test, const double* row) noexcept nogil:
    if test.kind == NEGATION:
        return not passes_all(test + 1, test.size, row)
    if test.kind == IDS:
        return passes(test, row)
    cdef double x = row[test.axis]
    if x != x:
        return False
    if test.kind == CIRCLE:
        return kilometres(test.centre, row + test.axis) <= test.high
    if test.kind == ANY_SET:
        return True
    return shared_tags(test.tags, x) >= (test.tags.size if test.kind == ALL_TAGS else 1)
