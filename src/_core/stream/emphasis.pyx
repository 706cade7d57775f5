"""Attribute weights that are learned one case at a time, as a factor on each of the library's own.

Each case takes one gradient step on the expected loss of a soft choice among its voters, as in
neighbourhood components analysis (Goldberger, Roweis, Hinton and Salakhutdinov 2004).
"""

cimport cython
from libc.math cimport INFINITY, exp, fabs, log, sqrt

import numpy as np

from dacl._core.encoding.column cimport Measure
from dacl._core.search.distances cimport Term, local_distance, weigh
from dacl._core.search.question cimport distance_to
from dacl._core.stream.voters cimport MOST_VOTERS
from dacl._core.tree.layout cimport Store, row_at


cdef bint find_pulls(
    const Store* store, Target target, const Hit* voters, int count, double solution, double* pulls
) noexcept:
    """How much the expected loss would fall as each voter moved away. False if it would not change."""
    cdef double reach = (voters[count - 1].distance - voters[0].distance) / 2
    cdef double losses[MOST_VOTERS]
    cdef double total = 0, expected = 0, size = 0
    cdef int i
    if not reach > 0:
        return False
    for i in range(count):
        pulls[i] = exp((voters[0].distance - voters[i].distance) / reach)
        losses[i] = loss_of(target, row_at(store, voters[i].slot)[target.axis], solution)
        total += pulls[i]
        expected += pulls[i] * losses[i]
    for i in range(count):
        pulls[i] *= (losses[i] - expected / total) / total / reach
        size += fabs(pulls[i])
    return 0 < size < INFINITY


cdef void add_gradient(
    const Question* question, const double* row, double pull, double[::1] gradient
) noexcept:
    """Add the slope of one voter's distance in the logarithm of each term's weight, times its pull."""
    cdef bint squared = question.squared
    cdef double distance = distance_to(question, row), local
    cdef double level = distance * distance if squared else distance
    cdef double slope = pull / question.weight / (2 * distance if squared and distance else 1)
    cdef const Term* term
    cdef int i
    for i in range(question.term_count):
        term = &question.terms[i]
        local = local_distance(term, row + term.axis)
        gradient[i] += slope * (weigh(term, local, squared) - term.weight * level)


@cython.final
cdef class Emphasis:
    def __cinit__(self, double rate, double shrinkage):
        self.rate, self.shrinkage = rate, shrinkage
        self.follow(Schema(()))

    cdef int follow(self, Schema schema) except -1:
        self.schema, self.gradient = schema, np.empty(schema.count + 1)
        return 0

    cdef void apply(self, Question* question) noexcept nogil:
        cdef int i
        question.weight = 0
        for i in range(question.term_count):
            question.terms[i].weight *= self.schema.measures[question.terms[i].column].emphasis
            question.weight += question.terms[i].weight

    cdef void learn(
        self, const Question* question, Target target, const Hit* voters, int count, double solution
    ) noexcept:
        """Take one step, from voters that were found under the present factors."""
        cdef double pulls[MOST_VOTERS]
        cdef double size = 0, logarithm
        cdef Measure* measure
        cdef int i
        if not find_pulls(&question.index.store, target, voters, count, solution, pulls):
            return
        for i in range(question.term_count):
            self.gradient[i] = 0
        for i in range(count):
            add_gradient(question, row_at(&question.index.store, voters[i].slot), pulls[i], self.gradient)
        for i in range(question.term_count):
            size += self.gradient[i] * self.gradient[i] / question.term_count
        if not 0 < size < INFINITY:
            return
        # Steps are divided by their usual size, as in RMSProp, so one rate suits any scale of loss.
        self.usual_step += (size - self.usual_step) * (0.01 if self.usual_step else 1)
        for i in range(question.term_count):
            measure = self.schema.measures[question.terms[i].column]
            if not measure.weight_is_fixed:
                logarithm = (1 - self.shrinkage) * log(measure.emphasis)
                logarithm += self.rate * self.gradient[i] / sqrt(self.usual_step)
                measure.emphasis = exp(max(-6.0, min(6.0, logarithm)))
