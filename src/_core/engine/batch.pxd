from libc.stdint cimport int64_t

from dacl._core.engine.engine cimport Engine
from dacl._core.search.question cimport Question
from dacl._core.search.searcher cimport Search, Searcher


cdef enum:
    CELLS_BETWEEN_SIGNALS = 200000000  # by `work_in_cells`: some tens of milliseconds


cdef class Batch:
    cdef Engine engine
    cdef Searcher searcher  # holds the options that all the queries share
    cdef Py_ssize_t size
    cdef const double[:, ::1] queries  # a row of cells for each
    cdef const int[::1] order  # in which they are answered, or None for their own
    cdef object blank  # a mask of the queries that ask nothing and are not answered, or None
    cdef unsigned claimed
    cdef unsigned stop
    cdef int chunk
    cdef int k
    cdef bint has_short_rows  # whether some query has found fewer than k
    cdef bint keeps_padding  # whether the answer has k columns even if no query has found so many
    cdef double[:, ::1] distances
    cdef int64_t[:, ::1] ids
    cdef list ragged

    cdef int set_queries(self, const double[:, ::1] queries) except -1
    cdef int pass_over(self, object blank) except -1
    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil
    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil
    cdef inline Py_ssize_t row_in_turn(self, Py_ssize_t place) noexcept nogil
    cdef int answer_in_packet(
        self, Search* search, Py_ssize_t start, int count, int64_t* cells
    ) except -1 nogil
    cdef int work(self, Searcher searcher) except -1
    cdef int run(self, object workers) except -1
    cdef tuple matches(self, object workers, bint ragged)


cdef bint is_exact(const Question* question) noexcept nogil


cdef inline int64_t work_in_cells(const Search* search) noexcept nogil:
    """A rough measure of a search's time, by which long loops know when to check for Ctrl-C."""
    return (search.result.cases + 64 * search.result.count) * (
        search.question.index.width + (64 if search.scratch.scans else 8)
    )
