# What a case must be for a search to find it, in float64. The kernels test in float32 first.

from libc.math cimport INFINITY

from dacl._core.search.asked cimport TagSet
from dacl._core.search.distances cimport shared_tags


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

cdef struct Filter:
    int axis
    double low
    double high
    int count  # when not 0, the cell must also be in one of `intervals`
    const Interval* intervals  # ascending, and apart
    const Judge* judge
    const TagSet* tags  # when not NULL, the cell must share a tag with it
    unsigned bits  # when not 0, a box must show one of these


cdef inline Filter any_value(int axis) noexcept nogil:
    """The filter that every cell but a missing one passes."""
    return Filter(
        axis=axis, low=-INFINITY, high=INFINITY, count=0, intervals=NULL, judge=NULL, tags=NULL, bits=0
    )


cdef inline bint passes(const Filter* test, const double* row) noexcept nogil:
    cdef double x = row[test.axis]
    cdef int low = 0, high = test.count, middle
    if not test.low <= x <= test.high:
        return False
    if test.tags != NULL:
        return shared_tags(test.tags, x) > 0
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
