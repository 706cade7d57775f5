from dacl._core.stream.merging cimport Pair
from dacl._core.mcl.sub_libraries cimport Grouped


cdef struct Refinement:
    double usual_cost  # of joining
    double next_split  # the arrival from which one may be tried
    double visits
    double credit  # of visits
    double move_rate  # the share of recent visits that moved a case


cdef int cheapest_group(
    Grouped library, const double* row, int most, Pair* merge, Refinement* refinement
) except -2
cdef int revisit(Grouped library, Refinement* refinement) except -1
