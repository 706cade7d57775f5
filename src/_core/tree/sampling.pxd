from libc.stdint cimport int64_t, uint64_t

from dacl._core.tree.layout cimport Index, Store


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    x = (x + 1) * 0x9E3779B97F4A7C15ULL
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ x >> 27) * 0x94D049BB133111EBULL
    return x ^ x >> 31


cdef inline int64_t sampled_id(int64_t stretch, int64_t stride) noexcept nogil:
    """The one id that a sample takes from a stretch of `stride` of them. No period can fool it."""
    return stretch * stride + <int64_t>((scramble(stretch) >> 32) * <uint64_t>stride >> 32)


cdef int[::1] sample_slots(const Store* store, int size)
cdef double nearest_inside(const Index* index, int axis, double fence, int side, double known) noexcept nogil
