"""Adaptation: a voter's solution is adjusted for how its case differs from the query, as a valuer does.

The rules here are the user's own. effects.pyx has those that `tune` learns.
"""

from libc.math cimport expm1, isfinite, pow

import numpy as np

from dacl._core.encoding.column cimport Column
from dacl._core.engine.voting cimport mean_of
from dacl._core.tree.layout cimport row_at


cdef class Adaptation:
    cdef int bind(self, Schema schema) except -1:
        """Find its columns in a schema. Those that it lacks are not adjusted for."""
        self.grid_width, self.names = schema.count + 1, []
        return 0

    cdef int entered(self, const double* row) except -1:
        return 0

    def settled(self, predictor, cases):
        """A change to the cases is complete."""

    cdef double adapted_mean(self, Ballot* ballot, const Problem* problem) except? -1 nogil:
        """Adjust each voter's number in place, and give the estimate."""
        return mean_of(ballot)

    cdef int adjust_chances(self, Ballot* ballot, const Problem* problem) except -1 nogil:
        return 0


cdef enum Formula:
    PER_UNIT
    COMPOUND
    PROPORTION
    FUNCTION

FORMULAS = ("per unit", "compound", "proportion", "function")


cdef class Rules(Adaptation):
    """Applies rules in turn, each to the solution as the earlier ones left it.

    `compile_for(schema)` gives them as (column, formula, number, function), or raises if they do not fit.
    """

    cdef object compile_for
    cdef list rules
    cdef int[:, ::1] layout  # by rule: its formula, and its column's axis and number
    cdef double[::1] numbers

    def __cinit__(self, compile_for):
        self.compile_for = compile_for

    cdef int bind(self, Schema schema) except -1:
        rules = self.compile_for(schema)
        Adaptation.bind(self, schema)
        layout = [(FORMULAS.index(formula), column.axis, column.number) for column, formula, _, _ in rules]
        self.rules, self.layout = rules, np.array(layout, np.intc).reshape(-1, 3)
        self.numbers = np.array([number for _, _, number, _ in rules], np.float64)
        self.names = [column.name for column, _, _, _ in rules]
        self.needs_values = any([formula == "function" for _, formula, _, _ in rules])
        return 0

    cdef double adapted_mean(self, Ballot* ballot, const Problem* problem) except? -1 nogil:
        cdef const double* row
        cdef double amount
        cdef Py_ssize_t rank, i, axis
        for rank in range(ballot.count):
            row = row_at(ballot.store, ballot.voters[rank].slot)
            for i in range(self.numbers.shape[0]):
                axis = self.layout[i, 1]
                if row[axis] != row[axis] or problem.row[axis] != problem.row[axis]:
                    continue
                if self.layout[i, 0] == FUNCTION:
                    with gil:
                        amount = self.call(i, ballot, row, <dict>problem.values, ballot.solutions[rank])
                else:
                    amount = self.work_out(i, problem.row[axis], row[axis], ballot.solutions[rank])
                ballot.solutions[rank] += amount
                if not isfinite(ballot.solutions[rank]):
                    with gil:
                        raise ValueError(f"adaptation: the rule for {self.names[i]!r} gave {amount}")
                if problem.grid != NULL:
                    problem.grid[rank * self.grid_width + self.layout[i, 2]] = amount
        return mean_of(ballot)

    cdef double work_out(self, Py_ssize_t i, double asked, double value, double solution) noexcept nogil:
        if self.layout[i, 0] == PER_UNIT:
            return self.numbers[i] * (asked - value) + 0.0  # adding 0 turns -0 into 0
        if self.layout[i, 0] == COMPOUND:
            return solution * expm1(self.numbers[i] * (asked - value))
        if value > 0 and asked > 0:
            return solution * (pow(asked / value, self.numbers[i]) - 1)
        return 0

    cdef double call(
        self, Py_ssize_t i, const Ballot* ballot, const double* row, dict values, double solution
    ) except? -1:
        cdef Column column = self.rules[i][0]
        amount = self.rules[i][3](values[column.name], column.value(ballot.store, row), solution)
        if isinstance(amount, (str, bytes)) or not hasattr(amount, "__float__"):
            raise TypeError(f"adaptation: the rule for {column.name!r} must give a number, not {amount!r}")
        return float(amount)
