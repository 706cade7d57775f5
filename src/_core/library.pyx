"""The verbs that change a library. Each checks everything first, so an error changes nothing."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN
from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np

from dacl._core.cells cimport ABSENT, CATEGORY, ORIGINAL, is_missing
from dacl._core.column cimport Column
from dacl._core.layout cimport code_of, forms_of, id_at, notes_of, row_at
from dacl._core.schema cimport at_row
from dacl._core.store cimport append_rows, open_store, truncate


cdef enum:
    RESERVE = 2 << 20  # bytes set aside, since undoing a change for lack of memory needs a little
    SPARE_GROUPS = 1000000  # how far a saved group's number may exceed the number of cases


cdef class Library(Retrieval):
    """Subclasses in Python supply `_columns_for(values, hints)`: the columns that values need."""

    cdef int admit(self, double* row) except -2:
        """The group of a new case, or DECLINED. The row is valid, and not yet in the store."""
        return 0

    cdef int regroup(self, const double* old, double* new, int group) except -1:
        """The group of a case that is about to be revised."""
        return group

    cdef object groups_for(self, int first):
        """An int32 group for each row appended from `first` on, or None for group 0."""
        return None

    cdef int entered(self, const double* row, int group) except -1:
        return 0

    cdef int left(self, const double* row, int group) except -1:
        """A case has gone, or a revision has replaced this row. Its codes are still valid."""
        return 0

    cdef int settle(self) except -1:
        """A verb has made its change. The library is whole again, and still locked."""
        return 0

    cdef int reshaped(self) except -1:
        """Columns were added or decided, or that was undone. `self.forest` may be a new one."""
        return 0

    def _start(self, columns, dict settings, int notes=0):
        cdef Schema schema = Schema(columns)
        cdef Forest forest = Forest(schema.width, False, notes)
        if schema.key is not None and schema.key.holds != "category":
            raise ValueError(f"column {schema.key.name!r} must hold categories to be the id")
        forest.configure(-1, settings)
        self.check_not_open()
        self.begin_change()
        try:
            self.keys = {}
            self.restore((schema, forest))
        finally:
            self.end_change()

    def _reconfigured(self):
        """Weights or other settings have changed. The caller holds the lock."""
        self._schema.describe(&self.forest.index)
        if self._journal is not None:
            self._journal.reconfigured()

    cdef int touch(self, int64_t case_id) except -1:
        if self._journal is not None:
            self._journal.touched((case_id,))
        return 0

    cdef tuple widen(self, list columns):
        """Take on new or newly decided columns. Returns what `restore` needs to undo that."""
        cdef tuple before = (self._schema, self.forest)
        cdef Forest forest = self.forest
        cdef Schema schema = Schema(columns)
        cdef Column old, new
        for old, new in zip(self._schema.columns, schema.columns):
            new.originals = old.originals
        if self._journal is not None:
            for new in schema.columns:
                if new is not self._schema.by_name.get(new.name):
                    self._journal.check_column(new.name, new.attribute)
        if schema.width != self._schema.width:
            forest = Forest(schema.width, False, self.forest.index.store.notes)
            schema.describe(&forest.index)
            forest.copy_from(self.forest)
        try:
            self.restore((schema, forest))
        except BaseException:
            self.restore(before)
            raise
        return before

    cdef tuple widen_for(self, dict case):
        return self.widen(self._columns_for({name: [case[name]] for name in case}, {}))

    cdef int restore(self, tuple before) except -1:
        if before is not None:
            with cython.critical_section(self):  # `_schema` is also read without the lock
                self._schema, self.forest = before
            self._reconfigured()
            self.reshaped()
        return 0

    cdef bytearray blank_row(self):
        cdef bytearray memory = bytearray(self.forest.index.store.stride)
        cdef int column
        for column in range(self._schema.width):
            (<double*><char*>memory)[column] = NAN
        return memory

    cdef int put_case(self, double* row, dict case, list kept) except -1:
        """Encode a case into a blank row. Returns 0 if it needs a new or undecided column."""
        cdef Column column
        try:
            for name, value in case.items():
                column = <Column>self._schema.by_name.get(name)
                if column is None or (not column.decided and not is_missing(value)):
                    self._schema.release(&self.forest.index.store, row)
                    return 0
                if self._journal is not None and type(value) not in (float, str, int, bool):
                    self._journal.check(value, f"column {name!r}")
                self._schema.put(&self.forest.index.store, row, column, value, 0, kept)
        except BaseException:
            self._schema.release(&self.forest.index.store, row)
            raise
        return 1

    cdef int check_key(self, const double* row, set seen) except -1:
        cdef Column key = self._schema.key
        if row[key.position] != row[key.position]:
            raise ValueError(f"column {key.name!r}: every case needs an id")
        cdef int code = code_of(row[key.position])
        value = key.vocabulary.values[code]
        if key.vocabulary.counts[code] == 1 and type(value) in (str, int):
            return 0  # no other row has it, whether stored or waiting
        if value in self.keys or value in seen:
            raise ValueError(f"column {key.name!r}: the id {value!r} is a duplicate")
        seen.add(value)
        return 0

    cdef int keep_originals(self, list kept, int64_t case_id) except -1:
        for _, column, value in kept:
            (<Column>column).originals[case_id] = value
        return 0

    def retain(self, case):
        """Store a case and return its id."""
        cdef tuple before = None
        cdef list kept = []
        cdef dict given
        cdef bytearray memory
        self.begin_change()
        cdef int64_t changes = changes_to(self.forest)
        try:
            self.lock.sealed = True
            given = case if type(case) is dict else self._schema.as_dict(case)
            if not given:
                raise ValueError("the case is empty")
            memory = self.blank_row()
            while not self.put_case(<double*><char*>memory, given, kept):
                if before is not None:
                    raise RuntimeError("the case changed while it was being stored")
                before = self.widen_for(given)
                memory, kept = self.blank_row(), []
            return self.keep(<double*><char*>memory, kept)
        except BaseException:
            if changes_to(self.forest) == changes:
                self.restore(before)
            raise
        finally:
            self.end_change()

    cdef object keep(self, double* row, list kept):
        """Offer an encoded row, whose categories this takes over. Returns its id or None."""
        cdef Store* store = &self.forest.index.store
        cdef int group, slot = -1
        cdef int64_t case_id
        self.lock.sealed = True
        try:
            if self._schema.key is not None:
                self.check_key(row, set())
            row[store.width] = store.next_id
            group = self.admit(row)
            if group != DECLINED:
                case_id = row[store.width] = store.next_id
                slot = append_rows(store, 1)
                memcpy(row_at(store, slot), row, store.stride)
                kept = [(0, column, value) for _, column, value in kept] if kept else kept
                self.enrol(slot, kept)
                self.forest.add(slot, group)
        except BaseException:
            if slot >= 0:
                try:
                    self.withdraw(slot, kept)
                finally:
                    truncate(store, slot)
            self._schema.release(store, row)
            raise
        known_as = None
        if group == DECLINED:
            self._schema.release(store, row)
        else:
            known_as = case_id
            self.touch(case_id)
            self.entered(row, group)
            if self._schema.key is not None:
                known_as = self._schema.value(store, row, self._schema.key)
        self.lock.sealed = False
        self.settle()
        return known_as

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

    cdef int enrol(self, int first, list kept) except -1:
        """Note the originals and keys of rows that are about to be indexed."""
        cdef Store* store = &self.forest.index.store
        cdef int slot
        for number, column, value in kept:
            (<Column>column).originals[id_at(store, first + <int>number)] = value
        for slot in range(first, first if self._schema.key is None else store.end):
            self.keys[self.id_of(slot)] = id_at(store, slot)
        return 0

    cdef int withdraw(self, int first, list kept) except -1:
        """Undo `enrol`, however far it came. Keys come only after all the originals."""
        cdef Store* store = &self.forest.index.store
        cdef int slot
        for slot in range(first, first if self._schema.key is None else store.end):
            try:
                del self.keys[self.id_of(slot)]
            except KeyError:
                break
        for number, column, _ in kept:
            (<Column>column).originals.pop(id_at(store, first + <int>number), None)
        return 0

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

    def revise(self, case_id, changes):
        """Change some values of a stored case. It keeps its id and its place among ties."""
        cdef tuple before = None
        cdef bint done = False
        self.begin_change()
        try:
            self.lock.sealed = True
            self.slot_of(case_id)
            given = changes if type(changes) is dict else self._schema.as_dict(changes)
            if not self._revise(case_id, given):
                before = self.widen_for(given)
                self._revise(case_id, given)
            done, self.lock.sealed = True, False
            self.settle()
        except BaseException:
            if not done:
                self.restore(before)
            raise
        finally:
            self.end_change()

    def _revise(self, case_id, dict changes):
        cdef Store* store = &self.forest.index.store
        cdef int slot = self.slot_of(case_id), width = store.width, group, old_group
        cdef bytearray new_memory = self.blank_row()
        cdef bytes old_memory = (<char*>row_at(store, slot))[:store.stride]
        cdef double* new = <double*><char*>new_memory
        cdef const double* old = <const double*><const char*>old_memory
        cdef int64_t arrival = id_at(store, slot)
        cdef Column column, key = self._schema.key
        cdef list kept = []
        if not self.put_case(new, changes, kept):
            return False
        for column in self._schema.columns:
            if forms_of(store, new)[column.position] == ABSENT:
                new[column.position] = old[column.position]
                forms_of(store, new)[column.position] = forms_of(store, old)[column.position]
                column.retain(old[column.position])
                if forms_of(store, old)[column.position] == ORIGINAL:
                    kept.append((0, column, column.originals[arrival]))
        new[width] = arrival
        memcpy(notes_of(store, new), notes_of(store, old), store.notes * sizeof(double))
        try:
            if key is not None and new[key.position] != old[key.position]:
                raise ValueError(f"column {key.name!r}: a case cannot change its id")
            old_group = self.forest.group_at(slot)
            group = self.regroup(old, new, old_group)
            self.forest.move(slot, group, new)
        except BaseException:
            self._schema.release(store, new)
            raise
        memcpy(
            notes_of(store, row_at(store, slot)), notes_of(store, new), store.stride - 8 * (width + 2)
        )
        self.touch(arrival)
        self.entered(new, group)
        self.left(old, old_group)
        self.drop_row(old)
        self.keep_originals(kept, arrival)
        return True

    cdef int drop_row(self, const double* row) except -1:
        cdef Store* store = &self.forest.index.store
        cdef int column
        for column in range(store.width):
            if forms_of(store, row)[column] == ORIGINAL:
                del (<Column>self._schema.columns[column]).originals[<int64_t>row[store.width]]
        return self._schema.release(store, row)

    cdef int discard(self, int slot) except -1:
        """Remove a case. Other cases may move to other slots."""
        cdef Store* store = &self.forest.index.store
        cdef bytes memory = (<char*>row_at(store, slot))[:store.stride]
        cdef const double* row = <const double*><const char*>memory
        cdef int group = self.forest.group_at(slot)
        cdef bint sealed = self.lock.sealed
        self.lock.sealed = True
        if self._schema.key is not None:
            del self.keys[self.id_of(slot)]
        self.forest.remove(slot)
        self.touch(<int64_t>row[store.width])
        self.left(row, group)
        self.drop_row(row)
        self.lock.sealed = sealed
        return 0

    def forget(self, ids):
        """Remove the case with an id, or with each id of a collection."""
        if type(ids) is not int and hasattr(ids, "__next__"):
            ids = list(ids)  # before the change begins, since a generator may read this library
        self.begin_change()
        try:
            self.lock.sealed = True
            if type(ids) is int or not is_many(ids, self._schema.key is not None):
                self.discard(self.slot_of(ids))
            else:
                for case_id in self.distinct_ids(ids):
                    self.discard(self.slot_of(case_id))
            self.lock.sealed = False
            self.settle()
        finally:
            self.end_change()


cdef bint is_many(object ids, bint own_ids) except -1:
    """A tuple can be a user's own id, so it is many only where ids are numbers."""
    if isinstance(ids, (str, bytes)) or (own_ids and isinstance(ids, tuple)):
        return False
    return hasattr(ids, "__iter__")


cdef inline int64_t changes_to(Forest forest) noexcept:
    """A count that rises with each case that comes or goes."""
    return 2 * forest.index.store.next_id - forest.index.store.live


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
