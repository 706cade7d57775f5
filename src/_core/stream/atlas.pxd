cimport cython

from dacl._core.stream.features cimport Features
from dacl._core.stream.points cimport Points
from dacl._core.tree.layout cimport Index


cdef struct Place:
    int group  # whose territory fits a point best, or -1 if none has one
    int patch
    double remoteness  # above 1, the point is a stray there
    int rival  # another group that fits it nearly as well, or -1


@cython.final
cdef class Atlas:
    cdef Features features
    cdef int count  # of patches
    cdef int[::1] groups
    cdef double[::1] reaches, volumes, periods
    cdef double[:, ::1] means, scales  # by feature and patch

    cdef void measure(self, const double* point, double* squares, double* volumes) noexcept
    cdef Place locate(self, const double* point) noexcept
    cdef void add_deviation(self, Place place, const double* point, double* total) noexcept
    cdef bint is_aside(self, const double* total, int count) noexcept
    cdef double excess(self, int patch, int other) noexcept
    cdef list neighbours(self, int group)


cdef enum:
    MOST_PATCHES = 6  # of one territory
    MOST_CLUSTERS = 256

cdef bytes territory_of(Points points, const int[::1] members, const Index* index)
