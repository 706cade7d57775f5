from dacl._core.search.question cimport Question
from dacl._core.search.result cimport Hit, Result
from dacl._core.search.scratch cimport Scratch
from dacl._core.tree.layout cimport Index


cdef enum:
    MOST_TOGETHER = 32  # how many searches can sweep the tree together
    # For packets.pxi: its queries, the cases that each may read, and the slot of one that it gives up.
    MOST_IN_A_PACKET = 256
    MOST_READ_IN_A_PACKET = 16384
    HANDED_BACK = -1

cdef struct Search:
    Question question
    Result result
    Scratch scratch

ctypedef void (*Run)(Search** searches, int count) noexcept nogil
ctypedef void (*FindNearest)(Search* search, const double** queries, int count, Hit* hits) noexcept nogil


cdef class Searcher:
    cdef Search search
    cdef int width
    cdef int filter_room
    cdef void* candidate_memory
    cdef void* sieve_memory

    cdef void clear(self, const Index* index, bint squared) noexcept nogil
    cdef int reserve_filters(self, int count) except -1
    cdef int set_k(self, object k) except -1
    cdef int set_radius(self, object radius) except -1
    cdef int set_strategy(self, object name) except -1
    cdef Searcher twin(self)
    cdef int run(self) except -1

cdef int run_search(Search* search) except -1 nogil
cdef Run chosen_search() noexcept nogil
cdef void* zeros(size_t count, size_t size) except NULL nogil
cdef void sort_nearest_first(Hit* hits, int count) noexcept nogil


cdef inline void ask_for(Search* search, double k) noexcept nogil:
    """Ask for k cases, or for all if there are fewer."""
    search.question.k = <int>min(k, <double>search.question.index.store.live)
