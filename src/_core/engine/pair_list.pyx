"""The pairs that several threads find, and their sorting by distance and then by ids.

Where pairs are many, sorting them costs more than finding them. So they are dealt into buckets by distance,
straight into the memory of the answer's ids, and each bucket is then dealt again while it is in cache.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MAX
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import numpy as np

from dacl._core.search.result cimport tie_key
from dacl._core.tree.layout cimport id_at


cdef enum:
    FIRST_CHUNK = 4096
    LARGEST_CHUNK = 4194304
    MOST_BUCKETS = 1024  # of the first deal, whose writes must all stay in cache
    PAIRS_PER_BUCKET = 2048
    FINE_BUCKETS = 65536
    FEW = 24  # so many are sorted by insertion
    BETWEEN_SIGNALS = 1048576

cdef enum Field:
    DISTANCE
    TIE_KEY
    EARLIER
    LATER

cdef struct Deal:
    # Shares out the values of a field from `low` on, so that no greater one gets a lower bucket.
    Field field
    double low
    double zoom  # keeps `scale` finite where the values are very close
    double scale


cdef int refuse_so_many() except -1:
    raise ValueError(
        f"there are more than {MOST_PAIRS:,} pairs within the radius; "
        "give a smaller one, or first remove the cases that are exactly alike"
    )


cdef inline double value_in(const Pair* pair, Field field) noexcept nogil:
    if field == DISTANCE:
        return min(pair.distance, DBL_MAX)
    if field == TIE_KEY:
        return tie_key(pair.distance)
    return pair.earlier if field == EARLIER else pair.later


cdef inline Deal deal_for(Field field, double low, double high, Py_ssize_t buckets) noexcept nogil:
    cdef double zoom = 1 if high - low > 1e-290 else 1e290
    return Deal(field, low, zoom, (buckets - 0.5) / ((high - low) * zoom) if high > low else 0)


cdef inline int bucket_of(const Pair* pair, Deal deal) noexcept nogil:
    return <int>((value_in(pair, deal.field) - deal.low) * deal.zoom * deal.scale)


cdef inline void count_buckets(const Pair* pairs, Py_ssize_t count, Deal deal, int* sizes) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        sizes[bucket_of(&pairs[i], deal)] += 1


cdef inline int sizes_to_starts(int* sizes, Py_ssize_t buckets) noexcept nogil:
    """Returns the largest size."""
    cdef int start = 0, largest = 0, size
    cdef Py_ssize_t bucket
    for bucket in range(buckets):
        size, sizes[bucket] = sizes[bucket], start
        start, largest = start + size, max(largest, size)
    return largest


cdef inline void deal_out(
    const Pair* pairs, Py_ssize_t count, Deal deal, int* starts, Pair* target
) noexcept nogil:
    """Each start becomes its bucket's end."""
    cdef Py_ssize_t i
    cdef int bucket
    for i in range(count):
        bucket = bucket_of(&pairs[i], deal)
        target[starts[bucket]] = pairs[i]
        starts[bucket] += 1


cdef inline bint comes_before(const Pair* a, const Pair* b, Field field) noexcept nogil:
    cdef double x = value_in(a, field), y = value_in(b, field)
    if x != y:
        return x < y
    return a.earlier < b.earlier if a.earlier != b.earlier else a.later < b.later


cdef inline void sort_by_insertion(Pair* pairs, Py_ssize_t count, Field field) noexcept nogil:
    cdef Py_ssize_t i, place
    cdef Pair pair
    for i in range(1, count):
        pair, place = pairs[i], i
        while place and comes_before(&pair, &pairs[place - 1], field):
            pairs[place] = pairs[place - 1]
            place -= 1
        pairs[place] = pair


cdef inline int sort_on(Pair* source, Pair* target, Py_ssize_t count, Field field, int* ends) except -1 nogil:
    cdef double low = DBL_MAX, high = 0
    cdef Py_ssize_t buckets = min(2 * count, <Py_ssize_t>FINE_BUCKETS), start = 0, end, i
    for i in range(count):
        low, high = min(low, value_in(&source[i], field)), max(high, value_in(&source[i], field))
    if low == high and field != LATER:
        return sort_into(source, target, count, LATER if field == EARLIER else EARLIER, ends)
    cdef Deal deal = deal_for(field, low, high, buckets)
    memset(ends, 0, buckets * sizeof(int))
    count_buckets(source, count, deal, ends)
    cdef bint has_crowds = sizes_to_starts(ends, buckets) > FEW
    deal_out(source, count, deal, ends, target)
    if not has_crowds:
        sort_by_insertion(target, count, field)
        return 0
    while start < count:
        # The deals below use `ends` too, so each bucket's end is found anew.
        end, i = start + 1, bucket_of(&target[start], deal)
        while end < count and bucket_of(&target[end], deal) == i:
            end += 1
        if end - start > FEW:
            memcpy(source + start, target + start, (end - start) * sizeof(Pair))
            sort_into(source + start, target + start, end - start, field, ends)
        else:
            sort_by_insertion(target + start, end - start, field)
        heed_signals(start, end)
        start = end
    return 0


cdef int sort_into(Pair* source, Pair* target, Py_ssize_t count, Field field, int* ends) except -1 nogil:
    """Sort pairs that agree in the fields before this one. `source` is spoiled."""
    # A constant field gives each its own loops.
    if field == DISTANCE:
        return sort_on(source, target, count, DISTANCE, ends)
    if field == TIE_KEY:
        return sort_on(source, target, count, TIE_KEY, ends)
    if field == EARLIER:
        return sort_on(source, target, count, EARLIER, ends)
    return sort_on(source, target, count, LATER, ends)


cdef inline int heed_signals(Py_ssize_t start, Py_ssize_t end) except -1 nogil:
    if start // BETWEEN_SIGNALS != end // BETWEEN_SIGNALS:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef void write_answer(
    const Store* store, const Pair* pairs, Py_ssize_t count, bint blurs_ties, double* distances, int64_t* ids
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t offset
    for i in range(count):
        distances[i] = pairs[i].distance
    for i in range(1, count if blurs_ties else 0):
        if tie_key(distances[i]) == tie_key(pairs[i - 1].distance):
            distances[i] = distances[i - 1]
    # Mostly the ids run on as the slots do, which spares two reads from afar for each pair.
    if count and store.live == store.end - store.first:
        offset = id_at(store, store.first) - store.first
        if id_at(store, store.end - 1) == store.end - 1 + offset:
            for i in range(count):
                ids[2 * i], ids[2 * i + 1] = pairs[i].earlier + offset, pairs[i].later + offset
            return
    for i in range(count):
        ids[2 * i], ids[2 * i + 1] = id_at(store, pairs[i].earlier), id_at(store, pairs[i].later)


cdef inline Pair* pairs_in(int64_t[:, ::1] array) noexcept:
    """numpy makes the memory, since it asks for huge pages. A pair is as large as two ids."""
    return <Pair*>&array[0, 0]


cdef object room_for(Py_ssize_t count):
    return np.empty((count, 2), np.int64)


@cython.final
cdef class PairList:
    def __cinit__(self):
        self.chunks = []

    cdef int add(self, const Pair* pairs, Py_ssize_t count) except -1 nogil:
        """Any thread may call this."""
        cdef Py_ssize_t i
        cdef double farthest = 0
        for i in range(count):
            farthest = max(farthest, pairs[i].distance)
        with self.mutex:
            if self.count + count > MOST_PAIRS:
                with gil:
                    refuse_so_many()
            self.farthest = max(self.farthest, farthest)
            while count:
                if self.used == self.room:
                    with gil:
                        self.grow()
                i = min(count, self.room - self.used)
                memcpy(self.last + self.used, pairs, i * sizeof(Pair))
                self.used, self.count, pairs, count = self.used + i, self.count + i, pairs + i, count - i
        return 0

    cdef int grow(self) except -1:
        cdef Py_ssize_t room = min(max(8 * self.room, <Py_ssize_t>FIRST_CHUNK), <Py_ssize_t>LARGEST_CHUNK)
        chunk = room_for(room)
        self.chunks.append(chunk)
        self.last, self.used, self.room = pairs_in(chunk), 0, room
        return 0

    cdef tuple in_order(self, const Store* store, bint blurs_ties):
        """The distances and the ids, once. With `blurs_ties`, pairs tie as the matches of a library do."""
        ids = room_for(self.count)
        if self.count == 0:
            return np.empty(0), ids
        cdef Field field = TIE_KEY if blurs_ties else DISTANCE
        cdef Py_ssize_t buckets = min(self.count // PAIRS_PER_BUCKET + 1, <Py_ssize_t>MOST_BUCKETS)
        cdef Pair last = Pair(self.farthest, 0, 0)
        cdef Deal deal = deal_for(field, 0, value_in(&last, field), buckets)
        cdef int ends[MOST_BUCKETS]
        cdef Pair* dealt = pairs_in(ids)
        cdef Pair* pairs
        cdef Py_ssize_t count, bucket, start = 0
        memset(ends, 0, sizeof(ends))
        self.chunks.append(self.chunks.pop()[:self.used])
        for chunk in self.chunks:
            pairs, count = pairs_in(chunk), len(chunk)
            with nogil:
                count_buckets(pairs, count, deal, ends)
            PyErr_CheckSignals()
        cdef int largest = sizes_to_starts(ends, buckets)
        while self.chunks:
            chunk = self.chunks.pop()
            pairs, count = pairs_in(chunk), len(chunk)
            with nogil:
                deal_out(pairs, count, deal, ends, dealt)
            PyErr_CheckSignals()
        chunk = room_for(largest)
        pairs = pairs_in(chunk)
        cdef double[::1] distances = np.empty(self.count)
        cdef int[::1] fine_ends = np.empty(min(2 * largest, <int>FINE_BUCKETS), np.intc)
        with nogil:
            for bucket in range(buckets):
                count = ends[bucket] - start
                if count:
                    sort_into(dealt + start, pairs, count, field, &fine_ends[0])
                    write_answer(store, pairs, count, blurs_ties, &distances[start], <int64_t*>&dealt[start])
                heed_signals(start, ends[bucket])
                start = ends[bucket]
        return distances.base, ids
