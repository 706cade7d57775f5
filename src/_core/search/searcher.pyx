"""The memory of one search, and the choice of instruction set that runs it."""

from libc.math cimport INFINITY
from libc.stdlib cimport calloc, free, qsort
from libc.string cimport memcpy

import os
from importlib import import_module
from importlib.util import find_spec

from dacl._core.entries.pool cimport resized
from dacl._core.search.distances cimport Term
from dacl._core.search.filters cimport Filter
from dacl._core.search.question cimport EVERY_GROUP
from dacl._core.search.result cimport check_memory, worse
from dacl._core.search.scratch cimport (
    MOST_CANDIDATES, MOST_RANKED, MOST_SURVIVORS, STEP_BYTES, STEP_PAIRS, NarrowFilter, NarrowTerm, Sieve,
)
from dacl._core.simd.processor cimport runs_avx2, runs_avx512
from dacl._core.tree.layout cimport (
    BINS, LANES, LEAF_HEADER, NARROWEST_BINNED, PER_TREE, WIDEST_BINNED, Leaf, pair_count,
)

from dacl.checks import choice, positive_integer
from dacl.options import SEARCHES


cdef enum:
    SPARE_FILTERS = 4
    LIST_ALIGNMENT = 512

RUNS_HERE = {"baseline": True, "avx2": runs_avx2(), "avx512": runs_avx512()}
# A build may lack a variant that the processor runs.
VARIANTS = tuple([name for name in RUNS_HERE if RUNS_HERE[name] and find_spec(f"dacl._core.search.{name}")])
VARIANT = os.environ.get("DACL_VARIANT") or VARIANTS[len(VARIANTS) - 1]
if VARIANT not in VARIANTS:
    raise ImportError(f"DACL_VARIANT is {VARIANT!r}, but this processor runs only {VARIANTS}")

KERNELS = import_module(f"dacl._core.search.{VARIANT}")
cdef Run chosen = <Run><size_t>KERNELS.entry_points()["run"]


cdef int run_search(Search* search) except -1 nogil:
    if search.question.select != NULL:
        return search.question.select(search)
    chosen(&search, 1)
    return check_memory(&search.result)


cdef Run chosen_search() noexcept nogil:
    """The search itself, for loops. Given several exact searches, it loads each leaf only once."""
    return chosen


cdef void* zeros(size_t count, size_t size) except NULL nogil:
    cdef void* memory = calloc(count, size)
    if memory == NULL:
        with gil:
            raise MemoryError()
    return memory


cdef int by_distance(const void* a, const void* b) noexcept nogil:
    return worse((<Hit*>a)[0], (<Hit*>b)[0]) - worse((<Hit*>b)[0], (<Hit*>a)[0])


cdef void sort_nearest_first(Hit* hits, int count) noexcept nogil:
    if count:
        qsort(hits, count, sizeof(Hit), by_distance)


cdef void* make_sieve(Sieve* sieve, int width) except NULL:
    """Give a sieve its arrays, and return the memory that holds them all."""
    sieve.step_room = pair_count(width) // STEP_PAIRS + 1
    cdef size_t leaf_bytes = LEAF_HEADER + MOST_SURVIVORS * (width + 1) * 4
    cdef size_t step_bytes = sieve.step_room * (STEP_BYTES + 4), term_bytes = width * (BINS + 1) * 4
    cdef void* memory = zeros(64 + leaf_bytes + step_bytes + term_bytes, 1)
    sieve.leaf = <Leaf*>((<size_t>memory + 63) & ~<size_t>63)
    sieve.tables = <unsigned char*>sieve.leaf + leaf_bytes
    sieve.bounds = <float*>(sieve.tables + sieve.step_room * STEP_BYTES)
    sieve.places = <int*>(sieve.bounds + width * BINS)
    sieve.offsets = sieve.places + width
    return memory


cdef void* make_candidates(Scratch* scratch) except NULL:
    """Give a search its lists of candidates, and return the memory that holds them all."""
    # They are written a vector at a time. A vector that lay across two pages of memory would make every
    # search twice as slow, so the start of each list, which most searches never leave, is far from one.
    cdef void* memory = resized(NULL, LIST_ALIGNMENT + 4 * (2 * MOST_CANDIDATES + MOST_RANKED + LANES))
    scratch.candidate_bounds = <float*>((<size_t>memory + LIST_ALIGNMENT) & ~<size_t>(LIST_ALIGNMENT - 1))
    scratch.candidate_slots = <int*>(scratch.candidate_bounds + MOST_CANDIDATES)
    scratch.best = <float*>(scratch.candidate_slots + MOST_CANDIDATES)
    return memory


cdef class Searcher:
    """Owns a Search over rows of `width` cells. It starts with a term for each, as a KDTree asks."""

    def __cinit__(self, int width):
        cdef Question* question = &self.search.question
        cdef Scratch* scratch = &self.search.scratch
        cdef int axis
        self.width = width
        question.terms = <Term*>zeros(width + 1, sizeof(Term))
        scratch.terms = <NarrowTerm*>zeros(width + 1, sizeof(NarrowTerm))
        scratch.shifts = <float*>zeros(width + 1, sizeof(float))
        self.reserve_filters(0)
        scratch.nearest_point = <double*>zeros(width + 1, sizeof(double))
        self.candidate_memory = make_candidates(scratch)
        if NARROWEST_BINNED <= width <= WIDEST_BINNED:
            self.sieve_memory = make_sieve(&scratch.sieve, width)
        question.term_count, question.weight = width, 1
        for axis in range(width):
            question.terms[axis].axis = axis

    def __dealloc__(self):
        free(self.search.question.terms)
        free(self.search.question.filters)
        free(self.search.result.hits)
        free(self.search.scratch.terms)
        free(self.search.scratch.shifts)
        free(self.search.scratch.filters)
        free(self.search.scratch.nearest_point)
        free(self.search.scratch.work)
        free(self.search.scratch.shortlist)
        free(self.search.scratch.centre_work)
        free(self.search.scratch.probed)
        free(self.candidate_memory)
        free(self.sieve_memory)

    cdef void clear(self, const Index* index, bint squared) noexcept nogil:
        """Begin a question for every case of an index, with each option at its default."""
        cdef Question* question = &self.search.question
        question.index, question.squared, question.filter_count = index, squared, 0
        question.k, question.radius = index.store.live, INFINITY
        question.strategy, question.probe, question.group = PER_TREE, 0, EVERY_GROUP
        question.listed, question.select = NULL, NULL

    cdef int reserve_filters(self, int count) except -1:
        """Make room for so many, and for the few that reuse and batches add without asking."""
        if count + SPARE_FILTERS <= self.filter_room:
            return 0
        cdef int room = 2 * count + SPARE_FILTERS
        self.search.question.filters = <Filter*>resized(self.search.question.filters, room * sizeof(Filter))
        self.search.scratch.filters = <NarrowFilter*>resized(
            self.search.scratch.filters, room * sizeof(NarrowFilter)
        )
        self.filter_room = room
        return 0

    cdef int set_k(self, object k) except -1:
        cdef Py_ssize_t live = self.search.question.index.store.live
        if type(k) is int and 1 <= k <= live:
            self.search.question.k = k
        else:
            self.search.question.k = min(positive_integer("k", k), live)
        return 0

    cdef int set_radius(self, object radius) except -1:
        try:
            self.search.question.radius = radius
        except TypeError:
            raise TypeError(f"radius must be one number, not {radius!r}") from None
        if not self.search.question.radius >= 0:
            raise ValueError(f"radius must be 0 or more, not {radius!r}")
        return 0

    cdef int set_strategy(self, object name) except -1:
        self.search.question.strategy = choice("search", name, SEARCHES)
        return 0

    cdef Searcher twin(self):
        """A searcher with the same question, valid for as long as this one's is."""
        cdef Searcher twin = Searcher(self.width)
        cdef Question copy = self.search.question
        twin.reserve_filters(copy.filter_count)
        copy.terms = <Term*>memcpy(
            twin.search.question.terms, copy.terms, copy.term_count * sizeof(Term)
        )
        copy.filters = <Filter*>memcpy(
            twin.search.question.filters, copy.filters, copy.filter_count * sizeof(Filter)
        )
        twin.search.question = copy
        return twin

    cdef int run(self) except -1:
        return run_search(&self.search)
