"""What every column of a library does, whatever it holds.

A column owns `width` neighbouring cells of each row, which the trees index and the kernels read.
They are NaN where the value is missing. What does not fit in cells goes in a store of the column's
own, to which a cell then refers. The subclasses say how a value becomes cells and comes back.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN

import reprlib

import numpy as np

from dacl._core.encoding.cells cimport (
    ORIGINAL, has_reference, is_blank, is_packed, missing_form, own_copy, rebuild_value,
)
from dacl._core.encoding.identity cimport DOUBLE_DIGITS
from dacl._core.search.distances cimport LINEAR
from dacl._core.tree.layout cimport NUMBERS, TAG_SETS, forms_of, id_at, row_at

from dacl._core.search import distances

cdef object show = reprlib.Repr()
show.maxstring = show.maxother = 80
cdef dict KINDS = {kind.name.lower(): kind.value for kind in distances.Kind}
cdef dict CURVES = {curve.name.lower(): curve.value for curve in distances.Curve}


cdef object at_row(object error, Py_ssize_t row):
    return ValueError(f"row {row}, {error}")


cdef class Mean:
    """The mean of some values that do not fit in cells. Each method returns a cell that stands for it."""

    cdef double add(self, const double* cells, int sign) except? -1:
        """Count a value that is not missing, or with a sign of -1 take it away."""
        raise NotImplementedError

    cdef double absorb(self, Mean other) except? -1:
        raise NotImplementedError


cdef class Column:
    """`role` is "attribute", "target", "id" or "ignored", and `measure` is what `attribute` gives.

    `holds` is one of `cells.DOMAINS`, what a measure holds, or None until a first value shows it.
    """

    def __cinit__(self, name, str role, holds, attribute=None, measure=None):
        self.name, self.role, self.holds, self.attribute = name, role, holds, attribute
        self.compared, self.decided = role == "attribute", holds is not None
        self.lenient = role == "ignored" and not (measure is not None and measure.closed)
        self.axis, self.width, self.content, self.originals = -1, 1, NUMBERS, BigDict()
        self.measure.kind, self.measure.weight, self.measure.emphasis = LINEAR, self.compared, 1
        self.measure.low, self.measure.high, self.measure.shape.digits = INFINITY, -INFINITY, DOUBLE_DIGITS
        self.measure.range = Range(INFINITY, -INFINITY, -INFINITY, INFINITY, False, 0)
        self.measure.unknown, self.lists_cases = 1, role == "target"
        if measure is None:
            return
        self.measure.unknown = attribute.unknown
        self.measure.kind, self.measure.scale = KINDS[measure.kind], measure.scale
        self.measure.weight = attribute.weight if self.compared else 0
        self.measure.weight_is_fixed = attribute.weight_is_fixed
        self.measure.low, self.measure.high = measure.bounds
        self.measure.shape.curve = CURVES[measure.curve]
        self.measure.shape.tolerances, self.measure.shape.spans = measure.tolerances, measure.spans
        is_ramp = measure.kind == "linear" or (measure.kind in ("shaped", "place") and not all(measure.spans))
        self.is_scaled_by_range = self.compared and is_ramp and measure.scale == 0
        # A column with a span needs no range for its distances, but a meta-case needs its fences.
        has_range = measure.kind in ("linear", "shaped", "place") and not measure.closed
        self.follows_cases = self.compared and has_range and not measure.bounds_only

    def reweigh(self, attribute):
        """Take an attribute that differs from the present one in its weight alone."""
        self.measure.weight, self.measure.weight_is_fixed = attribute.weight, attribute.weight_is_fixed
        if attribute.weight_is_fixed:
            self.measure.emphasis = 1
        with cython.critical_section(self):  # `attribute` is also read without the lock
            self.attribute = attribute

    @property
    def categories(self):
        """The values that codes stand for, with None for a code that is not in use."""
        return []

    cdef Form encode(self, object value, double* cells) except ABSENT:
        """Write a value that is not missing, and retain whatever its cells refer to."""
        raise NotImplementedError

    cdef int ask(self, object value, double* cells) except -1:
        """Write a query's value into cells that are NaN, changing nothing else."""
        raise NotImplementedError

    cdef bint copy_cells(self, Cells cells, double[:, :] asked) except -1:
        """`ask` for many queries without making their values. False means that they are needed."""
        return False

    cdef int put_cells(self, Store* store, int first, Cells cells, list originals) except -1:
        """`put` for the rows from `first` on. Subclasses avoid making the values where they can."""
        return self.put_list(store, first, cells.tolist(...), originals)

    cdef Operand operand(self, object value, const double* cells, list errors, bint alone):
        """What the term for a value needs beyond its cells, if the measure `has_operand`.

        A query that is not `alone` is one of a batch, and must not take much memory.
        """
        return None

    cdef Operand stored_operand(self, const double* cells, list errors, bint alone):
        """`operand` for the value of a row or of a meta-case."""
        return self.operand(self.stored(cells), cells, errors, alone)

    cdef object stored(self, const double* cells):
        """What some cells refer to in the column's own store."""
        return None

    cdef object rebuild(self, const double* cells, Form form, object reference):
        """The value of some cells, from them and their `reference` alone, as matches keep them."""
        return rebuild_value(cells[0], form, reference)

    cdef object typical(self, const double* cells):
        """The value that best stands for the cells of a meta-case, which are means or modes."""
        raise NotImplementedError

    cdef int retain(self, const double* cells) except -1:
        """One more row has these cells."""
        return 0

    cdef int release(self, const double* cells) except -1:
        """One row fewer has these cells."""
        return 0

    cdef void count_case(self, const double* cells, int64_t case_id, int sign) noexcept:
        """If it `lists_cases`: one with a value has been stored, or with a sign of -1 has gone."""
        self.solved += sign

    cdef Mean new_mean(self):
        """None if a meta-case can take the mean or the mode of the cells themselves."""
        return None

    cdef tuple range_keepers(self):
        """The columns whose ranges scale this one."""
        return (self,)

    cdef void describe(self, Index* index) noexcept:
        """Tell the index what each axis holds, and how much a split on it is worth."""
        cdef int axis
        for axis in range(self.axis, self.axis + self.width):
            index.contents[axis], index.spreads[axis] = self.content, self.measure.range.spread
            index.has_tags |= self.content == TAG_SETS
            index.weights[axis], index.spans[axis] = self.measure.weight, self.measure.scale

    cdef Py_ssize_t nbytes(self) noexcept:
        """The memory of the column's own store, without any Python objects."""
        return 0

    cdef Cells take(self, const Store* store, const int[::1] slots):
        """This column of some cases."""
        cdef double[::1] values = np.empty(slots.shape[0])
        cdef unsigned char[::1] forms = np.empty(slots.shape[0], np.uint8)
        cdef dict originals = {}
        cdef list packed = []
        cdef const double* row
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            row = row_at(store, slots[i])
            values[i], forms[i] = row[self.axis], forms_of(store, row)[self.axis]
            if forms[i] == ORIGINAL:
                originals[i] = own_copy(original_of(self, id_at(store, slots[i])))
            elif is_packed(forms[i]):
                values[i] = len(packed)
                packed.append(self.stored(row + self.axis))
        return Cells(values.base, forms.base, packed if self.coded is None else list(self.coded), originals)

    cdef object refusal(self, object value, str problem):
        return ValueError(f"column {self.name!r}: {show.repr(value)} {problem}")

    cdef int put(
        self, const Store* store, double* row, object value, Py_ssize_t number, list originals
    ) except -1:
        """Write a value into a row that has none for this column.

        If the cells cannot rebuild it, (number, column, value) is added to `originals`.
        """
        cdef Form form
        if is_blank(value):
            form = missing_form(value)
        elif not self.lenient:
            form = self.encode(value, row + self.axis)
        else:
            try:
                form = self.encode(value, row + self.axis)
            except ValueError:
                form = ORIGINAL
        forms_of(store, row)[self.axis] = form
        if form == ORIGINAL:
            originals.append((number, self, own_copy(value)))
        return 0

    cdef int put_list(self, Store* store, int first, list values, list originals) except -1:
        """`put` for the rows from `first` on. `...` in the list is no value."""
        cdef Py_ssize_t i = 0
        cdef double* row
        cdef int cell
        try:
            for i in range(store.end - first):
                if i & 65535 == 65535:
                    PyErr_CheckSignals()
                row = row_at(store, first + i)
                for cell in range(self.width):
                    row[self.axis + cell] = NAN
                # A value's own methods could shorten the list, so its length is checked each time.
                if i < len(values) and values[i] is not ...:
                    self.put(store, row, values[i], i, originals)
        except ValueError as error:
            raise at_row(error, i) from None
        return 0

    cdef object reference(self, const double* cells, Form form, int64_t case_id):
        """The object behind cells whose form has a reference."""
        return original_of(self, case_id) if form == ORIGINAL else self.stored(cells)

    cdef object value(self, const Store* store, const double* row):
        """A case's value, as it was given."""
        cdef Form form = <Form>forms_of(store, row)[self.axis]
        reference = None
        if has_reference(form):
            reference = self.reference(row + self.axis, form, <int64_t>row[store.width])
        return self.rebuild(row + self.axis, form, reference)
