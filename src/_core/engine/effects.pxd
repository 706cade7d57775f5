cimport cython
from libc.math cimport floor
from libc.stdint cimport int64_t

from dacl._core.encoding.category_column cimport CategoryColumn
from dacl._core.engine.adaptation cimport Adaptation, Problem
from dacl._core.engine.voting cimport Ballot


cpdef enum:
    MOST_KNOTS = 32
    MOST_CLASSES = 64

cdef struct Effect:
    # One column's part of the model. Its table of amounts has a row for each knot, or one for each level
    # and one for all other categories; then a row for a blank; and a column for each class, or just one.
    int axis
    int column
    int first  # of the rows of all the tables, which lie one after another
    int blank
    double influence  # its share of what all the columns explain
    # For numbers.
    int knot_count
    int first_step  # of a binary search among them
    double period  # or 0
    double knots[MOST_KNOTS]  # those not in use are infinite
    double slopes[MOST_KNOTS]  # one over the gap to the next knot, or 0 after the last
    # For categories.
    const int* levels  # by code
    int codes

cdef struct Position:
    # Where a value lies in a table of amounts: at a row, and some of the way to the next.
    int row
    double onward


@cython.final
cdef class Levels:
    cdef CategoryColumn column
    cdef dict by_value
    cdef list known  # by code, the value that it stood for when its level was looked up
    cdef int[::1] by_code
    cdef int count  # of codes
    cdef int other

    cdef int learn(self, int code) except -1


@cython.final
cdef class LearnedEffects(Adaptation):
    cdef object model
    cdef Effect* effects
    cdef int count
    cdef int rows
    cdef list levels  # by effect, None for numbers
    cdef Levels classes
    cdef const double[:, ::1] amounts
    cdef const double[::1] baseline
    cdef double trust
    cdef double usual_premium
    cdef bint keeps_sign
    cdef int64_t first_unseen
    cdef object review
    cdef int64_t next_review  # in the count of the cases' edits

    cdef double expected(self, const double* row) noexcept nogil
    cdef void take_back(self, Ballot* ballot, const Problem* problem, const double* premiums) noexcept nogil
    cdef double add_effects(self, const Ballot* ballot, const Problem* problem, double* scores) noexcept nogil
    cdef inline void add_effect(
        self, const Effect* effect, double cell, double share, double* scores
    ) noexcept nogil
    cdef void write_grid(self, const Ballot* ballot, const Problem* problem) noexcept nogil


cdef inline Position locate(const Effect* effect, double cell) noexcept nogil:
    """Beyond the outer knots an effect stays level, so that no adjustment grows without bound."""
    cdef int row = 0, step = effect.first_step
    if cell != cell:
        return Position(effect.blank, 0)
    if effect.knot_count == 0:
        if 0 <= cell < effect.codes:
            return Position(effect.first + effect.levels[<int>cell], 0)
        return Position(effect.blank - 1, 0)
    if effect.period:
        cell -= floor(cell / effect.period) * effect.period
    cell = min(effect.knots[effect.knot_count - 1], max(effect.knots[0], cell))
    while step:
        row += step * (effect.knots[row + step] <= cell)
        step >>= 1
    cdef double onward = (cell - effect.knots[row]) * effect.slopes[row]
    # Only an overflow fails this test. A test for 0 would be mispredicted, since many values lie on knots.
    if not onward <= 1:
        onward = onward > 1
    return Position(effect.first + row, onward)
