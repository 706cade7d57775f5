from libc.stdint cimport int64_t

from dacl._core.mcl.sub_libraries cimport Grouped


cdef class Growth:
    cdef Grouped library  # None once the policy has decided
    cdef int group
    cdef readonly object id
    cdef readonly int size
    cdef readonly int64_t arrivals
    cdef readonly double disturbances


cdef Growth growth_of(Grouped library, int group)
