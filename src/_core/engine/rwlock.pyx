"""A phase-fair reader-writer lock (Brandenburg and Anderson 2010): neither side can starve.

A thread may take it again while it holds it, except to write in the middle of its own read.
Waiters poll with the GIL released, so the lock holds no state that a fork could strand.
"""

cimport cython

import os
import weakref

from dacl._core.simd.atomics cimport (
    atomic_add, atomic_publish, atomic_replace, atomic_value, relaxed_load, relaxed_store,
)


cdef extern from *:
    """
    static _Thread_local void *innermost_hold;
    #define this_thread() ((size_t)&innermost_hold)
    #ifdef _WIN32
    #include <windows.h>
    #define rest(turn) Sleep((turn) > 200)
    #else
    #include <sched.h>
    #include <unistd.h>
    #define rest(turn) ((turn) < 200 ? sched_yield() : usleep((turn) < 400 ? 50 : 500))
    #endif
    """
    void* innermost_hold
    size_t this_thread() nogil
    void rest(long long turn) nogil

cdef enum:
    # The low bits of `readers_in` say that a writer is present, and which of two phases it is in.
    PRESENT = 2
    WRITER_BITS = 3
    READER = 4
    PATIENT_TURNS = 420  # some tens of milliseconds

cdef set every_lock = set()  # weak references


cdef void wait_for(unsigned* counter, unsigned mask, unsigned value, bint equal) noexcept:
    cdef long long turn = 0
    if (atomic_value(counter) & mask == value) != equal:
        with nogil:
            while (atomic_value(counter) & mask == value) != equal:
                rest(turn)
                turn += 1


@cython.final
cdef class Lock:
    def __cinit__(self):
        every_lock.add(weakref.ref(self, every_lock.discard))

    cdef bint held_for_reading(self) noexcept nogil:
        cdef Hold* hold = <Hold*>innermost_hold
        while hold != NULL and hold.lock != <void*>self:
            hold = hold.outer
        return hold != NULL

    cdef void lend(self, Hold* hold) noexcept nogil:
        """Let this thread read under another thread's hold, which must outlast it."""
        global innermost_hold
        hold.lock, hold.outer, hold.counted = <void*>self, <Hold*>innermost_hold, False
        innermost_hold = hold

    cdef int read(self, Hold* hold) except -1:
        cdef bint writing = relaxed_load(&self.writer) == this_thread()
        cdef bint counted = not writing and not self.held_for_reading()
        cdef unsigned phase
        if writing and self.access == NO_ACCESS:
            raise RuntimeError("a library cannot be used in the middle of a change to it")
        if counted:
            phase = atomic_add(&self.readers_in, READER) & WRITER_BITS
            if phase:
                wait_for(&self.readers_in, WRITER_BITS, phase, False)
        self.lend(hold)
        hold.counted = counted
        return 0

    cdef bint try_read(self) noexcept nogil:
        """Be counted as a reader in a gap between writers, unless none comes soon."""
        cdef unsigned seen
        cdef int turn
        for turn in range(PATIENT_TURNS):
            seen = atomic_value(&self.readers_in)
            if not seen & WRITER_BITS and atomic_replace(&self.readers_in, &seen, seen + READER):
                return True
            rest(turn)
        return False

    cdef void done_reading(self, Hold* hold) noexcept nogil:
        global innermost_hold
        innermost_hold = hold.outer
        if hold.counted:
            atomic_add(&self.readers_out, READER)

    cdef int write(self, Access access) except -1:
        cdef unsigned ticket, readers
        if self.held_for_reading():
            raise RuntimeError("a library cannot be changed from inside a query on it")
        if relaxed_load(&self.writer) != this_thread():
            ticket = atomic_add(&self.writers_in, 1)
            wait_for(&self.writers_out, ~0U, ticket, True)
            readers = atomic_add(&self.readers_in, PRESENT | ticket & 1)
            wait_for(&self.readers_out, ~0U, readers, True)
            relaxed_store(&self.writer, this_thread())
        elif self.access != FULL_ACCESS:
            raise RuntimeError("a library cannot be used in the middle of a change to it")
        self.depth, self.access = self.depth + 1, access
        return 0

    cdef void done_writing(self) noexcept nogil:
        # Only a writer with full access can have begun the change that ends here.
        self.depth, self.access = self.depth - 1, FULL_ACCESS
        if self.depth == 0:
            relaxed_store(&self.writer, 0)
            atomic_add(&self.readers_in, -(atomic_value(&self.readers_in) & WRITER_BITS))
            atomic_publish(&self.writers_out, self.writers_out + 1)

    cdef object call(self, Access access, function, tuple arguments):
        """In the middle of a change, call a function that has this much access to the library."""
        cdef Access before = self.access
        self.access = access
        try:
            return function(*arguments)
        finally:
            self.access = before


cdef object held_across_fork = {}
# These are called just before a fork, while no other thread is in the middle of a change.
before_forking = []


cdef void let_go(list held) noexcept:
    while held:
        atomic_add(&(<Lock>held.pop()).readers_out, READER)


cdef list every_live_lock():
    return [lock for lock in [reference() for reference in every_lock.copy()] if lock is not None]


cdef Lock hold_all(list held):
    """Hold each lock as a reader, or give the first one that a writer will not let go of."""
    cdef Lock lock
    cdef bint taken
    cdef set known = set(held)
    cdef list wanted
    # Other threads run while this one waits, and may make new locks.
    while wanted := [lock for lock in every_live_lock() if lock not in known]:
        for lock in wanted:
            known.add(lock)
            if relaxed_load(&lock.writer) != this_thread() and not lock.held_for_reading():
                idle = atomic_value(&lock.writers_in) == atomic_value(&lock.writers_out)
                taken = idle and lock.try_read()
                if not taken:
                    with nogil:
                        taken = lock.try_read()
                if not taken:
                    return lock
                held.append(lock)
    return None


def before_fork():
    # A child must not inherit half a change. A writer may be waiting for a lock that is already
    # held here, so wait without limit only while holding none.
    cdef Lock busy
    cdef Hold hold
    held = held_across_fork[this_thread()] = []
    while (busy := hold_all(held)) is not None:
        let_go(held)
        busy.read(&hold)
        hold.counted = False
        busy.done_reading(&hold)
        held.append(busy)
    for function in before_forking:
        function()


def after_fork(bint child):
    cdef Lock lock
    cdef bint writing
    let_go(held_across_fork.pop(this_thread(), []))
    if not child:
        return
    for lock in every_live_lock():
        # The other threads are gone, and so are their places in the queue.
        writing = relaxed_load(&lock.writer) == this_thread()
        lock.readers_in = PRESENT if writing else READER * lock.held_for_reading()
        lock.readers_out, lock.writers_in, lock.writers_out = 0, writing, 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=before_fork,
        after_in_parent=lambda: after_fork(False),
        after_in_child=lambda: after_fork(True),
    )
