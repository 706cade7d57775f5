"""A virtual meta-case: the mean or mode of each column, kept through arrivals and departures.

It depends on the present cases alone. Sums have twice the digits of float64, so a case that leaves
takes its rounding with it, and equally common categories are ranked by their cases' ids.
"""

from libc.math cimport M_PI, NAN, atan2, cos, fma, fmod, rint, sin
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free

from dacl._core.encoding.column cimport Column
from dacl._core.tree.layout cimport NUMBERS
from dacl._core.mcl.ranking cimport Entry, Ranking, scramble
from dacl._core.search.distances cimport CYCLIC, LINEAR

cdef double HEADROOM = 2.0 ** 32  # values are summed divided by this, so no sum overflows
cdef double GRAIN = 2.0 ** 36  # sines are rounded to whole parts of this, which sum exactly


cdef inline void add_exactly(Total* total, double x) noexcept nogil:
    # Knuth's two-sum, and then again to fold in the low part.
    cdef double high = total.high + x, part = high - total.high
    cdef double low = (total.high - (high - part)) + (x - part) + total.low
    total.high = high + low
    part = total.high - high
    total.low = (high - (total.high - part)) + (low - part)


cdef int tally(Ranking ranking, double value, double cases, uint64_t ids, uint64_t digest) except -1:
    cdef Entry entry = ranking.entry(value)
    entry.score -= cases
    entry.order += ids
    entry.digest += digest
    if entry.score == 0:
        return ranking.remove(value)
    ranking.changed(entry)
    return 0


cdef inline int refresh(Centre centre, int column) except -1:
    cdef Total* total = &centre.totals[column]
    cdef double mean
    if total.count == 0:
        centre.row[column], total.high, total.low = NAN, 0, 0
    elif total.average == ARITHMETIC:
        # Corrected by the remainder, so that the mean of equal values is that value.
        mean = total.high / total.count
        mean += (fma(-mean, total.count, total.high) + total.low) / total.count
        centre.row[column] = mean * HEADROOM
    elif total.average == CIRCULAR:
        mean = rint(atan2(total.low, total.high) / (2 * M_PI) * GRAIN / 64) * 64 / GRAIN
        centre.row[column] = (mean + (mean < 0)) * total.period
    else:
        centre.row[column] = (<Ranking>centre.tallies[column]).first().value
    return 0


cdef class Centre:
    def __dealloc__(self):
        free(self.totals)

    cdef int reset(self, Schema schema) except -1:
        """Forget all cases, and take on a schema's columns. `row` moves."""
        cdef Total* totals = <Total*>calloc(schema.width + 1, sizeof(Total) + sizeof(double))
        cdef Column column
        cdef Total* total
        if totals == NULL:
            raise MemoryError()
        free(self.totals)
        self.totals, self.row = totals, <double*>(totals + schema.width)
        self.size, self.width, self.tallies = 0, schema.width, [None] * schema.width
        for column in schema.columns:
            total, self.row[column.position] = &totals[column.position], NAN
            total.compared = column.compared
            if not column.compared and column is not schema.target:
                continue
            ordinal = column.compared and column.closed and column.measure.kind == LINEAR
            if column.content != NUMBERS and not ordinal:
                total.average, self.tallies[column.position] = MODE, Ranking()
            else:
                total.average = CIRCULAR if column.measure.kind == CYCLIC else ARITHMETIC
                total.period = column.measure.scale
        return 0

    cdef int count(self, const double* row, int sign) except -1:
        """Add a case, or with a sign of -1 take it away."""
        cdef uint64_t case_id = <int64_t>row[self.width]
        cdef double x, angle
        cdef Total* total
        cdef int column
        self.size += sign
        for column in range(self.width):
            total, x = &self.totals[column], row[column]
            if x != x or total.average == UNUSED:
                continue
            total.count += sign
            if total.average == ARITHMETIC:
                add_exactly(total, sign * x * (1 / HEADROOM))
            elif total.average == CIRCULAR:
                angle = fmod(x, total.period) / total.period * 2 * M_PI
                total.high += sign * rint(cos(angle) * GRAIN)
                total.low += sign * rint(sin(angle) * GRAIN)
            else:
                tally(<Ranking>self.tallies[column], x, sign, sign * case_id, sign * scramble(case_id))
            refresh(self, column)
        return 0

    cdef int absorb(self, Centre other) except -1:
        """Add the cases of another centre."""
        cdef Total* total
        cdef Entry entry
        cdef int column
        self.size += other.size
        for column in range(self.width):
            total = &self.totals[column]
            total.count += other.totals[column].count
            if total.average == ARITHMETIC:
                add_exactly(total, other.totals[column].high)
                add_exactly(total, other.totals[column].low)
            elif total.average == CIRCULAR:
                total.high += other.totals[column].high
                total.low += other.totals[column].low
            elif total.average == MODE:
                for entry in (<Ranking>other.tallies[column]).heap:
                    tally(self.tallies[column], entry.value, -entry.score, entry.order, entry.digest)
            refresh(self, column)
        return 0
