# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""The same work through typed memoryviews and through pointers, for the memoryviews study."""

cimport numpy as cnp

cnp.import_array()


def take_nothing(query):
    return 0.0


def take_pointer(query):
    # A memoryview makes these checks, so the pointer must pay for them too.
    if not (
        cnp.PyArray_Check(query)
        and cnp.PyArray_TYPE(<cnp.ndarray>query) == cnp.NPY_FLOAT64
        and cnp.PyArray_NDIM(<cnp.ndarray>query) == 1
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>query)
    ):
        raise TypeError("expected a contiguous float64 vector")
    cdef const double* values = <const double*>cnp.PyArray_DATA(<cnp.ndarray>query)
    return values[0] + values[1] + values[2]


def take_view(const double[::1] query):
    return query[0] + query[1] + query[2]


# The kernels differ only in how they reach the leaf, so that nothing else is measured.

cdef void add_from_pointer(
    const float* leaf, Py_ssize_t columns, Py_ssize_t cases, const float* query, float* sums
) noexcept nogil:
    cdef Py_ssize_t column, case
    cdef float value, gap
    for column in range(columns):
        value = query[column]
        for case in range(cases):
            gap = leaf[column * cases + case] - value
            sums[case] += gap * gap


cdef void add_from_slice(const float[:, ::1] leaf, const float* query, float* sums) noexcept nogil:
    cdef Py_ssize_t column, case
    cdef float value, gap
    for column in range(leaf.shape[0]):
        value = query[column]
        for case in range(leaf.shape[1]):
            gap = leaf[column, case] - value
            sums[case] += gap * gap


cdef void add_from_whole(
    const float[:, :, ::1] leaves, Py_ssize_t leaf, const float* query, float* sums
) noexcept nogil:
    cdef Py_ssize_t column, case
    cdef float value, gap
    for column in range(leaves.shape[1]):
        value = query[column]
        for case in range(leaves.shape[2]):
            gap = leaves[leaf, column, case] - value
            sums[case] += gap * gap


cdef class Leaves:
    """One view that all threads share, as they share an index."""

    cdef const float[:, :, ::1] values

    def __init__(self, values):
        self.values = values

    def scan_pointers(self, const Py_ssize_t[::1] visits, const float[::1] query, float[::1] sums):
        cdef Py_ssize_t visit, columns = self.values.shape[1], cases = self.values.shape[2]
        with nogil:
            for visit in range(visits.shape[0]):
                add_from_pointer(&self.values[visits[visit], 0, 0], columns, cases, &query[0], &sums[0])

    def scan_slices(self, const Py_ssize_t[::1] visits, const float[::1] query, float[::1] sums):
        cdef Py_ssize_t visit
        with nogil:
            for visit in range(visits.shape[0]):
                add_from_slice(self.values[visits[visit]], &query[0], &sums[0])

    def scan_named_slices(self, const Py_ssize_t[::1] visits, const float[::1] query, float[::1] sums):
        cdef Py_ssize_t visit
        cdef const float[:, ::1] leaf
        with nogil:
            for visit in range(visits.shape[0]):
                leaf = self.values[visits[visit]]
                add_from_slice(leaf, &query[0], &sums[0])

    def scan_local_slices(self, const Py_ssize_t[::1] visits, const float[::1] query, float[::1] sums):
        cdef Py_ssize_t visit
        # Cython can skip the view's atomic count of users when it knows that a local holds it.
        cdef const float[:, :, ::1] values = self.values
        with nogil:
            for visit in range(visits.shape[0]):
                add_from_slice(values[visits[visit]], &query[0], &sums[0])

    def scan_whole(self, const Py_ssize_t[::1] visits, const float[::1] query, float[::1] sums):
        cdef Py_ssize_t visit
        with nogil:
            for visit in range(visits.shape[0]):
                add_from_whole(self.values, visits[visit], &query[0], &sums[0])
