cimport cython
from libc.stdint cimport int64_t, uint64_t

from dacl._core.tree.sampling cimport scramble


@cython.final
cdef class Entry:
    cdef double value  # what is ranked: a category's cell, or a case's id
    cdef double score
    cdef uint64_t order  # settles equal scores
    cdef uint64_t digest  # settles equal orders
    cdef Py_ssize_t position


@cython.final
cdef class Ranking:
    cdef dict entries
    cdef list heap
    cdef Entry latest  # the entry last asked for, which spares a look-up when it is asked for again

    cdef Entry entry(self, double value)
    cdef void changed(self, Entry entry) noexcept
    cdef int remove(self, double value) except -1
    cdef Entry first(self)
    cdef Entry second(self)


cdef inline double uniform(uint64_t seed, int64_t number) noexcept nogil:
    """A draw from [0, 1) that depends on its arguments alone, so there is no state to save."""
    return (scramble(scramble(seed) + number) >> 11) / 9007199254740992.0
