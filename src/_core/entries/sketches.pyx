"""Vectors at four bits a number, each with the length of its rounding error.

Reading a sketch takes an eighth of the time of reading float32, and bounds the distance to its vector
with no chance involved: search/vector_bounds.pxi has the argument. Sketches are taken about a centre,
since the embeddings of many models crowd into a narrow cone.

Real embeddings also vary mostly along their principal axes. An outline is the sketch of a vector's part
along those alone, with the length of the rest. It is a third as long, and rules out nearly as much.

None of this affects any answer, only how many vectors must be measured exactly.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdlib cimport calloc, free
from libc.string cimport memmove, memset

import numpy as np

from dacl._core.entries.pool cimport resized
from dacl._core.simd.clones cimport wide_void

# Sixteen even levels lose least of a normal distribution at this step (Max 1960).
cdef float STEP_IN_DEVIATIONS = 0.335
# Outlines that hold less of the vectors' variance would rule out too few.
cdef double LEAST_OUTLINED_SHARE = 0.7

cdef enum:
    MOST_OUTLINED = 2048  # dimensions. Finding the axes of more would take seconds
    MOST_SAMPLED = 4096  # vectors
    MOST_SAMPLED_NUMBERS = 1 << 23
    ITERATIONS = 6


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
        offsets[i] = numbers[i]
    memset(squares, 0, sizeof(squares))
    memset(largest, 0, sizeof(largest))
    for i in range(0, padded, 16):
        for lane in range(16):
            squares[lane] += offsets[i + lane] * offsets[i + lane]
            largest[lane] = max(largest[lane], <float>fabs(offsets[i + lane]))
    for lane in range(16):
        square, widest = square + squares[lane], max(widest, largest[lane])
    if not square < 1e30:
        table.at[place] = Sketch(0, 0, INFINITY, 0)  # float32 cannot tell how far this one is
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
    error = sqrt(error) * 1.0002 + sqrt(square) * 1e-6 + 1e-17
    table.at[place] = Sketch(step, square * 0.9998, error, 0)


cdef wide_void add_projections(
    const float* axes, int count, int width, const double* numbers, double* outline
) noexcept nogil:
    cdef float sums[CHUNK]
    cdef float number
    cdef Py_ssize_t first, i, axis
    for first in range(0, width, 128):
        memset(sums, 0, sizeof(sums))
        for i in range(count):
            number = numbers[i]
            for axis in range(128):
                sums[axis] += number * axes[i * width + first + axis]
        for axis in range(128):
            outline[first + axis] = sums[axis]


cdef void project(const SketchTable* table, const double* numbers, double* outline) noexcept nogil:
    """The parts along the table's axes of a vector less the centre."""
    add_projections(table.axes, table.dimensions, table.outlines.dimensions, numbers, outline)


cdef object orthonormal(object columns):
    """Gram and Schmidt's result, by Cholesky's method. `qr` takes seconds when the cores are all busy."""
    return columns @ np.linalg.inv(np.linalg.cholesky(columns.T @ columns)).T


cdef object principal_axes(object offsets):
    """Orthonormal axes that hold most of a sample's variance, or None if there are no few such.

    They are found by subspace iteration, as in Halko, Martinsson and Tropp (2011).
    """
    cdef int dimensions = offsets.shape[1], width = 2 * CHUNK if dimensions >= 6 * CHUNK else CHUNK
    # At one length, no odd vector has more say than the others.
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    directions = np.nan_to_num(offsets / lengths, posinf=0, neginf=0).astype(np.float32)
    scatter, rng = (directions.T @ directions).astype(np.float64), np.random.default_rng(0)
    total = np.trace(scatter)
    if not total > 0:
        return None
    # A little variance along every axis keeps the columns far enough from being dependent.
    widened = scatter + np.eye(dimensions) * total * 1e-5
    axes = orthonormal(rng.normal(size=(dimensions, width)))
    for _turn in range(ITERATIONS):
        axes = orthonormal(widened @ axes)
    held = np.cumsum((axes * (scatter @ axes)).sum(0))
    for count in range(CHUNK, width + 1, CHUNK):
        if held[count - 1] > LEAST_OUTLINED_SHARE * total:
            # A turn at random evens out the axes' variances, so that one step suits them all. The second
            # pass leaves them orthonormal to the last digits, as the bounds need.
            turned = orthonormal(orthonormal(axes[:, :count] @ rng.normal(size=(count, count))))
            return np.ascontiguousarray(turned, np.float32)
    return None


@cython.final
cdef class Sketches:
    def __cinit__(self, int dimensions):
        cdef int padded = (dimensions + CHUNK - 1) // CHUNK * CHUNK
        self.table.dimensions, self.table.stride = dimensions, padded // 2
        self.numbers = <double*>calloc(3 * padded, sizeof(double))
        if self.numbers == NULL:
            raise MemoryError()
        self.table.centre, self.offsets = self.numbers + padded, <float*>(self.numbers + 2 * padded)

    def __dealloc__(self):
        free(self.numbers)
        free(self.memory)
        free(self.table.at)

    cdef Py_ssize_t nbytes(self) noexcept:
        cdef Py_ssize_t own = <Py_ssize_t>self.room * (self.table.stride + sizeof(Sketch))
        if self.outlines is None:
            return own
        return own + self.outlines.nbytes() + 4 * self.axes.shape[0] * self.axes.shape[1]

    cdef int reserve(self, int count) except -1:
        return self.grow(count + count // 16 + 8) if count > self.room else 0

    cdef int grow(self, int room) except -1:
        cdef int place
        if self.outlines is not None:
            self.outlines.grow(room)
        cdef Py_ssize_t padding = <char*>self.table.nibbles - self.memory
        self.table.at = <Sketch*>resized(self.table.at, room * sizeof(Sketch))
        # A search reads four rows at a time, and so up to three past the last.
        self.memory = <char*>resized(self.memory, <size_t>(room + 3) * self.table.stride + 64)
        self.table.nibbles = <unsigned char*>((<size_t>self.memory + 63) & ~<size_t>63)
        if <char*>self.table.nibbles != self.memory + padding:
            memmove(self.table.nibbles, self.memory + padding, <size_t>self.room * self.table.stride)
        for place in range(self.room, room):
            self.table.at[place] = Sketch(0, INFINITY, 0, 0)
        self.room = room
        return 0

    cdef void draw(self, int place) noexcept nogil:
        cdef int i
        for i in range(self.table.dimensions):
            self.numbers[i] -= self.table.centre[i]
        draw_sketch(&self.table, self.numbers, self.offsets, place)
        if self.outlines is None:
            return
        cdef Sketch whole = self.table.at[place]
        cdef Sketch* outline = &self.outlines.table.at[place]
        outline[0] = whole
        if whole.error < INFINITY:
            project(&self.table, self.numbers, self.outlines.numbers)
            self.outlines.draw(place)
            outline.rest = rest_of(&self.table, whole.square / 0.9998, outline.square)
            outline.square = whole.square

    cdef void erase(self, int place) noexcept nogil:
        self.table.at[place] = Sketch(0, INFINITY, 0, 0)
        if self.outlines is not None:
            self.outlines.erase(place)

    cdef int sampling_step(self, int count) noexcept:
        """To `fit` so many vectors, one in this many is enough."""
        return 1 + count // min(<int>MOST_SAMPLED + 1, MOST_SAMPLED_NUMBERS // self.table.dimensions)

    cdef int fit(self, object sample, int count) except -1:
        """Suit the centre and the axes to a sample of `count` vectors. Each must then be drawn again."""
        cdef const double[::1] centre
        cdef Sketches outlines = None
        cdef int i
        if len(sample) == 0:
            return 0
        with np.errstate(all="ignore"):
            centre, axes = sample.mean(0), None
            if count >= OUTLINED_FROM and 2 * CHUNK <= self.table.dimensions <= MOST_OUTLINED:
                axes = principal_axes(sample - centre.base)
        if axes is not None:
            outlines = Sketches(axes.shape[1])
            outlines.grow(self.room)
        self.axes, self.outlines, self.table.outlines = axes, outlines, NULL
        for i in range(self.table.dimensions):
            self.table.centre[i] = centre[i]
        if outlines is not None:
            self.table.outlines, self.table.axes = &outlines.table, &self.axes[0, 0]
            # Each part of a projection is a float32 sum with a term for each dimension.
            self.table.slack = 3 * sqrt(outlines.table.dimensions) * (self.table.dimensions + 16) * 6e-8
        return 0
