"""Memory for very many small values. `malloc` would take 16 bytes or more beside each of them."""

cimport cython
from libc.stdlib cimport free, realloc

from dacl._core.simd.pages cimport prefer_huge_pages


cdef enum:
    SMALLEST_SLAB = 1024
    LARGEST_SLAB = 262144
    MALLOC_OVERHEAD = 16
    LEAST_HUGE = 1 << 21


cdef void* resized(void* memory, size_t size) except NULL:
    """`realloc`, which leaves the old memory as it was if it fails."""
    memory = realloc(memory, size or 1)
    if memory == NULL:
        raise MemoryError()
    if size >= LEAST_HUGE:
        prefer_huge_pages(memory, size)
    return memory


cdef inline Py_ssize_t words_for(Py_ssize_t size) noexcept:
    return max(1, (size + 7) // 8)


@cython.final
cdef class Pool:
    """Its memory is aligned for float64. Whoever takes a large piece must give it back before the end."""

    def __dealloc__(self):
        cdef void* slab
        while self.slabs != NULL:
            slab, self.slabs = self.slabs, (<void**>self.slabs)[0]
            free(slab)

    cdef char* take(self, Py_ssize_t size) except NULL:
        cdef Py_ssize_t words = words_for(size), slab_size
        cdef char* memory
        if size > LARGEST_POOLED:
            memory = <char*>resized(NULL, size)
            self.nbytes += size + MALLOC_OVERHEAD
            return memory
        if self.given_back[words] != NULL:
            memory = <char*>self.given_back[words]
            self.given_back[words] = (<void**>memory)[0]
            return memory
        if self.unused_size < 8 * words:
            slab_size = min(max(self.nbytes // 64 * 8, <Py_ssize_t>SMALLEST_SLAB), <Py_ssize_t>LARGEST_SLAB)
            memory = <char*>resized(NULL, slab_size)
            (<void**>memory)[0], self.slabs = self.slabs, memory
            self.unused, self.unused_size = memory + 8, slab_size - 8
            self.nbytes += slab_size
        self.unused, self.unused_size = self.unused + 8 * words, self.unused_size - 8 * words
        return self.unused - 8 * words

    cdef void give_back(self, char* memory, Py_ssize_t size) noexcept:
        if size > LARGEST_POOLED:
            free(memory)
            self.nbytes -= size + MALLOC_OVERHEAD
        else:
            (<void**>memory)[0], self.given_back[words_for(size)] = self.given_back[words_for(size)], memory
