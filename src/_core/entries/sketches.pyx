"""Vectors at four bits a number, each with the length of its rounding error.

Reading a sketch takes an eighth of the time of reading float32, and bounds the distance to its vector
with no chance involved: search/vector_bounds.pxi has the argument. Sketches are taken about a centre,
since the embeddings of many models crowd into a narrow cone. Neither they nor the centre affect any
answer, only how many vectors must be measured exactly.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdlib cimport calloc, free
from libc.string cimport memmove, memset

from dacl._core.entries.pool cimport resized
from dacl._core.simd.clones cimport wide_void

# Sixteen even levels lose least of a normal distribution at this step (Max 1960).
cdef float STEP_IN_DEVIATIONS = 0.335


cdef inline float level_of(float number, float per_step) noexcept nogil:
    return <int>min(max(number * per_step + <float>8, <float>0), <float>15)


cdef wide_void measure_error(
    const float* offsets, int count, float step, float* error
) noexcept nogil:
    """`count` is a multiple of 16."""
    cdef float sums[16]
    cdef float gap, per_step = 1 / step
    cdef int i, lane
    memset(sums, 0, sizeof(sums))
    for i in range(0, count, 16):
        for lane in range(16):
            gap = offsets[i + lane] - (level_of(offsets[i + lane], per_step) - <float>7.5) * step
            sums[lane] += gap * gap
    error[0] = 0
    for lane in range(16):
        error[0] += sums[lane]


cdef wide_void draw_sketch(
    const SketchTable* table, const double* numbers, float* offsets, int place
) noexcept nogil:
    cdef unsigned char* nibbles = table.nibbles + <size_t>place * table.stride
    cdef int count = table.dimensions, padded = (count + 15) & ~15, i, lane
    cdef float squares[16]
    cdef float largest[16]
    cdef float square = 0, widest = 0, step, error, other_error, per_step
    for i in range(count):
        offsets[i] = numbers[i] - table.centre[i]
    memset(squares, 0, sizeof(squares))
    memset(largest, 0, sizeof(largest))
    for i in range(0, padded, 16):
        for lane in range(16):
            squares[lane] += offsets[i + lane] * offsets[i + lane]
            largest[lane] = max(largest[lane], <float>fabs(offsets[i + lane]))
    for lane in range(16):
        square, widest = square + squares[lane], max(widest, largest[lane])
    if not square < 1e30:
        table.at[place] = Sketch(0, 0, INFINITY)  # float32 cannot tell how far this one is
        return
    step = max(STEP_IN_DEVIATIONS * <float>sqrt(square / count), <float>1e-18)
    measure_error(offsets, padded, step, &error)
    if widest > 15 * step:  # a few large numbers may be served better by levels that reach them
        measure_error(offsets, padded, widest / <float>7.5, &other_error)
        if other_error < error:
            step, error = widest / <float>7.5, other_error
    per_step = 1 / step
    for i in range(0, 2 * table.stride, 128):
        for lane in range(64):
            nibbles[i // 2 + lane] = (
                <int>level_of(offsets[i + lane], per_step)
                | <int>level_of(offsets[i + 64 + lane], per_step) << 4
            )
    # The margins are far more than float32 can have lost in sums of up to MAX_DIMENSIONS terms.
    table.at[place] = Sketch(step, square * 0.9998, sqrt(error) * 1.0002 + sqrt(square) * 1e-6 + 1e-17)


@cython.final
cdef class Sketches:
    def __cinit__(self, int dimensions):
        cdef int padded = (dimensions + CHUNK - 1) // CHUNK * CHUNK
        self.table.dimensions, self.table.stride = dimensions, padded // 2
        self.numbers = <double*>calloc(4 * padded, sizeof(double))
        if self.numbers == NULL:
            raise MemoryError()
        self.sums, self.table.centre = self.numbers + padded, self.numbers + 2 * padded
        self.offsets = <float*>(self.numbers + 3 * padded)

    def __dealloc__(self):
        free(self.numbers)
        free(self.memory)
        free(self.table.at)

    cdef Py_ssize_t nbytes(self) noexcept:
        return <Py_ssize_t>self.room * (self.table.stride + sizeof(Sketch))

    cdef int reserve(self, int count) except -1:
        if count <= self.room:
            return 0
        cdef int room = count + count // 8 + 8, place
        cdef Py_ssize_t padding = <char*>self.table.nibbles - self.memory
        self.table.at = <Sketch*>resized(self.table.at, room * sizeof(Sketch))
        self.memory = <char*>resized(self.memory, <size_t>room * self.table.stride + 64)
        self.table.nibbles = <unsigned char*>((<size_t>self.memory + 63) & ~<size_t>63)
        if <char*>self.table.nibbles != self.memory + padding:
            memmove(self.table.nibbles, self.memory + padding, <size_t>self.room * self.table.stride)
        for place in range(self.room, room):
            self.erase(place)
        self.room = room
        return 0

    cdef void draw(self, int place) noexcept nogil:
        draw_sketch(&self.table, self.numbers, self.offsets, place)

    cdef void erase(self, int place) noexcept nogil:
        self.table.at[place] = Sketch(0, INFINITY, 0)

    cdef void count_toward_centre(self) noexcept nogil:
        cdef int i
        self.summed += 1
        for i in range(self.table.dimensions):
            self.sums[i] += self.numbers[i]

    cdef void move_centre(self) noexcept nogil:
        """Move it to the mean of the vectors counted since it last moved. Each must then be drawn again."""
        cdef int i
        for i in range(self.table.dimensions):
            self.table.centre[i], self.sums[i] = self.sums[i] / max(1, self.summed), 0
        self.summed = 0
