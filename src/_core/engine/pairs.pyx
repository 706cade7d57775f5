"""Every two stored cases that are each within a radius of the other.

Mostly a distance is the same both ways, and pair_join.pyx meets each pair once. But a case with a blank asks
fewer attributes, a wild value widens its own range, and many measures are not plain. Each such case runs
its own search, and is measured again from each case that it finds.
"""

from cpython.exc cimport PyErr_CheckSignals

import numpy as np

from dacl._core.encoding.column cimport Column, has_value
from dacl._core.encoding.query cimport Query, compose
from dacl._core.engine.batch cimport CELLS_BETWEEN_SIGNALS, Batch, work_in_cells
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.engine cimport Engine
from dacl._core.engine.pair_join cimport LeafJoin, can_join, leaves_of
from dacl._core.engine.pair_list cimport MOST_PAIRS, PairList, refuse_so_many
from dacl._core.engine.pair_sort cimport Pair
from dacl._core.engine.rwlock cimport pause_now_and_then
from dacl._core.engine.table_batch cimport asks_something
from dacl._core.search.distances cimport Term
from dacl._core.search.join cimport ASKING, JOINED, LEFT_OUT
from dacl._core.search.question cimport (
    Question, distance_to, key_of, passes_filters, radius_as_typed, take_values,
)
from dacl._core.search.result cimport Hit
from dacl._core.search.searcher cimport Search, Searcher, run_search
from dacl._core.tree.forest cimport ALL_GROUPS
from dacl._core.tree.layout cimport EXACT, Leaf, Store, row_at, size_of, slot_at
from dacl._core.tree.sampling cimport scramble

from dacl.checks import thread_count


cdef extern from "Python.h":
    Py_ssize_t length_of "PyList_GET_SIZE"(void* items) nogil

cdef enum:
    VOTERS = 31  # so many cases decide which terms are the usual ones
    MOST_PARTNERS = 65536  # that a poll counts for one case


cdef bint have_same_terms(const Question* a, const Question* b) noexcept:
    """Whether two questions differ in their values alone."""
    cdef const Term* x
    cdef const Term* y
    cdef int i
    if a.term_count != b.term_count:
        return False
    for i in range(a.term_count):
        x, y = &a.terms[i], &b.terms[i]
        if x.axis != y.axis or x.kind != y.kind or x.scale != y.scale:
            return False
    return True


cdef inline bint is_within_radius(const Question* question, double distance) noexcept nogil:
    if distance <= question.radius:
        return True
    return key_of(question, distance) <= key_of(question, radius_as_typed(question))


cdef class Pairing(Batch):
    """One search for pairs. As a batch, it has a row for each case that is ASKING."""

    cdef PairList pairs
    cdef const Store* store
    cdef const int[::1] slots  # of the cases that are not left out
    cdef unsigned char[::1] parts  # a Part by slot, or None if all are joined
    cdef const int[::1] askers

    def __cinit__(self):
        self.parts = None
        self.store = &self.searcher.search.question.index.store
        self.searcher.search.question.strategy = EXACT

    cdef void ask_as(self, Question* question, int slot) noexcept nogil:
        take_values(question, row_at(self.store, slot))

    cdef bint has_failed(self) noexcept nogil:
        """Whether a function of the user's has raised an error, which `check` then raises."""
        return False

    cdef int check(self) except -1:
        return 0

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        self.ask_as(&search.question, self.askers[row])

    cdef int keep_mutual(self, Search* search, int slot, bint once) except -1 nogil:
        """Keep the hits of a case that are its pairs, each at the greater distance, and count them.

        With `once`, a pair of two cases that both ask is left to the earlier.
        """
        cdef Question* question = &search.question
        cdef Hit* hits = search.result.hits
        cdef int i, other, part, count = 0, kept = 0
        cdef double back
        for i in range(search.result.count):
            other = hits[i].slot
            part = JOINED if self.parts is None else self.parts[other]
            if other != slot and part != LEFT_OUT and (not once or part == JOINED or other > slot):
                # Hits that tie have all been given the first one's distance.
                hits[count] = Hit(distance_to(question, row_at(self.store, other)), other, 0)
                count += 1
        for i in range(count):
            self.ask_as(question, hits[i].slot)
            back = distance_to(question, row_at(self.store, slot))
            if is_within_radius(question, back):
                hits[kept] = Hit(min(max(back, hits[i].distance), question.radius), hits[i].slot, 0)
                kept += 1
        if self.has_failed():
            with gil:
                self.check()
        return kept

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        cdef int slot = self.askers[row], start, i
        cdef int count = self.keep_mutual(search, slot, True)
        cdef const Hit* hits
        cdef Pair found[256]
        for start in range(0, count, 256):
            hits = search.result.hits + start
            for i in range(min(256, count - start)):
                found[i] = Pair(hits[i].distance, min(slot, hits[i].slot), max(slot, hits[i].slot))
            self.pairs.add(found, min(256, count - start))
        return 0

    cdef int poll(self) except -1:
        """Refuse at once if some cases drawn at random show that there are far too many pairs.

        If there are no more than the limit, a case has at most `allowed` partners on average. By Ville's
        inequality, a sum of counts of up to `most` then ever passes twice its mean by 20 * `most` with a
        chance under exp(-25).
        """
        cdef Py_ssize_t cases = self.slots.shape[0], polled = 0, cells = 0
        if cases * (cases - 1) // 2 <= MOST_PAIRS:
            return 0
        cdef Searcher searcher = self.searcher.twin()
        cdef Search* search = &searcher.search
        cdef double allowed = 2.0 * MOST_PAIRS / cases, partners = 0
        cdef int most = min(cases, <Py_ssize_t>MOST_PARTNERS), slot
        # A crowd with too many pairs has over 14,000 cases, so this many draws will mostly meet it.
        cdef Py_ssize_t fewest = 8 + cases // 4096
        search.question.k = most
        with nogil:
            # Near the limit no poll can tell, and only the pairs themselves do.
            while partners < 64.0 * most:
                polled += 1
                slot = self.slots[scramble(polled) % <size_t>cases]
                self.ask_as(&search.question, slot)
                run_search(search)
                partners += self.keep_mutual(search, slot, False)
                if partners > 2 * polled * allowed + 20.0 * most:
                    with gil:
                        refuse_so_many()
                if polled >= fewest and partners < polled * allowed:
                    break
                cells += work_in_cells(search)
                if cells > CELLS_BETWEEN_SIGNALS:
                    cells = 0
                    with gil:
                        PyErr_CheckSignals()
        return 0

    cdef int join(self, object leaves, object workers, bint joins_all, double cosine_radius) except -1:
        """Find the pairs of joined cases, whose terms the searcher holds."""
        cdef LeafJoin join = LeafJoin(self.engine, self.searcher, len(leaves))
        join.pairs, join.leaves, join.cosine_radius = self.pairs, leaves, cosine_radius
        if not joins_all:
            join.parts = self.parts
        join.gauge()
        return join.run(workers)


cdef class CasePairing(Pairing):
    cdef Query query  # the searcher, under its own type
    cdef size_t[:, ::1] operands  # by slot and column; one row serves all if no column has any
    cdef bint has_operands

    def __cinit__(self):
        self.query = <Query?>self.searcher

    cdef void ask_as(self, Question* question, int slot) noexcept nogil:
        compose(
            question, &self.query.recipe, row_at(self.store, slot),
            <const void**>&self.operands[slot if self.has_operands else 0, 0],
        )

    cdef bint has_failed(self) noexcept nogil:
        return length_of(<void*>self.query.errors) > 0

    cdef int check(self) except -1:
        return self.query.check()

    cdef int admit(self, const int[::1] slots) except -1:
        """Take those of some cases that pass the filters and ask something, for now all as ASKING."""
        cdef Question* question = &self.query.search.question
        cdef int[::1] admitted = np.empty(slots.shape[0], np.intc)
        cdef Py_ssize_t i, count = 0
        cdef const double* row
        cdef Column column
        cdef list columns = [
            column for column in self.query.schema.with_operands if self.query.recipe.weights[column.number]
        ]
        self.has_operands = len(columns) > 0
        self.operands = np.zeros((self.store.end if columns else 1, self.query.recipe.count or 1), np.uintp)
        self.parts = np.full(self.store.end, LEFT_OUT, np.uint8)
        for i in range(slots.shape[0]):
            pause_now_and_then(i)
            if i & 4095 == 0:
                PyErr_CheckSignals()
            row = row_at(self.store, slots[i])
            if not passes_filters(question, row) or not asks_something(&self.query.recipe, row):
                continue
            for column in columns:
                if has_value(column, row):
                    self.operands[slots[i], column.number] = <size_t>self.query.stored_operand(
                        column, row, False
                    )
            self.parts[slots[i]], admitted[count] = ASKING, slots[i]
            count += 1
        self.slots = admitted[:count]
        return self.check()

    cdef Py_ssize_t choose_joined(self) except -1:
        """Join the cases that have the usual terms, if those are plain. The searcher is left with them."""
        cdef Searcher other = self.searcher.twin()
        cdef Question* usual = &self.searcher.search.question
        cdef Py_ssize_t count = self.slots.shape[0], votes = 0, joined = 0, i
        cdef int slot
        # This is Boyer and Moore's vote, which finds a majority if there is one.
        for i in range(VOTERS):
            slot = self.slots[scramble(i) % <size_t>count]
            if votes == 0:
                self.ask_as(usual, slot)
            self.ask_as(&other.search.question, slot)
            votes += 1 if have_same_terms(usual, &other.search.question) else -1
        for i in range(count if can_join(usual) else 0):
            pause_now_and_then(i)
            self.ask_as(&other.search.question, self.slots[i])
            if have_same_terms(usual, &other.search.question):
                self.parts[self.slots[i]] = JOINED
                joined += 1
        return joined

    cdef int ask_the_rest(self, const size_t[::1] leaves, Py_ssize_t count, object workers) except -1:
        """The cases ask leaf by leaf, so that each finds in cache what the last one read."""
        cdef int[::1] askers = np.empty(count, np.intc)
        cdef int position, slot
        cdef Py_ssize_t i
        for i in range(leaves.shape[0]):
            for position in range(size_of(<const Leaf*>leaves[i])):
                slot = slot_at(<const Leaf*>leaves[i], self.store.width, position)[0]
                if self.parts[slot] == ASKING:
                    askers[self.size] = slot
                    self.size += 1
        self.askers = askers
        return self.run(workers)


def case_pairs(CaseBase cases not None, radius, dict options, workers):
    """The distances and the arrival ids of a library's pairs."""
    cdef Query query = cases.begin_query(options)
    cdef Py_ssize_t joined, column
    query.set_radius(radius)
    thread_count(workers)
    if query.reweighted and not any([query.recipe.weights[column] for column in range(query.recipe.count)]):
        raise ValueError("the weights of the attributes are all zero")
    cdef CasePairing pairing = CasePairing(cases, query, 0)
    pairing.admit(cases.slots(None))
    pairing.pairs = PairList(pairing.slots.shape[0], min(query.search.question.radius, 1.0), True)
    if pairing.slots.shape[0] > 1:
        pairing.poll()
        leaves, joined = leaves_of(&cases.forest.index), pairing.choose_joined()
        if joined:
            pairing.join(leaves, workers, joined == pairing.store.live, -1)
        if joined < pairing.slots.shape[0]:
            pairing.ask_the_rest(leaves, pairing.slots.shape[0] - joined, workers)
    query.check()
    return pairing.pairs.in_order(pairing.store)


def point_pairs(Engine points not None, Searcher searcher not None, double cosine_radius, workers):
    """The same for a KDTree, whose searcher holds a Euclidean radius. `cosine_radius` is -1 for none."""
    thread_count(workers)
    cdef Pairing pairing = Pairing(points, searcher, 0)
    pairing.slots = points.forest.slots_of(ALL_GROUPS)
    farthest = searcher.search.question.radius if cosine_radius < 0 else min(cosine_radius, 2.0)
    pairing.pairs = PairList(pairing.slots.shape[0], farthest, False)
    if pairing.slots.shape[0] > 1:
        pairing.poll()
        pairing.join(leaves_of(&points.forest.index), workers, True, cosine_radius)
    return pairing.pairs.in_order(pairing.store)
