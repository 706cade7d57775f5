from dacl._core.encoding.column cimport Column
from dacl._core.encoding.query cimport Query, Recipe
from dacl._core.engine.batch cimport Batch


cdef class TableBatch(Batch):
    cdef Query query  # the searcher, under its own type
    cdef double[:, ::1] rows  # the queries, while they are being written
    cdef size_t[:, ::1] operands  # by query and column; one row serves all if no column has any
    cdef bint has_operands
    cdef const int[::1] own  # the slot of each query's case, if they are stored ones
    cdef int own_filter  # the place of the filter that leaves that case out, or 0

    cdef int ask_table(self, dict table) except -1
    cdef int take_rows(self) except -1
    cdef int pass_over_blanks(self) except -1
    cdef int leave_out_own(self) except -1
    cdef int ask_cases(self, const int[::1] slots) except -1
    cdef int ask_column(self, Column column, list values) except -1

cdef bint asks_something(const Recipe* recipe, const double* row) noexcept
cdef int limit(Query query, object k, object radius) except -1
