"""The columns of a library, and whole cases as rows of the store."""

from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, malloc

from collections.abc import Mapping

import numpy as np

from dacl._core.encoding.cells cimport ABSENT
from dacl._core.encoding.column cimport has_value
from dacl._core.encoding.whole_column cimport Cells
from dacl._core.tree.layout cimport CODES, MAX_COLUMNS, NUMBERS, forms_of, row_at

from dacl.checks import suggestion

cdef object ndarray = np.ndarray
DEPARTED = Column(None, "ignored", None)


cdef object not_one_case(object case):
    return TypeError(
        f"one case or query is a dict, not a {type(case).__name__}; "
        "tables go to the methods that end in _many"
    )


cdef int check_length(Column column, object values, Py_ssize_t size) except -1:
    """The loops over a list or Cells do not check their bounds, so this must come first."""
    if len(values) != size or (type(values) is not list and len((<Cells?>values).values) != size):
        raise ValueError(f"column {column.name!r} does not have {size} rows like the others")
    return 0


cdef int claim_axes(Schema schema, Column column) except -1:
    cdef int axis
    for axis in range(column.axis, column.axis + column.width):
        if schema.owners[axis] != NULL:
            raise ValueError(f"column {column.name!r} lies on another")
        schema.owners[axis] = <PyObject*>column
    column.measure.axis = column.axis
    return 0


cdef class Schema:
    """Lays some columns out in a row of at least so many cells. Those that have a place keep it."""

    def __cinit__(self, columns, int least_width=0):
        cdef Column column
        self.columns, self.by_name = tuple(columns), {}
        self.departed = {}
        self.count = len(self.columns)
        self.measures = <Measure**>malloc((4 * self.count + 1) * sizeof(Measure*))
        if self.measures == NULL:
            raise MemoryError()
        for number, column in enumerate(self.columns):
            if column is None:
                raise TypeError("a column cannot be None")
            column.number, self.by_name[column.name] = number, column
            self.measures[number] = &column.measure
            if column.role == "target":
                self.target = column
            elif column.role == "weight":
                self.case_weight = column
            elif column.role == "id":
                if column.content != CODES:
                    raise ValueError(f"column {column.name!r} must hold categories to be the id")
                self.key = column
        self.lay_out(least_width)
        self.names = tuple(self.by_name)
        self.attribute_names = tuple([column.name for column in self.columns if column.compared])
        self.with_stores = tuple([column for column in self.columns if column.has_store])
        self.listing_cases = tuple([column for column in self.columns if column.lists_cases])
        self.with_operands = tuple(
            [column for column in self.columns if column.compared and column.measure.has_operand]
        )
        self.ranged = tuple([
            keeper for column in self.columns if column.follows_cases for keeper in column.range_keepers()
        ])
        self.ranged_measures, self.ranged_count = self.measures + self.count, len(self.ranged)
        for number, column in enumerate(self.ranged):
            self.ranged_measures[number] = &column.measure

    def __dealloc__(self):
        free(self.measures)
        free(self.owners)

    cdef int lay_out(self, int least_width) except -1:
        cdef Column column
        cdef int axis, free_cells, room = least_width
        for column in self.columns:
            if column.axis > MAX_COLUMNS or not 0 <= least_width <= MAX_COLUMNS:
                raise ValueError(f"a library holds at most {MAX_COLUMNS:,} columns")
            room = max(room, column.axis + column.width)
        self.width = room
        for column in self.columns:
            room += column.width * (column.axis < 0)
        self.owners = <PyObject**>calloc(room + 1, sizeof(PyObject*))
        if self.owners == NULL:
            raise MemoryError()
        for column in self.columns:
            if column.axis >= 0:
                claim_axes(self, column)
        axis = 0
        for column in self.columns:
            if column.axis < 0:
                free_cells = 0
                while free_cells < column.width:
                    free_cells = free_cells + 1 if self.owners[axis] == NULL else 0
                    axis += 1
                column.axis, self.width = axis - column.width, max(self.width, axis)
                claim_axes(self, column)
        return 0

    @property
    def attributes(self):
        """How each compared column is measured. One that has shown no value yet is left out."""
        cdef Column column
        attributes = {}
        for column in self.columns:
            if column.compared and column.attribute is not None:
                attributes[column.name] = column.attribute
        return attributes

    @property
    def task(self):
        """Either "classification" or "regression", once the target has shown which."""
        if self.target is None or not self.target.decided:
            return None
        return "classification" if self.target.content == CODES else "regression"

    def range_ends(self):
        """The axis of each range that follows the cases and scales a column, and the cells at its ends."""
        cdef Column column, keeper
        return [
            (keeper.axis, keeper.measure.range.low, keeper.measure.range.high)
            for column in self.columns if column.follows_cases and column.is_scaled_by_range
            for keeper in column.range_keepers()
        ]

    cpdef Column column(self, object name):
        column = self.by_name.get(name)
        if column is None:
            raise ValueError(f"unknown column {name!r}; {suggestion(name, self.by_name)}")
        return <Column>column

    cdef Column asked_column(self, object name):
        """The column that a query names, which is DEPARTED if it has left with its last case."""
        column = self.by_name.get(name)
        if column is None:
            return DEPARTED if name in self.departed else self.column(name)
        return <Column>column

    cdef void describe(self, Index* index) noexcept:
        cdef Column column
        cdef int axis
        for axis in range(self.width):
            index.contents[axis], index.weights[axis] = NUMBERS, 0
        for column in self.columns:
            column.describe(index)

    def axes_of(self, name):
        """The axes of a column, and none if there is no such column."""
        cdef Column column = self.by_name.get(name)
        return () if column is None else range(column.axis, column.axis + column.width)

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
        if count == self.count:
            return self.names
        if count != len(self.attribute_names):
            raise ValueError(
                f"expected a value for each of {len(self.attribute_names)} attributes, got {count}"
            )
        return self.attribute_names

    cdef int put_table(self, Store* store, int first, dict table, list originals) except -1:
        """Write a list or Cells for each of some columns into the rows from `first` on.

        Each is taken out of `table`, so that its memory can serve the next column's store.
        """
        cdef Column column
        cdef int axis, slot
        for axis in range(self.width):
            if self.owners[axis] == NULL:
                for slot in range(first, store.end):
                    row_at(store, slot)[axis] = NAN
        for column in self.columns:
            values = table.pop(column.name, None)
            if values is None:
                column.put_list(store, first, [], originals)
                continue
            check_length(column, values, store.end - first)
            if type(values) is list:
                column.put_list(store, first, values, originals)
            else:
                column.put_cells(store, first, values, originals)
        return 0

    cdef int release(self, const Store* store, const double* row) except -1:
        """Give up what a row refers to in the columns' stores. It may be only partly written."""
        cdef Column column
        for each in self.with_stores:
            column = <Column>each
            if forms_of(store, row)[column.axis] != ABSENT:
                column.release(row + column.axis)
        return 0

    cdef void count_case(self, const double* row, int sign) noexcept:
        """Tell the columns' stores that a row has been stored, or with a sign of -1 that it has gone."""
        for column in self.listing_cases:
            if has_value(<Column>column, row):
                (<Column>column).count_case(row + (<Column>column).axis, <int64_t>row[self.width], sign)

    cdef dict decode(self, const Store* store, const double* row):
        cdef Column column
        cdef dict case = {}
        for each in self.columns:
            column = <Column>each
            if forms_of(store, row)[column.axis] != ABSENT:
                case[column.name] = column.value(store, row)
        return case
