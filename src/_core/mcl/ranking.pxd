cimport cython
from libc.stdint cimport int64_t, uint64_t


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


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    x = (x + 1) * 0x9E3779B97F4A7C15ULL
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ x >> 27) * 0x94D049BB133111EBULL
    return x ^ x >> 31


cdef inline double uniform(uint64_t seed, int64_t number) noexcept nogil:
    """A draw from [0, 1) that depends on its arguments alone, so there is no state to save."""
    return (scramble(scramble(seed) + number) >> 11) / 9007199254740992.0
