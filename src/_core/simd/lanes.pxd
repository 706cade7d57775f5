# Sixteen float32 lanes, on any instruction set. lanes.h defines the operations.

cdef extern from "lanes.h" nogil:
    enum: BLOCKS_AT_ONCE
    enum: QUERIES_AT_ONCE
    enum: ALL_LANES
    ctypedef struct lanes:
        pass
    lanes load "lanes_load"(const float* source)
    void store "lanes_store"(float* target, lanes a)
    lanes splat "lanes_splat"(float x)
    lanes add "lanes_add"(lanes a, lanes b)
    lanes sub "lanes_sub"(lanes a, lanes b)
    lanes mul "lanes_mul"(lanes a, lanes b)
    lanes div "lanes_div"(lanes a, lanes b)
    lanes fma "lanes_fma"(lanes a, lanes b, lanes c)
    lanes vmin "lanes_min"(lanes a, lanes b)
    lanes vmax "lanes_max"(lanes a, lanes b)
    lanes capped "lanes_capped"(lanes a, lanes cap)
    lanes vabs "lanes_abs"(lanes a)
    lanes vsqrt "lanes_sqrt"(lanes a)
    lanes pick "lanes_pick"(unsigned mask, lanes a, lanes b)
    lanes shift_in "lanes_shift"(lanes before, lanes a)
    unsigned at_most "lanes_le"(lanes a, lanes b)
    unsigned any_bit "lanes_any"(const unsigned* source, unsigned bits)
    float least "lanes_least"(lanes a)
    int pack "lanes_pack"(unsigned mask, const float* a, const int* b, float* to_a, int* to_b)
    int first_lane(unsigned mask)
    int count_lanes(unsigned mask)
    void prefetch(const void* address)
    void count_before "lanes_count_before"(
        const double* keys, const long long* ties, int count, int start, long long* ranks
    )
