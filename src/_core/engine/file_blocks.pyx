"""Cases as the blocks of a file, and blocks as columns again. docs/reference/file-format.md has the layout.

A block holds some cases as they now are, and the ids of some that have gone. A file has a
series of blocks, in which the last word on each id stands.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, floor
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.cells cimport (
    DATE, DATETIME, FLOAT16, FLOAT32, ORIGINAL, TIMEDELTA, Form, has_reference, is_packed,
)
from dacl._core.encoding.column cimport Column
from dacl._core.engine.engine cimport Engine
from dacl._core.tree.layout cimport (
    MAX_COLUMNS, Store, code_of, forms_of, id_at, notes_of, point_as_given, row_at,
)
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.tree.store cimport find_slot, next_live

from dacl._core.encoding.whole_column import Cells


cdef enum:
    MAX_NOTES = 1000

cdef struct Header:
    int64_t next_id
    int32_t count
    int32_t gone
    int32_t width
    int32_t notes
    int32_t has_forms
    int32_t packed  # how many values follow the forms as bytes, each after a uint32 size

cdef struct Block:
    Header* header
    int64_t* ids
    int64_t* gone
    double* notes
    double* values
    int32_t* groups
    unsigned char* forms


cdef int64_t size_of(const Header* header) noexcept:
    cdef int64_t each = 12 + 8 * header.notes + (8 + header.has_forms) * header.width
    return sizeof(Header) + 8 * <int64_t>header.gone + each * header.count


cdef Block parts_of(bytes data) noexcept:
    cdef Block block
    block.header = <Header*>PyBytes_AS_STRING(data)
    cdef int64_t count = block.header.count
    block.ids = <int64_t*>(block.header + 1)
    block.gone = block.ids + count
    block.notes = <double*>(block.gone + block.header.gone)
    block.values = block.notes + count * block.header.notes
    block.groups = <int32_t*>(block.values + count * block.header.width)
    block.forms = <unsigned char*>(block.groups + count)
    return block


def ids_from(Engine engine not None, int64_t first, int most):
    """The lowest arrival ids from `first` on. The caller holds the lock."""
    cdef const Store* store = &engine.forest.index.store
    cdef int low = store.gap_end, high = store.end, middle
    cdef list ids = []
    if store.gap_start > 0 and first <= id_at(store, store.gap_start - 1):
        low, high = 0, store.gap_start
    while low < high:
        middle = (low + high) >> 1
        if id_at(store, middle) < first:
            low = middle + 1
        else:
            high = middle
    low = next_live(store, low)
    while low < store.end and len(ids) < most:
        ids.append(id_at(store, low))
        low = next_live(store, low + 1)
    return ids


def pack(Engine engine not None, list ids not None):
    """A block on these arrival ids, and the objects that its cells refer to."""
    cdef const Store* store = &engine.forest.index.store
    cdef bytearray memory = bytearray(len(ids) * sizeof(int))
    cdef int* slots = <int*><char*>memory
    cdef list gone = [], objects = [], packed = []
    cdef Py_ssize_t count = 0, i, axis
    cdef Column column
    cdef const double* row
    for case_id in ids:
        slots[count] = find_slot(store, case_id)
        if slots[count] >= 0:
            count += 1
        elif case_id < store.next_id:  # a change that failed has not used up its ids
            gone.append(case_id)
    cdef bint is_table = isinstance(engine, CaseBase)
    cdef Header header = Header(
        store.next_id, count, len(gone), store.width, store.notes if is_table else 0, is_table, 0
    )
    cdef bytes data = PyBytes_FromStringAndSize(NULL, size_of(&header))
    memcpy(PyBytes_AS_STRING(data), &header, sizeof(Header))
    cdef Block block = parts_of(data)
    for i in range(header.gone):
        block.gone[i] = gone[i]
    for i in range(count):
        row = point_as_given(store, slots[i]) if not is_table else <const double*>row_at(store, slots[i])
        block.ids[i] = id_at(store, slots[i])
        block.groups[i] = engine.forest.group_at(slots[i]) if engine.forest.index.tree_count > 1 else 0
        for axis in range(store.width):
            block.values[axis * count + i] = row[axis]
        if is_table:
            memcpy(block.notes + i * store.notes, notes_of(store, row), 8 * store.notes)
            for axis in range(store.width):
                block.forms[axis * count + i] = forms_of(store, row)[axis]
    if header.has_forms:
        for column in (<CaseBase>engine).schema.columns:
            list_objects(&block, column, store, slots, (objects, packed))
    block.header.packed = len(packed)
    return data + joined(packed) if packed else data, objects


cdef int list_objects(Block* block, Column column, const Store* store, const int* slots, lists) except -1:
    """Make each cell that stands for an object, or for packed bytes, give its place in one of two lists."""
    cdef dict places = {}
    cdef Py_ssize_t i, start = <Py_ssize_t>column.axis * block.header.count
    cdef const double* cells
    cdef list listed
    cdef Form form
    for i in range(block.header.count):
        cells, form = row_at(store, slots[i]) + column.axis, <Form>block.forms[start + i]
        if not has_reference(form):
            continue
        listed = lists[is_packed(form)]
        place = len(listed)
        if form != ORIGINAL and column.has_store:
            place = places.setdefault(code_of(cells[0]), place)
        if place == len(listed):
            listed.append(column.reference(cells, form, block.ids[i]))
        block.values[start + i] = place
    return 0


cdef bytes joined(list packed):
    cdef Py_ssize_t total = 0
    cdef uint32_t size
    cdef bytes each
    for each in packed:
        total += 4 + len(each)
    cdef bytes data = PyBytes_FromStringAndSize(NULL, total)
    cdef char* place = PyBytes_AS_STRING(data)
    for each in packed:
        size = len(each)
        memcpy(place, &size, 4)
        memcpy(place + 4, PyBytes_AS_STRING(each), size)
        place += 4 + <Py_ssize_t>size
    return data


@cython.final
@cython.internal
cdef class PackedValues:
    """The packed values of a series of blocks. Each becomes an object only while it is being read."""

    cdef list runs  # of values as `joined` gives them, one for each block
    cdef size_t[::1] addresses  # of each value, within its run
    cdef Py_ssize_t count

    def __cinit__(self, Py_ssize_t room):
        self.runs, self.addresses = [], np.empty(room, np.uintp)

    cdef Py_ssize_t take(self, bytes data, Py_ssize_t start, int count) except -1:
        """Copy so many values from some place in a block. Returns where they end."""
        cdef Py_ssize_t end = start, i
        for i in range(self.count, self.count + count):
            if end + 4 > len(data) or end + 4 + size_at(PyBytes_AS_STRING(data) + end) > len(data):
                raise ValueError("a block declares packed values that it does not have")
            self.addresses[i] = end - start
            end += 4 + size_at(PyBytes_AS_STRING(data) + end)
        cdef bytes run = data[start:end]
        self.runs.append(run)
        for i in range(self.count, self.count + count):
            self.addresses[i] += <size_t>PyBytes_AS_STRING(run)
        self.count += count
        return end

    def __len__(self):
        return self.count

    def __getitem__(self, Py_ssize_t place):
        if not 0 <= place < self.count:
            raise IndexError(f"there is no packed value {place}")
        cdef const char* value = <const char*>self.addresses[place]
        return value[4:4 + size_at(value)]


cdef inline Py_ssize_t size_at(const char* value) noexcept:
    cdef uint32_t size
    memcpy(&size, value, 4)
    return size


cdef Header checked_header(bytes data) except *:
    cdef Header header
    if data is None or <size_t>len(data) < sizeof(Header):
        raise ValueError("a block has no header")
    memcpy(&header, PyBytes_AS_STRING(data), sizeof(Header))
    if not (
        header.count >= 0 and header.gone >= 0 and 0 <= header.has_forms <= 1 and header.packed >= 0
        and 0 <= header.width <= MAX_COLUMNS and 0 <= header.notes <= MAX_NOTES
        and 0 <= header.next_id < 1LL << 53 and size_of(&header) + 4 * <int64_t>header.packed <= len(data)
    ):
        raise ValueError("a block declares sizes that it does not have")
    return header


cdef object destinations(list blocks, Py_ssize_t size, Py_ssize_t gone_count):
    """The ids that remain, and for each case of each block its row among them, or -1."""
    cdef int64_t[::1] ids = np.empty(size + 1, np.int64), gone = np.empty(gone_count + 1, np.int64)
    cdef Py_ssize_t row = 0, at = 0
    cdef Block block
    for data in blocks:
        block = parts_of(data)
        memcpy(&ids[row], block.ids, 8 * <size_t>block.header.count)
        memcpy(&gone[at], block.gone, 8 * <size_t>block.header.gone)
        row, at = row + block.header.count, at + block.header.gone
    named = ids.base[:size]
    if not gone_count and (named[1:] > named[:size - 1]).all():
        return named, np.arange(size)
    order = np.argsort(named, kind="stable")
    named = named[order]
    # An id is never used again, so a case that has gone stays gone.
    stands = ~np.isin(named, gone.base[:gone_count], kind="sort")
    stands[:size - 1] &= named[:size - 1] != named[1:]
    rows = np.full(size, -1)
    rows[order[stands]] = np.arange(stands.sum())
    return named[stands], rows


def gone_ids(list blocks not None):
    """The ids of the cases that a series of blocks says have gone."""
    cdef list ids = []
    cdef int i
    for data in blocks:
        for i in range(checked_header(data).gone):
            ids.append(parts_of(data).gone[i])
    return ids


@cython.final
@cython.internal
cdef class Axis:
    """One axis of the merged cases. Its arrays are its own, so that each can be freed once it is stored."""

    cdef double[:] values
    cdef unsigned char[::1] forms
    cdef dict originals
    cdef object referred  # the objects or the packed values, once a cell has referred to either

    def __cinit__(self, double[:] values not None, bint has_forms):
        self.values, self.originals = values, {}
        self.forms = np.zeros(values.shape[0] * has_forms, np.uint8)

    cdef int refer_to(self, object referred) except -1:
        if self.referred is not referred:
            if self.referred is not None:
                raise ValueError("a column has both categories and packed values")
            self.referred = referred
        return 0

    cdef object cells(self):
        referred = [] if self.referred is None else self.referred
        return Cells(self.values.base, self.forms.base, referred, self.originals)


cdef int take_cells(
    list axes, Block block, const int64_t* rows, list own, list objects, PackedValues packed
) except -1:
    """Copy a block's cells to their rows. Its `own` objects and its packed values end those two series."""
    cdef Py_ssize_t count = block.header.count, number, i, listed
    cdef Axis axis
    cdef double x
    cdef int form
    for number in range(block.header.width):
        axis = axes[number]
        for i in range(count):
            if rows[i] < 0:
                continue
            x = block.values[number * count + i]
            if block.header.has_forms:
                form = axis.forms[rows[i]] = block.forms[number * count + i]
                listed = block.header.packed if is_packed(form) else len(own)
                if form >= DATE and not possible(x, form, listed):
                    raise ValueError(f"a cell of form {form} cannot hold {x}")
                if is_packed(form):
                    axis.refer_to(packed)
                    x += packed.count - block.header.packed
                elif form == ORIGINAL:
                    axis.originals[rows[i]] = own[<Py_ssize_t>x]
                elif has_reference(form):
                    axis.refer_to(objects)
                    x += len(objects) - len(own)
            axis.values[rows[i]] = x
    return 0


def merge(list blocks not None, Py_ssize_t width, decode):
    """The cases that a series of blocks leaves, as `load_table` takes them but with a list of columns.

    `decode` turns the end of a block into its objects. Blocks without forms give "points".
    The list is emptied, and each block is given up as soon as it has been read.
    """
    cdef list left = blocks[::-1]
    blocks.clear()
    cdef Header first = checked_header(left[len(left) - 1] if left else None), header
    cdef Py_ssize_t size = 0, gone = 0, packed_count = 0, start = 0, end, i, note
    cdef int64_t next_id = 0
    for data in left:
        header = checked_header(data)
        if header.notes != first.notes or header.has_forms != first.has_forms or not (
            header.width == width or header.has_forms and header.width < width
        ):
            raise ValueError("a block does not fit the library")
        size, gone, packed_count = size + header.count, gone + header.gone, packed_count + header.packed
        next_id = max(next_id, header.next_id)
    ids, found = destinations(left[::-1], size, gone)
    size = len(ids)
    if width > MAX_COLUMNS:
        raise ValueError(f"a library cannot have {width:,} columns")

    points = None if first.has_forms else np.zeros((size, width))
    cdef list axes = [
        Axis(np.zeros(size) if first.has_forms else points[:, i], first.has_forms) for i in range(width)
    ]
    cdef const int64_t[::1] rows = found
    cdef double[:, :] notes = np.empty((size, first.notes))
    cdef int[:] groups = np.empty(size, np.intc)
    cdef PackedValues packed = PackedValues(packed_count)
    cdef list objects = [], own
    cdef Block block
    cdef int64_t row
    while left:
        PyErr_CheckSignals()
        data = left.pop()
        block = parts_of(data)
        header = block.header[0]
        end = packed.take(data, size_of(&header), header.packed)
        own = decode(data[end:]) if len(data) > end else []
        objects += own
        for i in range(header.count):
            row = rows[start + i]
            if row >= 0:
                groups[row] = block.groups[i]
                for note in range(header.notes):
                    notes[row, note] = block.notes[i * header.notes + note]
        if header.count:
            take_cells(axes, block, &rows[start], own, objects, packed)
        start += header.count
    if not first.has_forms:
        return {"points": points, "ids": ids, "next_id": next_id}
    columns = [(<Axis>axis).cells() for axis in axes]
    return {
        "columns": columns, "ids": ids, "groups": groups.base, "notes": notes.base, "next_id": next_id
    }


cdef bint possible(double x, int form, Py_ssize_t objects) noexcept:
    """Whether a time or a reference can be turned back into a value."""
    if form == DATE:
        return -62135596800.0 <= x < 253402300800.0  # the years 1 to 9999
    if DATETIME <= form <= TIMEDELTA:
        return fabs(x) < 2.0 ** 32
    return form == FLOAT32 or form == FLOAT16 or has_reference(form) and 0 <= x < objects and x == floor(x)
