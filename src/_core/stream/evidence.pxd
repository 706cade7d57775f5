from libc.stdint cimport int64_t

from dacl._core.encoding.column cimport Measure
from dacl._core.engine.voting cimport Target
from dacl._core.search.question cimport Question
from dacl._core.search.searcher cimport Search


cdef void learn_steps(const Question* question, Measure** measures, const double* previous) noexcept nogil
cdef bint is_like_the_latest(
    const Question* question, Measure** measures, Target target, int64_t newest
) noexcept nogil
cdef void drop_outdated(Search* search, Measure** measures, Target target) noexcept nogil
