cimport cython


cdef enum:
    CHUNK = 128  # numbers, which take 64 bytes: the first half in the low nibbles, the rest in the high
    MAX_DIMENSIONS = 16384

cdef struct Sketch:
    # A vector less the centre is y. Nibble n stands for (n - 7.5) * step, and all of them for y'.
    float step
    float square  # of the length of y, rounded down. It is infinite where there is no vector
    float error  # the length of y - y', rounded up

cdef struct SketchTable:
    unsigned char* nibbles  # `stride` bytes for each vector
    Sketch* at
    double* centre
    int stride
    int dimensions


@cython.final
cdef class Sketches:
    cdef SketchTable table
    cdef char* memory  # of the nibbles, before they are aligned to a cache line
    cdef int room
    cdef double* numbers  # where the caller puts a vector before `draw` or `count_toward_centre`
    cdef double* sums
    cdef float* offsets
    cdef int summed

    cdef int reserve(self, int count) except -1
    cdef void draw(self, int place) noexcept nogil
    cdef void erase(self, int place) noexcept nogil
    cdef void count_toward_centre(self) noexcept nogil
    cdef void move_centre(self) noexcept nogil
    cdef Py_ssize_t nbytes(self) noexcept
