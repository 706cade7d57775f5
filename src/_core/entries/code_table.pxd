from libc.stdint cimport uint32_t, uint64_t


cdef enum:
    SHARDS = 64
    NO_CODE = -1

cdef struct Bucket:
    uint32_t hashed
    int code  # or NO_CODE

cdef struct Shard:
    Bucket* buckets
    uint32_t size  # a power of two, or 0
    uint32_t filled

cdef struct CodeTable:
    # An empty table is all zeros.
    uint32_t last_shard  # 0 while one holds everything
    Shard shards[SHARDS]


cdef int add_code(CodeTable* table, uint32_t hashed, int code) except -1
cdef void remove_code(CodeTable* table, uint32_t hashed, int code) noexcept
cdef void free_codes(CodeTable* table) noexcept
cdef Py_ssize_t bytes_of_codes(const CodeTable* table) noexcept


cdef inline uint32_t folded(uint64_t hashed) noexcept nogil:
    """Any hash as one whose bits are all well mixed, as the table needs them."""
    hashed *= 0x9E3779B97F4A7C15ULL
    return (hashed ^ hashed >> 32) * 0xBF58476D1CE4E5B9ULL >> 32


cdef inline Shard* shard_for(const CodeTable* table, uint32_t hashed) noexcept nogil:
    return <Shard*>&table.shards[hashed >> 26 & table.last_shard]


cdef inline int next_code(const CodeTable* table, uint32_t hashed, uint32_t* passed) noexcept nogil:
    """The next code that has this hash, or NO_CODE. `passed` counts buckets, and starts at 0.

    No pointer is kept between calls, since comparing two values may run any code.
    """
    cdef const Shard* shard = shard_for(table, hashed)
    cdef Bucket bucket
    while passed[0] < shard.size:
        bucket = shard.buckets[(hashed + passed[0]) & (shard.size - 1)]
        passed[0] += 1
        if bucket.hashed == hashed or bucket.code == NO_CODE:
            return bucket.code
    return NO_CODE
