"""The loops by which `dacl.tables` looks over a column, before any library has it.

In a list of values, `...` stands for a row that lacks the column.
"""

from dacl._core.encoding.cells cimport NO_DOMAIN, NOT_A_NUMBER, Form, is_blank, to_number
from dacl._core.encoding.whole_column cimport Cells

import numpy as np

cdef object numpy_bool = np.bool_


def first_value(values):
    """The first value of a list or of Cells that is not missing, or None."""
    if isinstance(values, Cells):
        return first_of_cells(values)
    for value in values:
        if value is not ... and not is_blank(value):
            return value
    return None


cdef object first_of_cells(Cells cells):
    cdef const double[:] numbers = cells.values
    cdef const unsigned char[:] forms = cells.forms
    cdef Py_ssize_t row
    for row in range(min(numbers.shape[0], forms.shape[0])):
        if forms[row] > NOT_A_NUMBER:
            value = cells.value(numbers[row], <Form>forms[row], row)
            if not is_blank(value):
                return value
    return None


def first_number(values):
    """The row and the value of the first number or time, or None. A boolean is neither."""
    cdef Py_ssize_t row
    for row, value in enumerate(values):
        if type(value) is str or type(value) is bool or type(value) is numpy_bool or value is ...:
            continue
        if not is_blank(value) and to_number(value).domain != NO_DOMAIN:
            return row, value
    return None


def texts_among(values):
    """The values that are texts, and not empty."""
    return [value for value in values if isinstance(value, str) and value]


def word_counts(list texts not None, int most):
    """How many words each text has, up to `most`."""
    return [words_in(<str>text, most) for text in texts if isinstance(text, str)]


cdef int words_in(str text, int most) except -1:
    cdef int count = 0
    cdef bint after_space = True
    cdef Py_UCS4 letter
    for letter in text:
        count += after_space and not letter.isspace()
        after_space = letter.isspace()
        if count == most:
            break
    return count


def forms_for(const double[:] numbers not None, unsigned char form):
    """An array with this form for each number, and with its own for NaN."""
    cdef Py_ssize_t row = 0, count = numbers.shape[0]
    while row < count and numbers[row] == numbers[row]:
        row += 1
    if row == count:
        # One byte serves for all. `np.broadcast_to` would take longer than a short column's loop.
        return np.ndarray(count, np.uint8, bytes([form]), strides=(0,))
    cdef unsigned char[::1] forms = np.empty(count, np.uint8)
    for row in range(count):
        forms[row] = form if numbers[row] == numbers[row] else <unsigned char>NOT_A_NUMBER
    return forms.base
