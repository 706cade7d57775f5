"""Many queries at once, on plain threads, with the GIL released."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, log2

import threading

import numpy as np

from dacl._core.engine.point_sketches cimport work_by_sketches
from dacl._core.engine.result_arrays cimport hit_arrays
from dacl._core.search.question cimport Question, ties_are_exact
from dacl._core.search.result cimport Hit, check_memory
from dacl._core.search.searcher cimport (
    HANDED_BACK, MOST_IN_A_PACKET, MOST_READ_IN_A_PACKET, MOST_TOGETHER, FindNearest, Run, chosen_search,
    run_search,
)
from dacl._core.simd.atomics cimport atomic_add, atomic_value
from dacl._core.tree.layout cimport (
    DESCENT, EXACT, PER_TREE, PME, SCAN, Index, Node, Store, id_at, is_child, is_leaf, lane_of, top_hub,
)

from dacl._core.search.searcher import KERNELS
from dacl.checks import thread_count


cdef enum:
    CACHED_CELLS = 131072  # a forest this small stays in cache whatever the order of queries
    CACHED_BINNED_CELLS = 4000000
    TRIAL = 4  # queries answered alone, to see how much the tree prunes
    SWEEPING_WORK = 3  # for each case, as `work_by_sketches` counts it
    NEAREST_CACHE_CELLS = 12288
    MOST_QUERIES = 2000000000
    LARGEST_CHUNK = MOST_IN_A_PACKET  # of the queries that a thread claims at a time

cdef FindNearest find_nearest_points = <FindNearest><size_t>KERNELS.entry_points()["find_nearest_points"]


cdef bint is_exact(const Question* question) noexcept nogil:
    cdef int group
    if question.probe or question.strategy == PME or question.strategy == DESCENT:
        return False
    if question.strategy == PER_TREE:
        for group in range(question.index.tree_count):
            if question.index.trees[group].strategy != EXACT:
                return False
    return True


cdef bint sweep_would_pay(
    const Search* search, int64_t cases, int64_t spared, int64_t measured
) noexcept nogil:
    """Whether the trial's queries each read more than stays in cache, and mostly the same cases."""
    cdef int64_t cells = cases * search.question.term_count
    if search.question.select != NULL or search.question.listed != NULL:
        return False
    if cells < TRIAL * NEAREST_CACHE_CELLS or search.result.many_ties or not is_exact(&search.question):
        return False
    cdef const Index* index = search.question.index
    if index.sketches != NULL and search.question.strategy != SCAN:
        return work_by_sketches(index, TRIAL, measured) > SWEEPING_WORK * TRIAL * <double>index.store.live
    # A query that sifts out most cases reads little but their bins, which the cache may hold.
    if 5 * spared > 4 * cases and cells < TRIAL * <int64_t>CACHED_BINNED_CELLS:
        return False
    # Once a query alone overflows the cache, even a little sharing pays.
    cdef int share = 32 if cells > TRIAL * 2 * CACHED_CELLS else 4
    return share * cases > <int64_t>TRIAL * index.store.live


cdef bint packets_would_pay(const Question* question, int64_t cases) noexcept nogil:
    """Whether to answer in packets, as packets.pxi does, given the cases that the trial's queries read."""
    if not ties_are_exact(question) or question.index.sketches != NULL:
        return False
    if question.k != 1 or question.radius < INFINITY or not is_exact(question):
        return False
    return 2 * cases < TRIAL * MOST_READ_IN_A_PACKET


cdef class Batch:
    """Subclasses say how a row becomes a question, and may keep something else of its answer."""

    def __cinit__(self, Engine engine not None, Searcher searcher not None, Py_ssize_t size):
        if size > MOST_QUERIES:
            raise ValueError(f"a batch holds at most {MOST_QUERIES:,} queries")
        self.engine, self.searcher, self.size, self.order = engine, searcher, size, None
        self.k = searcher.search.question.k

    cdef int set_queries(self, const double[:, ::1] queries) except -1:
        """Take the queries, and put neighbours one after another, to find their leaves in cache."""
        cdef const Index* index = self.searcher.search.question.index
        cdef Py_ssize_t cells = index.store.live * queries.shape[1], i
        self.queries = queries
        if self.size < 256 or cells < CACHED_CELLS or top_hub(index).count != 1:
            return 0
        # Each turn costs a branch. Once a part of the tree fits in the cache, more turns gain nothing.
        cdef int turns = min(16, <int>log2(min(cells / 4096.0, self.size / 8.0)))
        cdef const Node* root = <Node*>top_hub(index).children[0]
        cdef unsigned short[::1] paths = np.empty(self.size, np.uint16)
        with nogil:
            for i in range(self.size):
                paths[i] = path_of(root, &queries[i, 0], queries.shape[1], turns)
        self.order = np.argsort(paths, kind="stable").astype(np.intc)
        return 0

    cdef int pass_over(self, object blank) except -1:
        order = np.arange(self.size, dtype=np.intc) if self.order is None else np.asarray(self.order)
        self.order, self.blank = order[~blank[order]], blank
        return 0

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        pass

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        cdef int i
        if self.ragged is not None:
            with gil:
                self.ragged[row] = hit_arrays(search, 1, None)
            return 0
        if self.k == 0:
            return 0
        # The compiler would load these again after every write, in case it had changed them.
        cdef double* distances = &self.distances[row, 0]
        cdef int64_t* ids = &self.ids[row, 0]
        cdef const Hit* hits = search.result.hits
        cdef const Store* store = &search.question.index.store
        for i in range(search.result.count):
            distances[i], ids[i] = hits[i].distance, id_at(store, hits[i].slot)
        for i in range(search.result.count, self.k):
            distances[i], ids[i], self.has_short_rows = INFINITY, -1, True
        return 0

    cdef inline Py_ssize_t row_in_turn(self, Py_ssize_t place) noexcept nogil:
        return place if self.order is None else self.order[place]

    cdef int answer_in_packet(
        self, Search* search, Py_ssize_t start, int count, int64_t* cells
    ) except -1 nogil:
        """Adds the work to `cells`, and returns how many queries were handed back and answered alone."""
        cdef const double* queries[LARGEST_CHUNK]
        cdef Hit hits[LARGEST_CHUNK]
        cdef int i, alone = 0
        for i in range(count):
            queries[i] = &self.queries[self.row_in_turn(start + i), 0]
        find_nearest_points(search, queries, count, hits)
        check_memory(&search.result)
        cells[0] += work_in_cells(search)
        atomic_add(&self.engine.packets, 1)
        for i in range(count):
            if hits[i].slot == HANDED_BACK:
                self.pose(search, self.row_in_turn(start + i))
                run_search(search)
                check_memory(&search.result)
                cells[0] += work_in_cells(search)
                alone += 1
            else:
                search.result.hits[0], search.result.count = hits[i], 1
            self.record(search, self.row_in_turn(start + i))
        return alone

    cdef int work(self, Searcher searcher) except -1:
        """Claim queries and answer them, until none is left or another thread has failed."""
        cdef Search* searches[MOST_TOGETHER]
        cdef list twins = []
        cdef Py_ssize_t start = 0, end = 0, i, count, together = 1
        cdef int64_t cells = 0, cases = 0, spared = 0, measured = 0, answered = 0
        cdef Py_ssize_t size = self.size if self.order is None else self.order.shape[0]
        cdef bint in_packets = False
        cdef Run run_together = chosen_search()
        searches[0] = &searcher.search
        with nogil:
            while not atomic_value(&self.stop):
                if start == end:
                    start = atomic_add(&self.claimed, self.chunk)
                    end = min(start + self.chunk, size)
                    if start >= end:
                        break
                if in_packets:
                    count = end - start
                    # A query that is handed back is answered twice, so many of them end the packets.
                    in_packets = 4 * self.answer_in_packet(searches[0], start, count, &cells) < count
                else:
                    count = min(together, end - start)
                    for i in range(count):
                        self.pose(searches[i], self.row_in_turn(start + i))
                    if count == 1:
                        run_search(searches[0])
                    else:
                        run_together(searches, count)
                    for i in range(count):
                        check_memory(&searches[i].result)
                        cases += searches[i].result.cases
                        spared += searches[i].result.spared
                        measured += searches[i].result.measured
                        cells += work_in_cells(searches[i])
                        self.record(searches[i], self.row_in_turn(start + i))
                start, answered = start + count, answered + count
                if answered == TRIAL and packets_would_pay(&searches[0].question, cases):
                    in_packets = True
                elif answered == TRIAL and sweep_would_pay(searches[0], cases, spared, measured):
                    together = MOST_TOGETHER
                    atomic_add(&self.engine.sweeps, 1)
                    with gil:
                        for i in range(1, together):
                            twins.append(searcher.twin())
                            searches[i] = &(<Searcher>twins[i - 1]).search
                if cells > CELLS_BETWEEN_SIGNALS:
                    cells = 0
                    with gil:
                        PyErr_CheckSignals()
        return 0

    def _help(self, Searcher searcher not None, busy, list errors):
        if not busy.acquire(blocking=False):
            return  # the batch ended before this thread began
        try:
            self.engine.lock.lend()
            try:
                self.work(searcher)
            finally:
                self.engine.lock.done_reading()
        except BaseException as error:
            atomic_add(&self.stop, 1)
            errors.append(error)
        finally:
            busy.release()

    cdef int run(self, object workers) except -1:
        """Answer every query. The caller holds the lock, for the helping threads too."""
        cdef int count = 1 if type(workers) is int and workers == 1 else thread_count(workers)
        cdef list helpers = [], locks = [], errors = []
        cdef Py_ssize_t ended = 0
        self.chunk = max(1, min(LARGEST_CHUNK, self.size // count))
        try:
            for _ in range(min(count, self.size) - 1):
                locks.append(busy := threading.Lock())
                helper = threading.Thread(target=self._help, args=(self.searcher.twin(), busy, errors))
                helper.start()
                helpers.append(helper)
            self.work(self.searcher)
        except BaseException:
            atomic_add(&self.stop, 1)
            raise
        finally:
            # The helpers read the forest, so no signal may leave them behind. Waiting for a plain lock
            # can be repeated after an interruption, whereas `join` then takes the thread for ended.
            while ended < len(locks):
                try:
                    locks[ended].acquire()
                    ended += 1
                except BaseException as error:
                    atomic_add(&self.stop, 1)
                    errors.append(error)
        for helper in helpers:
            helper.join()
        if errors:
            raise errors[0]
        return 0

    cdef tuple matches(self, object workers, bint ragged):
        """Distances and ids: two matrices, or if `ragged` two lists of arrays."""
        if ragged:
            self.ragged = [(np.zeros(0), np.zeros(0, np.int64))] * self.size
            self.run(workers)
            return [found[0] for found in self.ragged], [found[1] for found in self.ragged]
        self.distances = distances = np.empty((self.size, self.k))
        self.ids = ids = np.empty((self.size, self.k), np.int64)
        self.run(workers)
        if self.blank is not None:
            distances[self.blank], ids[self.blank] = np.inf, -1
        if self.has_short_rows and not self.keeps_padding:
            used = ids.max(axis=0) >= 0
            return distances[:, used].copy(), ids[:, used].copy()
        return distances, ids


cdef unsigned short path_of(
    const Node* node, const double* row, int width, int most
) noexcept nogil:
    """The first turns on the way to a row's leaf, as bits."""
    cdef int branch = node.splits.top, turns = 0, axis
    cdef unsigned path = 0
    cdef bint right
    while turns < most and not node.is_hub:
        if not is_child(branch):
            axis = node.splits.axes[branch]
            right = axis < width and row[axis] > node.splits.values[branch]
            branch = node.splits.sides[branch][right]
            path, turns = path << 1 | right, turns + 1
        elif is_leaf(node, lane_of(branch)):
            break
        else:
            node = <Node*>node.children[lane_of(branch)]
            branch = node.splits.top
    return path << (most - turns)
