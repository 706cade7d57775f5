from libc.stdint cimport int64_t

from dacl._core.engine.engine cimport Engine
from dacl._core.search.searcher cimport Search, Searcher


cdef class Batch:
    cdef Engine engine
    cdef Searcher question
    cdef Py_ssize_t size
    cdef int[::1] order
    cdef bint ordered
    cdef unsigned claimed
    cdef unsigned stop
    cdef int chunk
    cdef int k
    cdef int fewest
    cdef double[:, ::1] distances
    cdef int64_t[:, ::1] ids
    cdef list ragged

    cdef int prepare(self, Engine engine, Searcher question, Py_ssize_t size) except -1
    cdef int order_by_leaf(self, const double[:, ::1] rows) except -1
    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil
    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil
    cdef int work(self, Searcher searcher) except -1
    cdef int run(self, object workers) except -1
    cdef tuple matches(self, object workers, bint ragged)
