cimport cython
from libc.stdint cimport int64_t

from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.voting cimport Target


cdef enum:
    REMEMBERED = 448  # errors
    TAILS = 5  # the worst half of the errors, the worst quarter, and so on
    BETS = 20  # on each tail, a bold one and a mild one, for errors of each sign


@cython.final
cdef class Monitor:
    cdef int64_t since  # the id of the first case that may vote
    cdef int64_t watched  # errors since then
    cdef double errors[REMEMBERED]  # a ring, as is the next
    cdef int64_t ids[REMEMBERED]
    cdef double evidence[BETS]

    cdef void restart(self, int64_t since) noexcept
    cdef bint sees_drift(self, CaseBase cases, Target target, const double* row) except -1
    cdef double error_on(self, CaseBase cases, Target target, const double* row) except? -1
    cdef double rarity_of(self, double error, bint signed_errors) noexcept
    cdef bint bet_on(self, double error, double rarity) noexcept
    cdef dict state(self)
    cdef int restore(self, state) except -1
