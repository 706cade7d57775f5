"""A whole column of cells: the form in which arrays enter a library, and all its cases leave it."""

from collections.abc import Sequence

import numpy as np

from dacl._core.encoding.cells cimport (
    ABSENT, CATEGORY, FLOAT16, INTEGER, NOT_A_NUMBER, ORIGINAL, fits_int64, has_reference, is_missing,
    rebuild_value,
)


cdef class Cells:
    """A read-only sequence of values, kept as numbers and not as Python objects.

    Args:
        values: A float64 for each row: the number, the time in seconds, or a place in `categories`.
        forms: A `Form` for each row, which says what its value stands for.
        categories: The sequence that the cells of categories and packed values refer to.
        originals: The values of ORIGINAL cells, by row.
    """

    def __cinit__(self, values, forms, categories not None, dict originals not None):
        self.values, self.forms, self.categories, self.originals = values, forms, categories, originals

    def __reduce__(self):
        return Cells, (self.values, self.forms, self.categories, self.originals)

    def __len__(self):
        return len(self.forms)

    def __iter__(self):
        return iter(self.tolist())

    def __repr__(self):
        return f"Cells({self[:10].tolist()!r}{' ...' if len(self) > 10 else ''})"

    def __getitem__(self, rows):
        if not isinstance(rows, slice) and np.ndim(rows) == 0:
            return self[[rows]].tolist()[0]
        forms, originals = self.forms[rows], {}
        if self.originals:
            places = np.flatnonzero(forms == <int>ORIGINAL)
            before = np.arange(len(self))[rows][places].tolist()
            originals = {new: self.originals[old] for new, old in zip(places.tolist(), before)}
        return Cells(self.values[rows], forms, self.categories, originals)

    cdef object value(self, double x, Form form, Py_ssize_t row):
        if form == ORIGINAL:
            return self.originals[row]
        if form > FLOAT16 or (has_reference(form) and not 0 <= x < len(self.categories)):
            raise ValueError(f"a cell has the unknown form {<int>form} or code {x}")
        if INTEGER <= form < CATEGORY and not fits_int64(x):
            return x
        return rebuild_value(x, form, self.categories[<Py_ssize_t>x] if has_reference(form) else None)

    def tolist(self, absent=None):
        """The values as a list.

        Args:
            absent: What stands for a case that has no such key.
        """
        cdef const double[:] numbers = self.values
        cdef const unsigned char[:] forms = self.forms
        return [
            absent if forms[i] == ABSENT else self.value(numbers[i], <Form>forms[i], i)
            for i in range(min(numbers.shape[0], forms.shape[0]))
        ]

    def present(self):
        """Which rows have a value, as an array of booleans."""
        present = self.forms > <int>NOT_A_NUMBER
        # Markers such as pandas.NA have no form of their own, and are kept as originals.
        present[[row for row, value in self.originals.items() if is_missing(value)]] = False
        return present


Sequence.register(Cells)
