cimport cython


cdef struct Hold:
    # Lives on the stack of a reader, and links the locks that its thread holds.
    void* lock
    Hold* outer
    bint counted


# What a writer's own thread may do if it calls the library again, as a callback would.
cdef enum Access:
    NO_ACCESS
    READ_ACCESS
    FULL_ACCESS


@cython.final
cdef class Lock:
    cdef unsigned readers_in, readers_out, writers_in, writers_out
    cdef size_t writer
    cdef int depth
    cdef Access access
    cdef object __weakref__

    cdef int read(self, Hold* hold) except -1
    cdef void done_reading(self, Hold* hold) noexcept nogil
    cdef void lend(self, Hold* hold) noexcept nogil
    cdef int write(self, Access access) except -1
    cdef void done_writing(self) noexcept nogil
    cdef object call(self, Access access, function, tuple arguments)
    cdef bint try_read(self) noexcept nogil
    cdef bint held_for_reading(self) noexcept nogil
