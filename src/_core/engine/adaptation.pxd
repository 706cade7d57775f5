from cpython.object cimport PyObject

from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.voting cimport Ballot


cdef struct Problem:
    # What the voters' solutions are adapted to, and where to write down how.
    const double* row  # the query's cells
    PyObject* values  # the query as a dict, if the adaptation `needs_values`
    # Unless it is NULL, zeros that take the adjustments: a row for each voter, or for each class's code.
    # A row has a number for each column of the library, and one more for what is owed to no column.
    double* grid


cdef class Adaptation:
    cdef bint needs_values
    cdef Py_ssize_t grid_width
    cdef readonly list names  # of the columns that it adjusts for

    cdef int bind(self, Schema schema) except -1
    cdef int entered(self, const double* row) except -1
    cdef double adapted_mean(self, Ballot* ballot, const Problem* problem) except? -1 nogil
    cdef int adjust_chances(self, Ballot* ballot, const Problem* problem) except -1 nogil
