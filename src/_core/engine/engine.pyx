"""What a KDTree and every library are built on: a forest, its lock, and the record of its changes."""

from cpython.ref cimport Py_DECREF, Py_INCREF

import operator

import numpy as np

from dacl._core.encoding.identity cimport values_in
from dacl._core.engine.rwlock cimport FULL_ACCESS, NO_ACCESS, READ_ACCESS
from dacl._core.search.result cimport Result
from dacl._core.simd.atomics cimport swap_pointer
from dacl._core.tree.forest cimport ALL_GROUPS, NEW_TREES
from dacl._core.tree.layout cimport Leaf
from dacl._core.tree.store cimport find_slot
from dacl._core.tree.statistics cimport describe_tree, leaf_ids, tree_statistics

from dacl.checks import choice
from dacl.options import METRICS


cdef enum:
    MOST_KEPT_HITS = 65536


cdef class Engine:
    """Its caller holds the lock, except for `len`, `reading`, `studying` and `changing`."""

    def __cinit__(self):
        self.lock, self.forest = Lock(), Forest(0, True)

    def __dealloc__(self):
        if self.spare != NULL:
            Py_DECREF(<object>self.spare)

    def __len__(self):
        self.lock.read()
        cdef int count = self.forest.index.store.live
        self.lock.done_reading()
        return count

    def reading(self, function, /, *arguments, **options):
        """Call a function while no other thread can change the cases."""
        return self.lock.study(False, function, arguments, options)

    def studying(self, function, /, *arguments, **options):
        """As `reading`, for a function that is sure to take long. Writers that are waiting go first."""
        return self.lock.study(True, function, arguments, options)

    def changing(self, function, /, *arguments, **options):
        """Call a function whose changes other threads see, and a journal records, as one."""
        self.begin_change(FULL_ACCESS)
        try:
            return function(*arguments, **options)
        finally:
            self.end_change()

    @property
    def change_depth(self):
        """For the thread that is making a change: 1, or more if a callback began it inside another."""
        return self.lock.depth

    def beside_readers(self, function, /, *arguments):
        """In a change that has touched nothing yet, call a function that reads, and let others read too."""
        return self.lock.call_beside_readers(function, arguments)

    def unrecorded(self, function, /, *arguments):
        """Call a function of the journal itself: alone, as a change would be, but with none begun."""
        self.lock.write(READ_ACCESS)
        try:
            if self.lock.depth > 1:
                raise RuntimeError("a library cannot be closed in the middle of a change to it")
            function(*arguments)
        finally:
            self.lock.done_writing()

    cdef int begin_start(self, object metric) except -1:
        """Begin the change that gives this engine its forest."""
        cdef bint squared = METRICS[choice("metric", metric, METRICS)] == "euclidean"
        if self.journal is not None:
            raise RuntimeError("a library from dacl.open cannot be initialised again")
        self.begin_change(NO_ACCESS)
        self.squared = squared
        return 0

    cdef int begin_change(self, Access access) except -1:
        self.lock.write(access)
        if self.journal is not None and self.lock.depth == 1:
            try:
                self.lock.call(READ_ACCESS, self.journal.begin, ())
            except BaseException:
                self.lock.done_writing()
                raise
        return 0

    cdef int end_change(self) except -1:
        try:
            if self.journal is not None and self.lock.depth == 1:
                self.lock.call(READ_ACCESS, self.journal.commit, ())
        finally:
            self.lock.done_writing()
        return 0

    cdef int touch(self, int64_t case_id) except -1:
        if self.journal is not None:
            self.journal.touched.append(case_id)
        return 0

    cdef int touch_all(self, object ids) except -1:
        if self.journal is not None:
            self.journal.touched.extend(ids.tolist())
        return 0

    cdef void learned(self) noexcept:
        """Note that something which answers depend on has been learned in passing."""
        if self.journal is not None:
            self.journal.learned = True

    cpdef reconfigured(self):
        """Note that weights or other settings have changed."""
        if self.journal is not None:
            self.journal.reconfigured = True

    cdef Searcher new_searcher(self):
        return Searcher(self.forest.index.width)

    cdef Searcher searcher(self):
        """A searcher for this thread alone. One is kept between queries, to spare its allocation."""
        cdef void* spare = swap_pointer(&self.spare, NULL)
        cdef Searcher searcher = None
        if spare != NULL:
            searcher = <Searcher>spare
            Py_DECREF(searcher)
        if searcher is None or searcher.width != self.forest.index.width:
            searcher = self.new_searcher()
        searcher.clear(&self.forest.index, self.squared)
        return searcher

    cdef void put_back(self, Searcher searcher) noexcept:
        cdef void* other
        if searcher.search.result.room <= MOST_KEPT_HITS:
            Py_INCREF(searcher)
            other = swap_pointer(&self.spare, <void*>searcher)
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
        cdef list listed = values_in(ids)
        cdef set slots = set()
        for case_id in listed:
            slot = self.slot_of(case_id)
            if slot in slots:
                raise ValueError(f"the id {case_id!r} is given twice")
            slots.add(slot)
        return listed

    cdef tuple visits(self, Searcher searcher):
        """Run a search, and give the nodes and cases that it met, each leaf's ids, and the cases spared."""
        cdef size_t[::1] trace = np.empty(self.forest.index.store.live + 1, np.uintp)
        cdef Result* result = &searcher.search.result
        result.trace = <const Leaf**>&trace[0]
        try:
            searcher.run()
        finally:
            result.trace = NULL
        leaves = [leaf_ids(&self.forest.index, <Leaf*>trace[i]) for i in range(result.traced)]
        return result.nodes, result.cases, leaves, result.spared

    @property
    def metric(self):
        return "euclidean" if self.squared else "manhattan"

    @property
    def width(self):
        """The number of cells in a row."""
        return self.forest.index.width

    @property
    def next_id(self):
        """The arrival id of the next case."""
        return self.forest.index.store.next_id

    @property
    def nbytes(self):
        return self.forest.nbytes + self.packed_bytes

    @property
    def packed_bytes(self):
        """The memory outside the rows and the trees, such as that of vectors and texts."""
        return 0

    def arrival_ids(self, int group=ALL_GROUPS):
        """The ids that count cases from 0, whether or not users give ids of their own."""
        return self.forest.ids_of(group)

    def configure(self, int group, dict settings not None):
        self.forest.configure(group, settings)

    def index_settings(self, int group=NEW_TREES):
        return self.forest.settings(group)

    def tree_statistics(self, int group=ALL_GROUPS):
        return tree_statistics(self.forest, group)

    def describe_tree(self, int group=ALL_GROUPS):
        return describe_tree(self.forest, group)
