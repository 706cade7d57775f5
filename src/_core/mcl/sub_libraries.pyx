"""A library of sub-libraries: one tree and one meta-case for each group of cases."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, rint, sqrt

import numpy as np

from dacl._core.encoding.cells cimport CATEGORY
from dacl._core.encoding.column cimport Column
from dacl._core.tree.layout cimport NUMBERS, Index, high_of, low_of, row_at
from dacl._core.engine.rwlock cimport Hold
from dacl._core.search.searcher cimport Searcher, distance_to
from dacl._core.tree.store cimport next_live

from dacl._core.encoding.cells import value_of

MOST_GROUPS = 10_000


cdef Hit nearest_centre(const Search* search) noexcept nogil:
    """The distance to the nearest meta-case, and its group: -1 if there is none."""
    cdef Hit nearest = Hit(INFINITY, -1)
    cdef double distance
    cdef int group
    for group in range(search.index.tree_count):
        if search.index.trees[group].size:
            distance = 0
            if search.term_count:
                distance = distance_to(search, search.index.trees[group].centre)
            if distance < nearest.distance:
                nearest = Hit(distance, group)
    return nearest


cdef int search_group(Query query, int group) except -1:
    """Run a query in one sub-library, by probing a forest that shows no other."""
    cdef const Index* whole = query.search.index
    cdef Index part = whole[0]
    part.trees, part.tree_count = whole.trees + group, 1
    query.search.index, query.search.probe = &part, 1
    try:
        return Searcher.run(query)
    finally:
        query.search.index, query.search.probe = whole, 0


cdef class Grouped(Library):
    """Subclasses choose each case's group, and name a meta-case when it has `opened`."""

    def __cinit__(self):
        self.centres, self.groups = [], {}

    cdef Centre new_centre(self):
        return Centre()

    cdef Centre centre(self, int group):
        cdef Centre centre
        while group >= len(self.centres):
            centre = self.new_centre()
            centre.reset(self._schema)
            self.forest.tree(len(self.centres)).centre = centre.row
            self.centres.append(centre)
        return <Centre>self.centres[group]

    cdef int vacant_group(self, int start) noexcept:
        """The first group from this one on that has no cases."""
        while start < len(self.centres) and (<Centre>self.centres[start]).size:
            start += 1
        return start

    cdef int opened(self, const double* row, int group) except -1:
        """A vacant group has its first case. Subclasses set its centre's id first."""
        self.groups[self.centre(group).id] = group
        return 0

    cdef int closed(self, int group) except -1:
        cdef dict usual = self.forest.settings(-1)
        del self.groups[self.centre(group).id]
        if self.forest.settings(group) != usual:
            self.forest.configure(group, usual)
            self._reconfigured()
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
        cdef const Index* index = &self.forest.index
        cdef Centre centre
        cdef int slot = next_live(&index.store, 0)
        for group, centre in enumerate(self.centres):
            centre.reset(self._schema)
            self.forest.tree(group).centre = centre.row
        while slot < index.store.end:
            self.centre(self.forest.group_at(slot)).count(row_at(&index.store, slot), 1)
            slot = next_live(&index.store, slot + 1)
        return 0

    cdef Query ask_with(self, const double* row):
        """A query of a row's attributes. If it has none, every case is at distance 0."""
        cdef Query query = self.begin_query(None, None)
        query.ask_row(row)
        if query.search.term_count == 0:
            query.search.weight = 1
        return query

    cdef int done_with(self, Query query) except -1:
        """Upkeep takes a similarity function that fails for a mismatch. Retrieval reports it."""
        if not query.errors:
            self.put_back(query)
        elif not isinstance(query.errors[0], Exception):
            raise query.errors.pop()
        return 0

    cdef dict readable(self, const double* row):
        cdef Column column
        cdef dict values = {}
        cdef double x
        for column in self._schema.columns:
            x = row[column.position]
            if x == x and column.content == NUMBERS:
                values[column.name] = value_of(x, column.holds)
            elif x == x:
                values[column.name] = column.decode(rint(x), CATEGORY, 0)  # a mean rank has a fraction
            elif column.compared:
                values[column.name] = None
        return values

    def meta_case_of(self, query):
        """The id of the meta-case nearest to a query, or None if the library is empty."""
        cdef Hold hold
        cdef Query question
        self.lock.read(&hold)
        try:
            question = self.begin_query(None, None)
            self.pose(question, query)
            group = nearest_centre(&question.search).slot
            check(question)
            self.put_back(question)
            return self.centre(group).id if group >= 0 else None
        finally:
            self.lock.done_reading(&hold)

    # The rest serve Python code that holds the lock.

    def _groups(self):
        """Each meta-case's id and group, in order of group."""
        return {
            (<Centre>centre).id: group
            for group, centre in enumerate(self.centres) if (<Centre>centre).size
        }

    def _group(self, meta_case_id):
        if meta_case_id not in self.groups:
            raise KeyError(f"no meta-case has the id {meta_case_id!r}")
        return self.groups[meta_case_id]

    def _size(self, int group):
        return self.centre(group).size

    def _centre(self, int group):
        """The mean or mode of each attribute, and of the target."""
        return self.readable(self.centre(group).row)

    def _member_distances(self, int group):
        """From a meta-case to each of its cases, in order of arrival."""
        cdef const int[::1] slots = self.forest.slots_of(group)
        cdef double[::1] distances = np.empty(slots.shape[0])
        cdef Query query = self.ask_with(self.centre(group).row)
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            distances[i] = distance_to(&query.search, row_at(&self.forest.index.store, slots[i]))
        check(query)
        return distances.base

    def _sibling_distances(self, int group):
        """From a meta-case to that of each group: infinite for its own and for vacant ones."""
        cdef double[::1] distances = np.full(len(self.centres), INFINITY)
        cdef Query query = self.ask_with(self.centre(group).row)
        cdef int other
        PyErr_CheckSignals()
        for other in range(distances.shape[0]):
            if other != group and self.forest.index.trees[other].size:
                distances[other] = distance_to(&query.search, self.forest.index.trees[other].centre)
        check(query)
        return distances.base

    def _norm(self, int group):
        """The length of a meta-case's numeric attributes, each scaled to the cases' range."""
        cdef const Index* index = &self.forest.index
        cdef const double* row = self.centre(group).row
        cdef double total = 0, low, high, scaled
        cdef Column column
        for column in self._schema.columns:
            low = low_of(index, index.apex, 0)[column.position] / 2
            high = high_of(index, index.apex, 0)[column.position] / 2
            scaled = (row[column.position] / 2 - low) / (high - low)
            if column.compared and column.content == NUMBERS and low < high and scaled == scaled:
                total += scaled * scaled
        return sqrt(total)

    def _reindex(self, int group, dict settings):
        self.forest.configure(group, settings)
        self.forest.reindex(group, True)
        self._reconfigured()


cdef int check(Query query) except -1:
    """Raise what a user's similarity function raised."""
    if query.errors:
        raise query.errors.pop()
    return 0
