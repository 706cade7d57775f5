"""`prefer=`: attributes of which less or more is better (McSherry 2003).

The query asks for one end of the column's range, and the distance rises in a line to 1 at the other.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy

from dacl._core.encoding.column cimport Column
from dacl._core.encoding.number_column cimport NumberColumn
from dacl._core.encoding.schema cimport DEPARTED, Schema
from dacl._core.entries.pool cimport resized
from dacl._core.search.distances cimport CYCLIC, LINEAR, RAMP, SHAPED
from dacl._core.search.searcher cimport Searcher
from dacl._core.tree.layout cimport Index, highest_of, lowest_of

from dacl.checks import choice


cdef double aim(Measure* measure, Column column, const Index* index, bint is_high) noexcept:
    """Make a column's measure a ramp over its range, and return the better end."""
    cdef double least = lowest_of(index)[column.axis], greatest = highest_of(index)[column.axis]
    cdef double low = min(measure.range.low, measure.low), high = max(measure.range.high, measure.high)
    if column.closed:
        low, high = 0, measure.scale
    if not low <= high:
        low = high = 0
    measure.kind, measure.has_operand, measure.scale = LINEAR, False, 0
    measure.low, measure.high, measure.range.low, measure.range.high = low, high, low, high
    measure.shape.curve, measure.shape.tolerances, measure.shape.spans = RAMP, [0, 0], [0, 0]
    # A wild value beyond the better end is as good as that end.
    if greatest > high if is_high else least < low:
        measure.kind, measure.shape.tolerances[is_high] = SHAPED, INFINITY
    return high if is_high else low


@cython.final
cdef class Preferred:
    def __cinit__(self, Schema schema not None, Searcher searcher not None, dict sides not None):
        cdef const Index* index = searcher.search.question.index
        cdef Column column
        self.measures = <Measure**>resized(NULL, schema.count * sizeof(Measure*))
        self.own = <Measure*>resized(NULL, len(sides) * (sizeof(Measure) + sizeof(double)))
        self.ends, self.values = <double*>(self.own + len(sides)), {}
        memcpy(self.measures, schema.measures, schema.count * sizeof(Measure*))
        for name, side in list(sides.items()):
            column, is_high = schema.asked_column(name), choice("preference", side, ("low", "high"))
            if column is DEPARTED:
                continue
            if not column.compared:
                raise ValueError(f"prefer: {name!r} is not compared, so it cannot count toward a distance")
            has_order = type(column) is NumberColumn or (column.closed and column.measure.kind == LINEAR)
            if not has_order or column.measure.kind == CYCLIC:
                raise ValueError(f"prefer: the values of {name!r} have no order from low to high")
            self.own[self.count] = column.measure
            self.ends[self.count] = aim(&self.own[self.count], column, index, is_high)
            self.measures[column.number] = &self.own[self.count]
            self.values[name] = column.typical(&self.ends[self.count]) if column.decided else None
            self.count += 1

    def __dealloc__(self):
        free(self.measures)
        free(self.own)

    cdef void fill(self, double* row) noexcept:
        """Put the better ends in a query's cells, in place of any values that it gave."""
        cdef int i
        for i in range(self.count):
            row[self.own[i].axis] = self.ends[i]
