from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.adaptation cimport Adaptation, Problem
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.voting cimport Ballot, Target
from dacl._core.search.searcher cimport Search


cdef class Predictor:
    cdef CaseBase cases
    cdef Target target
    cdef readonly object k
    cdef readonly Adaptation adaptation  # or None
    cdef bint balanced
    cdef bint voting_is_fixed

    cpdef set_k(self, k)
    cpdef set_reuse(self, voting, bint voting_is_fixed, Adaptation adaptation, bint balanced)
    cpdef reshaped(self)
    cdef Predictor rule_for(self, Query query, object k)
    cdef void pose(self, Search* search) noexcept nogil
    cdef int choose(self, Search* search) except -1 nogil
    cdef int open(self, Ballot* ballot, Search* search) except -1 nogil
    cdef double estimate(self, Ballot* ballot, const Search* search, const Problem* problem) except? -1 nogil
    cdef int weigh_classes(self, Ballot* ballot, const Search* search, const Problem* problem) except -1 nogil
    cdef bint show_distances(self, Search* search) noexcept nogil
    cdef int arriving(self, double* row) except -1
    cdef int learn(self, const double* row) except -1
    cdef int revising(self, const double* old, const double* new) except -1
    cdef int entered(self, const double* row) except -1
    cdef Predictor find_voters(self, Query query, object k)

cdef int require_target(Schema schema) except -1
cdef int require_classes(Schema schema) except -1
cdef int require_numbers(Schema schema) except -1
cdef int ask_among_solved(Query query) except -1
cdef int likeliest(const Ballot* ballot) noexcept nogil
cdef int example_of(const Ballot* ballot, double code) noexcept nogil
cdef object class_named(CaseBase cases, double code, int example)
