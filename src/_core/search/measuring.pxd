from dacl._core.search.question cimport Question


cdef void distances_to(const Question* question, const int[::1] slots, double[::1] found) noexcept nogil
cdef void local_distances_to(
    const Question* question, const int[::1] slots, const Py_ssize_t[::1] places, float[:, ::1] found
) noexcept nogil
