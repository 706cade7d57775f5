cimport cython

from dacl._core.encoding.vocabulary cimport Census
from dacl._core.engine.adaptation cimport Problem
from dacl._core.engine.predictor cimport Predictor
from dacl._core.engine.table_batch cimport TableBatch
from dacl._core.engine.voting cimport Ballot
from dacl._core.search.result cimport Hit


@cython.final
cdef class Polls:
    cdef TableBatch batch  # the cases, as queries
    cdef readonly int most  # voters on one case
    cdef Hit* hits  # a row of `most` for each case
    cdef int[::1] counts
    cdef const int[::1] rows_by_slot
    cdef const unsigned char[::1] hidden
    cdef int[::1] class_counts
    cdef Census census  # of the cases that were not hidden
    cdef dict values

    cdef int open(self, Ballot* ballot, Predictor rule, Py_ssize_t case) except -1
    cdef Problem problem(self, Predictor rule, Py_ssize_t case) except *
