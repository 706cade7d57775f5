"""Taking in the cases that another process has changed in a shared file.

That process has made every decision, so no policy is asked and no fence is set here. The caller holds the
write lock, and reads the whole file again if this fails partway.
"""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

import numpy as np

from dacl._core.engine.changes cimport Changes
from dacl._core.engine.table_changes cimport by_row, close_waiting, encode_table, take_saved
from dacl._core.tree.layout cimport Store, notes_of, row_at
from dacl._core.tree.store cimport find_slot, open_store


def replay_cases(Changes changes not None, dict columns not None, ids, groups, notes, int64_t next_id, gone):
    """Forget, revise and add cases, as `file_blocks.merge` gives them.

    Returns whether each is now in the group that it has in the file. An MCL numbers its groups by which
    are vacant at the time, and that may differ when several changes are taken in as one.
    """
    cdef Store* store = &changes.cases.forest.index.store
    cdef Py_ssize_t known = np.searchsorted(ids, store.next_id), i
    cdef const int64_t[::1] named = ids
    cdef const int[:] saved = groups
    cdef int slot
    for case_id in gone:
        slot = find_slot(store, case_id)
        if slot >= 0:
            changes.discard(slot)
    if known:
        revise_all(changes, rows_of(columns, slice(known)), named[:known], saved, notes)
    if known < named.shape[0]:
        take_saved(changes, rows_of(columns, slice(known, None)), ids[known:], groups[known:], notes[known:])
    store.next_id = max(store.next_id, next_id)
    for i in range(named.shape[0]):
        if changes.cases.forest.group_at(find_slot(store, named[i])) != saved[i]:
            return False
    return True


cdef dict rows_of(dict columns, slice rows):
    return {name: cells[rows] for name, cells in columns.items()}


cdef int revise_all(
    Changes changes, dict columns, const int64_t[::1] ids, const int[:] groups, const double[:, ::1] notes
) except -1:
    cdef Store* store = &changes.cases.forest.index.store
    cdef Store waiting
    cdef double* row
    cdef int number, slot
    if notes.shape[1] != store.notes:
        raise ValueError("the notes do not fit the cases")
    open_store(&waiting, store.width, store.notes, True)
    try:
        originals = by_row(encode_table(changes, &waiting, ids.shape[0], columns, None, False))
        for number in range(ids.shape[0]):
            row, slot = row_at(&waiting, number), find_slot(store, ids[number])
            if slot < 0:
                raise ValueError(f"the case {ids[number]} has come back")
            row[store.width], own = ids[number], originals.get(number, [])
            if store.notes:
                memcpy(notes_of(store, row), &notes[number, 0], 8 * store.notes)
                memcpy(notes_of(store, row_at(store, slot)), &notes[number, 0], 8 * store.notes)
            # A stream's groups follow from its past, and those of any other library from the case alone.
            group = groups[number] if changes.placement.one_by_one else changes.regroup(slot, row, own)
            changes.trade(slot, row, group, own)
    finally:
        close_waiting(changes.cases.schema, &waiting)
    return 0
