"""The numbers or times that a condition lets pass, tested as they were given.

A cell is its value rounded to float64, and rounding keeps order. So cells settle a range for every
case but those at its very ends. If the column or the condition has values that cells cannot tell
apart, the search calls back for just those cases, and their own values are compared.
"""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, isfinite, nextafter
from libc.stdlib cimport qsort

from bisect import bisect_right
from itertools import accumulate

from dacl._core.encoding.cells cimport DATE, ORIGINAL, QUANTITY, Cell, Form, to_number
from dacl._core.encoding.identity cimport (
    DAYS, digits_of, digits_of_form, end_of_day, family_of, half_gap, stands_for,
)
from dacl._core.encoding.number_column cimport cells_are_exact, checked_cell
from dacl._core.tree.layout cimport forms_of


cdef int by_low_end(const void* a, const void* b) noexcept nogil:
    cdef double first = (<const Interval*>a).low, second = (<const Interval*>b).low
    return (first > second) - (first < second)


cdef void pass_intervals(Filter* test, Interval* intervals, Py_ssize_t count) noexcept nogil:
    """Sort some intervals, join those that overlap, and let a filter pass just them."""
    cdef Py_ssize_t i, kept = 0
    if count > 1:
        qsort(intervals, count, sizeof(Interval), by_low_end)
    for i in range(count):
        if kept and intervals[i].low <= intervals[kept - 1].high:
            intervals[kept - 1].high = max(intervals[kept - 1].high, intervals[i].high)
            if test.judge == NULL:
                intervals[kept - 1].sure_high = intervals[kept - 1].high
        else:
            intervals[kept] = intervals[i]
            kept += 1
    test.low, test.high = INFINITY, -INFINITY
    if kept:
        test.low, test.high = intervals[0].low, intervals[kept - 1].high
    if kept > 1 or test.judge != NULL:
        test.count, test.intervals = kept, intervals


cdef bytearray pass_cells(Filter* test, list cells):
    """Let a filter pass just these cells. Returns the memory that it then points to, if any."""
    if len(cells) == 1:
        test.low = test.high = cells[0]
        return None
    cdef bytearray memory = bytearray(len(cells) * sizeof(Interval))
    cdef Interval* intervals = <Interval*><char*>memory
    cdef Py_ssize_t i
    cdef double x
    for i, x in enumerate(cells):
        intervals[i] = Interval(x, x, x, x)
    pass_intervals(test, intervals, len(cells))
    return memory


cdef list as_decimals(list ends, object decimal):
    return [decimal(repr(float(end))) if isinstance(end, float) else end for end in ends]


@cython.final
cdef class Wanted:
    """The closed ranges from each of `lows` to its place in `highs`. None leaves an end open.

    With `whole_days`, a range that ends on a date takes in all of that day.
    """

    def __cinit__(self, list lows not None, list highs not None, bint whole_days):
        self.lows, self.highs, self.whole_days = lows, highs, whole_days

    cdef tuple ends(self, object low, object high):
        low = -INFINITY if low is None else stands_for(low, digits_of(low))[0]
        if high is None:
            return low, INFINITY
        if self.whole_days and family_of(high) == DAYS:
            return low, end_of_day(high)
        return low, stands_for(high, digits_of(high))[1]

    cdef bint includes(self, object value, int digits) except -1:
        """Whether a value is wanted. If it is a float, it was stored with so many digits."""
        if type(value).__name__ == "Decimal" and not self.is_typed:
            return self.as_typed(type(value)).includes(value, digits)
        with cython.critical_section(self):  # the threads of a batch share this
            if self.exact is None:
                ranges = sorted([self.ends(low, high) for low, high in zip(self.lows, self.highs)])
                highs = list(accumulate([each[1] for each in ranges], max))
                self.exact = [each[0] for each in ranges], highs
            lows, highs = self.exact
        least, greatest = stands_for(value, digits)
        cdef Py_ssize_t begun = bisect_right(lows, greatest)
        return begun > 0 and least <= highs[begun - 1]

    cdef Wanted as_typed(self, object decimal):
        """The same with each float as the Decimal that it is written as, since JSON can give no other."""
        with cython.critical_section(self):
            if self.typed is None:
                self.typed = Wanted(as_decimals(self.lows, decimal), as_decimals(self.highs, decimal), False)
                self.typed.is_typed = True
            return self.typed

    cdef int narrow(self, Filter* test, NumberColumn column, const Store* store, list errors) except -1:
        """Let a filter pass just the wanted values of a column. This must outlive the search."""
        cdef Py_ssize_t i, count = len(self.lows)
        cdef int digits = column.measure.shape.digits
        cdef bint cells_suffice = cells_are_exact(column)
        cdef Cell low, high
        self.intervals = bytearray(count * sizeof(Interval))
        cdef Interval* intervals = <Interval*><char*>self.intervals
        for i in range(count):
            low = end_cell(column, self.lows[i], -INFINITY)
            high = low
            if self.highs[i] is not self.lows[i] or self.highs[i] is None:
                high = end_cell(column, self.highs[i], INFINITY)
            if low.form == ORIGINAL or high.form == ORIGINAL:
                cells_suffice = False
                digits = min(digits, digits_of(self.lows[i]), digits_of(self.highs[i]))
            if self.whole_days and high.form == DATE:
                high.x = nextafter(high.x + 86400, -INFINITY)
            elif self.whole_days and high.form == ORIGINAL and family_of(self.highs[i]) == DAYS:
                high.x = end_of_day(self.highs[i]) / 1_000_000_000
            intervals[i] = Interval(low.x, high.x, low.x, high.x)
        if not cells_suffice:
            self.column, self.store, self.errors = column, store, errors
            self.judge = Judge(judge_row, <void*>self)
            test.judge = &self.judge
            for i in range(count):
                leave_ends_in_doubt(&intervals[i], digits)
        pass_intervals(test, intervals, count)
        return 0


cdef inline Cell end_cell(NumberColumn column, object value, double open_end) except *:
    if value is None:
        return to_number(open_end)
    cdef Cell cell = to_number(value)
    if cell.domain == QUANTITY and column.domain == QUANTITY and not isfinite(cell.x):
        return cell  # no case is compared by such a number, but it can end a range
    return checked_cell(column, value, cell)


cdef void leave_ends_in_doubt(Interval* interval, int digits) noexcept:
    """Mark the cells near each end, whose values may lie on either side of it."""
    cdef double low = min(max(interval.low, -DBL_MAX), DBL_MAX)
    cdef double high = min(max(interval.high, -DBL_MAX), DBL_MAX)
    cdef double below = 8 * half_gap(fabs(low), digits), above = 8 * half_gap(fabs(high), digits)
    interval[0] = Interval(low - below, high + above, low + below, high - above)


cdef bint judge_row(void* context, const double* row) noexcept with gil:
    cdef Wanted wanted = <Wanted>context
    cdef int digits = digits_of_form(<Form>forms_of(wanted.store, row)[wanted.column.axis])
    try:
        value = wanted.column.value(wanted.store, row)
        return wanted.includes(value, min(digits_of(value), digits))
    except BaseException as error:
        wanted.errors.append(error)  # the search cannot raise, so this waits until it is over
        return False
