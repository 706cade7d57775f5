"""A column of vectors. Each is stored whole, to be measured exactly, and as a sketch, to be ruled out."""

cimport cython
from libc.math cimport NAN, isfinite, sqrt
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.cells cimport FIRST_PACKED, FLOAT32_ARRAY, NUMBER_TUPLE, Form
from dacl._core.encoding.column cimport Mean, add_exactly
from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.packed_column cimport PackedColumn
from dacl._core.encoding.packing cimport (
    AS_LIST, Container, count_numbers, number_at, numbers_of, pack_numbers, unpack,
)
from dacl._core.encoding.whole_column cimport Cells
from dacl._core.entries.entries cimport Entries
from dacl._core.entries.pool cimport resized
from dacl._core.entries.sketches cimport MAX_DIMENSIONS, Sketches, is_due_for_fitting
from dacl._core.search.asked cimport Asked, AskedVector, Callback, Numbers
from dacl._core.simd.clones cimport wide_void
from dacl._core.tree.layout cimport Store


cdef enum:
    MEANS_SKETCHED_FROM = 32  # meta-cases. Fewer are measured about as quickly

cdef double LEAST_SQUARE = 1e-100  # of a mean that can be scaled to length 1 for a sketch

cdef struct Products:
    double dot  # or the squared distance
    double square  # of the second vector


cdef inline void add_products(
    Numbers a, int a_size, Numbers b, int b_size, int count, bint euclidean, Products* products
) noexcept nogil:
    """Sixteen sums side by side, added up in a fixed order, give the same bits on every processor."""
    cdef double dots[16]
    cdef double squares[16]
    cdef double x, y
    cdef Py_ssize_t i, lane, whole = count & ~15
    a.size, b.size = a_size, b_size
    for lane in range(16):
        dots[lane] = squares[lane] = 0
    for i in range(0, whole, 16):
        for lane in range(16):
            x, y = number_at(a, i + lane), number_at(b, i + lane)
            dots[lane] += (x - y) * (x - y) if euclidean else x * y
            squares[lane] += 0 if euclidean else y * y
    for i in range(whole, count):
        x, y = number_at(a, i), number_at(b, i)
        dots[i - whole] += (x - y) * (x - y) if euclidean else x * y
        squares[i - whole] += y * y
    for lane in range(8):
        dots[lane], squares[lane] = dots[lane] + dots[lane + 8], squares[lane] + squares[lane + 8]
    products[0] = Products(0, 0)
    for lane in range(8):
        products[0] = Products(products.dot + dots[lane], products.square + squares[lane])


cdef inline void add_by_size(
    Numbers a, Numbers b, int count, bint euclidean, Products* products
) noexcept nogil:
    # Constant sizes give each combination a loop of its own.
    if a.size == 4 and b.size == 4:
        add_products(a, 4, b, 4, count, euclidean, products)
    elif a.size == 4:
        add_products(a, 4, b, 8, count, euclidean, products)
    elif b.size == 4:
        add_products(a, 8, b, 4, count, euclidean, products)
    else:
        add_products(a, 8, b, 8, count, euclidean, products)


cdef wide_void multiply(Numbers a, Numbers b, int count, bint euclidean, Products* products) noexcept nogil:
    if euclidean:
        add_by_size(a, b, count, True, products)
    else:
        add_by_size(a, b, count, False, products)


cdef inline double square_of(Numbers numbers, int count) noexcept nogil:
    cdef Products products
    multiply(numbers, numbers, count, False, &products)
    return products.square


@cython.final
cdef class VectorOperand(Operand):
    cdef AskedVector asked
    cdef VectorColumn column
    cdef Sketches sketches, mean_sketches
    cdef bytes packed  # the numbers, unless they are stored ones


cdef double vector_distance(const void* context, double cell) noexcept nogil:
    cdef const AskedVector* asked = &(<VectorOperand>context).asked
    cdef Products products
    if asked.sketches.dimensions != (<VectorOperand>context).column.dimensions:
        return 1
    multiply(
        asked.numbers, (<VectorOperand>context).column.numbers_at(cell), asked.sketches.dimensions,
        asked.span != 0, &products,
    )
    if asked.span:
        return min(1.0, sqrt(products.dot) / asked.span)
    cdef double lengths = sqrt(asked.square * products.square)
    # Only the mean of a meta-case can have no direction.
    return min(1.0, max(0.0, (1 - products.dot / lengths) / 2)) if lengths else 0.5


cdef class VectorColumn(PackedColumn):
    """Its first vector fixes the length. The cell of a meta-case's mean is negative."""

    cdef int dimensions  # or 0 while it has no vector
    cdef Sketches sketches
    cdef int fitted_at  # how many vectors there were when the sketches were last all drawn
    cdef bint drawing_later  # whether a table is coming in, after which they will be
    cdef void** means  # each VectorMean, or NULL at a vacant place
    cdef int mean_room
    cdef Sketches mean_sketches  # by place, or None

    def __cinit__(self):
        self.sketches = Sketches(1)

    def __dealloc__(self):
        free(self.means)

    cdef inline Numbers numbers_at(self, double cell) noexcept nogil:
        if cell < 0:
            return Numbers(<const char*>(<VectorMean>self.means[<int>(-1 - cell)]).numbers, 8)
        return numbers_of(self.entries.table.at[<int>cell].data, self.entries.table.at[<int>cell].size)

    cdef bint takes(self, Form form) noexcept:
        return FLOAT32_ARRAY <= form <= NUMBER_TUPLE

    cdef bytes pack(self, object value, Form* form):
        cdef Container container
        cdef bytes packed = pack_numbers(value, &container)
        if packed is None and getattr(value, "ndim", 1) > 1:
            raise self.problem(f"an array of the shape {value.shape} is not a vector, which has one axis")
        if packed is None:
            raise self.refusal(value, "is not a vector: give a 1-D array or a list of numbers")
        form[0] = <Form>(FIRST_PACKED + container)
        return packed

    cdef double check(self, bytes packed) except -1:
        """Refuse what cannot be compared, and return its squared length."""
        cdef Py_ssize_t count = count_numbers(packed), i
        cdef Numbers numbers = numbers_of(packed, len(packed))
        if not 0 < count <= MAX_DIMENSIONS:
            raise self.problem(f"a vector has from 1 to {MAX_DIMENSIONS:,} numbers, not {count:,}")
        if count != self.dimensions != 0:
            raise self.problem(f"its vectors have {self.dimensions:,} numbers, but this has {count:,}")
        cdef double square = square_of(numbers, count)
        # Within these bounds, the product of two squared lengths neither overflows nor vanishes.
        if square < 1e150 and (square > 1e-150 or self.measure.scale):
            return square
        for i in range(count):
            if not isfinite(number_at(numbers, i)):
                raise self.problem(f"a vector must be finite, but has {number_at(numbers, i)} at place {i}")
        if not any(unpack(packed, AS_LIST)):
            raise self.problem("a vector of zeros has no direction; use None for a missing one")
        raise self.problem("the length of a vector must be from 1e-75 to 1e75")

    cdef object problem(self, str text):
        return ValueError(f"column {self.name!r}: {text}")

    cdef double acquire(self, bytes packed, Form form) except -1:
        self.check(packed)
        if self.dimensions == 0:
            self.sketches, self.fitted_at, self.mean_sketches = Sketches(count_numbers(packed)), 0, None
        return PackedColumn.acquire(self, packed, form)

    cdef double cell_of(self, object value) except? -1:
        cdef Form form
        self.check(self.pack(value, &form))
        return PackedColumn.cell_of(self, value)

    cdef int opened(self, int code) except -1:
        self.dimensions = self.sketches.table.dimensions
        self.sketches.reserve(code + 1)
        if self.drawing_later:
            return 0
        if is_due_for_fitting(self.entries.live, self.fitted_at):
            self.draw_all()
        else:
            self.draw(code)
        return 0

    cdef int closed_entry(self, int code) except -1:
        if code < self.sketches.room:
            self.sketches.erase(code)
        if self.entries.live == 1:
            self.dimensions = 0
        return 0

    cdef void copy_numbers(self, double cell, double* target) noexcept nogil:
        """A vector as it counts in sketches and means: under the cosine, at length 1."""
        cdef Numbers numbers = self.numbers_at(cell)
        cdef double square = 1 if self.measure.scale else square_of(numbers, self.dimensions)
        cdef double scale = 1 / sqrt(square) if cell >= 0 or square > LEAST_SQUARE else NAN
        cdef int i
        for i in range(self.dimensions):
            target[i] = number_at(numbers, i) * scale

    cdef void draw(self, int code) noexcept nogil:
        self.copy_numbers(code, self.sketches.numbers)
        self.sketches.draw(code)

    cdef int draw_mean(self, int place) except -1:
        if self.mean_sketches is None:
            return self.draw_means() if self.mean_room >= MEANS_SKETCHED_FROM else 0
        self.copy_numbers(-1 - place, self.mean_sketches.numbers)
        self.mean_sketches.draw(place)
        return 0

    cdef int draw_means(self) except -1:
        """Sketch every mean, about the centre of the cases' sketches."""
        cdef Sketches sketches = Sketches(self.dimensions)
        cdef int place
        sketches.reserve(self.mean_room)
        memcpy(sketches.table.centre, self.sketches.table.centre, self.dimensions * sizeof(double))
        self.mean_sketches = sketches
        for place in range(self.mean_room):
            if self.means[place] != NULL and (<VectorMean>self.means[place]).is_current():
                self.draw_mean(place)
        return 0

    cdef object sample(self):
        cdef int code, count = 0, step = self.sketches.sampling_step(self.entries.table.count)
        cdef double[:, ::1] sample = np.empty((self.entries.table.count // step + 1, self.dimensions))
        for code in range(0, self.entries.table.count, step):
            if self.entries.table.at[code].data != NULL:
                self.copy_numbers(code, &sample[count, 0])
                count += 1
        return sample.base[:count]

    cdef int draw_all(self) except -1:
        cdef int code
        self.fitted_at, self.mean_sketches = self.entries.live, None
        try:
            return self.sketches.fit(self.sample(), self.entries.live)
        finally:
            with nogil:
                for code in range(self.entries.table.count):
                    if self.entries.table.at[code].data != NULL:
                        self.draw(code)

    cdef int end_table(self) except -1:
        if not self.drawing_later:
            return 0
        self.drawing_later = False
        return self.draw_all() if self.dimensions else 0

    cdef int put_list(self, Store* store, int first, list values, list originals) except -1:
        self.drawing_later = len(values) > self.entries.live
        try:
            return PackedColumn.put_list(self, store, first, values, originals)
        finally:
            self.end_table()

    cdef int put_cells(self, Store* store, int first, Cells cells, list originals) except -1:
        self.drawing_later = len(cells) > self.entries.live
        try:
            return PackedColumn.put_cells(self, store, first, cells, originals)
        finally:
            self.end_table()

    cdef VectorOperand operand_for(self, Numbers numbers, double square):
        cdef VectorOperand operand = VectorOperand.__new__(VectorOperand)
        operand.column, operand.sketches, operand.pointer = self, self.sketches, &operand.asked
        operand.asked.head = Asked(Callback(vector_distance, <void*>operand), &self.entries.table, True)
        operand.asked.sketches, operand.asked.numbers = &self.sketches.table, numbers
        operand.asked.square, operand.asked.span = square, self.measure.scale
        if self.mean_sketches is not None and self.dimensions and square > LEAST_SQUARE:
            operand.mean_sketches = self.mean_sketches
            operand.asked.mean_sketches, operand.asked.mean_count = &self.mean_sketches.table, self.mean_room
        return operand

    cdef Operand operand(self, object value, const double* cells, list errors, bint alone):
        cdef Form form
        cdef bytes packed = self.pack(value, &form)
        cdef VectorOperand operand = self.operand_for(numbers_of(packed, len(packed)), self.check(packed))
        operand.packed = packed
        if self.dimensions == 0:
            # No case has a vector, and the old sketches may be of another length.
            operand.asked.head.entries, operand.sketches = &NO_ENTRIES.table, Sketches(count_numbers(packed))
            operand.asked.sketches = &operand.sketches.table
        return operand

    cdef Operand stored_operand(self, const double* cells, list errors, bint alone):
        cdef Numbers numbers = self.numbers_at(cells[0])
        return self.operand_for(numbers, square_of(numbers, self.dimensions))

    cdef object typical(self, const double* cells):
        cdef Numbers numbers = self.numbers_at(cells[0])
        return np.array([number_at(numbers, i) for i in range(self.dimensions)])

    cdef Mean new_mean(self):
        return VectorMean(self)

    cdef Py_ssize_t nbytes(self) noexcept:
        return PackedColumn.nbytes(self) + self.sketches.nbytes()


cdef Entries NO_ENTRIES = Entries(False)


cdef wide_void add_to_mean(
    double* mean, Py_ssize_t dimensions, const double* numbers, double sign, double share
) noexcept nogil:
    cdef double* high = mean + dimensions
    cdef double* low = high + dimensions
    cdef Py_ssize_t i
    for i in range(dimensions):
        add_exactly(high + i, low + i, sign * numbers[i])
        mean[i] = high[i] * share


@cython.final
@cython.no_gc_clear
cdef class VectorMean(Mean):
    """The mean of some vectors. Its sums have twice the digits of float64, as those of a Centre do."""

    cdef VectorColumn column
    cdef int place  # among the column's means
    cdef int count
    cdef int dimensions
    cdef double* numbers  # the mean, then the high and the low parts of the sums, then room for a vector

    def __cinit__(self, VectorColumn column not None):
        while self.place < column.mean_room and column.means[self.place] != NULL:
            self.place += 1
        if self.place == column.mean_room:
            if column.mean_sketches is not None:
                column.mean_sketches.reserve(self.place + 1)
            column.means = <void**>resized(column.means, (self.place + 1) * sizeof(void*))
            column.mean_room += 1
        self.column, column.means[self.place] = column, <void*>self
        self.begin(0)

    def __dealloc__(self):
        free(self.numbers)
        if self.column is not None:
            self.column.means[self.place] = NULL

    cdef int begin(self, int dimensions) except -1:
        cdef double* numbers = <double*>calloc(4 * dimensions + 1, sizeof(double))
        if numbers == NULL:
            raise MemoryError()
        free(self.numbers)
        self.numbers, self.dimensions = numbers, dimensions
        return 0

    cdef inline bint is_current(self) noexcept:
        return self.count > 0 and self.dimensions == self.column.dimensions

    cdef double cell(self) except? -1:
        """Call this after each change."""
        if self.is_current():
            self.column.draw_mean(self.place)
        return -1 - self.place if self.count else NAN

    cdef void add_sums(self, const double* numbers, int sign, int count) noexcept:
        self.count += count
        add_to_mean(self.numbers, self.dimensions, numbers, sign, 1.0 / max(1, self.count))

    cdef double add(self, const double* cells, int sign) except? -1:
        if self.count == 0:
            self.begin(self.column.dimensions)
        self.column.copy_numbers(cells[0], self.numbers + 3 * self.dimensions)
        self.add_sums(self.numbers + 3 * self.dimensions, sign, sign)
        return self.cell()

    cdef double absorb(self, Mean given) except? -1:
        cdef VectorMean other = <VectorMean?>given
        if other.count == 0:
            return self.cell()
        if self.count == 0:
            self.begin(other.dimensions)
        self.add_sums(other.numbers + 2 * other.dimensions, 1, 0)
        self.add_sums(other.numbers + other.dimensions, 1, other.count)
        return self.cell()
