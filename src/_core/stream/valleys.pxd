cimport cython

from dacl._core.stream.points cimport Points


cdef enum:
    BINS = 48
    MOST_POINTS = 4096

cdef struct Histogram:
    int counts[BINS]
    double cases[BINS]  # how many stored cases those points stand for

cdef struct Valley:
    double evidence  # a log likelihood ratio, which is 0 if there is no valley
    int start  # its first bin
    int end

cdef struct View:
    # A stretch of one axis, from the outer edge of the first bin to that of the last.
    int axis
    double start
    double end
    int margin  # bins at either end in which no valley counts
    int first_count  # So many of the points stand for `first_share` cases each, and the rest for one.
    double first_share


@cython.final
cdef class Line:
    cdef Points points
    cdef int wanderings  # how many valleys have had their evidence much reduced for that
    cdef int[::1] bins  # by point, where it last fell
    cdef float[::1] places  # the same before the blur, and not rounded
    cdef float[:, ::1] residuals
    cdef float[:, ::1] vectors

    cdef bint aim(self, const int[::1] first, const int[::1] second, int fold) noexcept
    cdef void discriminate(self, int count) noexcept
    cdef bint is_guessed(self, int point) noexcept
    cdef double independence(self, const int[::1] members, Valley valley) noexcept
    cdef Valley between(
        self, const int[::1] first, const int[::1] second, double first_share, double depth
    ) noexcept
    cdef Valley along(self, const int[::1] members, int axis, double depth) noexcept
    cdef Valley at_border(
        self, const int[::1] members, int first_count, double first_share, double depth, double enough
    ) except *
    cdef Valley within(self, const int[::1] members, View view, double depth, Histogram* histogram) noexcept


cdef inline bint is_beyond(int bin, Valley valley) noexcept:
    return 2 * bin >= valley.start + valley.end
