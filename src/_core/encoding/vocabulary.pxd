from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject

from dacl._core.encoding.big_dict cimport BigDict, part_for
from dacl._core.encoding.column cimport Column
from dacl._core.encoding.identity cimport FAMILY_COUNT, key_for


cdef struct Census:
    # How many stored cases have each code. Only a column of classes keeps it up.
    int* counts
    int codes
    int total


cdef class Vocabulary:
    cdef BigDict codes
    cdef list values
    cdef list vacant
    cdef int* counts  # of all that refer to each code, such as levels and rows that are not yet stored
    cdef Census census
    cdef int room
    cdef int families[<int>FAMILY_COUNT]  # how many of the values are of each

    cdef int acquire(self, object value) except -1
    cdef int enter(self, object value) except -1
    cdef int release(self, int code) except -1
    cdef int grow(self, int room) except -1

cdef int refuse_foreign(Vocabulary known, Column column, object value) except -1


cdef inline int code_for(Vocabulary vocabulary, object value) except -2:
    """A value's code, or -1 if it has none."""
    key = value if type(value) is str or type(value) is int else key_for(value)
    cdef PyObject* code = PyDict_GetItemWithError(part_for(vocabulary.codes, key), key)
    return -1 if code == NULL else <object>code
