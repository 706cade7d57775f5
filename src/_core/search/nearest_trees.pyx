"""The search among meta-cases, from the module that suits the processor. centres.pxi has the code."""

from dacl._core.search.result cimport hit_at

from dacl._core.search.searcher import KERNELS

ctypedef int (*FindNearest)(Search* search, Clock clock, Hit* nearest, int wanted) noexcept nogil
ctypedef const double* (*Bound)(Search* search) noexcept nogil

cdef FindNearest chosen_find = <FindNearest><size_t>KERNELS.entry_points()["find_nearest_centres"]
cdef Bound chosen_bound = <Bound><size_t>KERNELS.entry_points()["bound_centres"]


cdef int nearest_trees(Search* search, Clock clock, Hit* nearest, int wanted) noexcept nogil:
    """List the groups with the nearest meta-cases, in the slots of `nearest`, and count them."""
    return chosen_find(search, clock, nearest, wanted)


cdef Hit nearest_tree(Search* search) noexcept nogil:
    """The distance to the nearest meta-case, and its group: -1 if there is none."""
    cdef Hit nearest = hit_at(-1, -1)
    chosen_find(search, Clock(0, 0), &nearest, 1)
    return nearest


cdef const double* centre_bounds(Search* search) noexcept nogil:
    """By group, a lower bound on the distance to its meta-case. NULL where measuring is as quick."""
    return chosen_bound(search)
