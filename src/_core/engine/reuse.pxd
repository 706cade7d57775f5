from libc.stdint cimport int64_t

from dacl._core.engine.voting cimport Target
from dacl._core.search.searcher cimport Search


cdef enum:
    NO_CASE = -1

cdef struct LeftOut:
    # The cases that may not vote, such as the one whose own solution is being predicted.
    int64_t ids[2]  # or NO_CASE
    const unsigned char* slots  # a mask of more, or NULL
    double share  # of all cases, that the mask leaves out


cdef void ask_for_voters(Search* search, int k, const LeftOut* left_out) noexcept nogil
cdef int choose_voters(Search* search, Target target, int k, const LeftOut* left_out) except -1 nogil
cdef double solution_of(Search* search, Target target) except? -1 nogil
