from dacl._core.encoding.column cimport Column, Measure
from dacl._core.encoding.schema cimport Schema
from dacl._core.search.searcher cimport Search, Searcher


cdef class Query(Searcher):
    cdef Schema schema
    cdef double* values
    cdef double* weights
    cdef const void** operands
    cdef list alive
    cdef list errors
    cdef list last_names, last_columns

    cdef int start(self, Schema schema, object weights, object where) except -1
    cdef int ask(self, dict asked) except -1
    cdef int ask_row(self, const double* row) except -1
    cdef const void* operand(self, Column column, object value, double x, bint alone) except? NULL
    cdef int add_filter(self, Column column, object condition) except -1

cdef void compose(
    Search* search, Measure** measures, const double* values, const double* weights,
    const void** operands,
) noexcept nogil
cdef void require_value(Search* search, int column) noexcept nogil
cdef object asks_nothing(Schema schema, const double* values)
