cimport cython


cdef enum:
    LARGEST_POOLED = 256  # bytes
    POOLED_SIZES = 33


@cython.final
cdef class Pool:
    cdef void* given_back[POOLED_SIZES]  # a linked list for each size in words
    cdef void* slabs  # a linked list
    cdef char* unused  # the rest of the newest slab
    cdef Py_ssize_t unused_size
    cdef Py_ssize_t nbytes

    cdef char* take(self, Py_ssize_t size) except NULL
    cdef void give_back(self, char* memory, Py_ssize_t size) noexcept

cdef void* resized(void* memory, size_t size) except NULL
