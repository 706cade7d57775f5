from libc.stdint cimport int64_t

from dacl._core.stream.drift cimport Forecaster
from dacl._core.mcl.sub_libraries cimport Grouped


cdef class Forecasting(Grouped):
    cdef readonly Forecaster _forecaster

    cdef int teach(self, const double* row, int64_t newest) except -1
