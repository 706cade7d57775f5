from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport isfinite

from dacl._core.encoding.cells cimport QUANTITY, Cell, Domain
from dacl._core.encoding.column cimport Column
from dacl._core.encoding.identity cimport DOUBLE_DIGITS


cdef class NumberColumn(Column):
    cdef Domain domain

cdef Cell checked_cell(NumberColumn column, object value, Cell cell) except *


cdef inline bint cells_are_exact(NumberColumn column) noexcept:
    """Whether each of a column's cells stands for one value alone."""
    return column.originals.size == 0 and column.measure.shape.digits == DOUBLE_DIGITS


cdef inline bint read_exact_integer(object value, double* cell) noexcept:
    """Whether a value is an `int` that float64 holds exactly. Only then is it written to the cell."""
    if type(value) is not int:
        return False
    cdef int overflow
    cdef long long whole = PyLong_AsLongLongAndOverflow(value, &overflow)
    if overflow or not -(1LL << 53) < whole < 1LL << 53:
        return False
    cell[0] = whole
    return True


cdef inline bint is_its_own_cell(NumberColumn column, object value) except -1:
    """Whether a value can be compared with a column's cells as it is. That is the usual case."""
    if column.domain != QUANTITY or not cells_are_exact(column):
        return False
    cdef double cell
    return isfinite(<double>value) if type(value) is float else read_exact_integer(value, &cell)
