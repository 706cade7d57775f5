# What a case must be for a search to find it, in float64. The kernels test in float32 first.

from libc.math cimport INFINITY

from dacl._core.search.distances cimport TagSet, shared_tags


cdef struct Filter:
    int axis
    double low
    double high
    int count  # when not 0, the cell must also be one of `values`
    const double* values  # ascending
    const TagSet* tags  # when not NULL, the cell must share a tag with it
    unsigned bits  # when not 0, a box must show one of these


cdef inline Filter any_value(int axis) noexcept nogil:
    """The filter that every cell but a missing one passes."""
    return Filter(axis=axis, low=-INFINITY, high=INFINITY, count=0, values=NULL, tags=NULL, bits=0)


cdef inline bint passes(const Filter* test, const double* row) noexcept nogil:
    cdef double x = row[test.axis]
    cdef int low = 0, high = test.count, middle
    if not test.low <= x <= test.high:
        return False
    if test.tags != NULL:
        return shared_tags(test.tags, x) > 0
    while high - low > 1:
        middle = (low + high) >> 1
        if test.values[middle] <= x:
            low = middle
        else:
            high = middle
    return test.count == 0 or test.values[low] == x
