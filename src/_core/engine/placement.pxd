from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.case_base cimport CaseBase


cdef enum:
    DECLINED = -1
    NO_SLOT = -1


cdef class Placement:
    cdef CaseBase cases
    cdef int notes  # how many numbers it keeps beside each case
    cdef bint one_by_one  # whether the rows of a table must be offered singly
    cdef bint sheds_columns  # whether columns leave with their last case

    cdef int check_schema(self, Schema schema) except -1
    cdef int admit(self, double* row, list originals) except -2
    cdef object groups_for(self, int first, object saved)
    cdef int regroup(self, const double* old, const double* new, int group, list originals) except -1
    cdef int entered(self, const double* row, int group) except -1
    cdef int left(self, const double* row, int group) except -1
    cdef int reshaped(self) except -1
    cdef int refenced(self) except -1
    cdef int next_to_forget(self) except -2
    cdef int tidy(self, bint forgot) except -1
