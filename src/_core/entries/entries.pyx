"""Values as strings of bytes, each kept once under a code, with the cases that have it.

This is to vectors, texts and tags what a vocabulary is to categories, without a Python object for each.
A code is counted, and is used again once no row has it.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy, memmove

from dacl._core.entries.pool cimport LARGEST_POOLED, resized
from dacl._core.simd.lanes cimport prefetch
from dacl._core.tree.layout cimport MAX_CODES
from dacl._core.tree.sampling cimport scramble

# The hash table is open, and in shards so that none takes long to grow. A place holds a code plus 2 in
# its low 25 bits, and 7 bits of the hash above, which spare most comparisons.
cdef enum:
    EMPTY = 0
    LEFT = 1
    CODE_MASK = 0x1FFFFFF

# It differs between processes, so that no table can be made to collide on purpose.
cdef uint64_t SEED = <uint64_t><int64_t>hash("entries")


cdef inline uint64_t last_bytes(const char* data, Py_ssize_t size) noexcept nogil:
    """Up to seven bytes as one word. Loads that overlap spare a loop whose length is hard to predict."""
    cdef uint32_t first = 0, last = 0
    if size >= 4:
        memcpy(&first, data, 4)
        memcpy(&last, data + size - 4, 4)
    elif size:
        first = <unsigned char>data[0] << 8 | <unsigned char>data[size >> 1]
        last = <unsigned char>data[size - 1]
    return <uint64_t>first << 32 | last


cdef uint64_t hash_of(const char* data, Py_ssize_t size) noexcept nogil:
    cdef uint64_t lanes[4]
    cdef uint64_t word, total = SEED + size
    cdef Py_ssize_t i = 0, lane
    if size >= 64:  # four chains of multiplications overlap
        for lane in range(4):
            lanes[lane] = total + lane
        while i + 32 <= size:
            for lane in range(4):
                memcpy(&word, data + i + 8 * lane, 8)
                word = (lanes[lane] ^ word) * 0x9E3779B97F4A7C15ULL
                lanes[lane] = word ^ word >> 29
            i += 32
        for lane in range(4):
            total = scramble(total ^ lanes[lane])
    while i + 8 <= size:
        memcpy(&word, data + i, 8)
        total, i = scramble(total ^ word), i + 8
    return scramble(total ^ last_bytes(data + i, size - i))


cdef inline Shard* shard_for(Entries entries, uint64_t hashed) noexcept nogil:
    return &entries.shards[hashed >> 58]


cdef inline uint32_t mark_of(uint64_t hashed) noexcept nogil:
    return <uint32_t>(hashed >> 24) & ~<uint32_t>CODE_MASK


cdef inline int code_in(uint32_t place) noexcept nogil:
    return <int>(place & CODE_MASK) - 2


cdef uint32_t* place_of(Entries entries, uint64_t hashed, const char* data, Py_ssize_t size) noexcept nogil:
    """Where a value's code is in the hash table, or NULL."""
    cdef const Shard* shard = shard_for(entries, hashed)
    cdef uint32_t i = <uint32_t>hashed, place
    cdef const Entry* entry
    while shard.size:
        i &= shard.size - 1
        place = shard.places[i]
        if place == EMPTY:
            break
        if place != LEFT and place & ~<uint32_t>CODE_MASK == mark_of(hashed):
            entry = &entries.table.at[code_in(place)]
            if entry.size == size and memcmp(entry.data, data, size) == 0:
                return &shard.places[i]
        i += 1
    return NULL


cdef void put_in(Shard* shard, uint64_t hashed, int code) noexcept:
    cdef uint32_t i = <uint32_t>hashed & (shard.size - 1)
    while shard.places[i] > LEFT:
        i = (i + 1) & (shard.size - 1)
    shard.filled += shard.places[i] == EMPTY
    shard.places[i] = mark_of(hashed) | <uint32_t>(code + 2)


cdef int make_room(Entries entries, Shard* shard) except -1:
    cdef Shard old = shard[0]
    cdef uint32_t i, live = 0, size = 8
    cdef const Entry* entry
    for i in range(old.size):
        live += old.places[i] > LEFT
    while size < 2 * live:
        size *= 2
    cdef uint32_t* places = <uint32_t*>calloc(size, sizeof(uint32_t))
    if places == NULL:
        raise MemoryError()
    shard[0] = Shard(places, size, 0)
    for i in range(old.size):
        # The entries and their bytes lie all over memory, so each is asked for some turns ahead.
        if i + 32 < old.size and old.places[i + 32] > LEFT:
            prefetch(&entries.table.at[code_in(old.places[i + 32])])
        if i + 16 < old.size and old.places[i + 16] > LEFT:
            prefetch(entries.table.at[code_in(old.places[i + 16])].data)
        if old.places[i] > LEFT:
            entry = &entries.table.at[code_in(old.places[i])]
            put_in(shard, hash_of(entry.data, entry.size), code_in(old.places[i]))
    entries.other_bytes += 4 * (<Py_ssize_t>size - old.size)
    free(old.places)
    return 0


cdef int first_from(const int64_t* ids, int count, int64_t case_id) noexcept:
    cdef int low = 0, high = count
    while low < high:
        if ids[(low + high) >> 1] < case_id:
            low = ((low + high) >> 1) + 1
        else:
            high = (low + high) >> 1
    return low


@cython.final
cdef class Entries:
    """With `has_holders`, it is told which cases have each entry."""

    def __cinit__(self, bint has_holders):
        self.pool, self.vacant, self.has_holders = Pool(), -1, has_holders

    def __dealloc__(self):
        cdef int i
        for i in range(self.table.count):
            if self.table.at[i].data != NULL and self.table.at[i].size > LARGEST_POOLED:
                free(self.table.at[i].data)
            if self.table.at[i].holder < NO_HOLDER:
                free(holders_of(&self.table.at[i]))
        for i in range(SHARDS):
            free(self.shards[i].places)
        free(self.table.at)

    cdef Py_ssize_t nbytes(self) noexcept:
        return self.pool.nbytes + self.other_bytes + self.table.count * sizeof(Entry)

    cdef int find(self, const char* data, Py_ssize_t size) noexcept nogil:
        """A value's code, or -1."""
        cdef const uint32_t* place = place_of(self, hash_of(data, size), data, size)
        return -1 if place == NULL else code_in(place[0])

    cdef int acquire(self, const char* data, Py_ssize_t size) except -1:
        """Count one more use of a value, and return its code. A new one has just that one use."""
        cdef uint64_t hashed = hash_of(data, size)
        cdef const uint32_t* place = place_of(self, hashed, data, size)
        cdef Shard* shard = shard_for(self, hashed)
        cdef int code = self.vacant if self.vacant >= 0 else self.table.count
        if place != NULL:
            self.use(code_in(place[0]))
            return code_in(place[0])
        if code == MAX_CODES - 1:
            raise ValueError(f"a column holds at most {code:,} different values")
        if code == self.room:
            self.table.at = <Entry*>resized(self.table.at, (code + code // 2 + 8) * sizeof(Entry))
            self.room = code + code // 2 + 8
        if 8 * (shard.filled + 1) > 7 * shard.size:
            make_room(self, shard)
        cdef char* copy = <char*>memcpy(self.pool.take(size), data, size)
        if code == self.table.count:
            self.table.count += 1
        else:
            self.vacant = self.table.at[code].size
        self.table.at[code] = Entry(copy, size, 1, NO_HOLDER)
        self.live += 1
        put_in(shard, hashed, code)
        return code

    cdef int use(self, int code) except -1:
        """Count one more use. Room for its holder is made now, since `add_holder` must not fail."""
        cdef Entry* entry = &self.table.at[code]
        cdef Holders* holders = holders_of(entry) if entry.holder < NO_HOLDER else NULL
        cdef int room = 2 * entry.uses + 2
        if self.has_holders and (holders == NULL or 2 * holders.room < 3 * (<int64_t>entry.uses + 1)):
            holders = <Holders*>resized(holders, sizeof(Holders) + <size_t>room * sizeof(int64_t))
            if entry.holder >= NO_HOLDER:
                holders[0] = Holders(0, entry.holder != NO_HOLDER, 0, 0)
                ids_in(holders)[0] = entry.holder
            self.other_bytes += 8 * <Py_ssize_t>(room - holders.room)
            holders.room, entry.holder = room, -<int64_t>(<size_t>holders >> 3)
        entry.uses += 1
        return 0

    cdef void release(self, int code) noexcept:
        cdef Entry* entry = &self.table.at[code]
        entry.uses -= 1
        if entry.uses:
            return
        place_of(self, hash_of(entry.data, entry.size), entry.data, entry.size)[0] = LEFT
        self.pool.give_back(entry.data, entry.size)
        if entry.holder < NO_HOLDER:
            self.other_bytes -= 8 * <Py_ssize_t>holders_of(entry).room
            free(holders_of(entry))
        entry[0] = Entry(NULL, self.vacant, 0, NO_HOLDER)
        self.vacant, self.live = code, self.live - 1

    cdef void add_holder(self, int code, int64_t case_id) noexcept:
        cdef Entry* entry = &self.table.at[code]
        if entry.holder >= NO_HOLDER:
            entry.holder = case_id
            return
        cdef Holders* holders = holders_of(entry)
        if holders.start + holders.count == holders.room:
            memmove(holders + 1, ids_in(holders), holders.count * sizeof(int64_t))
            holders.start = 0
        cdef int64_t* ids = ids_in(holders)
        cdef int place = holders.count
        if place and ids[place - 1] > case_id:
            place = first_from(ids, holders.count, case_id)
            memmove(ids + place + 1, ids + place, (holders.count - place) * sizeof(int64_t))
        ids[place] = case_id
        holders.count += 1

    cdef void remove_holder(self, int code, int64_t case_id) noexcept:
        cdef Entry* entry = &self.table.at[code]
        if entry.holder >= NO_HOLDER:
            entry.holder = NO_HOLDER
            return
        cdef Holders* holders = holders_of(entry)
        cdef int64_t* ids = ids_in(holders)
        cdef int place = first_from(ids, holders.count, case_id)
        holders.count -= 1
        # The shorter side moves, so that forgetting the oldest case moves nothing.
        if 2 * place < holders.count:
            memmove(ids + 1, ids, place * sizeof(int64_t))
            holders.start += 1
        else:
            memmove(ids + place, ids + place + 1, (holders.count - place) * sizeof(int64_t))
