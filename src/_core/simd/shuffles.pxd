# Looking up bytes in tables of sixteen, on any instruction set. shuffles.h defines and describes it.

from dacl._core.simd.lanes cimport lanes


cdef extern from "shuffles.h" nogil:
    void store_bytes(unsigned char* target, lanes a)
    bint bin_sums_at_most(
        const unsigned char* block, int block_size, int count, const int* offsets,
        const unsigned char* tables, int steps, int limit, unsigned* masks,
    )
