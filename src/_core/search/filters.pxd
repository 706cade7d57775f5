# What a case must be for a search to find it, in float64. The kernels test in float32 first.
#
# Filters lie in one array, and a case must pass them all. A negation stands before some others, and
# passes the cases that fail any of them. Alternatives are the negation of their negations.

from libc.math cimport INFINITY

from dacl._core.search.asked cimport TagSet


cdef struct Interval:
    # No cell outside `low` and `high` passes, and every one from `sure_low` to `sure_high` does.
    double low
    double high
    double sure_low
    double sure_high

cdef struct Judge:
    # Settles the cells in between, by the values that they were made from.
    bint (*passes)(void* context, const double* row) noexcept nogil
    void* context

cdef enum FilterKind:
    CELLS  # the cell lies in a range, or in one of several
    IDS  # the same for the arrival id, which the kernels do not see
    ANY_SET  # the cell is a set of tags, and not missing
    ANY_TAG
    ALL_TAGS
    CIRCLE  # the place lies at most `high` km from the centre
    NEGATION

cdef struct Filter:
    FilterKind kind
    int axis
    int size  # of a negation: how many of the filters that follow belong to it
    bint has_codes  # whether the cells are whole numbers, which float32 holds exactly
    double low
    double high
    int count  # when not 0, the cell must also be in one of `intervals`
    const Interval* intervals  # ascending, and apart
    const Judge* judge
    const TagSet* tags
    const double* centre
    unsigned bits  # when not 0, a box must show one of these; for ALL_TAGS, all


cdef bint passes_otherwise(const Filter* test, const double* row) noexcept nogil


cdef inline Filter any_value(int axis) noexcept nogil:
    """The filter that every cell but a missing one passes."""
    return Filter(
        kind=CELLS, axis=axis, size=0, has_codes=False, low=-INFINITY, high=INFINITY, count=0,
        intervals=NULL, judge=NULL, tags=NULL, centre=NULL, bits=0,
    )


cdef inline bint passes_all(const Filter* tests, int count, const double* row) noexcept nogil:
    cdef const Filter* end = tests + count
    while tests < end:
        if not (passes(tests, row) if tests.kind == CELLS else passes_otherwise(tests, row)):
            return False
        tests += 1 + tests.size
    return True


cdef inline bint passes(const Filter* test, const double* row) noexcept nogil:
    """For a filter of cells or of ids."""
    cdef double x = row[test.axis]
    cdef int low = 0, high = test.count, middle
    if not test.low <= x <= test.high:
        return False
    if test.count == 0:
        return True
    while high - low > 1:
        middle = (low + high) >> 1
        if test.intervals[middle].low <= x:
            low = middle
        else:
            high = middle
    if test.intervals[low].sure_low <= x <= test.intervals[low].sure_high:
        return True
    return x <= test.intervals[low].high and test.judge.passes(test.judge.context, row)
