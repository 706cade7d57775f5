from libc.stdint cimport int64_t

from dacl._core.tree.forest cimport Forest
from dacl._core.engine.case_base cimport Retrieval


cdef enum:
    DECLINED = -1


cdef class Changes(Retrieval):
    # Hooks for libraries that are made of sub-libraries. Rows have the store's layout.
    cdef int admit(self, double* row) except -2
    cdef int regroup(self, const double* old, double* new, int group) except -1
    cdef int entered(self, const double* row, int group) except -1
    cdef int left(self, const double* row, int group) except -1
    cdef int settle(self) except -1
    cdef int reshaped(self) except -1

    cdef tuple widen(self, list columns)
    cdef tuple widen_for(self, dict case)
    cdef int restore(self, tuple before) except -1
    cdef bytearray blank_row(self)
    cdef int put_case(self, double* row, dict case, list kept) except -1
    cdef int check_key(self, const double* row, set seen) except -1
    cdef int keep_originals(self, list kept, int64_t case_id) except -1
    cdef object keep(self, double* row, list kept)
    cdef int discard(self, int slot) except -1
    cdef int drop_row(self, const double* row) except -1
    cdef int enrol(self, int first, list kept) except -1
    cdef int withdraw(self, int first, list kept) except -1
    cdef int touch(self, int64_t case_id) except -1


cdef inline int64_t changes_to(Forest forest) noexcept:
    """A count that rises with each case that comes or goes."""
    return 2 * forest.index.store.next_id - forest.index.store.live
