# Finding the nearest meta-cases, for probing, for routing and for `meta_case_of`.
#
# Mostly each is simply measured. But mean vectors are dear to measure, so a column that has many keeps
# sketches of them, and then only the meta-cases that those cannot rule out are.

from libc.math cimport INFINITY

from dacl._core.search.asked cimport AskedVector
from dacl._core.search.distances cimport (
    FUNCTION, VECTOR, Term, is_scanned, local_distance, weigh, weighted_mean,
)
from dacl._core.search.nearest_trees cimport Clock, with_arrival
from dacl._core.search.question cimport Question, distance_to, distances_side_by_side
from dacl._core.search.result cimport Hit, hit_at, insert_sorted
from dacl._core.search.searcher cimport Search
from dacl._core.tree.layout cimport Tree


cdef enum:
    SIDE_BY_SIDE = 64


cdef inline const double* centre_of(const Question* question, int group) noexcept nogil:
    """A group's meta-case as a row, or NULL if it has no cases."""
    return question.index.trees[group].centre if question.index.trees[group].size else NULL


cdef inline double with_clock(
    const Question* question, double distance, Clock clock, int group
) noexcept nogil:
    if clock.horizon == 0:
        return distance
    return with_arrival(question, distance, clock, centre_of(question, group)[question.index.width])


cdef inline int least_of(const double* distances, int count) noexcept nogil:
    """The place of the first of the least, found without a branch to mispredict."""
    cdef double least = INFINITY
    cdef int i, place = 0
    for i in range(count):
        least = min(least, distances[i])
    for i in range(count - 1, -1, -1):
        place = i if distances[i] == least else place
    return place


cdef int measure_all_centres(const Question* question, Clock clock, Hit* nearest, int wanted) noexcept nogil:
    cdef const double* centres[SIDE_BY_SIDE]
    cdef double distances[SIDE_BY_SIDE]
    cdef int groups[SIDE_BY_SIDE]
    cdef int group = 0, found = 0, count, i
    while group < question.index.tree_count:
        count = 0
        while group < question.index.tree_count and count < SIDE_BY_SIDE:
            centres[count], groups[count] = centre_of(question, group), group
            count, group = count + (centres[count] != NULL), group + 1
        distances_side_by_side(question, centres, count, distances)
        for i in range(count):
            distances[i] = with_clock(question, distances[i], clock, groups[i])
        if wanted == 1 and count:
            i = least_of(distances, count)
            found = insert_sorted(nearest, found, 1, hit_at(distances[i], groups[i]))
        else:
            for i in range(count):
                found = insert_sorted(nearest, found, wanted, hit_at(distances[i], groups[i]))
    return found


cdef inline bint has_sketched_means(const Term* term) noexcept nogil:
    return term.kind == VECTOR and (<const AskedVector*>term.operand).mean_sketches != NULL


cdef void add_bounds_of_means(
    const Question* question, const Term* term, VectorWork* work, double* totals
) noexcept nogil:
    cdef AskedVector asked = (<const AskedVector*>term.operand)[0]
    cdef Tree** trees = question.index.trees
    cdef Term own = term[0]  # a copy stays in registers while the totals are written
    cdef bint squared = question.squared
    cdef double cell
    cdef int group
    asked.sketches = asked.mean_sketches
    prepare_vector(&asked, work)
    if question.probe:
        expect_usual_errors(work)
    bound_first_vectors(&asked, work, asked.mean_count)
    cdef const float* bounds = work.all_bounds
    for group in range(question.index.tree_count):
        if trees[group].size == 0 or trees[group].centre == NULL:
            totals[group] = INFINITY
            continue
        cell = trees[group].centre[own.axis]
        if cell < 0:
            totals[group] += weigh(&own, bounds[-1 - <int>cell], squared)


cdef double* bound_centres(Search* search) noexcept nogil:
    """By group, a lower bound on the distance to its meta-case, or NULL if no term has sketches.

    It is infinite for a group without cases.
    """
    cdef const Question* question = &search.question
    cdef const AskedVector* asked
    cdef const Term* term
    cdef const double* centre
    cdef size_t size = 0, own_size = 64 * (question.index.tree_count // 8 + 1)
    cdef int i, group, groups = question.index.tree_count
    cdef double weight = question.weight
    cdef bint squared = question.squared
    for i in range(question.term_count):
        if has_sketched_means(&question.terms[i]):
            asked = <const AskedVector*>question.terms[i].operand
            size = max(size, vector_work_size(asked.mean_sketches, asked.mean_count))
    if size == 0 or not grow(&search.scratch.centre_work, &search.scratch.centre_room, own_size + size):
        return NULL
    cdef double* totals = <double*>search.scratch.centre_work
    for group in range(groups):
        totals[group] = 0
    for i in range(question.term_count):
        term = &question.terms[i]
        if has_sketched_means(term):
            add_bounds_of_means(question, term, <VectorWork*>(<char*>totals + own_size), totals)
        elif term.kind != FUNCTION and not is_scanned(term.kind):
            for group in range(groups):
                centre = centre_of(question, group)
                if centre != NULL:
                    totals[group] += weigh(term, local_distance(term, centre + term.axis), squared)
    for group in range(groups):
        totals[group] = weighted_mean(totals[group], weight, squared)
    return totals


cdef inline Hit measured_centre(const Question* question, Clock clock, int group) noexcept nogil:
    cdef double distance = distance_to(question, centre_of(question, group))
    return hit_at(with_clock(question, distance, clock, group), group)


cdef int find_least_bounds(const double* bounds, int groups, Hit* least, int wanted) noexcept nogil:
    """List the groups with the least finite bounds, in no order, and count them."""
    cdef double limit = INFINITY
    cdef int group, found = 0
    for group in range(groups):
        if bounds[group] >= limit:
            continue
        if found == wanted:
            sift_down(least, found, 0, hit_at(bounds[group], group))
        else:
            least[found], found = hit_at(bounds[group], group), found + 1
            if found < wanted:
                continue
            heapify(least, found)
        limit = least[0].distance
    return found


cdef int find_nearest_centres(Search* search, Clock clock, Hit* nearest, int wanted) noexcept nogil:
    """List the groups with the nearest meta-cases, in the slots of `nearest`, and count them."""
    cdef const Question* question = &search.question
    cdef double* bounds = bound_centres(search)
    cdef int group, rank, groups = question.index.tree_count
    if bounds == NULL:
        return measure_all_centres(question, clock, nearest, wanted)
    for group in range(groups if clock.horizon else 0):
        if bounds[group] < INFINITY:
            bounds[group] = with_clock(question, bounds[group], clock, group)
    # Those of the least bounds are measured first, and then rule out most of the others.
    cdef int found = find_least_bounds(bounds, groups, nearest, wanted)
    for rank in range(found):
        group = nearest[rank].slot
        insert_sorted(nearest, rank, wanted, measured_centre(question, clock, group))
        bounds[group] = INFINITY
    if found < wanted:
        return found
    cdef double furthest = nearest[wanted - 1].distance
    for group in range(groups):
        if bounds[group] <= furthest and bounds[group] < INFINITY:
            insert_sorted(nearest, wanted, wanted, measured_centre(question, clock, group))
            furthest = nearest[wanted - 1].distance
    return found
