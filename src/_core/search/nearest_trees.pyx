"""Finding the nearest meta-cases, for probing, for routing and for `meta_case_of`."""

from libc.math cimport INFINITY

from dacl._core.search.question cimport distances_side_by_side
from dacl._core.search.result cimport hit_at, insert_sorted, worse
from dacl._core.simd.clones cimport wide_void
from dacl._core.tree.layout cimport Tree


cdef enum:
    AT_ONCE = 64


cdef wide_void measure_rows(
    const Question* question, const double** rows, int count, double* distances
) noexcept nogil:
    distances_side_by_side(question, rows, count, distances)


cdef inline int least_of(const double* distances, int count) noexcept nogil:
    """The place of the first of the least, found without a branch to mispredict."""
    cdef double least = INFINITY
    cdef int i, place = 0
    for i in range(count):
        least = min(least, distances[i])
    for i in range(count - 1, -1, -1):
        place = i if distances[i] == least else place
    return place


cdef int nearest_trees(
    const Question* question, Clock clock, Hit after, Hit* nearest, int wanted
) noexcept nogil:
    """List the groups with the nearest meta-cases, in the slots of `nearest`, and count them.

    Only those that rank behind `after` are listed, so a caller can ask for one after another.
    """
    cdef const double* centres[AT_ONCE]
    cdef double distances[AT_ONCE]
    cdef int groups[AT_ONCE]
    cdef const Tree* tree
    cdef int group = 0, found = 0, count, i, _turn
    while group < question.index.tree_count:
        count = 0
        while group < question.index.tree_count and count < AT_ONCE:
            tree = question.index.trees[group]
            if tree.size and tree.centre != NULL:
                centres[count], groups[count] = tree.centre, group
                count += 1
            group += 1
        measure_rows(question, centres, count, distances)
        if clock.horizon or after.slot >= 0:
            for i in range(count):
                distances[i] = with_arrival(question, distances[i], clock, centres[i][question.index.width])
                if not worse(hit_at(distances[i], groups[i]), after):
                    distances[i] = INFINITY
        for _turn in range(min(count, wanted)):
            i = least_of(distances, count)
            if distances[i] < INFINITY:
                found = insert_sorted(nearest, found, wanted, hit_at(distances[i], groups[i]))
                distances[i] = INFINITY
    return found
