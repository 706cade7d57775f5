"""Codes by the hashes of what they stand for. Whoever owns the table keeps and compares the values.

It is open, with linear probing. A large one is in shards, so that none takes long to grow.
"""

from libc.stdlib cimport free
from libc.string cimport memset

from dacl._core.entries.pool cimport resized


cdef enum:
    LEAST_PLACES = 8
    MOST_IN_ONE = 4096  # codes, before the table is parted into shards


cdef void put(Shard* shard, Bucket bucket) noexcept:
    cdef uint32_t i = bucket.hashed & (shard.size - 1)
    while shard.buckets[i].code != NO_CODE:
        i = (i + 1) & (shard.size - 1)
    shard.buckets[i] = bucket
    shard.filled += 1


cdef int grow(Shard* shard) except -1:
    cdef Shard old = shard[0]
    cdef uint32_t i, size = max(2 * old.size, <uint32_t>LEAST_PLACES)
    shard[0] = Shard(<Bucket*>resized(NULL, size * sizeof(Bucket)), size, 0)
    memset(shard.buckets, NO_CODE, size * sizeof(Bucket))
    for i in range(old.size):
        if old.buckets[i].code != NO_CODE:
            put(shard, old.buckets[i])
    free(old.buckets)
    return 0


cdef int part_into_shards(CodeTable* table) except -1:
    cdef Shard whole = table.shards[0]
    cdef CodeTable parted
    cdef uint32_t i
    memset(&parted, 0, sizeof(CodeTable))
    parted.last_shard = SHARDS - 1
    try:
        for i in range(whole.size):
            if whole.buckets[i].code != NO_CODE:
                add_code(&parted, whole.buckets[i].hashed, whole.buckets[i].code)
    except MemoryError:
        free_codes(&parted)
        raise
    free(whole.buckets)
    table[0] = parted
    return 0


cdef int add_code(CodeTable* table, uint32_t hashed, int code) except -1:
    """If there is no memory for it, the table holds what it did."""
    if table.last_shard == 0 and table.shards[0].filled == MOST_IN_ONE:
        part_into_shards(table)
    cdef Shard* shard = shard_for(table, hashed)
    # A small table can afford to be so empty that the first bucket is nearly always the right one.
    cdef uint32_t quarters = 3 if table.last_shard else 1
    if 4 * shard.filled >= quarters * shard.size:
        grow(shard)
    put(shard, Bucket(hashed, code))
    return 0


cdef void remove_code(CodeTable* table, uint32_t hashed, int code) noexcept:
    """Undo `add_code`, if it was done. This is Knuth's algorithm R, which leaves no mark behind."""
    cdef uint32_t passed = 0
    cdef int found = next_code(table, hashed, &passed)
    while found != code:
        if found == NO_CODE:
            return
        found = next_code(table, hashed, &passed)
    cdef Shard* shard = shard_for(table, hashed)
    cdef uint32_t mask = shard.size - 1, gap = (hashed + passed - 1) & mask, i = (gap + 1) & mask
    while shard.buckets[i].code != NO_CODE:
        # A later code moves into the gap if a search for it would have to cross that.
        if (i - shard.buckets[i].hashed) & mask >= (i - gap) & mask:
            shard.buckets[gap], gap = shard.buckets[i], i
        i = (i + 1) & mask
    shard.buckets[gap].code = NO_CODE
    shard.filled -= 1


cdef void free_codes(CodeTable* table) noexcept:
    cdef uint32_t i
    for i in range(table.last_shard + 1):
        free(table.shards[i].buckets)


cdef Py_ssize_t bytes_of_codes(const CodeTable* table) noexcept:
    cdef Py_ssize_t buckets = 0
    cdef uint32_t i
    for i in range(table.last_shard + 1):
        buckets += table.shards[i].size
    return buckets * sizeof(Bucket)
