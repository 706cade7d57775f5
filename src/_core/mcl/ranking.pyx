"""A heap whose entries can be found, changed and removed. The lowest score comes first."""

cimport cython


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Entry:
    pass


cdef inline bint before(Entry a, Entry b) noexcept:
    if a.score != b.score:
        return a.score < b.score
    return a.order < b.order if a.order != b.order else a.digest < b.digest


@cython.final
cdef class Ranking:
    def __cinit__(self):
        self.entries, self.heap = {}, []

    cdef Entry entry(self, double value):
        """A value's entry, new if it had none. Call `changed` after setting its score."""
        if self.latest is not None and self.latest.value == value:
            return self.latest
        key = <int64_t>value
        cdef Entry entry = <Entry>self.entries.get(key)
        if entry is None:
            entry = self.entries[key] = Entry.__new__(Entry)
            entry.value, entry.position = value, len(self.heap)
            self.heap.append(entry)
        self.latest = entry
        return entry

    cdef void changed(self, Entry entry) noexcept:
        cdef list heap = self.heap
        cdef Py_ssize_t here, other, size = len(heap)
        while True:
            here = entry.position
            other = (here - 1) >> 1
            if here == 0 or not before(entry, <Entry>heap[other]):
                other = 2 * here + 1
                other += other + 1 < size and before(<Entry>heap[other + 1], <Entry>heap[other])
                if other >= size or not before(<Entry>heap[other], entry):
                    return
            (<Entry>heap[other]).position, entry.position = here, other
            heap[here], heap[other] = heap[other], entry

    cdef int remove(self, double value) except -1:
        cdef Entry gone = self.entries.pop(<int64_t>value, None), last
        self.latest = None
        if gone is not None:
            last = self.heap.pop()
            if last is not gone:
                last.position, self.heap[gone.position] = gone.position, last
                self.changed(last)
        return 0

    cdef Entry first(self):
        return self.heap[0] if self.heap else None

    cdef Entry second(self):
        """Of two or more entries."""
        if len(self.heap) > 2 and before(<Entry>self.heap[2], <Entry>self.heap[1]):
            return self.heap[2]
        return self.heap[1]
