from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.reuse cimport Target
from dacl._core.search.searcher cimport Search


cdef class Predictor:
    cdef CaseBase cases
    cdef Target target
    cdef readonly object k

    cpdef set_k(self, k)
    cpdef reshaped(self)
    cdef Predictor rule_for(self, Query query, object k)
    cdef void pose(self, Search* search) noexcept nogil
    cdef int choose(self, Search* search) except -1 nogil
    cdef void show_distances(self, Search* search) noexcept
    cdef int arriving(self, double* row) except -1
    cdef int learn(self, const double* row) except -1
    cdef int revising(self, const double* old, const double* new) except -1
    cdef void entered(self, const double* row) noexcept
    cdef Predictor find_voters(self, Query query, object k)

cdef Target target_of(Schema schema) noexcept
cdef Target required_target(Schema schema) except *
cdef int require_classes(Schema schema) except -1
