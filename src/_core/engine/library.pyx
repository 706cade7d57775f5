"""Whole tables entering a library, all or nothing. This completes the class that libraries extend."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libc.stdlib cimport free

import numpy as np

from dacl._core.encoding.cells cimport ABSENT, CATEGORY, ORIGINAL
from dacl._core.engine.changes cimport changes_to
from dacl._core.encoding.column cimport Column
from dacl._core.tree.layout cimport code_of, forms_of, notes_of, row_at
from dacl._core.encoding.schema cimport Schema, at_row
from dacl._core.tree.store cimport append_rows, open_store, truncate


cdef enum:
    RESERVE = 2 << 20  # bytes set aside, since undoing a change for lack of memory needs a little
    SPARE_GROUPS = 1000000  # how far a saved group's number may exceed the number of cases


cdef class Library(Changes):
    cdef object groups_for(self, int first):
        """An int32 group for each row appended from `first` on, or None for group 0."""
        return None

    cdef list encode_table(self, Store* store, Py_ssize_t size, dict columns):
        """Append a table's rows to a store, all or none. Returns the originals to keep."""
        cdef object reserve = bytes(min(64 * size, RESERVE))
        cdef int first = append_rows(store, size), slot
        cdef list kept = []
        cdef set seen = set()
        cdef Column column
        try:
            for column in self._schema.columns:
                self._schema.put_column(store, first, column, columns.get(column.name), kept)
                if self._journal is not None:
                    check_storable(self._journal, store, first, column)
            if self._journal is not None:
                for number, column, value in kept:
                    self._journal.check(value, f"row {number}, column {column.name!r}")
            for slot in range(first, store.end if self._schema.key is not None else first):
                try:
                    self.check_key(row_at(store, slot), seen)
                except ValueError as error:
                    raise at_row(error, slot - first) from None
        except BaseException:
            del reserve
            abandon(self._schema, store, first)
            raise
        return kept

    cdef int index_table(self, int first, list kept, object groups) except -1:
        cdef Store* store = &self.forest.index.store
        cdef const int[::1] numbers
        cdef int slot
        cdef bint grouped
        cdef object reserve = None
        try:
            reserve = bytes(min(64 * <Py_ssize_t>(store.end - first), RESERVE))
            # All that needs much memory comes before the step that cannot be undone.
            self.enrol(first, kept)
            if groups is None:
                groups = self.groups_for(first)
            grouped = groups is not None and store.end > first
            if grouped:
                numbers = groups
                if numbers.shape[0] != store.end - first:
                    raise ValueError("there must be one group for each case")
            self.forest.add_many(first, &numbers[0] if grouped else NULL)
        except BaseException:
            del reserve
            try:
                self.withdraw(first, kept)
            finally:
                abandon(self._schema, store, first)
            raise
        for slot in range(first, store.end):
            self.entered(row_at(store, slot), numbers[slot - first] if grouped else 0)
        return 0

    cdef list keep_each(self, Py_ssize_t size, dict columns):
        """Check a whole table, then offer its cases one at a time."""
        cdef Store waiting
        cdef Schema schema = self._schema
        cdef dict kept = {}
        cdef list ids = []
        cdef int offered = 0
        open_store(&waiting, schema.width, self.forest.index.store.notes, True)
        try:
            for entry in self.encode_table(&waiting, size, columns):
                kept.setdefault(entry[0], []).append(entry)
            while offered < size:
                if self._schema is not schema:
                    raise RuntimeError("a callback added a column in the middle of a batch")
                PyErr_CheckSignals()
                offered += 1
                ids.append(self.keep(row_at(&waiting, offered - 1), kept.get(offered - 1, [])))
        finally:
            abandon(schema, &waiting, min(offered, waiting.end))
            truncate(&waiting, 0)
            free(waiting.pages)
        return ids

    def _retain_many(self, Py_ssize_t size, dict columns, hints):
        """The caller holds the lock. Returns the arrival ids, or a list of ids and None."""
        cdef int64_t next_id = self.forest.index.store.next_id, changes = changes_to(self.forest)
        cdef tuple before = None
        cdef int first
        self.lock.sealed = True
        try:
            wider = self._columns_for(columns, hints)
            if tuple(wider) != self._schema.columns:
                before = self.widen(wider)
            if self.one_by_one:
                return self.keep_each(size, columns)
            first, ids = self.forest.index.store.end, np.arange(next_id, next_id + size)
            if self._journal is not None:
                self._journal.touched(range(next_id, next_id + size))
            self.index_table(first, self.encode_table(&self.forest.index.store, size, columns), None)
        except BaseException:
            if changes_to(self.forest) == changes:
                self.restore(before)
            raise
        finally:
            self.lock.sealed = False
        ids = self._user_ids(ids)
        self.settle()
        return ids

    def _load(self, dict columns not None, ids, groups, const double[:, :] notes not None, int64_t next_id):
        """Take in saved cases as they were, past every policy. The caller holds the lock."""
        cdef Store* store = &self.forest.index.store
        cdef int first = store.end
        cdef Py_ssize_t row, note
        if notes.shape[0] != len(ids) or notes.shape[1] != store.notes:
            raise ValueError("the notes do not fit the cases")
        groups = np.ascontiguousarray(groups, np.intc)
        if groups.max(initial=0) > len(ids) + SPARE_GROUPS:
            raise ValueError(f"there cannot be a sub-library {groups.max():,}")
        kept = self.encode_table(store, len(ids), columns)
        try:
            self.forest.assign_ids(first, ids)
        except BaseException:
            abandon(self._schema, store, first)
            raise
        for row in range(notes.shape[0]):
            for note in range(store.notes):
                notes_of(store, row_at(store, first + row))[note] = notes[row, note]
        self.index_table(first, kept, groups)
        store.next_id = max(store.next_id, next_id)


cdef int check_storable(object journal, const Store* store, int first, Column column) except -1:
    """Refuse the rows from `first` on if a file cannot hold one of their categories."""
    cdef set seen = set()
    cdef int slot
    cdef const double* row
    for slot in range(first, first if column.vocabulary is None else store.end):
        row = row_at(store, slot)
        if CATEGORY <= forms_of(store, row)[column.position] < ORIGINAL:
            code = code_of(row[column.position])
            if type(column.vocabulary.values[code]) is not str and code not in seen:
                seen.add(code)
                place = f"row {slot - first}, column {column.name!r}"
                journal.check(column.vocabulary.values[code], place)
    return 0


cdef int abandon(Schema schema, Store* store, int first) except -1:
    """Drop the rows from `first` on, which are not indexed, even if there is no memory left."""
    cdef int slot
    cdef Column column
    cdef const double* row
    try:
        for column in schema.columns:
            for slot in range(first, first if column.vocabulary is None else store.end):
                row = row_at(store, slot)
                try:
                    if forms_of(store, row)[column.position] != ABSENT:
                        column.release(row[column.position])
                except MemoryError:
                    pass  # the category has gone, and only its code is not used again
    finally:
        truncate(store, first)
    return 0
