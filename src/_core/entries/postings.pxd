cimport cython
from libc.stdint cimport uint16_t, uint32_t

from dacl._core.entries.entries cimport Entries


cdef enum:
    MOST_REPEATS = 255  # a posting that shows this many may stand for more
    LONGEST = 65535  # and so may this length

cdef struct Posted:
    # The entries that have one token. Each posting is an entry's code, plus its repeats times 2 ** 24.
    uint32_t* postings
    int start
    int count
    int room
    int cases  # how many stored cases have the token
    float most_repeats  # no posting has ever had more
    float least_length  # nor a shorter entry

cdef struct PostingTable:
    Posted* at  # by token
    uint16_t* lengths  # in tokens, by entry
    unsigned char* most_repeats  # of any one token, by entry


@cython.final
cdef class Postings:
    cdef PostingTable table
    cdef Entries tokens
    cdef int token_room
    cdef int entry_room
    cdef Py_ssize_t posting_bytes

    cdef int post(self, int token, int code, int repeats, int length) except -1
    cdef void withdraw(self, int token, int code) noexcept
    cdef int acquire(self, const char* data, Py_ssize_t size) except -1
    cdef Py_ssize_t nbytes(self) noexcept


cdef inline int entry_of(uint32_t posting) noexcept nogil:
    return posting & 0xFFFFFF


cdef inline int repeats_of(uint32_t posting) noexcept nogil:
    return posting >> 24
