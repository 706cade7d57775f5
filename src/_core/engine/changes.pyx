"""The verbs that change one case. Each checks everything first, so an error changes nothing."""

cimport cython
from libc.math cimport NAN
from libc.string cimport memcpy

from dacl._core.encoding.cells cimport ABSENT, ORIGINAL, is_missing
from dacl._core.encoding.column cimport Column
from dacl._core.tree.layout cimport Store, code_of, forms_of, id_at, notes_of, row_at
from dacl._core.encoding.schema cimport Schema
from dacl._core.tree.store cimport append_rows, truncate


cdef class Changes(Retrieval):
    """Subclasses in Python supply `_columns_for(values, hints)`: the columns that values need."""

    cdef int admit(self, double* row) except -2:
        """The group of a new case, or DECLINED. The row is valid, and not yet in the store."""
        return 0

    cdef int regroup(self, const double* old, double* new, int group) except -1:
        """The group of a case that is about to be revised."""
        return group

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
