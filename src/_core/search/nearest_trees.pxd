from libc.math cimport fabs

from dacl._core.search.distances cimport weighted_mean
from dacl._core.search.question cimport Question
from dacl._core.search.result cimport Hit
from dacl._core.search.searcher cimport Search


cdef struct Clock:
    # Counts arrival as one more attribute, in which `horizon` arrivals make a difference of 1.
    double now
    double horizon  # 0 where arrival does not count


cdef inline double with_arrival(
    const Question* question, double distance, Clock clock, double arrival
) noexcept nogil:
    """A distance with the gap in arrival as one more attribute, of average weight."""
    if clock.horizon == 0:
        return distance
    cdef double gap = fabs(clock.now - arrival) / clock.horizon
    cdef int terms = question.term_count
    if question.squared:
        distance, gap = distance * distance, gap * gap
    return weighted_mean(terms * distance + gap, terms + 1, question.squared)


cdef int nearest_trees(Search* search, Clock clock, Hit* nearest, int wanted) noexcept nogil
cdef const double* centre_bounds(Search* search) noexcept nogil
cdef Hit nearest_tree(Search* search) noexcept nogil
