"""A phase-fair reader-writer lock (Brandenburg and Anderson 2010): neither side can starve.

A thread may take it again while it holds it, except to write in the middle of its own read.
A waiting writer shuts new readers out. So that they need not wait for a long read too, that is
declared as a study, and a writer lets all studies end before it shuts anyone out.
Waiters poll with the GIL released, so the lock holds no state that a fork could strand.

Threads that all count themselves in one word wait for its cache line, which can take longer than a small
query. So a compiled caller has a seat of its own, and a writer waits for every seat.
"""

cimport cython
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy

import os
import weakref

from dacl._core.simd.atomics cimport (
    atomic_add, atomic_publish, atomic_replace, atomic_value, load_pointer, relaxed_load, relaxed_store,
    store_pointer,
)


cdef extern from *:
    """
    typedef struct { void *lock; int depth; int counted; } Hold;
    typedef struct { int count; int room; Hold *many; Hold few[8]; } Holds;
    #ifdef _MSC_VER
    static __declspec(thread) Holds holds_of_this_thread;
    #else
    static _Thread_local Holds holds_of_this_thread;
    #endif
    /* Finding a thread's variable costs a call, which GCC repeats at each use if it can see the address. */
    static inline Holds *own_holds(void) {
        Holds *volatile holds = &holds_of_this_thread;
        return holds;
    }
    #define this_thread() ((size_t)&holds_of_this_thread)
    #ifdef _WIN32
    #include <windows.h>
    #define rest(turn) Sleep((turn) > 200)
    #else
    #include <sched.h>
    #include <unistd.h>
    #define rest(turn) ((turn) < 200 ? sched_yield() : usleep((turn) < 400 ? 50 : 500))
    #endif
    """
    ctypedef struct Hold:
        void* lock
        int depth
        bint counted  # among the lock's readers, as it is unless a writer or another reader covers it
    # The locks that a thread has for reading. Its greenlets share them, and may end in any order.
    ctypedef struct Holds:
        int count
        int room  # of `many`, which is NULL while `few` will do
        Hold* many
        Hold few[8]
    Holds* own_holds() nogil
    size_t this_thread() nogil
    void rest(long long turn) nogil

cdef enum:
    # The low bits of `readers_in` say that a writer is present, and which of two phases it is in.
    PRESENT = 2
    WRITER_BITS = 3
    READER = 4
    TURNS_WITHOUT_GIL = 210  # about a millisecond
    SHORT_SLEEP = 201  # the first turn on which `rest` sleeps
    PATIENT_TURNS = 420  # some tens of milliseconds

cdef set every_lock = set()  # weak references
cdef unsigned forks = 0  # between the first process and this one


cdef void wait_for(unsigned* counter, unsigned mask, unsigned value, bint equal) noexcept:
    cdef long long turn = 0
    if (atomic_value(counter) & mask == value) != equal:
        with nogil:
            while (atomic_value(counter) & mask == value) != equal:
                rest(turn)
                turn += 1


def wait_a_moment(long long turn):
    """Rest between attempts at a lock, longer as they mount. Unlike `time.sleep`, it runs no greenlet."""
    with nogil:
        rest(SHORT_SLEEP + turn)


cdef void hand_over_gil() noexcept:
    # Without a real sleep, this thread would take the GIL back before a waiting one had woken.
    with nogil:
        rest(SHORT_SLEEP)


cdef inline Hold* listed(Holds* holds) noexcept nogil:
    return holds.many if holds.many != NULL else holds.few


cdef inline Hold* hold_on(Holds* holds, Lock lock) noexcept nogil:
    cdef int i
    for i in range(holds.count):
        if listed(holds)[i].lock == <void*>lock:
            return listed(holds) + i
    return NULL


cdef inline bint is_held(Lock lock) noexcept nogil:
    return hold_on(own_holds(), lock) != NULL


cdef inline Seat* first_seat(Lock lock) noexcept nogil:
    return <Seat*>load_pointer(<void**>&lock.seats)


cdef inline Hold* take_hold(Holds* holds, Lock lock) except NULL:
    cdef Hold* hold = hold_on(holds, lock)
    if hold == NULL:
        if holds.count == (holds.room or 8):
            hold = <Hold*>malloc(2 * holds.count * sizeof(Hold))
            if hold == NULL:
                raise MemoryError()
            memcpy(hold, listed(holds), holds.count * sizeof(Hold))
            free(holds.many)
            holds.many, holds.room = hold, 2 * holds.count
        hold = listed(holds) + holds.count
        hold.lock, hold.depth, hold.counted = <void*>lock, 0, False
        holds.count += 1
    hold.depth += 1
    return hold


@cython.final
cdef class Lock:
    def __cinit__(self):
        every_lock.add(weakref.ref(self, every_lock.discard))

    def __dealloc__(self):
        cdef Seat* seat
        while self.seats != NULL:
            seat, self.seats = self.seats, self.seats.next
            free(seat)

    cdef Seat* new_seat(self) except NULL:
        cdef Seat* seat
        cdef unsigned expected
        with cython.critical_section(self):
            seat = first_seat(self)
            while seat != NULL:
                expected = VACANT
                if atomic_replace(&seat.state, &expected, IDLE):
                    return seat
                seat = seat.next
            seat = <Seat*>calloc(1, sizeof(Seat))
            if seat == NULL:
                raise MemoryError()
            seat.state, seat.next = IDLE, first_seat(self)
            store_pointer(<void**>&self.seats, seat)
        return seat

    cdef void free_seat(self, Seat* seat) noexcept:
        atomic_publish(&seat.state, VACANT)

    cdef bint read_from(self, Seat* seat) noexcept nogil:
        """Begin to read, from a seat that has just been taken. False means what `read` would raise."""
        cdef unsigned expected
        cdef int turn
        for turn in range(TURNS_WITHOUT_GIL):
            # A writer says that it is present before it looks at the seats, so one sees the other.
            if not atomic_value(&self.readers_in) & WRITER_BITS:
                return True
            atomic_publish(&seat.state, QUEUED)
            if relaxed_load(&self.writer) == this_thread() or is_held(self):
                break
            rest(turn)
            expected = QUEUED
            atomic_replace(&seat.state, &expected, READING)
        # The caller may hold the GIL, which the writer needs. `read` lets go of it, and is fair.
        atomic_publish(&seat.state, QUEUED)
        with gil:
            try:
                self.read()
            except Exception:
                return False
        return True

    cdef void done_reading_from(self, Seat* seat) noexcept nogil:
        if atomic_value(&seat.state) == QUEUED:
            self.done_reading()

    cdef unsigned count_changes(self) noexcept nogil:
        """For a reader: while this stays the same, so does the library."""
        if relaxed_load(&self.writer) == this_thread():
            atomic_add(&self.changes, 1)  # a callback reads between the steps of a change
        return atomic_value(&self.changes)

    cdef int lend(self) except -1:
        """Let this thread read under another thread's hold, which must outlast it."""
        take_hold(own_holds(), self)
        return 0

    cdef int read(self) except -1:
        cdef Holds* holds = own_holds()
        cdef bint writing = relaxed_load(&self.writer) == <size_t>holds
        cdef unsigned phase
        if writing and self.access == NO_ACCESS:
            raise RuntimeError("a library cannot be used in the middle of a change to it")
        cdef Hold* hold = take_hold(holds, self)
        if hold.depth == 1 and not writing:
            hold.counted = True
            phase = atomic_add(&self.readers_in, READER) & WRITER_BITS
            if phase:
                wait_for(&self.readers_in, WRITER_BITS, phase, False)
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

    cdef void done_reading(self) noexcept nogil:
        cdef Holds* holds = own_holds()
        cdef Hold* hold = hold_on(holds, self)
        hold.depth -= 1
        if hold.depth:
            return
        if hold.counted:
            atomic_add(&self.readers_out, READER)
        holds.count -= 1
        if holds.count:
            hold[0] = listed(holds)[holds.count]
        elif holds.many != NULL:
            free(holds.many)
            holds.many, holds.room = NULL, 0

    cdef object study(self, bint patient, function, tuple arguments, dict options):
        """Call a function that reads, perhaps for long.

        If a writer is already waiting, a `patient` caller lets it go first. Any other reads at once,
        as an ordinary reader, since studies that overlapped could keep the writer out for ever.
        """
        cdef bint declared = not is_held(self) and relaxed_load(&self.writer) != this_thread()
        cdef unsigned generation = forks
        if declared and patient:
            self.take_turn()
            atomic_add(&self.studies, 1)
            self.pass_turn()
        elif declared:
            atomic_add(&self.studies, 1)
            if atomic_value(&self.writers_in) != atomic_value(&self.writers_out):
                atomic_add(&self.studies, -1)
                declared = False
        try:
            self.read()
            try:
                return function(*arguments, **options)
            finally:
                self.done_reading()
        finally:
            if declared and generation == forks:
                atomic_add(&self.studies, -1)

    cdef void take_turn(self) noexcept:
        wait_for(&self.writers_out, ~0U, atomic_add(&self.writers_in, 1), True)

    cdef void pass_turn(self) noexcept nogil:
        atomic_publish(&self.writers_out, self.writers_out + 1)

    cdef void shut_out_readers(self) noexcept:
        self.phase ^= 1
        wait_for(&self.readers_out, ~0U, atomic_add(&self.readers_in, PRESENT | self.phase), True)
        cdef Seat* seat = first_seat(self)
        while seat != NULL:
            wait_for(&seat.state, ~0U, READING, False)
            seat = seat.next

    cdef void admit_readers(self) noexcept nogil:
        atomic_publish(&self.changes, self.changes + 1)
        atomic_add(&self.readers_in, -(atomic_value(&self.readers_in) & WRITER_BITS))

    cdef int write(self, Access access) except -1:
        if is_held(self):
            raise RuntimeError("a library cannot be changed from inside a query on it")
        if relaxed_load(&self.writer) != this_thread():
            self.take_turn()
            wait_for(&self.studies, ~0U, 0, True)
            self.shut_out_readers()
            relaxed_store(&self.writer, this_thread())
        elif self.access != FULL_ACCESS:
            raise RuntimeError("a library cannot be used in the middle of a change to it")
        self.depth, self.access = self.depth + 1, access
        return 0

    cdef void done_writing(self) noexcept nogil:
        cdef Hold* hold
        # Only a writer with full access can have begun the change that ends here.
        self.depth, self.access = self.depth - 1, FULL_ACCESS
        if self.depth:
            return
        hold = hold_on(own_holds(), self)
        if hold != NULL and not hold.counted:  # a greenlet began to read during a callback
            hold.counted = True
            atomic_add(&self.readers_in, READER)
        relaxed_store(&self.writer, 0)
        self.admit_readers()
        self.pass_turn()

    cdef object call(self, Access access, function, tuple arguments):
        """In the middle of a change, call a function that has this much access to the library."""
        cdef Access before = self.access
        self.access = access
        try:
            result = function(*arguments)
        finally:
            self.access = before
        if is_held(self):
            raise RuntimeError("a library cannot be changed while another greenlet is querying it")
        return result

    # A long change can use these while the library is whole. Other writers still wait.

    cdef object call_beside_readers(self, function, tuple arguments):
        """Call a function that only reads, and let other threads read meanwhile."""
        if self.depth > 1:
            return self.call(READ_ACCESS, function, arguments)
        self.admit_readers()
        try:
            return self.call(READ_ACCESS, function, arguments)
        finally:
            self.shut_out_readers()

    cdef void let_readers_pass(self) noexcept:
        if self.depth == 1:
            self.admit_readers()
            hand_over_gil()
            self.shut_out_readers()


cdef object held_across_fork = {}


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
            if relaxed_load(&lock.writer) != this_thread() and not is_held(lock):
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
    held = held_across_fork[this_thread()] = []
    while (busy := hold_all(held)) is not None:
        let_go(held)
        busy.read()
        hold_on(own_holds(), busy).counted = False
        busy.done_reading()
        held.append(busy)


def after_fork(bint child):
    global forks
    cdef Lock lock
    cdef bint writing
    cdef Seat* seat
    let_go(held_across_fork.pop(this_thread(), []))
    if not child:
        return
    forks += 1
    for lock in every_live_lock():
        # The other threads are gone, and so are their places in the queue.
        writing = relaxed_load(&lock.writer) == this_thread()
        lock.readers_in = lock.readers_in & WRITER_BITS if writing else READER * is_held(lock)
        lock.readers_out, lock.writers_in, lock.writers_out = 0, writing, 0
        lock.studies, seat = 0, lock.seats
        while seat != NULL:
            seat.state, seat = min(seat.state, <unsigned>IDLE), seat.next
        if not writing:
            lock.writer, lock.depth, lock.access = 0, 0, FULL_ACCESS


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=before_fork,
        after_in_parent=lambda: after_fork(False),
        after_in_child=lambda: after_fork(True),
    )
