cimport cython
from libc.stdint cimport int64_t

from dacl._core.engine.case_base cimport CaseBase
from dacl._core.mcl.ranking cimport Ranking


@cython.final
cdef class Worths:
    cdef CaseBase cases
    cdef Ranking ranking  # None for as long as worth has only risen with arrival
    cdef int64_t latest_id
    cdef double latest_worth

    cdef double at(self, int slot) noexcept
    cdef int entered(self, const double* row) except -1
    cdef int left(self, const double* row) except -1
    cdef int set(self, int slot, double worth) except -1
    cdef int rank(self, const double* row) except -1
    cdef int rank_all(self) except -1
    cdef int least(self) except -1

cdef double checked_worth(object worth) except? -1
