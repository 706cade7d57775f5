"""The virtual meta-case of a sub-library: the mean or mode of each column, kept as cases come and go.

It depends on the present cases alone. Sums have twice the digits of float64, so a case that leaves
takes its rounding with it, and equally common categories are ranked by their cases' ids.
Wild values do not count toward a mean, unless they are at least half of its values.
"""

from libc.math cimport INFINITY, M_PI, NAN, atan2, cos, fma, fmod, rint, sin
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free

from dacl._core.encoding.column cimport Column, Mean, Measure, add_exactly
from dacl._core.tree.layout cimport NUMBERS
from dacl._core.mcl.ranking cimport Entry, Ranking
from dacl._core.tree.sampling cimport scramble
from dacl._core.search.distances cimport CYCLIC, LINEAR

cdef double HEADROOM = 2.0 ** 32  # values are summed divided by this, so no sum overflows
cdef double GRAIN = 2.0 ** 36  # sines are rounded to whole parts of this, which sum exactly


cdef int tally(Ranking ranking, double value, double cases, uint64_t ids, uint64_t digest) except -1:
    """Count cases for a category. The lowest score is first, so scores are negative counts."""
    cdef Entry entry = ranking.entry(value)
    entry.score -= cases
    entry.order += ids
    entry.digest += digest
    if entry.score == 0:
        return ranking.remove(value)
    ranking.changed(entry)
    return 0


cdef inline void add_sum(Sum* total, Sum other) noexcept:
    total.count += other.count
    add_exactly(&total.high, &total.low, other.high)
    add_exactly(&total.high, &total.low, other.low)


cdef inline void add_value(Sum* total, double x, int sign) noexcept:
    total.count += sign
    add_exactly(&total.high, &total.low, sign * x * (1 / HEADROOM))
    if total.count == 0:
        total.high = total.low = 0


cdef inline int refresh(Centre centre, int axis) except -1:
    cdef Total* total = &centre.totals[axis]
    cdef Sum counted = total.tame
    cdef double mean
    if total.wild.count and total.wild.count >= counted.count:
        add_sum(&counted, total.wild)
    if counted.count == 0:
        centre.row[axis] = NAN
    elif total.average == ARITHMETIC:
        # The mean is corrected by its remainder, so that the mean of equal values is that value.
        mean = counted.high / counted.count
        mean += (fma(-mean, counted.count, counted.high) + counted.low) / counted.count
        centre.row[axis] = mean * HEADROOM
    elif total.average == CIRCULAR:
        # The angle is rounded a little more coarsely than the sums, so that equal values give that value.
        mean = rint(atan2(counted.low, counted.high) / (2 * M_PI) * GRAIN / 64) * 64 / GRAIN
        centre.row[axis] = (mean + (mean < 0)) * total.period
    elif total.average == MODE:
        centre.row[axis] = (<Ranking>centre.tallies[axis]).first().value
    return 0


cdef inline int count_cell(Centre centre, int axis, const double* row, int sign) except -1:
    cdef Total* total = &centre.totals[axis]
    cdef uint64_t case_id = <int64_t>row[centre.width]
    cdef double x = row[axis], angle
    if x != x or total.average == UNUSED:
        return 0
    cdef Sum* counted = &total.tame if total.fence_low <= x <= total.fence_high else &total.wild
    if total.average == ARITHMETIC:
        add_value(counted, x, sign)
        return refresh(centre, axis)
    counted.count += sign
    if total.average == CIRCULAR:
        angle = fmod(x, total.period) / total.period * 2 * M_PI
        counted.high += sign * rint(cos(angle) * GRAIN)
        counted.low += sign * rint(sin(angle) * GRAIN)
    elif total.average == OWN:
        centre.row[axis] = (<Mean>centre.tallies[axis]).add(row + axis, sign)
    else:
        tally(<Ranking>centre.tallies[axis], x, sign, sign * case_id, sign * scramble(case_id))
    return refresh(centre, axis)


cdef Average average_of(Column column) noexcept:
    if not column.compared and column.role != "target":
        return UNUSED
    cdef bint ranks = column.compared and column.closed and column.measure.kind == LINEAR
    if column.content != NUMBERS and not ranks:
        return MODE
    return CIRCULAR if column.measure.kind == CYCLIC else ARITHMETIC


cdef class Centre:
    def __dealloc__(self):
        free(self.totals)

    cdef int reset(self, Schema schema) except -1:
        """Forget all cases, and take on a schema's columns. `row` moves."""
        cdef Total* totals = <Total*>calloc(schema.width + 1, sizeof(Total) + sizeof(double))
        if totals == NULL:
            raise MemoryError()
        free(self.totals)
        self.totals, self.row = totals, <double*>(totals + schema.width)
        self.size, self.width, self.tallies = 0, schema.width, [None] * schema.width
        return self.follow(schema)

    cdef int follow(self, Schema schema) except -1:
        """Take on the columns of a schema of the same width. Only axes without values can have changed."""
        cdef Total* total
        cdef int axis
        for axis in range(self.width):
            total = &self.totals[axis]
            if total.tame.count + total.wild.count == 0:
                self.row[axis], total.average = NAN, UNUSED
                total.fence_low, total.fence_high = -INFINITY, INFINITY
                if schema.owners[axis] != NULL:
                    total.average = average_of(<Column>schema.owners[axis])
                    total.compared = (<Column>schema.owners[axis]).compared
                    total.period = (<Column>schema.owners[axis]).measure.scale
                if total.average == MODE:
                    self.tallies[axis] = (<Column>schema.owners[axis]).new_mean() or Ranking()
                    total.average = OWN if isinstance(self.tallies[axis], Mean) else MODE
        self.take_fences(schema)
        return 0

    cdef void take_fences(self, Schema schema) noexcept:
        """Each value that they put on their other side must first `change_side`."""
        cdef const Measure* measure
        cdef int i
        for i in range(schema.ranged_count):
            measure = schema.ranged_measures[i]
            if self.totals[measure.axis].average == ARITHMETIC:
                self.totals[measure.axis].fence_low = measure.range.fence_low
                self.totals[measure.axis].fence_high = measure.range.fence_high

    cdef int change_side(self, int axis, double x) except -1:
        """Count as wild a value that the present fences let in, or the reverse."""
        cdef Total* total = &self.totals[axis]
        cdef int toward_wild = 1 if total.fence_low <= x <= total.fence_high else -1
        add_value(&total.tame, x, -toward_wild)
        add_value(&total.wild, x, toward_wild)
        return refresh(self, axis)

    cdef int count(self, const double* row, int sign) except -1:
        """Add a case, or with a sign of -1 take it away."""
        cdef int axis
        self.size += sign
        for axis in range(self.width):
            count_cell(self, axis, row, sign)
        return 0

    cdef int absorb(self, Centre other) except -1:
        """Add the cases of another centre."""
        cdef Total* total
        cdef Sum theirs
        cdef Entry entry
        cdef int axis
        self.size += other.size
        for axis in range(self.width):
            total, theirs = &self.totals[axis], other.totals[axis].tame
            if total.average == CIRCULAR:
                total.tame.count += theirs.count
                total.tame.high += theirs.high
                total.tame.low += theirs.low
            else:
                add_sum(&total.tame, theirs)
                add_sum(&total.wild, other.totals[axis].wild)
            if total.average == OWN:
                self.row[axis] = (<Mean>self.tallies[axis]).absorb(other.tallies[axis])
            elif total.average == MODE:
                for entry in (<Ranking>other.tallies[axis]).heap:
                    tally(self.tallies[axis], entry.value, -entry.score, entry.order, entry.digest)
            refresh(self, axis)
        return 0
