from dacl._core.search.asked cimport Callback
from dacl._core.search.distances cimport Costs


cdef class Operand:
    cdef const void* pointer


cdef class CostRow(Operand):
    cdef Costs costs
    cdef const double[::1] exact
    cdef const float[::1] narrow


cdef class Comparison(Operand):
    cdef Callback callback
    cdef object name, function, value
    cdef list categories, errors
    cdef dict memo
