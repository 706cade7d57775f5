cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define wide_void __attribute__((target_clones("avx512f", "avx2", "default"))) void
    #else
    #define wide_void void
    #endif
    """
    # A function of this type is compiled for each vector width. Its lanes never mix, so all agree.
    ctypedef void wide_void

cdef enum:
    BLOCK = 128  # ideals that are handled side by side
    MOST_DOUBLINGS = 7


cdef void add_log_sigmoids(
    const double* margins, Py_ssize_t count, Py_ssize_t stride, Py_ssize_t lanes, double beta,
    int doublings, double* sums,
) noexcept nogil
