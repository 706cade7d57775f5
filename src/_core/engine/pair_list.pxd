cimport cython

from dacl._core.tree.layout cimport Store


cdef enum:
    MOST_PAIRS = 100000000

cdef struct Pair:
    double distance
    int earlier  # these are slots
    int later


@cython.final
cdef class PairList:
    cdef cython.pymutex mutex
    cdef list chunks
    cdef Pair* last  # the memory of the last chunk
    cdef Py_ssize_t used  # of that chunk. The others are full
    cdef Py_ssize_t room
    cdef Py_ssize_t count
    cdef double farthest

    cdef int add(self, const Pair* pairs, Py_ssize_t count) except -1 nogil
    cdef int grow(self) except -1
    cdef tuple in_order(self, const Store* store, bint blurs_ties)

cdef int refuse_so_many() except -1
