from cpython.object cimport Py_EQ, PyObject_RichCompareBool
from libc.stdint cimport uint32_t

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


cdef inline object key_of(object value):
    return value if type(value) is str or type(value) is int else key_for(value)


cdef inline bint is_same_key(object stored, object key) except -1:
    """As in a dict, keys are the same only if their whole hashes are."""
    if stored is key:
        return True
    if type(stored) is str and type(key) is str:
        return <str>stored == <str>key
    return hash(stored) == hash(key) and PyObject_RichCompareBool(stored, key, Py_EQ)


cdef inline int code_for(Vocabulary vocabulary, object value) except -2:
    """A value's code, or -1 if it has none."""
    key = key_of(value)
    cdef uint32_t hashed = folded(hash(key)), passed = 0
    cdef int code = next_code(&vocabulary.codes, hashed, &passed)
    while code != NO_CODE and not is_same_key(vocabulary.keys[code], key):
        code = next_code(&vocabulary.codes, hashed, &passed)
    return code
