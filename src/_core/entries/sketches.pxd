cimport cython
from libc.math cimport sqrt


cdef enum:
    CHUNK = 128  # numbers, which take 64 bytes: the first half in the low nibbles, the rest in the high
    MAX_DIMENSIONS = 16384
    OUTLINED_FROM = 4096  # vectors. Fewer are read too quickly for outlines to pay

cdef struct Sketch:
    # A vector less the centre is y. Nibble n stands for (n - 7.5) * step, and all of them for y'.
    float step
    float square  # of the length of y, rounded down. It is infinite where there is no vector
    float error  # the length of y - y', rounded up
    float rest  # in an outline, the length of what its axes leave out of y, rounded up

cdef struct SketchTable:
    unsigned char* nibbles  # `stride` bytes for each vector
    Sketch* at
    double* centre
    int stride
    int dimensions
    # Where the vectors vary mostly along a few axes, the sketches of their parts along those.
    const SketchTable* outlines
    const float* axes  # a row for each dimension, with its share in each axis
    float slack  # how far rounding in a projection can move a squared length, as a share of it


@cython.final
cdef class Sketches:
    cdef SketchTable table
    cdef char* memory  # of the nibbles, before they are aligned to a cache line
    cdef int room
    cdef double* numbers  # where the caller puts a vector before `draw`
    cdef float* offsets
    cdef Sketches outlines
    cdef const float[:, ::1] axes

    cdef int reserve(self, int count) except -1
    cdef int grow(self, int room) except -1
    cdef void draw(self, int place) noexcept nogil
    cdef void erase(self, int place) noexcept nogil
    cdef int sampling_step(self, int count) noexcept
    cdef int fit(self, object sample, int count) except -1
    cdef Py_ssize_t nbytes(self) noexcept


cdef void project(const SketchTable* table, const double* numbers, double* outline) noexcept nogil


cdef inline bint is_due_for_fitting(int count, int fitted_at) noexcept:
    """Whether vectors that come one by one have grown to a count at which all are drawn again.

    That is a pause, so it is never taken after they were fitted with enough for outlines.
    """
    return fitted_at < OUTLINED_FROM and count >= min(4 * fitted_at, <int>OUTLINED_FROM)


cdef inline float rest_of(const SketchTable* table, double square, double outlined) noexcept nogil:
    """From the squared lengths of a vector and of its projection."""
    return sqrt(max(0.0, square * (1 + table.slack) - outlined)) + 1e-17
