from libc.stdint cimport int64_t

from dacl._core.search.searcher cimport Search
from dacl._core.engine.table_batch cimport ReuseBatch


cdef enum:
    RULES = 36  # two weightings, six recencies, three values of k


cdef class Forecaster:
    cdef public bint active
    cdef int target
    cdef bint voting
    cdef int ks[3]
    cdef bytes free_weights
    cdef double[::1] emphasis  # a factor on each column's weight
    cdef int64_t newest  # the latest case to have had a solution
    cdef int64_t offered
    cdef int64_t lessons
    cdef int leader
    cdef double losses[RULES]
    cdef double spacing[2]  # the usual distance to the nearest case, under each weighting
    cdef double usual_loss
    cdef double recent_loss
    cdef double usual_step

    cdef bint ready(self) noexcept nogil
    cdef bint wants_lesson(self) noexcept nogil
    cdef void emphasise(self, Search* search) noexcept nogil
    cdef int forecast(self, Search* search) except -1 nogil
    cdef int learn(self, Search* search, double solution, int64_t newest) except -1
    cdef void elect(self, double loss) noexcept nogil


cdef class ForecastBatch(ReuseBatch):
    cdef Forecaster forecaster
