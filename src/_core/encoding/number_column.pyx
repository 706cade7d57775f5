"""A column of numbers, dates, times or durations, or one that has shown no value yet."""

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport INFINITY, NAN, copysign, fabs, floor, isfinite

from dacl._core.encoding.cells cimport (
    ABSENT, FLOAT, INTEGER, MOMENT, NO_DOMAIN, NOT_A_NUMBER, ORIGINAL, QUANTITY, ZONED_MOMENT, Form,
    domain_of_form, fits_int64, is_blank, to_number,
)
from dacl._core.encoding.column cimport at_row
from dacl._core.encoding.identity cimport digits_of, digits_of_form
from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.whole_column cimport Cells
from dacl._core.search.distances cimport Shape
from dacl._core.tree.layout cimport Store, forms_of, row_at

from dacl._core.encoding.cells import DOMAINS, value_of


cdef object refuse(NumberColumn column, object value):
    cdef Domain domain = to_number(value).domain
    if domain == column.domain and column.decided:
        return column.refusal(value, "is not finite")
    if {domain, column.domain} == {MOMENT, ZONED_MOMENT}:
        return column.refusal(
            value, "and the column's dates must either both have a time zone, or both have none"
        )
    return column.refusal(value, f"is not a {column.holds or 'number'}")


cdef Cell checked_cell(NumberColumn column, object value, Cell cell) except *:
    if not isfinite(cell.x) or (cell.domain != column.domain and column.decided):
        raise refuse(column, value)
    return cell


cdef inline void note_digits(NumberColumn column, int digits) noexcept:
    column.measure.shape.digits = min(column.measure.shape.digits, digits)


cdef inline bint is_plain_float(NumberColumn column, object value) noexcept:
    return type(value) is float and column.domain == QUANTITY and isfinite(<double>value)


cdef inline bint in_domain(NumberColumn column, double x, Form form) noexcept:
    return column.domain != NO_DOMAIN and domain_of_form(form) == column.domain and isfinite(x)


cdef inline bint can_store(NumberColumn column, double x, Form form) noexcept:
    return in_domain(column, x, form) and (form != INTEGER or (x == floor(x) and fits_int64(x)))


cdef class ScaledShape(Operand):
    cdef Shape shape


cdef class NumberColumn(Column):
    def __cinit__(self, name, role, holds, attribute=None, measure=None):
        self.domain = DOMAINS.index(holds)
        self.measure.has_operand = measure is not None and measure.relative

    cdef Operand operand(self, object value, const double* cells, list errors, bint alone):
        """The amounts of a relative measure are shares of the query's value."""
        cdef ScaledShape scaled = ScaledShape.__new__(ScaledShape)
        cdef const Shape* shares = &self.measure.shape
        cdef int side
        scaled.shape, scaled.pointer = shares[0], &scaled.shape
        for side in range(2):
            if shares.tolerances[side] < INFINITY:
                scaled.shape.tolerances[side] = min(shares.tolerances[side] * fabs(cells[0]), DBL_MAX)
            # A span of 0 would stand for the range.
            scaled.shape.spans[side] = min(max(shares.spans[side] * fabs(cells[0]), DBL_MIN), DBL_MAX)
        return scaled

    cdef Form encode(self, object value, double* cells) except ABSENT:
        if is_plain_float(self, value):
            cells[0] = value
            return FLOAT
        if self.domain == QUANTITY and read_exact_integer(value, cells):
            return INTEGER
        cdef Cell cell = to_number(value)
        if self.lenient and cell.domain == self.domain == QUANTITY and not isfinite(cell.x):
            # It is not compared, but a filter must still find it beyond every other number.
            cell.x, cell.form = copysign(DBL_MAX, cell.x), ORIGINAL
        if not isfinite(cell.x) or cell.domain != self.domain:
            raise refuse(self, value)
        if cell.form == ORIGINAL:
            note_digits(self, digits_of(value))
        cells[0] = cell.x
        return cell.form

    cdef int ask(self, object value, double* cells) except -1:
        if is_plain_float(self, value):
            cells[0] = value
            return 0
        if self.domain == QUANTITY and read_exact_integer(value, cells):
            return 0
        if is_blank(value):
            return 0
        if not self.decided and self.attribute is None:
            cells[0] = 0  # no case has a value, so any value is as far from them all
            return 0
        cells[0] = checked_cell(self, value, to_number(value)).x
        return 0

    cdef bint copy_cells(self, Cells cells, double[:, :] asked) except -1:
        cdef const double[:] numbers = cells.values
        cdef const unsigned char[:] forms = cells.forms
        cdef Py_ssize_t row
        if self.measure.has_operand:
            return False
        for row in range(asked.shape[0]):
            if forms[row] > NOT_A_NUMBER:
                if not in_domain(self, numbers[row], <Form>forms[row]):
                    return False
                asked[row, 0] = numbers[row]
        return True

    cdef int put_cells(self, Store* store, int first, Cells cells, list originals) except -1:
        cdef const double[:] numbers = cells.values
        cdef const unsigned char[:] forms = cells.forms
        cdef Py_ssize_t i = 0
        cdef double* row
        cdef Form form
        try:
            for i in range(store.end - first):
                if i & 65535 == 65535:
                    PyErr_CheckSignals()
                row, form = row_at(store, first + i), <Form>forms[i]
                if form <= NOT_A_NUMBER or can_store(self, numbers[i], form):
                    row[self.axis] = numbers[i] if form > NOT_A_NUMBER else NAN
                    forms_of(store, row)[self.axis] = form
                    if form > ORIGINAL:
                        note_digits(self, digits_of_form(form))
                else:
                    row[self.axis] = NAN
                    self.put(store, row, cells.value(numbers[i], form, i), i, originals)
        except ValueError as error:
            raise at_row(error, i) from None
        return 0

    cdef object typical(self, const double* cells):
        return value_of(cells[0], self.holds)


cdef class WeightColumn(NumberColumn):
    """How much each case counts in a vote. A blank stands for 1."""

    cdef Form encode(self, object value, double* cells) except ABSENT:
        cdef Form form = NumberColumn.encode(self, value, cells)
        if not 1e-100 <= cells[0] <= 1e100:
            raise self.refusal(value, "is not a case's weight, which is from 1e-100 to 1e100")
        return form

    cdef int put_cells(self, Store* store, int first, Cells cells, list originals) except -1:
        return Column.put_cells(self, store, first, cells, originals)
