"""A column whose values are kept as bytes, with no Python object for each. Its cell is an entry's code."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN
from libc.stdint cimport int64_t

from dacl._core.encoding.cells cimport ABSENT, NOT_A_NUMBER, is_blank, is_packed
from dacl._core.encoding.column cimport at_row
from dacl._core.encoding.whole_column cimport Cells
from dacl._core.entries.entries cimport bytes_of, cases_with
from dacl._core.tree.layout cimport ENTRIES, Index, Store, code_of, forms_of, row_at


cdef class PackedColumn(Column):
    def __cinit__(self):
        self.content, self.entries = ENTRIES, Entries(True)
        self.has_store = self.lists_cases = self.measure.has_operand = True

    cdef bytes pack(self, object value, Form* form):
        """Check a value that is not missing, and give its bytes and the form that unpacks them."""
        raise NotImplementedError

    cdef bint takes(self, Form form) noexcept:
        """Whether the bytes of a form are this kind's. They may come from a damaged file."""
        return False

    cdef int opened(self, int code) except -1:
        """There is a new entry. If this raises, `closed_entry` follows."""
        return 0

    cdef int closed_entry(self, int code) except -1:
        """An entry is about to go."""
        return 0

    cdef int acquire_entry(self, const char* data, Py_ssize_t size) except -1:
        cdef int code = self.entries.acquire(data, size)
        cdef double cell = code
        if self.entries.table.at[code].uses == 1:
            try:
                self.opened(code)
            except BaseException:
                self.release(&cell)
                raise
        return code

    cdef double acquire(self, bytes packed, Form form) except -1:
        """Count one more use of a value, and return its cell."""
        return self.acquire_entry(packed, len(packed))

    cdef double cell_of(self, object value) except? -1:
        """The cell of the cases that have just this value, or -1 if none has."""
        cdef Form form
        cdef bytes packed = self.pack(value, &form)
        return self.entries.find(packed, len(packed))

    cdef Form encode(self, object value, double* cells) except ABSENT:
        cdef Form form
        cdef bytes packed = self.pack(value, &form)
        cells[0] = self.acquire(packed, form)
        return form

    cdef int ask(self, object value, double* cells) except -1:
        if not is_blank(value):
            cells[0] = 0  # the value itself is in the operand
        return 0

    cdef object stored(self, const double* cells):
        return bytes_of(self.entries, code_of(cells[0]))

    cdef int retain(self, const double* cells) except -1:
        return self.entries.use(code_of(cells[0])) if cells[0] == cells[0] else 0

    cdef int release(self, const double* cells) except -1:
        if cells[0] != cells[0]:
            return 0
        try:
            if self.entries.table.at[code_of(cells[0])].uses == 1:
                self.closed_entry(code_of(cells[0]))
        finally:
            self.entries.release(code_of(cells[0]))
        return 0

    cdef void count_case(self, const double* cells, int64_t case_id, int sign) noexcept:
        cdef int code = code_of(cells[0])
        cdef const int64_t* ids
        self.held -= cases_with(&self.entries.table.at[code], &ids) > 0
        if sign > 0:
            self.entries.add_holder(code, case_id)
        else:
            self.entries.remove_holder(code, case_id)
        self.held += cases_with(&self.entries.table.at[code], &ids) > 0

    cdef void describe(self, Index* index) noexcept:
        Column.describe(self, index)
        if self.content == ENTRIES:
            index.weights[self.axis] = 0  # codes that are near stand for nothing that is

    cdef Py_ssize_t nbytes(self) noexcept:
        return self.entries.nbytes()

    cdef int put_cells(self, Store* store, int first, Cells cells, list originals) except -1:
        cdef const double[:] places = cells.values
        cdef const unsigned char[:] forms = cells.forms
        cdef Py_ssize_t i = 0
        cdef double* row
        cdef Form form
        try:
            for i in range(store.end - first):
                if i & 4095 == 4095:
                    PyErr_CheckSignals()
                row, form = row_at(store, first + i), <Form>forms[i]
                row[self.axis] = NAN
                if form <= NOT_A_NUMBER:
                    forms_of(store, row)[self.axis] = form
                elif is_packed(form) and self.takes(form) and 0 <= places[i] < len(cells.categories):
                    row[self.axis] = self.acquire(checked(cells.categories[<Py_ssize_t>places[i]]), form)
                    forms_of(store, row)[self.axis] = form
                else:
                    self.put(store, row, cells.value(places[i], form, i), i, originals)
        except ValueError as error:
            raise at_row(error, i) from None
        return 0


cdef bytes checked(object packed):
    if type(packed) is not bytes:
        raise ValueError(f"a packed value cannot be a {type(packed).__name__}")
    return packed
