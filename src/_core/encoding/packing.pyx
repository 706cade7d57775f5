"""Texts, vectors and tags as strings of bytes, in which they are stored, matched and saved.

    text      UTF-8, with lone surrogates passed through
    numbers   float32 if that loses nothing and otherwise float64, and then a byte of 4 or 8
    tags      for each a uint32 size, and then "s" and a text, or "i" and an int64
"""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsEncodedString, PyUnicode_DecodeUTF8
from libc.string cimport memcpy

import numbers
from collections.abc import Mapping, Set

import numpy as np

cnp.import_array()

cdef tuple NOT_SEQUENCES = (str, bytes, Mapping, Set, numbers.Number)


cdef bytes pack_text(object text):
    return PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass")


cdef str unpack_text(const char* data, Py_ssize_t size):
    return PyUnicode_DecodeUTF8(<char*>data, size, "surrogatepass")


cdef bytes room_for(Py_ssize_t count, int size):
    cdef bytes packed = PyBytes_FromStringAndSize(NULL, count * size + 1)
    PyBytes_AS_STRING(packed)[count * size] = size
    return packed


cdef bytes narrowed(bytes packed, Py_ssize_t count):
    """float64 as float32 if they are the same numbers, so that equal vectors have equal bytes."""
    cdef double* wide = <double*>PyBytes_AS_STRING(packed)
    cdef Py_ssize_t i
    for i in range(count):
        wide[i] += 0.0  # -0.0 becomes 0.0
    for i in range(count):
        if not (-3e38 < wide[i] < 3e38 and <double><float>wide[i] == wide[i]):
            return packed
    cdef bytes result = room_for(count, 4)
    for i in range(count):
        (<float*>PyBytes_AS_STRING(result))[i] = <float>wide[i]
    return result


cdef bytes pack_plain_sequence(object values):
    """A list or tuple of Python floats, or None if it has anything else."""
    cdef Py_ssize_t count = len(values), i = 0
    cdef bytes packed = room_for(count, 8)
    for value in values:
        if type(value) is not float or i == count:
            return None
        (<double*>PyBytes_AS_STRING(packed))[i] = <double>value
        i += 1
    return narrowed(packed, count) if i == count else None


cdef object as_numbers(object value):
    """Any other sequence as an array of float32 or float64, or None if it is not one of numbers."""
    if isinstance(value, NOT_SEQUENCES) or np.ma.is_masked(value):
        return None
    try:
        array = np.asarray(value)
        if array.dtype == object and not any([isinstance(each, (str, bytes)) for each in array.flat]):
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    if array.ndim != 1 or array.dtype.kind not in "fiub":
        return None
    return np.require(array, np.float32 if array.dtype.char in "ef" else np.float64, "CA")


cdef bytes pack_numbers(object value, Container* container):
    """A sequence of numbers, or None if it is no such thing."""
    cdef bytes packed = None
    cdef bint is_plain = type(value) is list or type(value) is tuple
    if is_plain:
        container[0], packed = AS_LIST if type(value) is list else AS_TUPLE, pack_plain_sequence(value)
    if packed is not None:
        return packed
    if not (
        cnp.PyArray_CheckExact(value) and cnp.PyArray_NDIM(value) == 1 and cnp.PyArray_ISCARRAY_RO(value)
        and cnp.PyArray_TYPE(value) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64)
    ):
        value = as_numbers(value)
        if value is None:
            return None
    cdef Py_ssize_t count = cnp.PyArray_DIM(value, 0), i
    cdef int size = cnp.PyArray_ITEMSIZE(value)
    if not is_plain:
        container[0] = AS_FLOAT32_ARRAY if size == 4 else AS_FLOAT64_ARRAY
    packed = room_for(count, size)
    if size == 8:
        memcpy(PyBytes_AS_STRING(packed), cnp.PyArray_DATA(value), 8 * count)
        return narrowed(packed, count)
    cdef float* target = <float*>PyBytes_AS_STRING(packed)
    cdef const float* source = <const float*>cnp.PyArray_DATA(value)
    for i in range(count):
        target[i] = source[i] + <float>0
    return packed


cdef bytes pack_pair(double first, double second):
    cdef bytes packed = room_for(2, 8)
    (<double*>PyBytes_AS_STRING(packed))[0], (<double*>PyBytes_AS_STRING(packed))[1] = first, second
    return narrowed(packed, 2)


cdef Py_ssize_t count_numbers(bytes packed) except -1:
    cdef Py_ssize_t size = len(packed) - 1
    if size < 0 or packed[size] not in (4, 8) or size % <int>packed[size]:
        raise ValueError("these bytes are not packed numbers")
    return size // <int>packed[size]


cdef object unpack_numbers(bytes packed, Container container):
    cdef cnp.npy_intp count = count_numbers(packed), i
    cdef Numbers source = numbers_of(packed, len(packed))
    if container == AS_LIST or container == AS_TUPLE:
        listed = [number_at(source, i) for i in range(count)]
        return listed if container == AS_LIST else tuple(listed)
    cdef bint is_narrow = container == AS_FLOAT32_ARRAY and source.size == 4
    cdef int dtype = cnp.NPY_FLOAT32 if is_narrow else cnp.NPY_FLOAT64
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(1, &count, dtype, 0)
    if is_narrow:
        memcpy(cnp.PyArray_DATA(array), source.data, 4 * count)
    else:
        for i in range(count):
            (<double*>cnp.PyArray_DATA(array))[i] = number_at(source, i)
    return array


cdef bytes pack_tag(object tag):
    """A tag that equals a text or a whole number, without its size; otherwise None."""
    cdef char whole[9]
    cdef long long number
    cdef int overflow
    if isinstance(tag, str):
        return b"s" + pack_text(tag)
    if type(tag) is not int:
        if not isinstance(tag, (numbers.Number, np.bool_)) or isinstance(tag, (complex, np.timedelta64)):
            return None
        if not -2 ** 63 <= tag < 2 ** 63 or int(tag) != tag:
            return None
        tag = int(tag)
    number = PyLong_AsLongLongAndOverflow(tag, &overflow)
    whole[0] = WHOLE_TAG
    memcpy(whole + 1, &number, 8)
    return None if overflow else whole[:9]


cdef object unpack_tag(const char* data, Py_ssize_t size):
    cdef long long number
    if data[0] == TEXT_TAG:
        return unpack_text(data + 1, size - 1)
    memcpy(&number, data + 1, 8)
    return number


cdef Py_ssize_t read_tag(bytes packed, Py_ssize_t start, PackedTag* tag) except -1:
    """Point to the tag at some place in packed ones, and return the place of the next."""
    cdef Py_ssize_t left = len(packed) - start - 4
    if left > 0:
        memcpy(&tag.size, PyBytes_AS_STRING(packed) + start, 4)
        tag.data = PyBytes_AS_STRING(packed) + start + 4
        if 0 < tag.size <= left and (tag.data[0] == TEXT_TAG or (tag.data[0] == WHOLE_TAG and tag.size == 9)):
            return start + 4 + tag.size
    raise ValueError("these bytes are not packed tags")


cdef object unpack(bytes packed, Container container):
    cdef PackedTag tag
    cdef Py_ssize_t start = 0
    if packed is None:
        raise ValueError("a packed value is missing")
    if container == AS_TEXT:
        return unpack_text(packed, len(packed))
    if container <= AS_TUPLE:
        return unpack_numbers(packed, container)
    cdef list tags = []
    while start < len(packed):
        start = read_tag(packed, start, &tag)
        tags.append(unpack_tag(tag.data, tag.size))
    if container == AS_TAG_ARRAY:
        return np.fromiter(tags, object, len(tags))
    if container == AS_TAG_LIST:
        return tags
    if container == AS_TAG_TUPLE:
        return tuple(tags)
    return set(tags) if container == AS_TAG_SET else frozenset(tags)
