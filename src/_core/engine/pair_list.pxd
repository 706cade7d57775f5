cimport cython

from dacl._core.engine.pair_sort cimport Deal, Pair
from dacl._core.tree.layout cimport Store


cdef enum:
    MOST_PAIRS = 100000000
    MOST_BUCKETS = 1024  # the ends of them all must stay in cache
    BLOCK_PAIRS = 127

cdef struct Block:
    Block* earlier  # the bucket's last block before this one, which is full
    void* padding  # so that no pair lies across two cache lines
    Pair pairs[BLOCK_PAIRS]  # filled from the end

cdef struct Bucket:
    Block* block
    int room  # left in that block
    int blocks


@cython.final
cdef class PairList:
    cdef cython.pymutex mutex
    cdef Deal deal
    cdef int bucket_count
    cdef Bucket buckets[MOST_BUCKETS]
    cdef Py_ssize_t count
    cdef list memory  # the arrays that blocks are cut from
    cdef Block* unused
    cdef Py_ssize_t unused_count

    cdef int add(self, const Pair* pairs, Py_ssize_t count) except -1 nogil
    cdef int extend(self, Bucket* bucket) except -1 nogil
    cdef tuple in_order(self, const Store* store)

cdef int refuse_so_many() except -1
