# Which variants of the search this processor runs. processor.h asks it.

cdef extern from "processor.h":
    bint runs_shuffles()
    bint runs_avx2()
    bint runs_avx512()
