"""Values as strings of bytes, each kept once under a code, with the cases that have it.

This is to vectors, texts and tags what a vocabulary is to categories, without a Python object for each.
A code is counted, and is used again once no row has it.
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memmove

from dacl._core.entries.code_table cimport (
    NO_CODE, add_code, bytes_of_codes, folded, free_codes, next_code, remove_code,
)
from dacl._core.entries.pool cimport LARGEST_POOLED, resized
from dacl._core.tree.layout cimport MAX_CODES
from dacl._core.tree.sampling cimport scramble

# It differs between processes, so that no table can be made to collide on purpose.
cdef uint64_t SEED = <uint64_t><int64_t>hash("entries")


cdef enum:
    SHORT = 16  # bytes, which most words and tags do not exceed

cdef struct Short:
    uint64_t first
    uint64_t last


cdef inline uint64_t two_quads(const char* first, const char* second) noexcept nogil:
    cdef uint32_t high, low
    memcpy(&high, first, 4)
    memcpy(&low, second, 4)
    return <uint64_t>high << 32 | low


cdef inline Short read_short(const char* data, Py_ssize_t size) noexcept nogil:
    """All of a short value. As in wyhash, loads that overlap spare branches that are hard to predict."""
    cdef Py_ssize_t step = size >> 3 << 2
    cdef const unsigned char* few = <const unsigned char*>data
    if size >= 4:
        return Short(two_quads(data, data + step), two_quads(data + size - 4, data + size - 4 - step))
    return Short(few[0] << 16 | few[size >> 1] << 8 | few[size - 1] if size else 0, 0)


cdef inline bint are_same(const char* data, const char* other, Py_ssize_t size) noexcept nogil:
    if size > SHORT:
        return memcmp(data, other, size) == 0
    cdef Short one = read_short(data, size), two = read_short(other, size)
    return (one.first ^ two.first) | (one.last ^ two.last) == 0


cdef inline uint32_t hash_of(const char* data, Py_ssize_t size) noexcept nogil:
    cdef uint64_t lanes[4]
    cdef uint64_t word, total = SEED * (2 * size + 1)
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
    while i + SHORT < size:
        memcpy(&word, data + i, 8)
        total, i = scramble(total ^ word), i + 8
    cdef Short rest = read_short(data + i, size - i)
    return folded(scramble(total ^ rest.first) ^ rest.last)


cdef inline int look_up(
    const CodeTable* codes, const Entry* at, uint32_t hashed, const char* data, Py_ssize_t size
) noexcept nogil:
    cdef uint32_t passed = 0
    cdef int code = next_code(codes, hashed, &passed)
    while code != NO_CODE and not (at[code].size == size and are_same(at[code].data, data, size)):
        code = next_code(codes, hashed, &passed)
    return code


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
        free_codes(&self.codes)
        free(self.table.at)

    cdef Py_ssize_t nbytes(self) noexcept:
        return (
            self.pool.nbytes + self.holder_bytes + bytes_of_codes(&self.codes)
            + self.table.count * sizeof(Entry)
        )

    cdef int find(self, const char* data, Py_ssize_t size) noexcept nogil:
        """A value's code, or -1."""
        return look_up(&self.codes, self.table.at, hash_of(data, size), data, size)

    cdef int acquire(self, const char* data, Py_ssize_t size) except -1:
        """Count one more use of a value, and return its code. A new one has just that one use."""
        cdef uint32_t hashed = hash_of(data, size)
        cdef int code = look_up(&self.codes, self.table.at, hashed, data, size)
        if code != NO_CODE:
            self.use(code)
            return code
        code = self.vacant if self.vacant >= 0 else self.table.count
        if code == MAX_CODES - 1:
            raise ValueError(f"a column holds at most {code:,} different values")
        if code == self.room:
            self.table.at = <Entry*>resized(self.table.at, (code + code // 2 + 8) * sizeof(Entry))
            self.room = code + code // 2 + 8
        cdef char* copy = <char*>memcpy(self.pool.take(size), data, size)
        try:
            add_code(&self.codes, hashed, code)
        except MemoryError:
            self.pool.give_back(copy, size)
            raise
        if code == self.table.count:
            self.table.count += 1
        else:
            self.vacant = self.table.at[code].size
        self.table.at[code] = Entry(copy, size, 1, NO_HOLDER)
        self.live += 1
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
            self.holder_bytes += 8 * <Py_ssize_t>(room - holders.room)
            holders.room, entry.holder = room, -<int64_t>(<size_t>holders >> 3)
        entry.uses += 1
        return 0

    cdef void release(self, int code) noexcept:
        cdef Entry* entry = &self.table.at[code]
        entry.uses -= 1
        if entry.uses:
            return
        remove_code(&self.codes, hash_of(entry.data, entry.size), code)
        self.pool.give_back(entry.data, entry.size)
        if entry.holder < NO_HOLDER:
            self.holder_bytes -= 8 * <Py_ssize_t>holders_of(entry).room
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
