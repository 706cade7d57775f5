from libc.math cimport INFINITY

from dacl._core.mcl.sub_libraries cimport SubLibraries


cdef struct Merge:
    double cost
    int first
    int second  # -1 where no pair was found
    double split_gain  # when the merge makes room for a split, what that should gain


cdef Merge cheapest_merge(SubLibraries libraries, double enough, double horizon) except *


cdef inline Merge no_merge() noexcept:
    return Merge(INFINITY, -1, -1, 0)
