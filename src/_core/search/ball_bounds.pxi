# The bounds tests of the hyperball search (Friedman, Bentley and Finkel 1977).
#
# The ball is centred on the query, and reaches the k-th best case so far. Ball overlaps bounds
# (BOB) asks whether a subtree's box comes within the ball; only then can it hold a better case.
# Ball within bounds (BWB) asks whether the ball stays clear of every other subtree, in which case
# the search of a node is over. Boxes are tight around their cases, which makes them the minimal
# virtual bounds of Wess, Althoff and Derwand (1993).
#
# Both tests need the least distance from the query to each box, and one pass over a node gives
# that for all its sixteen children.

from libc.math cimport INFINITY

from dacl._core.search.distances cimport Term, local_bound, nearest_in, weigh, weighted_mean
from dacl._core.search.question cimport Question, distance_to, key_of
from dacl._core.search.result cimport tie_key
from dacl._core.search.scratch cimport NarrowTerm
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport (
    add, any_bit, at_most, lanes, least, load, mul, pick, splat, sub, vmax, vmin,
)
from dacl._core.tree.layout cimport LANES, Node, bits_of, bounds_of, high_of, id_at, low_of


cdef inline bint ball_overlaps_bounds(const Search* search, float bound, float slack) noexcept nogil:
    """BOB, for a box at `bound`."""
    return bound <= search.scratch.ball + slack


cdef inline bint ball_within_bounds(
    const Search* search, unsigned nearest_left, float bound, float slack
) noexcept nogil:
    """BWB, from the nearest of the children that are left: if the ball misses it, it misses all."""
    return not nearest_left or not ball_overlaps_bounds(search, bound, slack)


cdef inline lanes add_special_bounds(const Search* search, const Node* node, lanes total) noexcept nogil:
    cdef float local[LANES]
    cdef const Term* term
    cdef const float* low
    cdef int i
    for i in range(search.question.term_count):
        if not search.scratch.terms[i].plain:
            term = &search.question.terms[i]
            low = bounds_of(node, term.axis)
            special_bound(
                term, &search.scratch.terms[i], low, low + LANES, bits_of(node, term.axis), local
            )
            total = accumulate(total, load(local), search.question.squared)
    return total


cdef inline lanes coordinate_bound(float shift, const float* low) noexcept nogil:
    """A coordinate's least distance to sixteen ranges, whose high ends follow their low ones."""
    return vmax(vmax(sub(load(low), splat(shift)), sub(splat(shift), load(low + LANES))), splat(0))


cdef inline lanes plain_bound(const NarrowTerm* term, const float* low) noexcept nogil:
    """`coordinate_bound` for a plain term."""
    cdef lanes shift = splat(term.shift), slope = splat(term.slope)
    cdef lanes gap = vmax(sub(mul(load(low), slope), shift), sub(shift, mul(load(low + LANES), slope)))
    return vmin(vmax(gap, splat(0)), splat(term.cap))


cdef inline lanes measure_boxes(
    const Search* search, const Node* node, bint coordinates, bint squared
) noexcept nogil:
    cdef lanes total = splat(0), other = total, local
    cdef const float* low
    cdef const NarrowTerm* term
    cdef Py_ssize_t i
    for i in range(search.question.term_count):
        term = &search.scratch.terms[i]
        if coordinates:
            local = coordinate_bound(search.scratch.shifts[i], bounds_of(node, i))
        elif term.plain:
            # A node has three vectors for each axis, where a block of a leaf has one.
            low = bounds_of(node, 0) + 3 * term.offset
            local = plain_bound(term, low)
            if term.nominal:
                local = pick(any_bit(<const unsigned*>low + 2 * LANES, term.bit), local, splat(term.cap))
        else:
            continue
        # The terms go to two sums in turn, so that each addition need not wait for the last.
        total, other = other, accumulate(total, local, squared)
    total = add(total, other)
    if coordinates or search.scratch.all_plain:
        return total
    return add_special_bounds(search, node, total)


cdef inline lanes child_bounds(Search* search, const Node* node) noexcept nogil:
    """A lower bound on the distance to each child of a node, in the kernels' units."""
    if node.origin != search.scratch.origin:
        move_to_origin(search, node.origin)
    if search.question.index.coordinates:
        if search.question.squared:
            return measure_boxes(search, node, coordinates=True, squared=True)
        return measure_boxes(search, node, coordinates=True, squared=False)
    if search.question.squared:
        return measure_boxes(search, node, coordinates=False, squared=True)
    return measure_boxes(search, node, coordinates=False, squared=False)


cdef inline float least_bound(lanes bounds, unsigned waiting, unsigned* nearest) noexcept nogil:
    """The least bound among the `waiting` children. `nearest` takes those that have it."""
    cdef float bound = least(pick(waiting, bounds, splat(INFINITY)))
    nearest[0] = waiting & at_most(bounds, splat(bound))
    return bound


cdef double exact_bound(Search* search, const Node* node, int lane) noexcept nogil:
    """No case in a child has a lower key than this, to the last bit of float64."""
    cdef const Question* question = &search.question
    cdef const double* low = low_of(question.index, node, lane)
    cdef const double* high = high_of(question.index, node, lane)
    cdef const Term* term
    cdef double total = 0, local
    cdef int i
    if question.index.coordinates:
        for i in range(question.term_count):
            search.scratch.nearest_point[i] = nearest_in(low[i], high[i], question.terms[i].value)
        return key_of(question, distance_to(question, search.scratch.nearest_point))
    for i in range(question.term_count):
        term = &question.terms[i]
        local = local_bound(term, low + term.axis, high + term.axis, bits_of(node, term.axis)[lane])
        total += weigh(term, local, question.squared)
    return tie_key(weighted_mean(total, question.weight, question.squared))


cdef inline double earliest_id(const Search* search, const Node* node, int lane) noexcept nogil:
    return low_of(search.question.index, node, lane)[search.question.index.width]


cdef inline bint cannot_win(
    const Search* search, const Node* node, int lane, double bound
) noexcept nogil:
    """BOB in float64: whether a child's cases are further than the k-th best, or tied and later."""
    if search.result.count < search.question.k:
        return bound > search.scratch.radius
    if bound != search.result.hits[0].distance:
        return bound > search.result.hits[0].distance
    return earliest_id(search, node, lane) > id_at(
        &search.question.index.store, search.result.hits[0].slot
    )
