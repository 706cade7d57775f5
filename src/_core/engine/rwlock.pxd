cimport cython

from dacl._core.simd.atomics cimport atomic_publish, atomic_replace


# What a writer's own thread may do if it calls the library again, as a callback would.
cdef enum Access:
    NO_ACCESS
    READ_ACCESS
    FULL_ACCESS

cdef enum:
    VACANT
    IDLE
    READING
    QUEUED  # its caller waits for a writer, or reads as an ordinary reader

cdef struct Seat:
    # Where one compiled caller says that it reads, on a cache line that no other caller writes.
    char before[128]
    unsigned state
    Seat* next
    char after[128]


@cython.final
cdef class Lock:
    cdef unsigned readers_in, readers_out, writers_in, writers_out
    cdef unsigned phase  # changes each time that a writer shuts readers out
    cdef unsigned changes  # rises whenever readers come back after a writer
    cdef unsigned studies  # the long reads that are under way
    cdef size_t writer
    cdef int depth
    cdef Access access
    cdef Seat* seats  # a list, which only grows
    cdef object __weakref__

    cdef int read(self) except -1
    cdef int lend(self) except -1
    cdef void done_reading(self) noexcept nogil
    cdef object study(self, bint patient, function, tuple arguments, dict options)
    cdef int write(self, Access access) except -1
    cdef void done_writing(self) noexcept nogil
    cdef object call(self, Access access, function, tuple arguments)
    cdef object call_beside_readers(self, function, tuple arguments)
    cdef void let_readers_pass(self) noexcept
    cdef void take_turn(self) noexcept
    cdef void pass_turn(self) noexcept nogil
    cdef void shut_out_readers(self) noexcept
    cdef void admit_readers(self) noexcept nogil
    cdef bint try_read(self) noexcept nogil
    cdef Seat* new_seat(self) except NULL
    cdef void free_seat(self, Seat* seat) noexcept
    cdef bint read_from(self, Seat* seat) noexcept nogil
    cdef void done_reading_from(self, Seat* seat) noexcept nogil
    cdef unsigned count_changes(self) noexcept nogil

cdef void hand_over_gil() noexcept


cdef inline bint take_seat(Seat* seat) noexcept nogil:
    """False if another thread has it. Otherwise `read_from` comes next."""
    cdef unsigned expected = IDLE
    return atomic_replace(&seat.state, &expected, READING)


cdef inline void leave_seat(Seat* seat) noexcept nogil:
    atomic_publish(&seat.state, IDLE)


cdef inline void pause_now_and_then(Py_ssize_t turn) noexcept:
    """Let other threads have the GIL in a long loop over Python objects, as the interpreter would."""
    if turn & 16383 == 16383:
        hand_over_gil()
