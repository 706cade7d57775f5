from libc.stdint cimport int64_t

from dacl._core.drift cimport Forecaster
from dacl._core.grouped cimport Grouped


cdef class Forecasting(Grouped):
    cdef readonly Forecaster _forecaster

    cdef int teach(self, const double* row, int64_t newest) except -1
