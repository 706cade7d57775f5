# Hints to the operating system about memory. Neither does anything where it is not known.

cdef extern from *:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #define prefer_huge_pages(p, n) \\
        madvise((void *)((size_t)(p) & ~(size_t)4095), (n) + ((size_t)(p) & 4095), MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(p, n)
    #endif
    #ifdef __GLIBC__
    #include <malloc.h>
    #define return_free_pages() malloc_trim(0)
    #else
    #define return_free_pages()
    #endif
    """
    # Huge pages spare a large array most of its misses in the translation of addresses.
    void prefer_huge_pages(void* memory, size_t size) nogil
    # glibc keeps what was freed between blocks that are still in use, unless it is told.
    void return_free_pages() nogil
