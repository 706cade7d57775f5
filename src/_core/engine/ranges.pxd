cimport cython
from libc.stdint cimport int64_t

from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.placement cimport Placement


@cython.final
cdef class Ranges:
    cdef CaseBase cases
    cdef Placement placement
    cdef int64_t staleness  # the changes since the fences were set
    cdef bint in_doubt  # whether some column's fences must be set again at once
    cdef bint fenced  # whether there were enough cases for fences when they were last set

    cdef void entered(self, const double* row) noexcept
    cdef void left(self, const double* row) noexcept
    cdef void keep_fences(self) noexcept
    cdef int settle(self) except -1
    cdef int expect_table(self, int first) except -1
    cdef bint is_large(self, Py_ssize_t size) noexcept
    cdef int took_table(self, Py_ssize_t size) except -1
    cdef int refresh(self, int size, bint doubted_only) except -1
    cdef void find_ends(self) noexcept
