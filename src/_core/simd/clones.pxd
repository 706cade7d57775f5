# Plain float64 loops, which the compiler vectorises for whichever processor runs them.

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && (!defined(__clang__) || __clang_major__ >= 14)
    #define wide_void __attribute__((target_clones("avx512f", "avx2", "default"))) void
    #else
    #define wide_void void
    #endif
    """
    # A function of this type is compiled for each vector width. Its lanes never mix, so all agree.
    ctypedef void wide_void
