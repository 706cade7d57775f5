"""The stored cases by their worth, so that the one of least worth is found at once."""

cimport cython
from libc.math cimport INFINITY

from dacl._core.mcl.ranking cimport Entry
from dacl._core.stream.notes cimport WORTH
from dacl._core.tree.layout cimport Store, id_at, notes_of, row_at
from dacl._core.tree.store cimport find_slot, next_live


cdef double checked_worth(object worth) except? -1:
    if type(worth) is not int and (not hasattr(worth, "__float__") or worth != worth):
        raise ValueError(f"a case's worth must be a number, not {worth!r}")
    return worth


@cython.final
cdef class Worths:
    """While each case is worth at least as much as the one before, the store's own order will do.

    A heap is made only when that first fails, so forgetting the oldest costs no memory.
    """

    def __cinit__(self, CaseBase cases not None):
        self.cases, self.latest_id, self.latest_worth = cases, -1, -INFINITY

    cdef double at(self, int slot) noexcept:
        cdef const Store* store = &self.cases.forest.index.store
        return notes_of(store, row_at(store, slot))[WORTH]

    cdef int entered(self, const double* row) except -1:
        cdef const Store* store = &self.cases.forest.index.store
        if self.ranking is not None:
            return self.rank(row)
        if row[store.width] <= self.latest_id:
            return 0  # it was revised or moved, which leaves its worth as it was
        if notes_of(store, row)[WORTH] < self.latest_worth:
            return self.rank_all()
        self.latest_id, self.latest_worth = <int64_t>row[store.width], notes_of(store, row)[WORTH]
        return 0

    cdef int left(self, const double* row) except -1:
        cdef const Store* store = &self.cases.forest.index.store
        if self.ranking is not None and find_slot(store, <int64_t>row[store.width]) < 0:
            self.ranking.remove(row[store.width])
        return 0

    cdef int set(self, int slot, double worth) except -1:
        cdef const Store* store = &self.cases.forest.index.store
        if worth != self.at(slot):
            if self.ranking is None:
                self.rank_all()
            notes_of(store, row_at(store, slot))[WORTH] = worth
            self.rank(row_at(store, slot))
            self.cases.touch(id_at(store, slot))
        return 0

    cdef int rank(self, const double* row) except -1:
        cdef const Store* store = &self.cases.forest.index.store
        cdef Entry entry = self.ranking.entry(row[store.width])
        entry.score, entry.order = notes_of(store, row)[WORTH], <int64_t>entry.value
        self.ranking.changed(entry)
        return 0

    cdef int rank_all(self) except -1:
        cdef const Store* store = &self.cases.forest.index.store
        cdef int slot = next_live(store, 0)
        self.ranking = Ranking()
        while slot < store.end:
            self.rank(row_at(store, slot))
            slot = next_live(store, slot + 1)
        return 0

    cdef int least(self) except -1:
        """The slot of the case of least worth among two or more; of equals, the oldest.

        The newest case is passed over, since its id is about to be given to the caller.
        """
        cdef const Store* store = &self.cases.forest.index.store
        if self.ranking is None:
            return next_live(store, 0)
        cdef Entry least = self.ranking.first()
        if least.value == store.next_id - 1:
            least = self.ranking.second()
        return find_slot(store, <int64_t>least.value)
