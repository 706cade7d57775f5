from dacl._core.mcl.sub_libraries cimport SubLibraries
from dacl._core.stream.merging cimport Merge


cdef struct Refinement:
    # What a library remembers for the Adaptive policy, which itself has no state.
    double usual_cost  # of joining
    double next_split  # the arrival from which one may be tried
    double visits  # to stored cases so far
    double credit  # of visits that are due
    double move_rate  # the share of recent visits that moved a case


cdef int cheapest_group(
    SubLibraries libraries, const double* row, int most, double split_gain, double split_pause,
    Refinement* refinement, Merge* merge,
) except -2
cdef int revisit(SubLibraries libraries, Refinement* refinement, double visits) except -1
cdef int move_case(SubLibraries libraries, int slot, int target) except -1
