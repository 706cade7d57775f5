cdef double log_sigmoid_sum(const double* margins, Py_ssize_t count, double beta) noexcept nogil
