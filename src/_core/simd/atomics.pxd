# C11 atomic operations on plain counters and pointers.

cdef extern from * nogil:
    """
    #include <stdatomic.h>
    #define atomic_add(p, n) atomic_fetch_add((_Atomic unsigned *)(p), n)
    #define atomic_value(p) atomic_load((_Atomic unsigned *)(p))
    #define atomic_replace(p, old, new) atomic_compare_exchange_strong((_Atomic unsigned *)(p), old, new)
    #define relaxed_load(p) atomic_load_explicit((_Atomic size_t *)(p), memory_order_relaxed)
    #define relaxed_store(p, n) atomic_store_explicit((_Atomic size_t *)(p), n, memory_order_relaxed)
    #define atomic_publish(p, n) atomic_store_explicit((_Atomic unsigned *)(p), n, memory_order_release)
    #define load_pointer(cell) atomic_load((_Atomic(void *) *)(cell))
    #define store_pointer(cell, value) atomic_store((_Atomic(void *) *)(cell), value)
    #ifdef Py_GIL_DISABLED
    #define swap_pointer(cell, value) atomic_exchange((_Atomic(void *) *)(cell), value)
    #else
    static inline void *swap_pointer(void **cell, void *value) {
        void *old = *cell;
        *cell = value;
        return old;
    }
    #endif
    """
    unsigned atomic_add(unsigned* counter, unsigned amount)  # returns the value from before
    unsigned atomic_value(unsigned* counter)
    bint atomic_replace(unsigned* counter, unsigned* expected, unsigned new)
    void atomic_publish(unsigned* counter, unsigned value)  # for a counter with one writer
    size_t relaxed_load(size_t* cell)
    void relaxed_store(size_t* cell, size_t value)
    void* load_pointer(void** cell)
    void store_pointer(void** cell, void* value)
    void* swap_pointer(void** cell, void* value)  # the caller holds the GIL, if there is one
