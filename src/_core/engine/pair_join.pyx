"""Pairs among cases that all ask with the same plain terms, as the points of a KDTree do.

search/leaf_join.pxi finds the candidates, and here each is measured once, in float64.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, sqrt

from importlib import import_module

import numpy as np

from dacl._core.engine.pair_list cimport Pair
from dacl._core.search.distances cimport NOMINAL, Term, is_plain
from dacl._core.search.join cimport JOIN_ROOM, JOINED, Gauge, Join, JoinLeaf
from dacl._core.search.question cimport distance_to, key_of, radius_as_typed
from dacl._core.search.searcher cimport Searcher
from dacl._core.simd.atomics cimport atomic_add, atomic_value
from dacl._core.tree.layout cimport (
    Leaf, Node, Store, highest_of, is_leaf, lowest_of, row_at, top_hub,
)

from dacl._core.search.searcher import VARIANT


cdef enum:
    CELLS_BETWEEN_SIGNALS = 500000000  # some tens of milliseconds

cdef struct Measurer:
    # What one thread needs to turn candidates into pairs.
    Question* question
    void* pairs
    double cosine_radius

cdef JoinLeaf join_leaf = <JoinLeaf><size_t>import_module(f"dacl._core.search.{VARIANT}").join_entry_point()


cdef int list_leaves(const Node* node, list leaves) except -1:
    cdef int lane
    for lane in range(node.count):
        if is_leaf(node, lane):
            leaves.append(<size_t>node.children[lane])
        else:
            list_leaves(<const Node*>node.children[lane], leaves)
    return 0


cdef object leaves_of(const Index* index):
    """The address of each leaf, with neighbours one after another."""
    cdef list leaves = []
    list_leaves(top_hub(index), leaves)
    return np.array(leaves, np.uintp)


cdef Gauge gauge_of(const Question* question, const Term* term) noexcept:
    if question.index.coordinates:
        return Gauge(term.axis, False, 1, INFINITY)
    cdef double share = sqrt(term.weight / question.weight) if question.squared else term.weight / question.weight
    return Gauge(term.axis, term.kind == NOMINAL, share / term.scale, share)


cdef bint can_join(const Question* question) noexcept:
    """Whether every term is plain, and of a size that float32 can hold."""
    cdef const Term* term
    cdef Gauge gauge
    cdef int i
    for i in range(question.term_count):
        term = &question.terms[i]
        gauge = gauge_of(question, term)
        if not (is_plain(term.kind) and 1e-30 < gauge.slope < 1e30 and gauge.cap > 1e-30):
            return False
    return question.weight > 1e-200


cdef double as_cosine(double distance, double radius) noexcept nogil:
    """1 - cos, from the Euclidean distance between two points of length 1 that lie within a radius."""
    return min(distance * distance / 2, 2.0, radius)


cdef inline void take_values(Question* question, const double* row) noexcept nogil:
    cdef int i
    for i in range(question.term_count):
        question.terms[i].value = row[question.terms[i].axis]


cdef bint is_on_radius(Question* question, double distance, const double* a, const double* b) noexcept nogil:
    """Whether each of two cases would find the other, although rounding has put them beyond the radius."""
    take_values(question, a)
    cdef double radius = radius_as_typed(question)
    take_values(question, b)
    return key_of(question, distance) <= key_of(question, min(radius, radius_as_typed(question)))


cdef int measure_candidates(Join* join) except -1 nogil:
    cdef const Measurer* measurer = <const Measurer*>join.context
    cdef Question* question = measurer.question
    cdef const Store* store = &join.index.store
    cdef Pair found[JOIN_ROOM]
    cdef int i, a, b, count = 0
    cdef double distance
    for i in range(join.count):
        a, b = join.firsts[i], join.seconds[i]
        if join.parts != NULL and join.parts[b] != JOINED:
            continue
        take_values(question, row_at(store, a))
        distance = distance_to(question, row_at(store, b))
        if distance > question.radius:
            if not is_on_radius(question, distance, row_at(store, a), row_at(store, b)):
                continue
            distance = question.radius
        found[count] = Pair(distance, min(a, b), max(a, b))
        count += 1
    for i in range(count if measurer.cosine_radius >= 0 else 0):
        found[i].distance = as_cosine(found[i].distance, measurer.cosine_radius)
    join.cells += 32 * join.count * (join.gauge_count + 8)
    join.count = 0
    (<PairList>measurer.pairs).add(found, count)
    return heed_signals(join)


cdef inline int heed_signals(Join* join) except -1 nogil:
    if join.cells > CELLS_BETWEEN_SIGNALS:
        join.cells = 0
        with gil:
            PyErr_CheckSignals()
    return 0


cdef class LeafJoin(Batch):
    """A batch with a row for each leaf. Its searcher holds the terms and the radius."""

    def __cinit__(self):
        self.parts, self.cosine_radius = None, -1

    cdef int gauge(self) except -1:
        """Put first the terms that part the cases most, so that sums pass the limit early."""
        cdef const Question* question = &self.searcher.search.question
        cdef const Index* index = question.index
        cdef list widths = []
        cdef Gauge gauge
        cdef int i
        for i in range(question.term_count):
            gauge = gauge_of(question, &question.terms[i])
            extent = highest_of(index)[gauge.axis] - lowest_of(index)[gauge.axis]
            widths.append(-min(extent * gauge.slope, gauge.cap))
        self.gauges = bytearray(question.term_count * sizeof(Gauge))
        for i, term in enumerate(np.argsort(widths, kind="stable").tolist()):
            (<Gauge*><char*>self.gauges)[i] = gauge_of(question, &question.terms[<int>term])
        return 0

    cdef int work(self, Searcher searcher) except -1:
        cdef Question* question = &searcher.search.question
        cdef Measurer measurer = Measurer(question, <void*>self.pairs, self.cosine_radius)
        cdef float[::1] shifts = np.empty(question.term_count, np.float32)
        cdef Py_ssize_t leaf
        cdef Join join
        join.index, join.squared, join.shifts = question.index, question.squared, &shifts[0]
        join.gauges, join.gauge_count = <Gauge*><char*>self.gauges, question.term_count
        join.reach = question.radius * 1.001  # `radius_as_typed` adds less than this
        join.parts = NULL
        if self.parts is not None:
            join.parts = &self.parts[0]
        join.take, join.context, join.cells, join.count = measure_candidates, &measurer, 0, 0
        with nogil:
            while not atomic_value(&self.stop):
                leaf = atomic_add(&self.claimed, 1)
                if leaf >= self.size:
                    return measure_candidates(&join)
                join_leaf(&join, <const Leaf*>self.leaves[leaf])
                heed_signals(&join)
        return 0
