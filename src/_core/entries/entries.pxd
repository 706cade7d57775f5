cimport cython
from libc.stdint cimport int64_t

from dacl._core.entries.code_table cimport CodeTable
from dacl._core.entries.pool cimport Pool


cdef enum:
    NO_HOLDER = -1

cdef struct Holders:
    # The arrival ids of the cases that share an entry, rising, follow this in memory.
    int start
    int count
    int room
    int padding

cdef struct Entry:
    char* data  # NULL while the code is vacant
    int size  # in bytes. A vacant code keeps the next vacant one here
    int uses  # by rows, stored or on their way
    int64_t holder  # the id of the one case that has it, NO_HOLDER, or less than that for Holders

cdef struct EntryTable:
    Entry* at  # by code
    int count  # of codes, vacant or not


@cython.final
cdef class Entries:
    cdef EntryTable table
    cdef int room
    cdef int live
    cdef int vacant
    cdef bint has_holders
    cdef Pool pool
    cdef CodeTable codes
    cdef Py_ssize_t holder_bytes

    cdef int find(self, const char* data, Py_ssize_t size) noexcept nogil
    cdef int acquire(self, const char* data, Py_ssize_t size) except -1
    cdef int use(self, int code) except -1
    cdef void release(self, int code) noexcept
    cdef void add_holder(self, int code, int64_t case_id) noexcept
    cdef void remove_holder(self, int code, int64_t case_id) noexcept
    cdef Py_ssize_t nbytes(self) noexcept


cdef inline Holders* holders_of(const Entry* entry) noexcept nogil:
    return <Holders*><size_t>(-entry.holder << 3)


cdef inline int64_t* ids_in(const Holders* holders) noexcept nogil:
    return <int64_t*>(holders + 1) + holders.start


cdef inline int cases_with(const Entry* entry, const int64_t** ids) noexcept nogil:
    """Point to the arrival ids of the stored cases that have an entry, rising, and count them."""
    if entry.holder >= NO_HOLDER:
        ids[0] = &entry.holder
        return entry.holder != NO_HOLDER
    ids[0] = ids_in(holders_of(entry))
    return holders_of(entry).count


cdef inline bytes bytes_of(Entries entries, int code):
    return entries.table.at[code].data[:entries.table.at[code].size]
