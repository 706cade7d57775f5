"""The columns of a library, and whole cases as rows of the store."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN, floor, isfinite
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

from collections.abc import Mapping

import numpy as np

from dacl._core.encoding.cells cimport (
    ABSENT, CATEGORY, INTEGER, NO_DOMAIN, NOT_A_NUMBER, ORIGINAL, Cell, Form, domain_of_form,
    own_copy,
)
from dacl._core.encoding.column cimport rebuild_value
from dacl._core.tree.layout cimport CODES, code_of, forms_of, id_at, row_at
from dacl._core.search.distances cimport TABLE

from dacl._core.encoding.coded import Cells
from dacl.checks import suggestion

cdef object ndarray = np.ndarray


cdef object not_one_case(object case):
    return TypeError(
        f"one case or query is a dict, not a {type(case).__name__}; "
        "tables go to the methods that end in _many"
    )


cdef object at_row(object error, Py_ssize_t row):
    return ValueError(f"row {row}, {error}")


cdef class Schema:
    def __cinit__(self, columns):
        cdef Column column
        self.columns, self.by_name = tuple(columns), {}
        self.width = len(self.columns)
        self.measures = <Measure**>malloc((self.width + 1) * sizeof(Measure*))
        if self.measures == NULL:
            raise MemoryError()
        for position, column in enumerate(self.columns):
            if column is None:
                raise TypeError("a column cannot be None")
            column.position, self.by_name[column.name] = position, column
            self.measures[position] = &column.measure
            self.rich |= column.compared and column.measure.kind >= TABLE
            if column.role == "target":
                self.target = column
            elif column.role == "id":
                self.key = column
        self.names = tuple(self.by_name)
        self.attribute_names = tuple([column.name for column in self.columns if column.compared])

    def __dealloc__(self):
        free(self.measures)

    cdef Column column(self, object name):
        column = self.by_name.get(name)
        if column is None:
            raise ValueError(f"unknown column {name!r}; {suggestion(name, self.by_name)}")
        return <Column>column

    cdef void describe(self, Index* index) noexcept:
        """Tell the index what each column holds, and how much a split on it is worth."""
        cdef Column column
        for column in self.columns:
            index.contents[column.position] = column.content
            index.weights[column.position] = column.measure.weight
            # Ranks are codes, whose spread is how often they differ, so only numbers use this.
            index.spans[column.position] = column.measure.scale

    cdef dict as_dict(self, object case):
        """A case or query given in another shape than a dict."""
        if type(case) is list or type(case) is tuple:
            return self.named(case)
        if type(case) is ndarray and case.ndim == 1:
            return self.named(case.tolist())
        if isinstance(case, Mapping):
            return dict(case)
        if hasattr(case, "_asdict"):
            return dict(case._asdict())
        if hasattr(case, "index") and hasattr(case, "to_dict") and not hasattr(case, "columns"):
            return case.to_dict()
        if getattr(getattr(case, "dtype", None), "names", None) and not case.shape:
            return dict(zip(case.dtype.names, case.tolist()))
        if isinstance(case, (list, tuple)) or (isinstance(case, np.ndarray) and case.ndim == 1):
            return self.named(case.tolist() if isinstance(case, np.ndarray) else case)
        raise not_one_case(case)

    cdef dict named(self, object values):
        cdef tuple given = tuple(values)
        for value in given:
            if type(value) not in (float, int, str) and isinstance(value, Mapping):
                raise not_one_case(values)
        cdef tuple names = self.names_for(len(given))
        return {names[i]: given[i] for i in range(min(len(names), len(given)))}

    cpdef tuple names_for(self, Py_ssize_t count):
        """The columns that values without names stand for: the attributes, or all columns."""
        if count == self.width:
            return self.names
        if count != len(self.attribute_names):
            raise ValueError(
                f"expected a value for each of {len(self.attribute_names)} attributes, got {count}"
            )
        return self.attribute_names

    cdef int put(
        self, Store* store, double* row, Column column, object value, Py_ssize_t number, list kept
    ) except -1:
        """Write a value into an empty cell. One that must be kept as it is goes on `kept`."""
        cdef Cell cell = column.encode(value)
        row[column.position], forms_of(store, row)[column.position] = cell.x, cell.form
        if cell.form == ORIGINAL:
            kept.append((number, column, own_copy(value)))
        return 0

    cdef int put_column(self, Store* store, int first, Column column, object values, list kept) except -1:
        """Write a list or Cells into the rows from `first` on. `...` in a list is no value."""
        cdef const double[:] numbers
        cdef const unsigned char[:] forms
        cdef Py_ssize_t i = 0, count = store.end - first
        cdef double* row
        cdef Form form
        cdef double[::1] codes  # what each of the categories has become in this column, plus 1
        cdef Py_ssize_t known = 0
        cdef double x
        cdef bint coded
        cdef list listed = values if type(values) is list else None
        if listed is None and values is not None:
            numbers, forms, categories, originals = values
            if column.content == CODES:
                known = len(categories)
                codes = np.zeros(known + 1)
        if values is not None and (
            len(listed) != count if listed is not None
            else numbers.shape[0] != count or forms.shape[0] != count
        ):
            raise ValueError(f"column {column.name!r} does not have {count} rows like the others")
        try:
            for i in range(count):
                row = row_at(store, first + i)
                row[column.position] = NAN
                if i & 65535 == 65535:
                    PyErr_CheckSignals()
                if values is None:
                    continue
                if listed is not None:
                    value = listed[i] if i < len(listed) else ...
                    if value is not ...:
                        self.put(store, row, column, value, i, kept)
                    continue
                form = <Form>forms[i]
                if form <= NOT_A_NUMBER or fits(column, numbers[i], form):
                    row[column.position] = numbers[i] if form > NOT_A_NUMBER else NAN
                    forms_of(store, row)[column.position] = form
                    continue
                x = numbers[i]
                coded = form == CATEGORY and 0 <= x < known
                if coded and codes[<Py_ssize_t>x]:
                    row[column.position] = codes[<Py_ssize_t>x] - 1
                    forms_of(store, row)[column.position] = CATEGORY
                    column.retain(row[column.position])
                    continue
                value = cell_value(x, form, categories, originals, i)
                self.put(store, row, column, value, i, kept)
                # A value that cannot be hashed must keep a code for each case.
                if coded and type(value) in (str, int, bool):
                    if forms_of(store, row)[column.position] == CATEGORY:
                        codes[<Py_ssize_t>x] = row[column.position] + 1
        except ValueError as error:
            raise at_row(error, i) from None
        return 0

    cdef int release(self, const Store* store, const double* row) except -1:
        """Give up the categories of a row, which may be only partly written."""
        cdef Column column
        for column in self.columns:
            if column.vocabulary is not None and forms_of(store, row)[column.position] != ABSENT:
                column.release(row[column.position])
        return 0

    cdef object value(self, const Store* store, const double* row, Column column):
        return column.decode(
            row[column.position], <Form>forms_of(store, row)[column.position],
            <int64_t>row[store.width],
        )

    cdef dict decode(self, const Store* store, const double* row):
        cdef Column column
        cdef dict case = {}
        for column in self.columns:
            if forms_of(store, row)[column.position] != ABSENT:
                case[column.name] = self.value(store, row, column)
        return case

    cdef object cells(self, const Store* store, const int[::1] slots, Column column):
        cdef double[::1] values = np.empty(slots.shape[0])
        cdef unsigned char[::1] forms = np.empty(slots.shape[0], np.uint8)
        cdef dict originals = {}
        cdef const double* row
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            row = row_at(store, slots[i])
            values[i], forms[i] = row[column.position], forms_of(store, row)[column.position]
            if column.vocabulary is not None and values[i] == values[i]:
                values[i] = code_of(values[i])
            if forms[i] == ORIGINAL:
                originals[i] = own_copy(column.originals[id_at(store, slots[i])])
        return Cells(values.base, forms.base, column.categories, originals)


cdef inline bint fits(Column column, double x, Form form) noexcept:
    """Whether a cell can be stored as it is."""
    if column.domain == NO_DOMAIN or domain_of_form(form) != column.domain or not isfinite(x):
        return False
    return form != INTEGER or (x == floor(x) and -9.1e15 < x < 9.1e15)


cdef object cell_value(double x, Form form, object categories, object originals, Py_ssize_t row):
    if form == ORIGINAL:
        return originals[row]
    if form > ORIGINAL or (form >= CATEGORY and not 0 <= x < len(categories)):
        raise ValueError(f"a cell has the unknown form {<int>form} or code {x}")
    if form > INTEGER - 1 and form < CATEGORY and not -9.1e15 < x < 9.1e15:
        return x
    return rebuild_value(x, form, categories[<Py_ssize_t>x] if form >= CATEGORY else None)


def cell_values(cells, absent=None):
    """Cells as a list of the values that they stand for."""
    cdef const double[:] numbers = cells.values
    cdef const unsigned char[:] forms = cells.forms
    categories, originals = cells.categories, cells.originals
    return [
        cell_value(numbers[i], <Form>forms[i], categories, originals, i) if forms[i] else absent
        for i in range(min(numbers.shape[0], forms.shape[0]))
    ]
