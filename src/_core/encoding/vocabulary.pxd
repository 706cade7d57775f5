from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport Py_EQ, PyObject, PyObject_RichCompareBool
from cpython.unicode cimport PyUnicode_CheckExact, PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdint cimport uint32_t
from libc.string cimport memcmp

from dacl._core.encoding.column cimport Column
from dacl._core.encoding.identity cimport FAMILY_COUNT, key_for
from dacl._core.entries.code_table cimport NO_CODE, CodeTable, folded, next_code


cdef struct Census:
    # How many stored cases have each code. Only a column of classes keeps it up.
    int* counts
    int codes
    int total


cdef class Vocabulary:
    cdef list values
    cdef list keys  # by code. It is the very list `values`, until a value is not its own key
    cdef list vacant
    cdef int* counts  # of all that refer to each code, such as levels and rows that are not yet stored
    cdef Census census
    cdef int room
    cdef int families[<int>FAMILY_COUNT]  # how many of the values are of each
    cdef CodeTable codes

    cdef int acquire(self, object value) except -1
    cdef int enter(self, object value) except -1
    cdef int release(self, int code) except -1
    cdef int grow(self, int room) except -1

cdef int refuse_foreign(Vocabulary known, Column column, object value) except -1


cdef inline bint is_same_text(object one, object other) noexcept:
    cdef Py_ssize_t length = PyUnicode_GET_LENGTH(one), kind = PyUnicode_KIND(one)
    if length != PyUnicode_GET_LENGTH(other) or kind != PyUnicode_KIND(other):
        return False
    return memcmp(PyUnicode_DATA(one), PyUnicode_DATA(other), length * kind) == 0


cdef inline bint has_key(Vocabulary vocabulary, int code, object key) except -1:
    """As in a dict, keys are the same only if their whole hashes are."""
    cdef PyObject* borrowed = PyList_GET_ITEM(vocabulary.keys, code)
    if borrowed == <PyObject*>key:
        return True
    if type(key) is str and PyUnicode_CheckExact(<object>borrowed):
        return is_same_text(<object>borrowed, key)
    stored = <object>borrowed
    return hash(stored) == hash(key) and PyObject_RichCompareBool(stored, key, Py_EQ)


cdef inline int code_of_key(Vocabulary vocabulary, object key) except -2:
    cdef uint32_t hashed = folded(hash(key)), passed = 0
    cdef int code = next_code(&vocabulary.codes, hashed, &passed)
    while code != NO_CODE and not has_key(vocabulary, code, key):
        code = next_code(&vocabulary.codes, hashed, &passed)
    return code


cdef inline int code_for(Vocabulary vocabulary, object value) except -2:
    """A value's code, or -1 if it has none."""
    if type(value) is str or type(value) is int:
        return code_of_key(vocabulary, value)
    return code_of_key(vocabulary, key_for(value))
