"""A dict that never stalls. A plain one with a million keys takes tens of milliseconds to grow."""

cimport cython


cdef enum:
    MOST_IN_ONE = 4000


cdef dict new_part():
    # A dict that has only ever had text keys keeps no hashes, and so reads each key as it grows.
    cdef dict part = {0: None}
    del part[0]
    return part


@cython.final
cdef class BigDict:
    """Past a size that grows quickly, its keys are shared among many small dicts."""

    def __cinit__(self):
        self.whole = {}

    cdef int put(self, object key, object value) except -1:
        cdef list parts
        if self.parts is None and self.size == MOST_IN_ONE:
            parts = [new_part() for _ in range(PARTS)]
            for old_key, old_value in self.whole.items():
                parts[<size_t>hash(old_key) % PARTS][old_key] = old_value
            self.parts, self.whole = parts, None
        cdef dict part = part_for(self, key)
        cdef Py_ssize_t before = len(part)
        part[key] = value
        self.size += len(part) - before
        return 0

    cdef int discard(self, object key) except -1:
        cdef dict part = part_for(self, key)
        cdef Py_ssize_t before = len(part)
        part.pop(key, None)
        self.size += len(part) - before
        return 0
