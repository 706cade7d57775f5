cdef enum:
    BLOCK = 128  # ideals that are handled side by side
    MOST_DOUBLINGS = 7


cdef void add_log_sigmoids(
    const double* margins, Py_ssize_t count, Py_ssize_t stride, Py_ssize_t lanes, double beta,
    int doublings, double* sums,
) noexcept nogil
