"""The working memory of one search, and the choice of instruction set that runs it."""

from libc.math cimport INFINITY
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

import os
from importlib import import_module

from dacl._core.tree.layout cimport PER_TREE

from dacl.checks import SEARCHES, choice, positive_integer


cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #define HAS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi"))
    #define HAS_AVX512 (HAS_AVX2 && HAS("avx512f") && HAS("avx512dq") && HAS("avx512vl"))
    #elif defined(_M_X64)
    #include <windows.h>
    #define HAS_AVX2 IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE)
    #define HAS_AVX512 IsProcessorFeaturePresent(PF_AVX512F_INSTRUCTIONS_AVAILABLE)
    #else
    #define HAS_AVX2 0
    #define HAS_AVX512 0
    #endif
    """
    bint HAS_AVX2
    bint HAS_AVX512

VARIANTS = ("baseline",) + ("avx2",) * bool(HAS_AVX2) + ("avx512",) * bool(HAS_AVX512)
VARIANT = os.environ.get("DACL_VARIANT") or VARIANTS[len(VARIANTS) - 1]
if VARIANT not in VARIANTS:
    raise ImportError(f"DACL_VARIANT is {VARIANT!r}, but this processor runs only {VARIANTS}")

cdef Run chosen = <Run><size_t>import_module(f"dacl._core.search.{VARIANT}").entry_point()


cdef void run_search(Search* search) noexcept nogil:
    chosen(&search, 1)


cdef void run_together(Search** searches, int count) noexcept nogil:
    """Exact searches that would each visit much of the forest, sharing every leaf's load."""
    chosen(searches, count)


cdef class Searcher:
    def __cinit__(self, int width):
        self.width, self.recent = width, [None] * 4
        self.search.terms = <Term*>calloc(width + 1, sizeof(Term))
        # One filter a column, and one that prediction may add.
        self.search.filters = <Filter*>calloc(width + 1, sizeof(Filter))
        self.search.corner = <double*>calloc(width + 1, sizeof(double))
        if self.search.terms == NULL or self.search.filters == NULL or self.search.corner == NULL:
            raise MemoryError()

    def __dealloc__(self):
        free(self.search.terms)
        free(self.search.filters)
        free(self.search.corner)
        free(self.search.hits)

    cdef int limit(self, object k, object radius, object strategy, object probe) except -1:
        """Check and set what bounds the search. A `k` of None asks for every case in reach."""
        cdef Search* search = &self.search
        cdef Py_ssize_t live = search.index.store.live
        if k is None:
            search.k = live
        elif type(k) is int and 1 <= k <= live:
            search.k = k
        else:
            search.k = min(positive_integer("k", k), live)
        try:
            search.radius = INFINITY if radius is None else radius
        except TypeError:
            raise TypeError(f"radius must be one number, not {radius!r}") from None
        if not search.radius >= 0:
            raise ValueError(f"radius must be 0 or more, not {radius!r}")
        search.strategy = PER_TREE
        if strategy is not None:
            search.strategy = choice("search", strategy, SEARCHES)
        search.probe = 0
        if probe is not None:
            search.probe = min(positive_integer("probe", probe), search.index.tree_count)
        return 0

    cdef Searcher twin(self):
        """A searcher with the same question, valid for as long as this one's is."""
        cdef Searcher twin = Searcher(self.width)
        cdef Search own = twin.search
        memcpy(own.terms, self.search.terms, self.search.term_count * sizeof(Term))
        memcpy(own.filters, self.search.filters, self.search.filter_count * sizeof(Filter))
        twin.search = self.search
        twin.search.terms, twin.search.filters = own.terms, own.filters
        twin.search.corner, twin.search.hits, twin.search.room = own.corner, own.hits, own.room
        return twin

    cdef int run(self) except -1:
        run_search(&self.search)
        if self.search.failed:
            raise MemoryError("no memory for the matches")
        return 0
