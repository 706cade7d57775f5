from dacl._core.encoding.schema cimport Schema


cdef enum Average:
    UNUSED
    ARITHMETIC
    CIRCULAR
    MODE
    OWN  # the column has a Mean of its own

cdef struct Sum:
    int count
    double high  # the sum is high + low; on a circle, these sum the cosines and the sines
    double low

cdef struct Total:
    Average average
    bint compared
    double period
    double fence_low
    double fence_high
    Sum tame
    Sum wild  # the values beyond the fences


cdef class Centre:
    cdef object id
    cdef int size
    cdef int width
    cdef double* row  # the mean or mode on each axis, and then the mean arrival
    cdef Total* totals
    cdef list tallies  # a Ranking of the categories on each axis that has a mode, or a Mean

    cdef int reset(self, Schema schema) except -1
    cdef int follow(self, Schema schema) except -1
    cdef int count(self, const double* row, int sign) except -1
    cdef int change_side(self, int axis, double x) except -1
    cdef void take_fences(self, Schema schema) noexcept
    cdef int absorb(self, Centre other) except -1
