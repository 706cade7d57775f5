"""A table whose rows change the cases that have their ids, or else become new ones.

The whole table is encoded and checked off to the side. Each row whose id is stored then trades places
with its case, so the rows that wait come to hold the old cases, and trading again undoes the change.
The new cases enter last, since that step cannot be undone once it has succeeded.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy

import numpy as np

from dacl._core.encoding.cells cimport ABSENT, ORIGINAL
from dacl._core.encoding.column cimport Column, original_of
from dacl._core.encoding.identity cimport FAMILY_COUNT, family_of
from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.case_base cimport CaseBase, id_array
from dacl._core.engine.changes cimport Changes, changes_to
from dacl._core.engine.rwlock cimport NO_ACCESS
from dacl._core.engine.table_changes cimport (
    by_row, close_waiting, encode_table, give_up_row, index_table, offer_each,
)
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport Store, code_of, forms_of, id_at, row_at
from dacl._core.tree.store cimport append_rows, find_slot, open_store


def upsert_table(Changes changes not None, Py_ssize_t size, dict table not None, dict hints):
    """Revise or retain each row of a table, by its id. Returns the ids, with None for one declined."""
    cdef CaseBase cases = changes.cases
    cases.begin_change(NO_ACCESS)
    cdef Schema schema = cases.schema
    cdef Forest forest = cases.forest
    cdef Upsert upsert = None
    try:
        require_ids(schema, size, table)
        try:
            changes.widen(table, hints)
            upsert = Upsert(changes)
            upsert.run(size, table)
        except BaseException:
            if upsert is None or not upsert.stands:
                changes.reshape(schema, forest)
            raise
        changes.ranges.took_table(len(upsert.traded) + len(upsert.new))
        changes.settle()
        return id_array(upsert.ids)
    finally:
        cases.end_change()


cdef int require_ids(Schema schema, Py_ssize_t size, dict table) except -1:
    if schema.key is None:
        raise ValueError(
            "upsert finds cases by their own ids, and this library has no column of ids; "
            "make it with id=, or use revise and retain"
        )
    if size and schema.key.name not in table:
        raise ValueError(f"the table lacks the column {schema.key.name!r}, which has the ids")
    return 0


cdef bint changes_nothing(const Store* store, const double* old, const double* new) noexcept:
    cdef int axis
    for axis in range(store.width):
        if forms_of(store, new)[axis] == ORIGINAL:
            return False  # Different values can have the same cell.
    return not (
        memcmp(old, new, store.width * sizeof(double))
        or memcmp(forms_of(store, old), forms_of(store, new), store.width)
    )


@cython.final
cdef class Upsert:
    cdef Changes changes
    cdef Schema schema
    cdef Store* store
    cdef Store waiting  # a row for each of the table's
    cdef dict originals  # by the number of a row that waits
    cdef list ids  # those that users know, by row
    cdef list new  # the rows whose ids are not stored
    cdef list traded  # the rows that now hold an old case
    cdef int[::1] old_groups  # by row
    cdef unsigned id_families  # a bit for each family of values that the stored ids belong to
    cdef bint stands  # whether the change has gone too far to be undone

    def __cinit__(self, Changes changes not None):
        cdef int family
        self.changes, self.schema = changes, changes.cases.schema
        self.store = &changes.cases.forest.index.store
        self.ids, self.new, self.traded = [], [], []
        for family in range(<int>FAMILY_COUNT):
            self.id_families |= (self.schema.key.vocabulary.families[family] > 0) << family
        open_store(&self.waiting, self.store.width, self.store.notes, True)

    cdef int run(self, Py_ssize_t size, dict table) except -1:
        cdef CaseBase cases = self.changes.cases
        cdef int64_t count = changes_to(cases.forest)
        self.changes.tables += 1
        try:
            self.originals = by_row(encode_table(self.changes, &self.waiting, size, table, None, False))
            self.old_groups = np.empty(size, np.intc)
            self.revise_stored()
            if self.new:
                self.retain_new()
            self.stands = True
        except BaseException:
            self.stands = changes_to(cases.forest) != count or cases.schema is not self.schema
            if not self.stands:
                self.trade_back()
            raise
        finally:
            self.changes.tables -= 1
            close_waiting(self.schema, &self.waiting)
        return 0

    cdef int revise_stored(self) except -1:
        cdef Column key = self.schema.key
        cdef double* row
        cdef int number, slot
        for number in range(self.waiting.end):
            if number & 4095 == 4095:
                PyErr_CheckSignals()
            row = row_at(&self.waiting, number)
            slot = self.changes.cases.slot_of_code(code_of(row[key.axis]))
            if slot < 0:
                self.check_type(number, key.stored(row + key.axis))
                self.new.append(number)
                self.ids.append(None)
                continue
            self.ids.append(self.changes.cases.id_of(slot))
            # The case keeps its id as it was first given, though 7.0 finds 7.
            originals = [each for each in self.originals.get(number, ()) if each[1] is not key]
            key.release(row + key.axis)
            forms_of(self.store, row)[key.axis] = ABSENT
            self.changes.complete(slot, row, originals)
            if not changes_nothing(self.store, row_at(self.store, slot), row):
                self.revise(number, slot, originals)
        return 0

    cdef int check_type(self, int number, object case_id) except -1:
        """An id that has come as another type, such as text from JSON, would store its case twice."""
        if self.id_families and not self.id_families >> <int>family_of(case_id) & 1:
            raise ValueError(
                f"row {number}, column {self.schema.key.name!r}: {case_id!r} is of type "
                f"{type(case_id).__name__}, unlike the stored ids; convert it, or add a new case with retain"
            )
        return 0

    cdef int revise(self, int number, int slot, list originals) except -1:
        cdef double* row = row_at(&self.waiting, number)
        cdef const double* old = row_at(self.store, slot)
        cdef list replaced = []
        cdef int axis, group
        for axis in range(self.store.width):
            if forms_of(self.store, old)[axis] == ORIGINAL:
                column = <Column>self.schema.owners[axis]
                replaced.append((0, column, original_of(column, id_at(self.store, slot))))
        if replaced or originals:
            self.originals[number] = replaced
        elif self.originals:
            self.originals.pop(number, None)
        self.old_groups[number] = self.changes.cases.forest.group_at(slot)
        group = self.changes.regroup(slot, row, originals)
        self.changes.trade(slot, row, group, originals)
        self.traded.append(number)
        return 0

    cdef int trade_back(self) except -1:
        cdef double* row
        cdef int number, slot
        # In reverse, so that a group that was left vacant is so again when its case returns.
        for number in reversed(self.traded):
            row = row_at(&self.waiting, number)
            slot = find_slot(self.store, <int64_t>row[self.store.width])
            self.changes.trade(slot, row, self.old_groups[number], self.originals.get(number, []))
        return 0

    cdef int retain_new(self) except -1:
        cdef CaseBase cases = self.changes.cases
        cdef Store offered
        cdef int first = self.store.end
        if self.changes.placement.one_by_one:
            open_store(&offered, self.store.width, self.store.notes, True)
            try:
                ids = offer_each(self.changes, &offered, by_row(self.move_new_to(&offered)))
            finally:
                close_waiting(self.schema, &offered)
        else:
            cases.touch_all(np.arange(self.store.next_id, self.store.next_id + len(self.new)))
            index_table(self.changes, first, self.move_new_to(self.store), None)
            ids = [cases.id_of(slot) for slot in range(first, self.store.end)]
        for number, case_id in zip(self.new, ids):
            self.ids[number] = case_id
        return 0

    cdef list move_new_to(self, Store* store):
        """Append the new cases to a store, which takes over what they refer to. Returns their originals."""
        cdef list originals = []
        cdef int place, number
        cdef double case_id
        cdef double* row
        for place, number in enumerate(self.new if self.originals else ()):
            originals += [(place, column, value) for _, column, value in self.originals.get(number, ())]
        cdef int first = append_rows(store, len(self.new))
        for place, number in enumerate(self.new):
            row = row_at(store, first + place)
            case_id = row[store.width]
            memcpy(row, row_at(&self.waiting, number), store.stride)
            row[store.width] = case_id
            give_up_row(&self.waiting, number)
        return originals
