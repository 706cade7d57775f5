cdef struct Hold:
    # Lives on the stack of a reader, and links the locks that its thread holds.
    void* lock
    Hold* outer
    bint counted


cdef class Lock:
    cdef unsigned readers_in, readers_out, writers_in, writers_out
    cdef size_t writer
    cdef int depth
    cdef bint sealed  # the writer itself may neither read nor write
    cdef bint frozen  # the writer itself may only read
    cdef object __weakref__

    cdef int read(self, Hold* hold) except -1
    cdef void done_reading(self, Hold* hold) noexcept nogil
    cdef void lend(self, Hold* hold) noexcept nogil
    cdef int write(self) except -1
    cdef void done_writing(self) noexcept nogil
    cdef bint try_read(self) noexcept nogil
    cdef bint held_for_reading(self) noexcept nogil
