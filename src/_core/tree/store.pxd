from libc.stdint cimport int64_t

from dacl._core.tree.layout cimport Store


cdef void open_store(Store* store, int width, int notes, bint forms) noexcept nogil
cdef int append_rows(Store* store, Py_ssize_t count) except -1
cdef void truncate(Store* store, int end) noexcept nogil
cdef int find_slot(const Store* store, int64_t case_id) noexcept nogil
cdef int next_live(const Store* store, int slot) noexcept nogil
cdef void compact(Store* store) noexcept nogil
