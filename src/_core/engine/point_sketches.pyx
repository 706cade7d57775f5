"""Sketches of the wide points of a KDTree, by slot, and the choice between them and the tree.

Embeddings leave a tree nothing to prune, but wide points that lie near a line or a plane do. So a few
queries are tried both ways, and the index is given the sketches only if they were less work.
"""

cimport cython
from libc.string cimport memcpy

import numpy as np

from dacl._core.entries.sketches cimport is_due_for_fitting
from dacl._core.search.searcher cimport Searcher
from dacl._core.tree.layout cimport Index, Store, leaf_cell, row_at
from dacl._core.tree.sampling cimport sample_slots


cdef enum:
    TRIAL_QUERIES = 4
    TRIAL_K = 10
    FEWEST_POINTS = 256
    # Past so many points, the pause is taken only for a matrix that brings half of them.
    LAST_TRIAL = 65536


cdef void follow_row(void* listener, int source, int target) noexcept nogil:
    (<PointSketches>listener).draw(target)
    (<PointSketches>listener).sketches.erase(source)


@cython.final
cdef class PointSketches:
    def __cinit__(self, Forest forest not None):
        self.forest, self.sketches = forest, Sketches(forest.index.width)
        forest.index.store.slid, forest.index.store.listener = follow_row, <void*>self

    cdef int make_room(self) except -1:
        """Call this once rows have been appended, and before they are indexed."""
        return self.sketches.reserve(self.forest.index.store.end)

    cdef int took(self, int count) except -1:
        """The last so many rows have been indexed."""
        cdef const Store* store = &self.forest.index.store
        cdef bint is_large = 2 * count >= store.live, has_doubled = store.live >= 2 * self.tried_at
        cdef int slot
        if is_large or is_due_for_fitting(store.live, self.fitted_at):
            self.draw_all()
        else:
            for slot in range(store.end - count, store.end):
                self.draw(slot)
        if is_large or (has_doubled and store.live <= LAST_TRIAL):
            self.choose()
        return 0

    cdef void draw(self, int slot) noexcept nogil:
        memcpy(self.sketches.numbers, row_at(&self.forest.index.store, slot), 8 * self.forest.index.width)
        self.sketches.draw(slot)

    cdef int draw_all(self) except -1:
        cdef const Store* store = &self.forest.index.store
        cdef const int[::1] slots
        cdef double[:, ::1] sample
        cdef int i, slot
        self.fitted_at = store.live
        try:
            slots = sample_slots(store, store.live // self.sketches.sampling_step(store.live) + 1)
            sample = np.empty((slots.shape[0], store.width))
            for i in range(slots.shape[0]):
                memcpy(&sample[i, 0], row_at(store, slots[i]), 8 * store.width)
            return self.sketches.fit(sample.base, store.live)
        finally:
            with nogil:
                for slot in range(store.first, store.end):
                    if leaf_cell(store, slot)[0] != NULL:
                        self.draw(slot)

    cdef int choose(self) except -1:
        cdef Index* index = &self.forest.index
        cdef double by_tree = 0, by_sketches = 0  # in bytes read for each coordinate
        cdef int slot, axis
        index.sketches, self.tried_at = NULL, index.store.live
        if index.store.live < FEWEST_POINTS:
            return 0
        cdef Searcher searcher = Searcher(index.width)
        searcher.clear(index, True)
        searcher.set_k(TRIAL_K)
        for slot in sample_slots(&index.store, TRIAL_QUERIES):
            for axis in range(index.width):
                searcher.search.question.terms[axis].value = row_at(&index.store, slot)[axis]
            index.sketches = NULL
            searcher.run()
            by_tree += 4 * searcher.search.result.cases
            index.sketches = &self.sketches.table
            searcher.run()
            # A float64 row that is read out of turn costs several times its size.
            by_sketches += 0.7 * index.store.live + 32 * searcher.search.result.measured
        if by_tree < by_sketches:
            index.sketches = NULL
        return 0
