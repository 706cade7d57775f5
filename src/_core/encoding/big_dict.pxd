cimport cython


cdef enum:
    PARTS = 251  # a prime, so that ids which rise in steps still spread over them all


@cython.final
cdef class BigDict:
    cdef dict whole
    cdef list parts  # None while one dict holds everything
    cdef Py_ssize_t size

    cdef int put(self, object key, object value) except -1
    cdef int discard(self, object key) except -1


cdef inline dict part_for(BigDict table, object key):
    """The dict in which to look a key up."""
    return table.whole if table.parts is None else <dict>table.parts[<size_t>hash(key) % PARTS]
