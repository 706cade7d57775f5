"""Whole tables entering or leaving a library, all or nothing."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memset

import numpy as np

from dacl._core.encoding.cells cimport ABSENT, CATEGORY, ORIGINAL
from dacl._core.encoding.column cimport Column, at_row
from dacl._core.engine.case_base cimport CaseBase, id_array
from dacl._core.engine.changes cimport changes_to
from dacl._core.engine.journal cimport Journal
from dacl._core.engine.rwlock cimport NO_ACCESS
from dacl._core.simd.pages cimport return_free_pages
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport forms_of, notes_of, row_at
from dacl._core.tree.store cimport append_rows, find_slot, open_store, truncate


cdef enum:
    TRIMMED_FROM = 500_000  # rows, whose building frees enough memory to be worth returning
    RESERVE = 2 << 20  # bytes set aside, since undoing a change for lack of memory needs a little
    REMOVALS_AT_ONCE = 1024
    SPARE_GROUPS = 1000000  # how far a saved group's number may exceed the number of cases


def retain_table(Changes changes not None, Py_ssize_t size, dict table not None, dict hints, ids=None):
    """Store a table's rows, under these arrival ids or the next ones. Returns the ids that users know."""
    cdef CaseBase cases = changes.cases
    cases.begin_change(NO_ACCESS)
    cdef Schema schema = cases.schema
    cdef Forest forest = cases.forest
    cdef int64_t count = changes_to(forest)
    try:
        changes.widen(table, hints)
        if not changes.placement.one_by_one:
            return retain_together(changes, size, table, ids)
        if ids is not None:
            raise ValueError("a DACL numbers its cases itself, so it cannot take ids=")
        ids = id_array(retain_one_by_one(changes, size, table))
        changes.shed_columns()
        changes.ranges.took_table(size)
        return ids
    except BaseException:
        if changes_to(cases.forest) == count:
            changes.reshape(schema, forest)
        raise
    finally:
        cases.end_change()


def load_table(
    Changes changes not None, dict columns not None, ids, groups, const double[:, :] notes not None,
    int64_t next_id, ranges,
):
    """Take in saved cases as they were, past every policy. `ranges` is None if none were saved.

    `columns` is left empty.
    """
    changes.cases.begin_change(NO_ACCESS)
    cdef Store* store = &changes.cases.forest.index.store
    try:
        take_saved(changes, columns, ids, groups, notes)
        store.next_id = max(store.next_id, next_id)
        if ranges is None:
            changes.ranges.took_table(len(ids))
        else:
            changes.ranges.restore(ranges)
    finally:
        changes.cases.end_change()


cdef int take_saved(Changes changes, dict columns, ids, groups, const double[:, :] notes) except -1:
    cdef Store* store = &changes.cases.forest.index.store
    cdef int first = store.end
    cdef Py_ssize_t row, note
    if notes.shape[0] != len(ids) or notes.shape[1] != store.notes:
        raise ValueError("the notes do not fit the cases")
    groups = np.ascontiguousarray(groups, np.intc)
    if groups.max(initial=0) > len(ids) + SPARE_GROUPS:
        raise ValueError(f"there cannot be a sub-library {groups.max():,}")
    originals = encode_table(changes, store, len(ids), columns, ids, all_new=True, empties=True)
    for row in range(notes.shape[0]):
        for note in range(store.notes):
            notes_of(store, row_at(store, first + row))[note] = notes[row, note]
    return index_table(changes, first, originals, groups)


def prune_cases(Changes changes not None, choose):
    """Forget the cases that a function chooses. It gives their arrival ids, and a report to return.

    Other threads can query all the while, but none can change the library in between.
    """
    cdef CaseBase cases = changes.cases
    cdef const int64_t[::1] ids
    cdef Py_ssize_t i
    cdef int slot
    cases.begin_change(NO_ACCESS)
    try:
        ids, report = cases.lock.call_beside_readers(choose, ())
        for i in range(ids.shape[0]):
            slot = find_slot(&cases.forest.index.store, ids[i])
            if slot >= 0:
                changes.discard(slot)
            if i % REMOVALS_AT_ONCE == REMOVALS_AT_ONCE - 1:
                cases.lock.let_readers_pass()
        # What is left was chosen under the present ranges, which new fences would alter.
        changes.ranges.keep_fences()
        changes.settle()
        return report
    finally:
        cases.end_change()


cdef object retain_together(Changes changes, Py_ssize_t size, dict table, object given_ids):
    cdef Store* store = &changes.cases.forest.index.store
    cdef int first = store.end
    ids = np.arange(store.next_id, store.next_id + size) if given_ids is None else given_ids
    changes.cases.touch_all(ids)
    index_table(changes, first, encode_table(changes, store, size, table, given_ids, True), None)
    ids = changes.cases.user_ids(ids)
    changes.ranges.took_table(size)
    changes.settle()
    return ids


cdef list retain_one_by_one(Changes changes, Py_ssize_t size, dict table):
    """Check a whole table, then offer its cases one at a time."""
    cdef Store waiting
    cdef Schema schema = changes.cases.schema
    open_store(&waiting, schema.width, changes.placement.notes, True)
    changes.tables += 1
    try:
        return offer_each(changes, &waiting, by_row(encode_table(changes, &waiting, size, table, None, True)))
    finally:
        changes.tables -= 1
        close_waiting(schema, &waiting)


cdef list offer_each(Changes changes, Store* waiting, dict originals):
    """Offer the rows that wait in a store of their own. Returns their ids, with None for one declined."""
    cdef Schema schema = changes.cases.schema
    cdef list ids = []
    cdef int slot
    # The order of a table says nothing about drift, so all its rows are learned from as if each
    # were the next to arrive.
    for slot in range(waiting.end):
        PyErr_CheckSignals()
        row_at(waiting, slot)[schema.width] = changes.cases.forest.index.store.next_id + slot
        changes.predictor.learn(row_at(waiting, slot))
    for slot in range(waiting.end):
        if changes.cases.schema is not schema:
            raise RuntimeError("a callback added a column in the middle of a batch")
        PyErr_CheckSignals()
        own = originals.get(slot, [])
        try:
            ids.append(changes.offer(row_at(waiting, slot), own, False))
        finally:
            give_up_row(waiting, slot)
    return ids


cdef dict by_row(list originals):
    """A table's originals by the number of their row, each row's as if it were alone."""
    cdef dict rows = {}
    for number, column, value in originals:
        rows.setdefault(number, []).append((0, column, value))
    return rows


cdef void give_up_row(Store* waiting, int slot) noexcept:
    """Note that what a waiting row refers to has another owner now."""
    memset(forms_of(waiting, row_at(waiting, slot)), ABSENT, waiting.width)


cdef int close_waiting(Schema schema, Store* waiting) except -1:
    try:
        return abandon(schema, waiting, 0)
    finally:
        free(waiting.pages)


cdef list encode_table(
    Changes changes, Store* store, Py_ssize_t size, dict table, object ids, bint all_new, bint empties=False
):
    """Append a table's rows to a store, all or none, and return their originals.

    Unless they are `all_new`, their own ids may be those of stored cases. If it `empties` the table,
    each column is freed as soon as it is stored.
    """
    cdef CaseBase cases = changes.cases
    cdef object reserve = bytes(min(64 * size, RESERVE))
    cdef int first = append_rows(store, size), slot
    cdef list originals = []
    cdef set seen = set()
    try:
        cases.schema.put_table(store, first, table if empties else table.copy(), originals)
        if ids is not None:
            cases.forest.assign_ids(first, ids)
        if cases.journal is not None:
            check_storable(cases.journal, cases.schema, store, first, originals)
        if cases.schema.key is not None:
            for slot in range(first, store.end):
                try:
                    changes.check_key(row_at(store, slot), seen, all_new)
                except ValueError as error:
                    raise at_row(error, slot - first) from None
    except BaseException:
        del reserve
        abandon(cases.schema, store, first)
        raise
    return originals


cdef int index_table(Changes changes, int first, list originals, object saved_groups) except -1:
    """Put the rows from `first` on in their trees: as the placement says."""
    cdef Store* store = &changes.cases.forest.index.store
    cdef const int[::1] groups = None
    cdef int slot
    cdef object reserve = None
    try:
        reserve = bytes(min(64 * <Py_ssize_t>(store.end - first), RESERVE))
        # All that needs much memory comes before the step that cannot be undone.
        changes.enrol(first, originals)
        groups = changes.placement.groups_for(first, saved_groups)
        if groups is not None and groups.shape[0] != store.end - first:
            raise ValueError("there must be one group for each case")
        changes.ranges.expect_table(first)
        changes.cases.forest.add_many(first, groups)
    except BaseException:
        del reserve
        try:
            changes.withdraw(first, originals)
        finally:
            abandon(changes.cases.schema, store, first)
        raise
    if changes.ranges.is_large(store.end - first):
        changes.ranges.find_ends()
    else:
        for slot in range(first, store.end):
            changes.ranges.entered(row_at(store, slot))
    for slot in range(first, store.end):
        changes.cases.schema.count_case(row_at(store, slot), 1)
    for slot in range(first, store.end):
        changes.entered(row_at(store, slot), 0 if groups is None else groups[slot - first])
    if store.end - first >= TRIMMED_FROM:
        return_free_pages()
    return 0


cdef int check_storable(
    Journal journal, Schema schema, const Store* store, int first, list originals
) except -1:
    """Refuse the rows from `first` on if a file cannot hold one of their values."""
    cdef Column column
    cdef set seen
    cdef int slot
    cdef const double* row
    for column in schema.with_stores:
        seen = set()
        for slot in range(first, store.end):
            row = row_at(store, slot)
            if CATEGORY <= forms_of(store, row)[column.axis] < ORIGINAL:
                value = column.stored(row + column.axis)
                if type(value) is not str and row[column.axis] not in seen:
                    seen.add(row[column.axis])
                    journal.check(value, f"row {slot - first}, column {column.name!r}")
    for number, column, value in originals:
        journal.check(value, f"row {number}, column {column.name!r}")
    return 0


cdef int abandon(Schema schema, Store* store, int first) except -1:
    """Drop the rows from `first` on, which are not indexed, even if there is no memory left."""
    cdef int slot
    cdef Column column
    cdef const double* row
    try:
        for column in schema.with_stores:
            for slot in range(first, store.end):
                row = row_at(store, slot)
                try:
                    if forms_of(store, row)[column.axis] != ABSENT:
                        column.release(row + column.axis)
                except MemoryError:
                    pass  # the category has gone, and only its code is not used again
    finally:
        truncate(store, first)
    return 0
