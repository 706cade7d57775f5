"""A phase-fair reader-writer lock (Brandenburg and Anderson 2010): neither side can starve.

A thread may take it again while it holds it, except to write in the middle of its own read.
Waiters poll with the GIL released, so the lock holds no state that a fork could strand.
"""

import os
import weakref


cdef extern from *:
    """
    #include <stdatomic.h>
    static _Thread_local void *innermost_hold;
    #define this_thread() ((size_t)&innermost_hold)
    #define add_to(p, n) atomic_fetch_add((_Atomic unsigned *)(p), n)
    #define value_of(p) atomic_load((_Atomic unsigned *)(p))
    #define exchange(p, old, new) atomic_compare_exchange_strong((_Atomic unsigned *)(p), old, new)
    #define owner_of(p) atomic_load_explicit((_Atomic size_t *)(p), memory_order_relaxed)
    #define set_owner(p, n) atomic_store_explicit((_Atomic size_t *)(p), n, memory_order_relaxed)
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
    unsigned add_to(unsigned* counter, unsigned amount) nogil
    unsigned value_of(unsigned* counter) nogil
    bint exchange(unsigned* counter, unsigned* old, unsigned new) nogil
    size_t owner_of(size_t* cell) nogil
    void set_owner(size_t* cell, size_t thread) nogil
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
    if (value_of(counter) & mask == value) != equal:
        with nogil:
            while (value_of(counter) & mask == value) != equal:
                rest(turn)
                turn += 1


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
        cdef bint writing = owner_of(&self.writer) == this_thread()
        cdef bint counted = not writing and not self.held_for_reading()
        cdef unsigned phase
        if writing and self.sealed:
            raise RuntimeError("a library cannot be used in the middle of a change to it")
        if counted:
            phase = add_to(&self.readers_in, READER) & WRITER_BITS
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
            seen = value_of(&self.readers_in)
            if not seen & WRITER_BITS and exchange(&self.readers_in, &seen, seen + READER):
                return True
            rest(turn)
        return False

    cdef void done_reading(self, Hold* hold) noexcept nogil:
        global innermost_hold
        innermost_hold = hold.outer
        if hold.counted:
            add_to(&self.readers_out, READER)

    cdef int write(self) except -1:
        cdef unsigned ticket
        if self.held_for_reading():
            raise RuntimeError("a library cannot be changed from inside a query on it")
        if owner_of(&self.writer) != this_thread():
            ticket = add_to(&self.writers_in, 1)
            wait_for(&self.writers_out, ~0U, ticket, True)
            wait_for(&self.readers_out, ~0U, add_to(&self.readers_in, PRESENT | ticket & 1), True)
            set_owner(&self.writer, this_thread())
        elif self.sealed or self.frozen:
            raise RuntimeError("a library cannot be used in the middle of a change to it")
        self.depth += 1
        return 0

    cdef void done_writing(self) noexcept nogil:
        self.sealed = self.frozen = False
        self.depth -= 1
        if self.depth == 0:
            set_owner(&self.writer, 0)
            add_to(&self.readers_in, -(value_of(&self.readers_in) & WRITER_BITS))
            add_to(&self.writers_out, 1)


cdef object held_across_fork = {}
# Called just before a fork, while no other thread is in the middle of a change.
while_still = []


cdef void let_go(list held) noexcept:
    while held:
        add_to(&(<Lock>held.pop()).readers_out, READER)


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
            if owner_of(&lock.writer) != this_thread() and not lock.held_for_reading():
                taken = value_of(&lock.writers_in) == value_of(&lock.writers_out) and lock.try_read()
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
    for function in while_still:
        function()


def after_fork(bint child):
    cdef Lock lock
    cdef bint writing
    let_go(held_across_fork.pop(this_thread(), []))
    for lock in every_live_lock() if child else ():
        # The other threads are gone, and so are their places in the queue.
        writing = owner_of(&lock.writer) == this_thread()
        lock.readers_in = PRESENT if writing else READER * lock.held_for_reading()
        lock.readers_out, lock.writers_in, lock.writers_out = 0, writing, 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=before_fork,
        after_in_parent=lambda: after_fork(False),
        after_in_child=lambda: after_fork(True),
    )
