from dacl._core.engine.batch cimport Batch
from dacl._core.encoding.column cimport Column, Measure
from dacl._core.encoding.query cimport Query


cdef class TableBatch(Batch):
    cdef Query query
    cdef Measure** measures
    cdef const double* weights
    cdef double[:, ::1] values
    cdef size_t[:, ::1] operands
    cdef bint rich

    cdef int ask_table(self, dict columns) except -1
    cdef int ask_cases(self, const int[::1] slots) except -1
    cdef int ask_column(self, Column column, list values) except -1


cdef class ReuseBatch(TableBatch):
    cdef int target
    cdef bint voting
    cdef double[::1] means
    cdef int[::1] winners
    cdef double[:, ::1] shares
    cdef int[::1] class_numbers
    cdef bint sharing
