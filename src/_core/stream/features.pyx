"""A case as a point, so that clusters of any mix of columns have a shape and a direction.

A number, a time, a rank or a place keeps its cells. A category is a point that its value hashes to,
and tags and words are the sum of such points. A long vector is folded, as in feature hashing
(Weinberger et al. 2009). Codes change when a library is loaded, so only values are hashed.
A missing cell gives NaN.
"""

cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.math cimport NAN, sqrt
from libc.stdint cimport int64_t, uint64_t

from datetime import date, time, timedelta
from enum import Enum

from dacl._core.encoding.cells cimport Form
from dacl._core.encoding.packed_column cimport PackedColumn
from dacl._core.encoding.packing cimport count_numbers, number_at, numbers_of
from dacl._core.search.asked cimport Numbers
from dacl._core.search.distances cimport CYCLIC, LINEAR, TAGS, TEXT, VECTOR, WORDS
from dacl._core.tree.layout cimport CODES, NUMBERS
from dacl._core.tree.sampling cimport scramble


cdef enum:
    CATEGORY_FEATURES = 3
    BAG_FEATURES = 16  # a hash has four bits for each
    VECTOR_FEATURES = 32

cdef double LARGEST = 1e300  # so that sums stay finite


cdef inline uint64_t with_letter(uint64_t digest, unsigned letter) noexcept:
    """One round of the FNV-1a hash."""
    return (digest ^ letter) * 0x100000001B3ULL


cdef uint64_t hash_of(object value) except? 0:
    """A hash that is the same in every process. Objects of a user's own class all have 0."""
    cdef uint64_t digest = 1
    cdef Py_ssize_t i
    if isinstance(value, str):
        for i in range(len(<str>value)):
            digest = with_letter(digest, PyUnicode_READ(PyUnicode_KIND(value), PyUnicode_DATA(value), i))
        return scramble(digest)
    if isinstance(value, Enum):
        return hash_of(value.name)
    if isinstance(value, tuple):
        for item in value:
            digest = scramble(digest + hash_of(item))
        return digest
    if isinstance(value, (bytes, date, time, timedelta)):
        return hash_of(repr(value))
    if isinstance(value, (int, float)) or type(value).__module__ in ("decimal", "fractions", "uuid"):
        return scramble(<int64_t>hash(value)) if value == value else 0
    return 0


cdef inline void add_token(uint64_t digest, double* features) noexcept:
    # Halves add up exactly, so the order of a set does not matter.
    cdef int i
    for i in range(BAG_FEATURES):
        features[i] += <int>(digest >> 4 * i & 15) - 7.5


cdef void add_words(bytes text, double* features) noexcept:
    cdef uint64_t digest = 1
    cdef unsigned char letter
    for letter in text:
        if letter >= 128 or c"0" <= letter <= c"9" or c"a" <= letter | 32 <= c"z":
            digest = with_letter(digest, letter | 32)
        elif digest != 1:
            add_token(scramble(digest), features)
            digest = 1
    if digest != 1:
        add_token(scramble(digest), features)


cdef void add_vector(bytes packed, double* features) noexcept:
    cdef Numbers numbers = numbers_of(packed, len(packed))
    cdef Py_ssize_t i
    for i in range(count_numbers(packed)):
        features[i % VECTOR_FEATURES] += number_at(numbers, i) * (<int>(scramble(i) & 2) - 1)


cdef void to_length_one(double* features, int count) noexcept:
    cdef double square = 0
    cdef int i
    for i in range(count):
        square += features[i] * features[i]
    for i in range(count if square else 0):
        features[i] /= sqrt(square)


cdef int read_entry(Column column, Source source, const double* row, dict asked, double* features) except -1:
    """A query's value is in no store, so it is taken as it was `asked`."""
    cdef Form form
    cdef int i
    for i in range(source.count):
        features[i] = 0
    if source.reading == AS_TAGS:
        for tag in column.typical(row + source.axis) if asked is None else set(asked[column.name]):
            add_token(hash_of(tag), features)
    else:
        if asked is None:
            packed = column.stored(row + source.axis)
        else:
            packed = (<PackedColumn>column).pack(asked[column.name], &form)
        if source.reading == AS_WORDS:
            add_words(packed, features)
        else:
            add_vector(packed, features)
    if source.reading != AS_VECTOR or not column.measure.scale:
        to_length_one(features, source.count)
    return 0


cdef Source source_of(Column column, int first) noexcept:
    """Its count is 0 for a column that only a user's function can compare."""
    cdef Source source = Source(AS_NUMBERS, column.axis, first, 0, 0)
    if column.measure.kind == VECTOR:
        source.reading, source.count = AS_VECTOR, VECTOR_FEATURES
    elif column.measure.kind == TAGS:
        source.reading, source.count = AS_TAGS, BAG_FEATURES
    elif column.measure.kind == WORDS or column.measure.kind == TEXT:
        source.reading, source.count = AS_WORDS, BAG_FEATURES
    elif column.content == NUMBERS or (column.closed and column.measure.kind == LINEAR):
        source.count = column.width
        source.period = column.measure.scale if column.measure.kind == CYCLIC else 0
    elif column.content == CODES:
        source.reading, source.count = AS_CATEGORY, CATEGORY_FEATURES
    return source


@cython.final
cdef class Features:
    def __cinit__(self, Schema schema not None):
        cdef Column column
        cdef Source source
        self.schema, self.layout, self.memory = schema, [], bytearray((schema.count + 1) * sizeof(Source))
        self.sources = <Source*><char*>self.memory
        for column in schema.columns:
            source = source_of(column, self.count)
            if column.compared and source.count:
                self.sources[self.source_count] = source
                self.source_count += 1
                self.count += source.count
                self.layout += [<int>source.reading, source.axis, source.count]

    cdef int read(self, const double* row, dict asked, double* features) except -1:
        """Fill in the features of a case's row, or of a query's row and what it `asked`."""
        cdef const Source* source
        cdef const double* cells
        cdef double* own
        cdef uint64_t digest
        cdef int number, i
        for number in range(self.source_count):
            source = &self.sources[number]
            cells, own = row + source.axis, features + source.first
            # A category that no case has has a negative code.
            if cells[0] != cells[0] or (source.reading == AS_CATEGORY and cells[0] < 0):
                for i in range(source.count):
                    own[i] = NAN
            elif source.reading == AS_NUMBERS:
                for i in range(source.count):
                    own[i] = max(-LARGEST, min(cells[i], LARGEST))
            elif source.reading == AS_CATEGORY:
                digest = hash_of(column_of(self, source).stored(cells))
                for i in range(CATEGORY_FEATURES):
                    own[i] = (digest >> 16 * i & 0xFFFF) / 65536.0
            else:
                read_entry(column_of(self, source), source[0], row, asked, own)
        return 0
