cimport cython

from dacl._core.encoding.column cimport Column, Measure
from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.schema cimport Schema
from dacl._core.search.question cimport Question
from dacl._core.search.searcher cimport Searcher


cdef struct Recipe:
    # What all the queries of a batch share, by column.
    Measure** measures
    double* weights
    int count


@cython.final
cdef class Query(Searcher):
    cdef Schema schema
    cdef Recipe recipe
    cdef double* row  # the query's cells, laid out as a case's are
    cdef const void** operands  # by column
    cdef bint reweighted  # whether the caller gave weights
    cdef bint takes_any_name  # whether the library awaits its first case, and so knows no columns
    cdef list alive  # what the terms and the filters point into
    cdef list errors  # what similarity functions have raised in a search
    cdef list last_names, last_columns

    cdef int start(self, Schema schema, bint takes_any_name) except -1
    cdef int set_options(self, dict options) except -1
    cdef int set_probe(self, object count) except -1
    cdef int set_weights(self, dict weights) except -1
    cdef int set_filters(self, dict where) except -1
    cdef dict ask(self, object asked)
    cdef int ask_row(self, const double* row) except -1
    cdef const void* operand(self, Column column, object value, const double* row, bint alone) except? NULL
    cdef const void* stored_operand(self, Column column, const double* row, bint alone) except? NULL
    cdef const void* keep(self, Operand operand) except? NULL
    cdef int check(self) except -1

cdef double kilometres_across(const Measure* measure, const double* place) noexcept nogil
cdef void compose(
    Question* question, const Recipe* recipe, const double* row, const void** operands
) noexcept nogil
cdef object asks_nothing(Schema schema, const double* row)
