from libc.stdint cimport int64_t

from dacl._core.engine.case_base cimport CaseBase


cdef bint follows_a_sort(CaseBase cases, int64_t first) except -1
