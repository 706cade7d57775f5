# Sums over bytes, on any instruction set. bytes.h defines and describes them.

cdef extern from "bytes.h" nogil:
    void nibble_dots(const unsigned char** rows, int size, const signed char* query, int* dots)
    int shared_count(const unsigned char* a, const unsigned char* b)
