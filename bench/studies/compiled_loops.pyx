# cython: boundscheck=False, wraparound=False, language_level=3
"""The loop that bench/studies/compiled.py times."""

from libc.stdint cimport int64_t

import numpy as np

from dacl.compiled cimport dacl_query, dacl_searcher, searcher_of


def ask_each(searcher, const double[:, ::1] queries):
    """The number of matches in all."""
    cdef dacl_searcher* handle = searcher_of(searcher)
    cdef double[::1] distances = np.empty(handle.k + 32)  # two threads must not write one cache line
    cdef int64_t[::1] ids = np.empty(handle.k + 32, np.int64)
    cdef Py_ssize_t row, total = 0
    with nogil:
        for row in range(queries.shape[0]):
            total += dacl_query(handle, &queries[row, 0], &distances[16], &ids[16])
    return total
