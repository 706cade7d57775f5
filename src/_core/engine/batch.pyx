"""Many queries at once, on plain threads, with the GIL released."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport log2

import threading

import numpy as np

from dacl._core.engine.result_arrays cimport hit_arrays
from dacl._core.tree.layout cimport DESCENT, EXACT, PER_TREE, PME, Node, id_at, is_leaf
from dacl._core.engine.rwlock cimport Hold
from dacl._core.search.searcher cimport PACKET, run_together

from dacl.checks import thread_count


cdef extern from *:
    """
    #include <stdatomic.h>
    #define claim(p, n) atomic_fetch_add((_Atomic unsigned *)(p), n)
    """
    unsigned claim(unsigned* counter, unsigned amount) nogil

cdef enum:
    CELLS_BETWEEN_SIGNALS = 200000000  # some tens of milliseconds
    CACHED_CELLS = 131072  # a forest this small stays in cache whatever the order of queries
    TRIAL = 4  # queries answered alone, to see how much the tree prunes
    NEAREST_CACHE_CELLS = 12288
    MOST_QUERIES = 2000000000


cdef bint prunes_little(const Search* search, int64_t cases) noexcept nogil:
    """Whether the trial's queries each read more than stays in cache, and mostly the same cases."""
    cdef int group
    if search.probe or search.strategy == PME or search.strategy == DESCENT:
        return False
    for group in range(search.index.tree_count if search.strategy == PER_TREE else 0):
        if search.index.trees[group].strategy != EXACT:
            return False
    if cases * search.term_count < TRIAL * NEAREST_CACHE_CELLS or search.tied:
        return False
    # Once a query alone overflows the cache, even a little sharing pays.
    cdef int share = 32 if cases * search.term_count > TRIAL * 2 * CACHED_CELLS else 4
    return share * cases > <int64_t>TRIAL * search.index.store.live


cdef class Batch:
    """Subclasses say how a row becomes a query, and may keep something else of its answer."""

    cdef int prepare(self, Engine engine, Searcher question, Py_ssize_t size) except -1:
        if size > MOST_QUERIES:
            raise ValueError(f"a batch holds at most {MOST_QUERIES:,} queries")
        self.engine, self.question, self.size = engine, question, size
        self.k = self.fewest = question.search.k
        return 0

    cdef int order_by_leaf(self, const double[:, ::1] rows) except -1:
        """Answer neighbouring queries one after another, while their leaves are in cache."""
        cdef const Node* shelf = <Node*>self.question.search.index.apex.children[0]
        cdef Py_ssize_t cells = self.question.search.index.store.live * rows.shape[1], i
        if self.size < 256 or cells < CACHED_CELLS or shelf.count != 1:
            return 0
        # Each turn costs a branch, so take no more than bring a part of the tree into the cache.
        cdef int turns = min(16, <int>log2(min(cells / 4096.0, self.size / 8.0)))
        cdef unsigned short[::1] paths = np.empty(self.size, np.uint16)
        with nogil:
            for i in range(self.size):
                paths[i] = path_of(<Node*>shelf.children[0], &rows[i, 0], rows.shape[1], turns)
        self.order = np.argsort(paths, kind="stable").astype(np.intc)
        self.ordered = True
        return 0

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        pass

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        cdef int i
        if self.ragged is not None:
            with gil:
                self.ragged[row] = hit_arrays(search, 1, None)
            return 0
        for i in range(search.count):
            self.distances[row, i] = search.hits[i].distance
            self.ids[row, i] = id_at(&search.index.store, search.hits[i].slot)
        if search.count < self.k:
            # Only a filter leaves fewer than k, and then it does so for every query.
            self.fewest = search.count
        return 0

    cdef int work(self, Searcher searcher) except -1:
        cdef Search* searches[PACKET]
        cdef list packet = [searcher]
        cdef Py_ssize_t start = 0, end = 0, i, count, together = 1
        cdef int64_t cells = 0, cases = 0, answered = 0
        searches[0] = &searcher.search
        with nogil:
            while True:
                if start == end:
                    start = claim(&self.claimed, self.chunk)
                    end = min(start + self.chunk, self.size)
                    if start >= end or claim(&self.stop, 0):
                        return 0
                count = min(together, end - start)
                for i in range(count):
                    self.pose(searches[i], self.order[start + i] if self.ordered else start + i)
                run_together(searches, count)
                for i in range(count):
                    if searches[i].failed:
                        raise MemoryError("no memory for the matches")
                    cases += searches[i].cases
                    cells += (searches[i].cases + 64 * searches[i].count) * (searcher.width + 8)
                    self.record(searches[i], self.order[start + i] if self.ordered else start + i)
                start, answered = start + count, answered + count
                if together == 1 and answered == TRIAL and prunes_little(searches[0], cases):
                    with gil:
                        for together in range(2, PACKET + 1):
                            packet.append(searcher.twin())
                            searches[together - 1] = &(<Searcher>packet[together - 1]).search
                if cells > CELLS_BETWEEN_SIGNALS:
                    cells = 0
                    with gil:
                        PyErr_CheckSignals()
                    if claim(&self.stop, 0):
                        return 0

    def _help(self, Searcher searcher not None, list errors):
        cdef Hold hold
        self.engine.lock.lend(&hold)
        try:
            self.work(searcher)
        except BaseException as error:
            claim(&self.stop, 1)
            errors.append(error)
        finally:
            self.engine.lock.done_reading(&hold)

    cdef int run(self, object workers) except -1:
        """Answer every query. The caller holds the lock, for the helping threads too."""
        cdef int count = 1 if type(workers) is int and workers == 1 else thread_count(workers)
        cdef list helpers = [], errors = []
        self.chunk = max(1, min(256, self.size // count))
        try:
            for _ in range(min(count, self.size) - 1):
                arguments = self.question.twin(), errors
                helpers.append(threading.Thread(target=self._help, args=arguments))
                helpers[len(helpers) - 1].start()
            self.work(self.question)
        except BaseException:
            claim(&self.stop, 1)
            raise
        finally:
            # The helpers read the forest, so not even a second Ctrl-C may leave them behind.
            while helpers:
                try:
                    if helpers[0].ident is not None:
                        helpers[0].join()
                    del helpers[0]
                except KeyboardInterrupt as error:
                    claim(&self.stop, 1)
                    errors.append(error)
        if errors:
            raise errors[0]
        return 0

    cdef tuple matches(self, object workers, bint ragged):
        """Distances and ids: two matrices, or if `ragged` two lists of arrays."""
        if ragged:
            self.ragged = [None] * self.size
            self.run(workers)
            return [found[0] for found in self.ragged], [found[1] for found in self.ragged]
        self.distances = distances = np.empty((self.size, self.k))
        self.ids = ids = np.empty((self.size, self.k), np.int64)
        self.run(workers)
        if self.fewest < self.k:
            return distances[:, :self.fewest].copy(), ids[:, :self.fewest].copy()
        return distances, ids


cdef unsigned short path_of(
    const Node* node, const double* row, int width, int most
) noexcept nogil:
    """The first turns on the way to a row's leaf, as bits."""
    cdef int reference = node.splits.top, turns = 0, axis
    cdef unsigned path = 0
    cdef bint right
    while turns < most and not node.shelf:
        if reference >= 0:
            axis = node.splits.axes[reference]
            right = axis < width and row[axis] > node.splits.values[reference]
            reference = node.splits.sides[reference][right]
            path, turns = path << 1 | right, turns + 1
        elif is_leaf(node, ~reference):
            break
        else:
            node = <Node*>node.children[~reference]
            reference = node.splits.top
    return path << (most - turns)
