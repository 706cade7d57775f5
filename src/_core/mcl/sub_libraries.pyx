"""Placing cases in sub-libraries, after Orduña Cabrera (2015).

Such a library has three layers: the meta-cases, the group of cases that each one summarises, and a
tree over each group. A query can then be sent to the nearest meta-cases alone. This keeps the
meta-cases up to date; its subclasses choose each case's group.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, sqrt

import numpy as np

from dacl._core.encoding.column cimport Column, has_value
from dacl._core.mcl.meta_case cimport ARITHMETIC
from dacl._core.search.measuring cimport distances_to
from dacl._core.search.nearest_trees cimport nearest_tree
from dacl._core.search.question cimport distance_to
from dacl._core.tree.forest cimport NEW_TREES
from dacl._core.tree.layout cimport NUMBERS, Index, Store, highest_of, leaf_cell, lowest_of, row_at
from dacl._core.tree.store cimport next_live


cdef class SubLibraries(Placement):
    """Python code that calls its methods holds the lock, except for `nearest`."""

    def __cinit__(self):
        self.centres, self.by_id = [], {}

    cdef Centre new_centre(self):
        return Centre()

    cdef Centre centre(self, int group):
        while group >= len(self.centres):
            self.centres.append(self.new_centre())
            self.clear_centre(len(self.centres) - 1)
        return <Centre>self.centres[group]

    cdef int clear_centre(self, int group) except -1:
        cdef Centre centre = <Centre>self.centres[group]
        centre.reset(self.cases.schema)
        self.cases.forest.tree(group).centre = centre.row
        return 0

    cdef int vacant_group(self, int start) noexcept:
        """The first group from this one on that has no cases."""
        while start < len(self.centres) and (<Centre>self.centres[start]).size:
            start += 1
        return start

    cdef int opened(self, const double* row, int group) except -1:
        """A vacant group has its first case. Subclasses set its centre's id first."""
        self.by_id[self.centre(group).id] = group
        return 0

    cdef int closed(self, int group) except -1:
        """A group is vacant again, and gives up any index settings of its own."""
        cdef dict usual = self.cases.forest.settings(NEW_TREES)
        del self.by_id[self.centre(group).id]
        if self.cases.forest.settings(group) != usual:
            self.cases.forest.configure(group, usual)
            self.cases.reconfigured()
        return 0

    cdef int entered(self, const double* row, int group) except -1:
        cdef Centre centre = self.centre(group)
        centre.count(row, 1)
        return self.opened(row, group) if centre.size == 1 else 0

    cdef int left(self, const double* row, int group) except -1:
        cdef Centre centre = self.centre(group)
        centre.count(row, -1)
        return self.closed(group) if centre.size == 0 else 0

    cdef int reshaped(self) except -1:
        cdef const Index* index = &self.cases.forest.index
        cdef int group, slot = next_live(&index.store, 0)
        if self.counted is self.cases.forest:
            for group in range(len(self.centres)):
                (<Centre>self.centres[group]).follow(self.cases.schema)
            return 0
        self.counted = self.cases.forest
        for group in range(len(self.centres)):
            self.clear_centre(group)
        while slot < index.store.end:
            self.centre(self.cases.forest.group_at(slot)).count(row_at(&index.store, slot), 1)
            slot = next_live(&index.store, slot + 1)
        return 0

    cdef int refenced(self) except -1:
        cdef Centre centre
        cdef Column column
        for column in self.cases.schema.ranged:
            for centre in self.centres:
                if centre.totals[column.axis].average == ARITHMETIC:
                    self.sort_again(column, centre.totals[column.axis])
                    break
        for centre in self.centres:
            centre.take_fences(self.cases.schema)
        return 0

    cdef int sort_again(self, Column column, Total old) except -1:
        """Tell the centres of each value that a column's new fences put on their other side."""
        cdef const Index* index = &self.cases.forest.index
        cdef const Store* store = &index.store
        cdef double low = column.measure.range.fence_low, high = column.measure.range.fence_high, x
        cdef double least = lowest_of(index)[column.axis], greatest = highest_of(index)[column.axis]
        cdef bint low_matters = low != old.fence_low and least < max(low, old.fence_low)
        cdef bint high_matters = high != old.fence_high and greatest > min(high, old.fence_high)
        cdef int slot
        for slot in range(store.first, store.end if low_matters or high_matters else 0):
            x = row_at(store, slot)[column.axis]
            if (low <= x <= high) != (old.fence_low <= x <= old.fence_high):
                if leaf_cell(store, slot)[0] != NULL:
                    self.centre(self.cases.forest.group_at(slot)).change_side(column.axis, x)
        return 0

    cpdef dict groups(self):
        """Each meta-case's id and group, in order of group."""
        return {
            (<Centre>centre).id: group
            for group, centre in enumerate(self.centres) if (<Centre>centre).size
        }

    def group(self, meta_case_id):
        if meta_case_id not in self.by_id:
            raise KeyError(f"no meta-case has the id {meta_case_id!r}")
        return self.by_id[meta_case_id]

    def size(self, int group):
        return self.centre(group).size

    cdef int nearest_group(self, Query query, dict asked) except -2:
        return nearest_tree(&query.search).slot

    def nearest(self, asked):
        """The id of the meta-case nearest to a query, or None if there is none."""
        cdef Query query
        cdef int group
        self.cases.lock.read()
        try:
            query = self.cases.begin_query(None)
            group = self.nearest_group(query, query.ask(asked))
            self.cases.finish(query)
            return self.centre(group).id if group >= 0 else None
        finally:
            self.cases.lock.done_reading()

    def arrival_numbers(self, ids):
        """For cases by arrival id, how many cases had been offered before each."""
        return ids

    def virtual_case(self, int group):
        """The mean or mode of each attribute, and of the target if any case has one."""
        cdef const double* row = self.centre(group).row
        cdef Column column
        cdef dict values = {}
        for column in self.cases.schema.columns:
            if has_value(column, row):
                values[column.name] = column.typical(row + column.axis)
            elif column.compared:
                values[column.name] = None
        return values

    def member_distances(self, int group):
        """From a meta-case to each of its cases, in order of arrival."""
        slots = self.cases.forest.slots_of(group)
        distances = np.empty(len(slots))
        cdef Query query = self.cases.ask_with(self.centre(group).row)
        distances_to(&query.search.question, slots, distances)
        self.cases.finish(query)
        return distances

    def sibling_distances(self, int group):
        """From a meta-case to that of each group: infinite for its own and for vacant ones."""
        cdef double[::1] distances = np.full(len(self.centres), INFINITY)
        cdef Query query = self.cases.ask_with(self.centre(group).row)
        cdef int other
        PyErr_CheckSignals()
        for other in range(distances.shape[0]):
            if other != group and self.centre(other).size:
                distances[other] = distance_to(&query.search.question, self.centre(other).row)
        self.cases.finish(query)
        return distances.base

    def norm(self, int group):
        """The length of a meta-case's numeric attributes, each scaled to the cases' range."""
        cdef const Index* index = &self.cases.forest.index
        cdef const double* row = self.centre(group).row
        cdef double total = 0, low, high, scaled
        cdef Column column
        for column in self.cases.schema.columns:
            # Halving keeps the widest of ranges from overflowing.
            low, high = lowest_of(index)[column.axis] / 2, highest_of(index)[column.axis] / 2
            scaled = (row[column.axis] / 2 - low) / (high - low)
            if column.compared and column.content == NUMBERS and low < high and scaled == scaled:
                total += scaled * scaled
        return sqrt(total)

    def reindex(self, int group, dict settings not None):
        """Give a group's tree other settings, and build it afresh."""
        self.cases.forest.configure(group, settings)
        self.cases.forest.reindex(group, True)
        self.cases.reconfigured()
