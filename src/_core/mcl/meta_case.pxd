from dacl._core.encoding.schema cimport Schema


cdef enum Average:
    UNUSED
    ARITHMETIC
    CIRCULAR
    MODE
    OWN  # the column has a Mean of its own

cdef struct Total:
    Average average
    bint compared
    int count
    double high  # the sum is high + low; on a circle, these sum the cosines and the sines
    double low
    double period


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
    cdef int absorb(self, Centre other) except -1
