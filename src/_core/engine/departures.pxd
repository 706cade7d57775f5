from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.case_base cimport CaseBase


cdef int note_emptied(CaseBase cases, const double* row, set emptied) except -1
cdef Schema without_unused(CaseBase cases, set emptied)
