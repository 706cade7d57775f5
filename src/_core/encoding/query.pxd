cimport cython

from dacl._core.encoding.column cimport Column, Measure
from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.preferred cimport Preferred
from dacl._core.encoding.schema cimport Schema
from dacl._core.encoding.where cimport Filtered
from dacl._core.search.question cimport Question


cdef struct Recipe:
    # What all the queries of a batch share, by column.
    Measure** measures
    double* weights
    int count


@cython.final
cdef class Query(Filtered):
    cdef Recipe recipe
    cdef double* row  # the query's cells, laid out as a case's are
    cdef const void** operands  # by column
    cdef bint reweighted  # whether the caller gave weights or preferences
    cdef bint takes_any_name  # whether the library awaits its first case, and so knows no columns
    cdef Preferred preferred  # or None
    cdef Column distinct  # or None
    cdef dict seen  # by the values of that column, the first slot that was found with each
    cdef double diversity
    cdef bint has_operands
    cdef list last_names, last_columns

    cdef int start(self, Schema schema, bint takes_any_name) except -1
    cdef int set_options(self, dict options) except -1
    cdef int set_probe(self, object count) except -1
    cdef int set_weights(self, dict weights) except -1
    cdef int set_selection(self, str name, object value) except -1
    cdef dict ask(self, object asked, bint may_be_blank=*)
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
