"""The engine of a library: cases under a schema, found by id or by a query."""

from libc.stdint cimport int64_t

from array import array

import numpy as np

from dacl._core.encoding.column cimport Column
from dacl._core.encoding.vocabulary cimport code_for
from dacl._core.engine.listing cimport cases_with_all_tags, most_listed
from dacl._core.engine.rwlock cimport pause_now_and_then
from dacl._core.engine.selection cimport select
from dacl._core.search.filters cimport ALL_TAGS, ANY_TAG, CELLS
from dacl._core.search.question cimport Question
from dacl._core.search.searcher cimport Searcher
from dacl._core.tree.forest cimport ALL_GROUPS
from dacl._core.tree.layout cimport Store, id_at, notes_of, row_at
from dacl._core.tree.store cimport find_slot


cpdef object id_array(list ids):
    """Users' own ids as an array: of int64 if they all fit, and otherwise of objects."""
    for each in ids:
        if type(each) is not int or not -2 ** 63 <= each < 2 ** 63:
            return np.fromiter(ids, object, len(ids))
    return np.array(ids, np.int64)


cdef class CaseBase(Engine):
    """Its methods take and give arrival ids, unless they say otherwise. None stands for all cases."""

    def __cinit__(self):
        self.schema, self.arrivals = Schema(()), array("q")

    cpdef reconfigured(self):
        self.schema.describe(&self.forest.index)
        self.forest.locate_columns(self.schema.axes_of)
        Engine.reconfigured(self)

    def split_afresh(self):
        """Rebuild the trees to suit the present weights, except those that are not kept in balance."""
        cdef int group
        for group in range(self.forest.index.tree_count):
            if self.forest.tree(group).balance:
                self.forest.reindex(group, True)

    @property
    def packed_bytes(self):
        cdef Column column
        return sum([column.nbytes() for column in self.schema.listing_cases])

    @property
    def edits(self):
        """A count that rises by 1 with each case that comes, goes or is revised."""
        return 2 * self.forest.index.store.next_id - self.forest.index.store.live + self.revisions

    cdef Searcher new_searcher(self):
        return Query(self.forest.index.width)

    cdef Query begin_query(self, dict options):
        """A query for every case, with these options, and no terms yet. End it with `finish`."""
        cdef Query query = <Query>self.searcher()
        query.start(self.schema, self.growing and self.forest.index.store.next_id == 0)
        if options:
            query.set_options(options)
            if query.distinct is not None or query.diversity:
                query.search.question.select, query.search.question.asker = select, <void*>query
            self.list_few(query)
        return query

    cdef int list_few(self, Query query) except -1:
        """If a filter names a few ids, or tags that few cases have, list those cases for the search."""
        cdef Question* question = &query.search.question
        cdef const Filter* test = question.filters
        cdef bytearray slots = None
        while slots is None and test < question.filters + question.filter_count:
            if test.kind == CELLS and self.schema.key is not None and test.axis == self.schema.key.axis:
                slots = self.cases_with_ids(test)
            elif test.kind == ALL_TAGS or (test.kind == ANY_TAG and test.tags.size == 1):
                if (<Column>self.schema.owners[test.axis]).compared:  # the others have no postings
                    slots = cases_with_all_tags(test, &self.forest.index.store)
            test += 1 + test.size
        if slots is not None:
            query.alive.append(slots)
            question.listed, question.listed_count = <int*><char*>slots, len(slots) // sizeof(int)
        return 0

    cdef bytearray cases_with_ids(self, const Filter* test):
        if test.count > most_listed(&self.forest.index.store) or not (test.count or test.low == test.high):
            return None
        cdef bytearray slots = bytearray((test.count or 1) * sizeof(int))
        cdef int i, slot, count = 0
        for i in range(test.count or 1):
            slot = self.slot_of_code(<int>(test.intervals[i].low if test.count else test.low))
            (<int*><char*>slots)[count] = slot
            count += slot >= 0
        return slots[:count * sizeof(int)]

    cdef Query ask_with(self, const double* row):
        """A query of a row's attributes. If it has none, every case is at distance 0."""
        cdef Query query = self.begin_query(None)
        query.ask_row(row)
        return query

    cdef int finish(self, Query query) except -1:
        query.check()
        self.put_back(query)
        return 0

    cdef int finish_quietly(self, Query query) except -1:
        """As `finish`, but a similarity function that failed counts as a mismatch.

        A change must not be left half made for that. The next retrieval will report it.
        """
        if query.errors and isinstance(query.errors[0], Exception):
            return 0
        return self.finish(query)

    cdef int slot_of(self, object case_id) except -1:
        """The slot of a case, by the id that users know."""
        if self.schema.key is None:
            return Engine.slot_of(self, case_id)
        cdef int code = code_for(self.schema.key.vocabulary, case_id)
        if code < 0:
            code = code_for(self.schema.key.vocabulary, self.schema.key.as_stored(case_id))
        cdef int slot = self.slot_of_code(code)
        if slot < 0:
            raise KeyError(f"no case has the id {case_id!r}")
        return slot

    cdef int slot_of_code(self, int code) except -2:
        """The slot of the case whose own id has this code, or -1."""
        cdef const Store* store = &self.forest.index.store
        cdef int slot = find_slot(store, self.arrivals[code]) if 0 <= code < len(self.arrivals) else -1
        # Codes are used again, and so are the arrival ids of a change that failed.
        return slot if slot >= 0 and row_at(store, slot)[self.schema.key.axis] == code else -1

    cdef int note_key(self, int slot) except -1:
        """Let a row that is about to be indexed be found by its own id."""
        cdef const Store* store = &self.forest.index.store
        cdef int code = <int>row_at(store, slot)[self.schema.key.axis]
        while len(self.arrivals) <= code:
            self.arrivals.append(0)
        self.arrivals[code] = id_at(store, slot)
        return 0

    cdef object id_of(self, int slot):
        """The id that users know a case by."""
        cdef const Store* store = &self.forest.index.store
        if self.schema.key is None:
            return id_at(store, slot)
        return self.schema.key.value(store, row_at(store, slot))

    cpdef object slots(self, ids):
        if ids is None:
            return self.forest.slots_of(ALL_GROUPS)
        cdef const int64_t[::1] wanted = np.ascontiguousarray(ids, np.int64)
        cdef int[::1] slots = np.empty(wanted.shape[0], np.intc)
        cdef Py_ssize_t i
        for i in range(wanted.shape[0]):
            pause_now_and_then(i)
            slots[i] = find_slot(&self.forest.index.store, wanted[i])
            if slots[i] < 0:
                raise KeyError(f"no case has the id {wanted[i]}")
        return slots.base

    cpdef object user_ids(self, ids):
        """An array of arrival ids, of any shape, as the ids that users know. Padding becomes None."""
        if self.schema.key is None:
            return ids
        found = ids >= 0
        cdef const int[::1] slots = self.slots(ids[found])
        cdef list listed = []
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            pause_now_and_then(i)
            listed.append(self.id_of(slots[i]))
        keys = id_array(listed)
        if len(keys) == ids.size:
            return keys.reshape(ids.shape)
        padded = np.full(ids.shape, None)
        padded[found] = keys
        return padded

    def arrival_id(self, case_id):
        """The reverse of `user_ids`, for one case."""
        return id_at(&self.forest.index.store, self.slot_of(case_id))

    def case(self, case_id):
        """A case as a dict, by the id that users know."""
        cdef const Store* store = &self.forest.index.store
        return self.schema.decode(store, row_at(store, self.slot_of(case_id)))

    def cells(self, ids=None, names=None):
        """Some columns of some cases, by name."""
        cdef const int[::1] slots = self.slots(ids)
        cdef dict table = {}
        for name in self.schema.names if names is None else names:
            table[name] = self.schema.column(name).take(&self.forest.index.store, slots)
        return table

    def placements(self, ids=None):
        """The group and the notes of some cases."""
        cdef const int[::1] slots = self.slots(ids)
        cdef const Store* store = &self.forest.index.store
        cdef int[::1] groups = np.zeros(slots.shape[0], np.intc)
        cdef double[:, :] notes = np.empty((slots.shape[0], store.notes))
        cdef Py_ssize_t i, note
        if self.forest.index.tree_count > 1 or store.notes:
            for i in range(slots.shape[0]):
                groups[i] = self.forest.group_at(slots[i])
                for note in range(store.notes):
                    notes[i, note] = notes_of(store, row_at(store, slots[i]))[note]
        return groups.base, notes.base

    def work_of(self, asked, k, dict options not None):
        """The nodes, cases and leaves that one query visits."""
        cdef Query query = self.begin_query(options)
        if k is not None:
            query.set_k(k)
        query.ask(asked)
        return self.visits(query)
