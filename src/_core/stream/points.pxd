cimport cython
from libc.math cimport rint

from dacl._core.stream.features cimport Features
from dacl._core.tree.layout cimport Store


cdef enum:
    BLOCK = 8  # a point's coordinates are padded with zeros to a multiple of this


@cython.final
cdef class Points:
    cdef Features features
    cdef int count
    cdef int dimensions  # the features that vary among these cases
    cdef int width
    cdef double[:, ::1] raw  # each case's features
    cdef float[:, ::1] scaled  # its coordinates
    cdef bint has_blanks
    cdef const unsigned char[:, ::1] filled  # if so, which coordinates were blank
    cdef double[::1] raw_grains  # by feature, the step between its values, or 0 if they are not in steps
    cdef float[::1] grains  # by coordinate
    cdef int[::1] sources  # by coordinate, the number of its column
    cdef bint has_far_values
    cdef bint has_spike  # whether one value is most of a column of numbers that varies
    cdef int columns  # that vary
    cdef int stepped  # those of them that have few values

    cdef int scale_column(self, int number) except -1
    cdef bint are_mostly_steps(self) noexcept
    cdef int blank_wild(self, const int[::1] members) except -1
    cdef int fill_blanks(self) except -1


cdef Points points_of(Features features, const Store* store, const int[::1] slots)
cdef int k_means(Points points, const int[::1] members, int wanted, int[::1] labels) except -1


cdef inline double unwrapped(double gap, double period) noexcept nogil:
    """A difference, taken the short way round if there is a period."""
    return gap - period * rint(gap / period) if period else gap


cdef inline float total_of(const float* sums) noexcept nogil:
    # Sums side by side, added up in a fixed order, are vectorised and give the same bits everywhere.
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


cdef inline float dot(const float* a, const float* b, Py_ssize_t width) noexcept nogil:
    cdef float sums[BLOCK]
    cdef Py_ssize_t block, lane
    for lane in range(BLOCK):
        sums[lane] = a[lane] * b[lane]
    for block in range(1, width // BLOCK):
        for lane in range(BLOCK):
            sums[lane] += a[block * BLOCK + lane] * b[block * BLOCK + lane]
    return total_of(sums)


cdef inline void add_times(float* total, const float* a, float factor, Py_ssize_t width) noexcept nogil:
    cdef float terms[BLOCK]
    cdef Py_ssize_t block, lane
    for block in range(width // BLOCK):
        for lane in range(BLOCK):
            terms[lane] = total[block * BLOCK + lane] + factor * a[block * BLOCK + lane]
        for lane in range(BLOCK):
            total[block * BLOCK + lane] = terms[lane]
