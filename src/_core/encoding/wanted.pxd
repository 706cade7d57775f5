cimport cython

from dacl._core.encoding.number_column cimport NumberColumn
from dacl._core.search.filters cimport Filter, Interval, Judge
from dacl._core.tree.layout cimport Store


@cython.final
cdef class Wanted:
    cdef list lows, highs
    cdef bint whole_days
    cdef tuple exact  # the sorted low ends and the greatest high end up to each, once needed
    cdef Wanted typed  # for Decimals, once needed
    cdef bint is_typed
    # The rest serves a filter.
    cdef Judge judge
    cdef NumberColumn column
    cdef const Store* store
    cdef list errors
    cdef bytearray intervals

    cdef tuple ends(self, object low, object high)
    cdef bint includes(self, object value, int digits) except -1
    cdef Wanted as_typed(self, object decimal)
    cdef int narrow(self, Filter* test, NumberColumn column, const Store* store, list errors) except -1


cdef bytearray pass_cells(Filter* test, list cells)
cdef void pass_intervals(Filter* test, Interval* intervals, Py_ssize_t count) noexcept nogil
