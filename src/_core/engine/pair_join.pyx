"""Pairs among cases that all ask with the same plain terms, as the points of a KDTree do.

search/leaf_join.pxi finds the candidates, and here each is measured once, in float64.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, fabs, sqrt

import numpy as np

from dacl._core.engine.pair_sort cimport Pair
from dacl._core.search.distances cimport NOMINAL, Term, at_most_one, is_plain, weigh, weighted_mean
from dacl._core.search.join cimport JOIN_ROOM, JOINED, Gauge, Join, JoinLeaf
from dacl._core.search.question cimport distance_to, key_of, radius_as_typed, take_values
from dacl._core.search.searcher cimport Searcher
from dacl._core.simd.atomics cimport atomic_add, atomic_value
from dacl._core.simd.lanes cimport prefetch
from dacl._core.tree.layout cimport Leaf, Node, Store, highest_of, is_leaf, lowest_of, row_at, top_hub

from dacl._core.search.searcher import KERNELS


cdef enum:
    JOINED_CELLS_BETWEEN_SIGNALS = 500000000  # some tens of milliseconds

cdef struct Measurer:
    # What one thread needs to turn candidates into pairs.
    Question* question
    void* pairs
    double cosine_radius

cdef JoinLeaf join_leaf = <JoinLeaf><size_t>KERNELS.entry_points()["join_leaf"]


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
    cdef double share = weighted_mean(term.weight, question.weight, question.squared)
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


cdef inline void measure_points(
    const double** firsts, const double** seconds, Py_ssize_t count, Py_ssize_t width, bint squared,
    double* distances,
) noexcept nogil:
    """The very sums of `coordinate_distances`, or NaN where that would have to rescale them."""
    cdef double total, gap
    cdef Py_ssize_t i, axis
    for i in range(count):
        total = 0
        for axis in range(width):
            gap = firsts[i][axis] - seconds[i][axis]
            total += gap * gap if squared else fabs(gap)
        distances[i] = total
    for i in range(count if squared else 0):
        total = distances[i]
        distances[i] = sqrt(total if (total > 1e-280) & (total <= DBL_MAX) else NAN)


cdef void measure_cases(
    const Question* question, const double** firsts, const double** seconds, Py_ssize_t count,
    double* distances,
) noexcept nogil:
    """As `distances_side_by_side`, with a query of its own for each row."""
    cdef bint squared = question.squared
    cdef double weight = question.weight
    cdef Py_ssize_t i, t
    cdef double gaps[JOIN_ROOM]
    cdef Term term
    for i in range(count):
        distances[i] = 0
    for t in range(question.term_count):
        term = question.terms[t]
        for i in range(count):
            gaps[i] = firsts[i][term.axis] - seconds[i][term.axis]
        for i in range(count):
            distances[i] += weigh(&term, at_most_one(fabs(gaps[i]) / term.scale), squared)
    for i in range(count):
        distances[i] = weighted_mean(distances[i], weight, squared)


cdef void measure_rows(
    const Question* question, const double** firsts, const double** seconds, Py_ssize_t count,
    double* distances,
) noexcept nogil:
    # Narrow points have the most pairs for each step of the search, so each such width has its own loop.
    if not question.index.coordinates:
        measure_cases(question, firsts, seconds, count, distances)
    elif question.term_count == 2:
        measure_points(firsts, seconds, count, 2, question.squared, distances)
    elif question.term_count == 3:
        measure_points(firsts, seconds, count, 3, question.squared, distances)
    else:
        measure_points(firsts, seconds, count, question.term_count, question.squared, distances)


cdef double settle(Question* question, const double* a, const double* b) noexcept nogil:
    """The distance of a doubtful pair, or NaN unless each of its cases would find the other."""
    take_values(question, a)
    cdef double distance = distance_to(question, b), radius = question.radius
    if distance <= radius:
        return distance
    cdef double as_typed = radius_as_typed(question)
    take_values(question, b)
    as_typed = min(as_typed, radius_as_typed(question))
    return radius if key_of(question, distance) <= key_of(question, as_typed) else NAN


cdef int measure_candidates(Join* join) except -1 nogil:
    cdef const Measurer* measurer = <const Measurer*>join.context
    cdef Store store = join.index.store
    cdef const double* firsts[JOIN_ROOM]
    cdef const double* seconds[JOIN_ROOM]
    cdef double distances[JOIN_ROOM]
    cdef Pair found[JOIN_ROOM]
    cdef Py_ssize_t i, count = join.count, kept = 0
    cdef double distance, radius = measurer.question.radius
    cdef int a, b
    if join.parts != NULL:
        count = 0
        for i in range(join.count):
            join.firsts[count], join.seconds[count] = join.firsts[i], join.seconds[i]
            count += join.parts[join.seconds[i]] == JOINED
    for i in range(count):
        firsts[i], seconds[i] = row_at(&store, join.firsts[i]), row_at(&store, join.seconds[i])
        prefetch(firsts[i])
        prefetch(seconds[i])
    measure_rows(measurer.question, firsts, seconds, count, distances)
    for i in range(count):
        a, b, distance = join.firsts[i], join.seconds[i], distances[i]
        if not distance <= radius:
            distance = settle(measurer.question, firsts[i], seconds[i])
            if distance != distance:
                continue
        found[kept] = Pair(distance, min(a, b), max(a, b))
        kept += 1
    for i in range(kept if measurer.cosine_radius >= 0 else 0):
        found[i].distance = as_cosine(found[i].distance, measurer.cosine_radius)
    join.cells += 32 * join.count * (join.gauge_count + 8)
    join.count = 0
    (<PairList>measurer.pairs).add(found, kept)
    return heed_signals(join)


cdef inline int heed_signals(Join* join) except -1 nogil:
    if join.cells > JOINED_CELLS_BETWEEN_SIGNALS:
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
