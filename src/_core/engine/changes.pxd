cimport cython
from libc.stdint cimport int64_t

from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.placement cimport Placement
from dacl._core.engine.predictor cimport Predictor
from dacl._core.engine.ranges cimport Ranges
from dacl._core.tree.forest cimport Forest


@cython.final
cdef class Changes:
    cdef CaseBase cases
    cdef Placement placement
    cdef Predictor predictor
    cdef readonly Ranges ranges
    cdef object infer_columns
    cdef set emptied  # the columns that may have lost their last case
    cdef int tables  # how many are being offered row by row, and so have rows that wait

    cdef int reshape(self, Schema schema, Forest forest) except -1
    cdef int widen(self, dict table, dict hints) except -1
    cdef bytearray encode(self, dict case, list originals)
    cdef int check_key(self, const double* row, set seen, bint is_new) except -1
    cdef int enrol(self, int first, list originals) except -1
    cdef int withdraw(self, int first, list originals) except -1
    cdef int entered(self, const double* row, int group) except -1
    cdef object retain(self, object case)
    cdef object offer(self, double* row, list originals, bint learn)
    cdef int revise(self, object case_id, object changes) except -1
    cdef int replace(self, int slot, double* new, list originals) except -1
    cdef int complete(self, int slot, double* new, list originals) except -1
    cdef int regroup(self, int slot, const double* new, list originals) except -1
    cdef int trade(self, int slot, double* row, int group, list originals) except -1
    cdef int forget(self, object ids) except -1
    cdef int discard(self, int slot) except -1
    cdef int drop_originals(self, const double* row) except -1
    cdef int row_has_gone(self, const double* row) except -1
    cdef int shed_columns(self) except -1
    cdef int settle(self) except -1


cdef inline int64_t changes_to(Forest forest) noexcept:
    """A count that rises with each case that comes or goes."""
    return 2 * forest.index.store.next_id - forest.index.store.live
