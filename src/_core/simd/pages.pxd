# Huge pages spare large arrays most of their misses in the translation of addresses.

cdef extern from *:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #define prefer_huge_pages(p, n) \\
        madvise((void *)((size_t)(p) & ~(size_t)4095), (n) + ((size_t)(p) & 4095), MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(p, n)
    #endif
    """
    void prefer_huge_pages(void* memory, size_t size) nogil
