cimport cython
from libc.math cimport fabs

from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.voting cimport Target
from dacl._core.search.question cimport Question
from dacl._core.search.result cimport Hit


@cython.final
cdef class Emphasis:
    cdef Schema schema
    cdef double[::1] gradient  # by term
    cdef double rate
    cdef double shrinkage
    cdef double usual_step

    cdef int follow(self, Schema schema) except -1
    cdef void apply(self, Question* question) noexcept nogil
    cdef void learn(
        self, const Question* question, Target target, const Hit* voters, int count, double solution
    ) noexcept


cdef inline double loss_of(Target target, double guess, double solution) noexcept nogil:
    """1 for a wrong class, or the absolute error, capped so that sums of losses stay finite."""
    return guess != solution if target.classes else min(fabs(guess - solution), 1e150)
