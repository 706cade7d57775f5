"""What KDTree and every library share: a forest, its lock, and a searcher kept for reuse."""

from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int64_t

import operator

import numpy as np

from dacl._core.tree.layout cimport Leaf
from dacl._core.engine.rwlock cimport Hold
from dacl._core.tree.store cimport find_slot
from dacl._core.tree.survey cimport describe_tree, leaf_ids, tree_statistics

from dacl.checks import METRICS, choice


cdef extern from *:
    """
    #include <stdatomic.h>
    #ifdef Py_GIL_DISABLED
    #define swap(cell, value) atomic_exchange((_Atomic(void *) *)(cell), value)
    #else
    static inline void *swap(void **cell, void *value) { void *old = *cell; *cell = value; return old; }
    #endif
    """
    void* swap(void** cell, void* value)

cdef enum:
    MOST_KEPT_HITS = 65536


cdef class Engine:
    def __cinit__(self):
        self.lock = Lock()
        self.forest = Forest(0, True)

    def __dealloc__(self):
        if self.spare != NULL:
            Py_DECREF(<object>self.spare)

    def __len__(self):
        cdef Hold hold
        self.lock.read(&hold)
        cdef int count = self.forest.index.store.live
        self.lock.done_reading(&hold)
        return count

    def _set_metric(self, metric):
        self.squared = choice("metric", metric, METRICS)

    @property
    def metric(self):
        return METRICS[self.squared]

    @property
    def nbytes(self):
        """The memory that the store and the trees hold."""
        return self._reading(lambda: self.forest.nbytes)

    def _reading(self, function, /, *arguments, **options):
        """Call a function while no other thread can change the cases."""
        cdef Hold hold
        self.lock.read(&hold)
        try:
            return function(*arguments, **options)
        finally:
            self.lock.done_reading(&hold)

    def _changing(self, function, /, *arguments, **options):
        """Call a function whose changes other threads see, and a file records, as one."""
        self.begin_change()
        try:
            return function(*arguments, **options)
        finally:
            self.end_change()

    def _close_journal(self, library):
        self.lock.write()
        try:
            if self.lock.depth > 1:
                raise RuntimeError("a library cannot be closed in the middle of a change to it")
            self.lock.frozen = True
            self._journal.close(library)
        finally:
            self.lock.done_writing()

    def _configure(self, int group, dict settings):
        self._changing(lambda: self.forest.configure(group, settings))

    def _index_settings(self, int group):
        return self._reading(lambda: self.forest.settings(group))

    def _tree_statistics(self, int group):
        return self._reading(lambda: tree_statistics(self.forest, group))

    def _describe_tree(self, int group):
        return self._reading(lambda: describe_tree(self.forest, group))

    cdef int check_not_open(self) except -1:
        if self._journal is not None:
            raise RuntimeError("a library from dacl.open cannot be initialised again")
        return 0

    cdef int begin_change(self) except -1:
        self.lock.write()
        if self._journal is not None and self.lock.depth == 1:
            self.lock.frozen = True
            try:
                self._journal.begin()
            except BaseException:
                self.lock.done_writing()
                raise
            self.lock.frozen = False
        return 0

    cdef int end_change(self) except -1:
        self.lock.sealed = False
        try:
            if self._journal is not None and self.lock.depth == 1:
                self.lock.frozen = True
                self._journal.commit()
        finally:
            self.lock.done_writing()
        return 0

    cdef Searcher new_searcher(self):
        return Searcher(self.forest.index.width)

    cdef Searcher searcher(self):
        """A searcher for this thread alone. The caller holds the lock."""
        cdef void* spare = swap(&self.spare, NULL)
        cdef Searcher searcher = None
        if spare != NULL:
            searcher = <Searcher>spare
            Py_DECREF(searcher)
        if searcher is None or searcher.width != self.forest.index.width:
            searcher = self.new_searcher()
        searcher.search.index, searcher.search.squared = &self.forest.index, self.squared
        searcher.search.filter_count = 0
        return searcher

    cdef void put_back(self, Searcher searcher) noexcept:
        cdef void* other
        if searcher.search.room <= MOST_KEPT_HITS:
            Py_INCREF(searcher)
            other = swap(&self.spare, <void*>searcher)
            if other != NULL:
                Py_DECREF(<object>other)

    cdef int slot_of(self, object case_id) except -1:
        cdef int slot = -1
        if type(case_id) is int or (hasattr(case_id, "__index__") and type(case_id) is not bool):
            if 0 <= case_id < self.forest.index.store.next_id:
                slot = find_slot(&self.forest.index.store, <int64_t>operator.index(case_id))
        if slot < 0:
            raise KeyError(f"no case has the id {case_id!r}")
        return slot

    cdef list distinct_ids(self, object ids):
        """Check that each id names a different stored case, before any is removed."""
        cdef list listed = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
        cdef set slots = set()
        for case_id in listed:
            slot = self.slot_of(case_id)
            if slot in slots:
                raise ValueError(f"the id {case_id!r} is given twice")
            slots.add(slot)
        return listed

    cdef dict visits(self, Searcher searcher):
        """Run a search, and say what it looked at."""
        cdef size_t[::1] trace = np.empty(self.forest.index.store.live + 1, np.uintp)
        searcher.search.trace, searcher.search.traced = <const Leaf**>&trace[0], 0
        try:
            searcher.run()
        finally:
            searcher.search.trace = NULL
        return {
            "nodes": searcher.search.nodes,
            "cases": searcher.search.cases,
            "leaves": [
                leaf_ids(&self.forest.index, <Leaf*>trace[i]) for i in range(searcher.search.traced)
            ],
        }
