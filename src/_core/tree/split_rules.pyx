"""Where an axis is cut: NIAR, AvKd and the median, after Orduña Cabrera (2015).

Each rule takes the first `count` of some values, and gives the value at or below which cases go left.

The standard k-d tree cuts at the median, which balances the sides but needs a sort. The average k-d
tree (AvKd) cuts at the mean, which takes one pass and follows the gaps in skewed data. NIAR, the
nearest instance to the average root, moves that cut to the case nearest to the mean, so that a real
case stands at each split.
"""

from libc.math cimport INFINITY, fabs, isfinite
from libc.stdlib cimport qsort

from dacl._core.tree.layout cimport AVKD, NIAR


cdef double mean_of(const double[::1] values, int count) noexcept nogil:
    """The mean, or any one of the values if their sum overflows."""
    cdef double total = 0
    cdef int i
    for i in range(count):
        total += values[i]
    return total / count if isfinite(total) else values[0]


cdef inline double avkd(const double[::1] values, int count) noexcept nogil:
    return mean_of(values, count)


cdef inline double niar(const double[::1] values, int count) noexcept nogil:
    """The value nearest to the mean; of two that are as near, the lower."""
    cdef double mean = mean_of(values, count), nearest = values[0]
    cdef int i
    for i in range(1, count):
        if fabs(values[i] - mean) <= fabs(nearest - mean):
            if fabs(values[i] - mean) < fabs(nearest - mean) or values[i] < nearest:
                nearest = values[i]
    return nearest


cdef int ascending(const void* a, const void* b) noexcept nogil:
    return ((<double*>a)[0] > (<double*>b)[0]) - ((<double*>a)[0] < (<double*>b)[0])


cdef inline double median(double[::1] values, int count) noexcept nogil:
    qsort(&values[0], count, sizeof(double), ascending)
    return values[(count - 1) // 2]


cdef double split_value(SplitRule rule, double[::1] values, int count) noexcept nogil:
    """A rule's cut through values that are not all the same. It leaves neither side empty."""
    cdef double cut, highest = -INFINITY, second_highest = -INFINITY
    cdef int i
    if rule == NIAR:
        cut = niar(values, count)
    elif rule == AVKD:
        cut = avkd(values, count)
    else:
        cut = median(values, count)
    for i in range(count):
        highest = max(highest, values[i])
    for i in range(count):
        if values[i] <= cut < highest:
            return cut
        if values[i] < highest:
            second_highest = max(second_highest, values[i])
    return second_highest
