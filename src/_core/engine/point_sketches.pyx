"""Sketches of the wide points of a KDTree, by slot, and the choice between them and the tree.

Embeddings leave a tree nothing to prune, but wide points that lie near a line or a plane do. So a few
queries are tried on the tree, and sketches are drawn and kept only if they prove to be less work.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

import numpy as np

from dacl._core.entries.sketches cimport is_due_for_fitting
from dacl._core.search.question cimport take_values
from dacl._core.search.result cimport Result
from dacl._core.search.searcher cimport Searcher
from dacl._core.tree.layout cimport Store, leaf_cell, row_at
from dacl._core.tree.sampling cimport sample_slots


cdef enum:
    TRIAL_QUERIES = 4
    TRIAL_K = 10
    FEWEST_POINTS = 256
    # Past so many points, the pause is taken only for a matrix that brings half of them.
    LAST_TRIAL = 65536


cdef void follow_row(void* listener, int source, int target) noexcept nogil:
    if (<PointSketches>listener).sketches is not None:
        (<PointSketches>listener).draw(target)
        (<PointSketches>listener).sketches.erase(source)


cdef Result try_queries(const Index* index):
    """The work of a few queries at stored points, summed."""
    cdef Searcher searcher = Searcher(index.width)
    cdef Result total
    cdef int slot
    total.cases = total.spared = total.measured = 0
    searcher.clear(index, True)
    searcher.set_k(TRIAL_K)
    for slot in sample_slots(&index.store, TRIAL_QUERIES):
        take_values(&searcher.search.question, row_at(&index.store, slot))
        searcher.run()
        total.cases += searcher.search.result.cases
        total.spared += searcher.search.result.spared
        total.measured += searcher.search.result.measured
    return total


@cython.final
cdef class PointSketches:
    def __cinit__(self, Forest forest not None):
        self.forest = forest
        forest.index.store.slid, forest.index.store.listener = follow_row, <void*>self

    cdef int make_room(self) except -1:
        """Call this once rows have been appended, and before they are indexed."""
        return 0 if self.sketches is None else self.sketches.reserve(self.forest.index.store.end)

    cdef int took(self, int count) except -1:
        """The last so many rows have been indexed."""
        cdef const Store* store = &self.forest.index.store
        cdef bint is_large = 2 * count >= store.live, has_doubled = store.live >= 2 * self.tried_at
        cdef int slot
        if is_large or (has_doubled and store.live <= LAST_TRIAL):
            return self.choose()
        if self.sketches is None:
            return 0
        if is_due_for_fitting(store.live, self.fitted_at):
            return self.draw_all()
        for slot in range(store.end - count, store.end):
            self.draw(slot)
        return 0

    cdef void erase(self, int slot) noexcept:
        if self.sketches is not None:
            self.sketches.erase(slot)

    cdef Py_ssize_t nbytes(self) noexcept:
        return 0 if self.sketches is None else self.sketches.nbytes()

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
        index.sketches, self.sketches, self.tried_at = NULL, None, index.store.live
        if index.store.live < FEWEST_POINTS:
            return 0
        cdef Result tree = try_queries(index)
        cdef double by_tree = 4 * tree.cases - 3 * tree.spared
        cdef double by_sketches = work_by_sketches(index, TRIAL_QUERIES, 2 * TRIAL_QUERIES * TRIAL_K)
        if by_tree <= by_sketches:
            return 0
        try:
            self.sketches = Sketches(index.width)
            self.make_room()
            self.draw_all()
            index.sketches = &self.sketches.table
            by_sketches = work_by_sketches(index, TRIAL_QUERIES, try_queries(index).measured)
        except BaseException:
            by_sketches = INFINITY
            raise
        finally:
            if by_tree < by_sketches:
                index.sketches, self.sketches = NULL, None
        return 0
