from libc.stdint cimport int64_t

from dacl._core.tree.layout cimport Store, leaf_cell


cdef void open_store(Store* store, int width, int notes, bint forms) noexcept nogil
cdef int append_rows(Store* store, Py_ssize_t count) except -1
cdef void truncate(Store* store, int end) noexcept nogil
cdef int find_slot(const Store* store, int64_t case_id) noexcept nogil
cdef int next_live(const Store* store, int slot) noexcept nogil
cdef void compact(Store* store) noexcept nogil


cdef inline int previous_live(const Store* store, int slot) noexcept nogil:
    """The last slot up to this one that holds a case, or -1."""
    while slot >= store.first and leaf_cell(store, slot)[0] == NULL:
        slot = store.gap_start - 1 if store.gap_start <= slot < store.gap_end else slot - 1
    return slot if slot >= store.first else -1


cdef inline int slot_of_holder(const Store* store, int64_t case_id) noexcept nogil:
    """`find_slot` for a case that is known to be stored. Until some case has left, that is its id."""
    return <int>case_id if store.live == store.next_id else find_slot(store, case_id)
