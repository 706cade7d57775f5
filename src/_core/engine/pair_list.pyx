"""The pairs that several threads find, and the arrays that are made of them.

Where pairs are many, moving them through memory costs more than finding them. So each goes at once into a
bucket by its distance, and is read only once more, when its bucket is sorted in cache.
"""

cimport cython
from libc.float cimport DBL_MAX
from libc.stdint cimport int64_t
from libc.string cimport memcpy

import numpy as np

from dacl._core.engine.pair_sort cimport (
    DISTANCE, MOST_KEYED, TIE_KEY, bucket_of, deal_for, heed_signals, sort_into,
)
from dacl._core.search.result cimport tie_key
from dacl._core.simd.lanes cimport prefetch
from dacl._core.tree.layout cimport id_at


cdef enum:
    CASES_PER_BUCKET = 32
    MOST_BLOCKS_AT_ONCE = 32768
    SORTED_TOGETHER = 1024  # neighbouring buckets are sorted as one, up to so many pairs


cdef int refuse_so_many() except -1:
    raise ValueError(
        f"there are more than {MOST_PAIRS:,} pairs within the radius; "
        "give a smaller one, or first remove the cases that are exactly alike"
    )


cdef inline Py_ssize_t size_of(const Bucket* bucket) noexcept nogil:
    return <Py_ssize_t>bucket.blocks * BLOCK_PAIRS - bucket.room


cdef Py_ssize_t copy_out(const Bucket* bucket, Pair* target) noexcept nogil:
    cdef const Block* block = bucket.block
    cdef Py_ssize_t count = 0, first = bucket.room, i
    while block != NULL:
        for i in range(0, <Py_ssize_t>sizeof(Block) if block.earlier != NULL else 0, 64):
            prefetch(<const char*>block.earlier + i)
        memcpy(target + count, &block.pairs[first], (BLOCK_PAIRS - first) * sizeof(Pair))
        block, count, first = block.earlier, count + BLOCK_PAIRS - first, 0
    return count


cdef bint ids_follow_slots(const Store* store) noexcept nogil:
    if store.live != store.end - store.first:
        return False
    return id_at(store, store.end - 1) - id_at(store, store.first) == store.live - 1


cdef void unpack(const Store* store, Pair* pairs, Py_ssize_t count, double* distances) noexcept nogil:
    """Take the distances out of some pairs, and put their two ids in the place of each."""
    # Mostly no case has gone from among the others, which spares two reads from afar for each pair.
    cdef bint follow = ids_follow_slots(store)
    cdef int64_t offset = id_at(store, store.first) - store.first if follow else 0
    cdef int64_t ids[2]
    cdef Py_ssize_t i
    for i in range(count):
        distances[i] = pairs[i].distance
        ids[0] = pairs[i].earlier + offset if follow else id_at(store, pairs[i].earlier)
        ids[1] = pairs[i].later + offset if follow else id_at(store, pairs[i].later)
        memcpy(&pairs[i], ids, sizeof(ids))


cdef void level_ties(double* distances, Py_ssize_t count) noexcept nogil:
    """Pairs that tie all take the first one's distance, as matches do."""
    cdef Py_ssize_t i
    for i in range(1, count):
        if tie_key(distances[i]) == tie_key(distances[i - 1]):
            distances[i] = distances[i - 1]


@cython.final
cdef class PairList:
    """For pairs among so many `cases`, up to `farthest` apart. With `blurs_ties` they tie as matches do."""

    def __cinit__(self, Py_ssize_t cases, double farthest, bint blurs_ties):
        self.memory, self.bucket_count = [], min(cases // CASES_PER_BUCKET + 1, <Py_ssize_t>MOST_BUCKETS)
        farthest = tie_key(farthest) if blurs_ties else min(farthest, DBL_MAX)
        self.deal = deal_for(TIE_KEY if blurs_ties else DISTANCE, 0, farthest, self.bucket_count)

    cdef int add(self, const Pair* pairs, Py_ssize_t count) except -1 nogil:
        """Any thread may call this."""
        cdef Deal deal = self.deal
        cdef Bucket* bucket
        cdef int last = self.bucket_count - 1
        cdef Py_ssize_t i
        with self.mutex:
            if self.count + count > MOST_PAIRS:
                with gil:
                    refuse_so_many()
            for i in range(count):
                bucket = &self.buckets[min(bucket_of(&pairs[i], deal), last)]
                if bucket.room == 0:
                    self.extend(bucket)
                bucket.room -= 1
                bucket.block.pairs[bucket.room] = pairs[i]
                prefetch(<char*>&bucket.block.pairs[bucket.room] - 64)
            self.count += count
        return 0

    cdef int extend(self, Bucket* bucket) except -1 nogil:
        cdef Py_ssize_t count
        if self.unused_count == 0:
            count = min(self.bucket_count + 4 * self.count // BLOCK_PAIRS, <Py_ssize_t>MOST_BLOCKS_AT_ONCE)
            with gil:
                # numpy asks for huge pages, without which page faults would take most of the time.
                array = np.empty(count * sizeof(Block), np.uint8)
                self.memory.append(array)
                self.unused, self.unused_count = <Block*><size_t>array.ctypes.data, count
        self.unused.earlier = bucket.block
        bucket[0] = Bucket(self.unused, BLOCK_PAIRS, bucket.blocks + 1)
        self.unused, self.unused_count = self.unused + 1, self.unused_count - 1
        return 0

    cdef tuple in_order(self, const Store* store):
        """The distances and the ids."""
        cdef double[::1] distances = np.empty(self.count)
        cdef int64_t[:, ::1] ids = np.empty((self.count, 2), np.int64)
        cdef Py_ssize_t bucket = 0, start = 0, count, largest = SORTED_TOGETHER, i
        for i in range(self.bucket_count):
            largest = max(largest, size_of(&self.buckets[i]))
        # A pair is as large as two ids.
        cdef int64_t[:, ::1] room = np.empty((largest, 2), np.int64)
        cdef unsigned[::1] keys = np.empty(2 * MOST_KEYED, np.uintc)
        cdef Pair* gathered = <Pair*>&room[0, 0]
        with nogil:
            while start < self.count:
                count = 0
                while start + count < self.count and (
                    count == 0 or count + size_of(&self.buckets[bucket]) <= SORTED_TOGETHER
                ):
                    count += copy_out(&self.buckets[bucket], gathered + count)
                    bucket += 1
                sort_into(gathered, <Pair*>&ids[start, 0], count, self.deal.field, &keys[0])
                unpack(store, <Pair*>&ids[start, 0], count, &distances[start])
                if self.deal.field == TIE_KEY:
                    level_ties(&distances[start], count)
                heed_signals(start, start + count)
                start += count
        return distances.base, ids.base
