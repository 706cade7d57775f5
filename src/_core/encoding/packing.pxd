from libc.stdint cimport uint32_t

from dacl._core.search.asked cimport Numbers


# What a packed value comes back as. These are in the order of their forms in cells.pxd.
cdef enum Container:
    AS_TEXT
    AS_FLOAT32_ARRAY
    AS_FLOAT64_ARRAY
    AS_LIST
    AS_TUPLE
    AS_TAG_SET
    AS_TAG_FROZENSET
    AS_TAG_LIST
    AS_TAG_TUPLE
    AS_TAG_ARRAY

cdef enum:  # the first byte of a packed tag
    TEXT_TAG = 115
    WHOLE_TAG = 105

cdef struct PackedTag:
    const char* data
    uint32_t size


cdef bytes pack_text(object text)
cdef str unpack_text(const char* data, Py_ssize_t size)
cdef bytes pack_numbers(object value, Container* container)
cdef bytes pack_pair(double first, double second)
cdef Py_ssize_t count_numbers(bytes packed) except -1
cdef bytes pack_tag(object tag)
cdef object unpack_tag(const char* data, Py_ssize_t size)
cdef Py_ssize_t read_tag(bytes packed, Py_ssize_t start, PackedTag* tag) except -1
cdef object unpack(bytes packed, Container container)


cdef inline Numbers numbers_of(const char* packed, Py_ssize_t size) noexcept nogil:
    return Numbers(packed, packed[size - 1])


cdef inline double number_at(Numbers numbers, Py_ssize_t i) noexcept nogil:
    return (<const float*>numbers.data)[i] if numbers.size == 4 else (<const double*>numbers.data)[i]
