cimport numpy as cnp


cdef enum:
    ANY_WIDTH = -1


cdef cnp.ndarray as_points(object points, int width, list names)
cdef list names_of(object points)
cdef int check_finite(const double* points, int width, Py_ssize_t count) except -1
cdef bint scale_to_length_one(double* point, Py_ssize_t width) noexcept nogil
cdef cnp.ndarray at_length_one(cnp.ndarray points)
