# Every distance, defined in float64. A query has one term for each attribute that it asks, and a
# term gives a local distance from 0 to 1. Whatever is ranked or reported comes from these
# functions; the float32 kernels only narrow down the cases to which they are applied.
#
# To add a kind of measure or a curve, give it a name in the enum and a branch in `special_distance`
# or `shaped_distance`. It is then exact. Its parameters come from the attribute's `Measure`: `scale`
# as the term's, and the rest in the `Shape` that is its operand. To make it prune, also give it a
# branch in `least_known_distance` here, and in `has_kernel` and `special_bound` in measure_kernels.pxi.

from libc.float cimport DBL_MAX
from libc.math cimport atan, atan2, exp, fabs, fmod, sqrt

from dacl._core.search.asked cimport Callback, TagSet
from dacl._core.tree.layout cimport CODES, MISSING_BIT, bits_for, code_of, tag_bit


# An attribute's `measure()` names these in lower case.
cpdef enum Kind:
    LINEAR  # min(1, |difference| / scale)
    NOMINAL  # the same on codes with a scale of 1, which makes any mismatch 1
    SHAPED  # a curve of the difference
    CYCLIC
    TABLE
    TAGS
    PLACE  # a curve of the distance along a great circle
    FUNCTION  # a similarity function in Python
    VECTOR
    WORDS
    TEXT
    OVERFLOWING  # what `compose` makes of a ramp whose range is so wide that only half fits in float64

cpdef enum Curve:
    RAMP
    STEP
    EXPONENTIAL
    SIGMOID

cdef enum:
    COST_STEPS = 8

cdef extern from *:
    const double EARTH_RADIUS "6371.0088"  # the mean, in km

cdef struct Shape:
    # The curve is applied to (gap - tolerance) / scale. Side 0 is for cases below the query.
    Curve curve
    double tolerances[2]
    double spans[2]  # where a ramp reaches 1, or 0 for the range; for other curves, the scale
    int digits  # the binary digits of the narrowest floats that the column has been given

cdef struct CostStep:
    # The categories that cost less than the next step, as a bit set and a range of codes.
    double cost
    unsigned bits
    int first
    int last

cdef struct Costs:
    # The distance from one category to each code. Codes from `count` on, and missing, cost 1.
    int count
    const double* exact
    const float* narrow
    int step_count
    CostStep steps[COST_STEPS]

cdef struct Term:
    int column  # the attribute's number among the library's columns
    int axis  # where its cells begin in a row
    Kind kind
    double value  # the query's first cell
    double weight
    double scale
    double unknown  # the local distance of a missing cell. For a plain kind it is 1
    const void* operand  # whatever else the kind needs: a Shape, Costs, a Callback or an Asked
    const double* cells  # all the query's cells. They are set only for a place


cdef inline bint is_plain(Kind kind) noexcept nogil:
    """Plain kinds are a capped difference, which the kernels work out with no call or branch."""
    return kind == LINEAR or kind == NOMINAL


cdef inline bint is_scanned(Kind kind) noexcept nogil:
    """Whether no box can bound a kind, but its column's store can."""
    return VECTOR <= kind <= TEXT


cdef inline double at_most_one(double distance) noexcept nogil:
    # NaN fails the comparison, so a missing value is as far as can be.
    return distance if distance < 1 else 1


cdef inline double rounding_of(int digits) noexcept nogil:
    """The most by which rounding to so many binary digits changes a number, as a share of it."""
    return 1.0 / (1LL << digits)


cdef inline double with_allowance(double edge, double allowance) noexcept nogil:
    """An edge, moved out by what rounding may have added to a gap, but never by much."""
    return edge + min(allowance, edge / 1024)


cdef inline double edge_around(double value, double tolerance, int digits) noexcept nogil:
    """The greatest gap from a value that may be within a tolerance as people typed the three.

    In float64, 1.1 - 1.0 is a little more than 0.1.
    """
    return with_allowance(tolerance, 2 * rounding_of(digits) * (fabs(value) + 2 * tolerance))


cdef inline double shape_scale(const Term* term, int side) noexcept nogil:
    cdef const Shape* shape = <const Shape*>term.operand
    if shape.curve != RAMP:
        return shape.spans[side]
    return max(0.0, (shape.spans[side] or term.scale) - shape.tolerances[side])


cdef inline double shaped_distance(const Term* term, int side, double gap) noexcept nogil:
    """A curve must never fall as the gap grows, since `local_bound` counts on that."""
    cdef const Shape* shape = <const Shape*>term.operand
    cdef double excess = min(gap, DBL_MAX) - shape.tolerances[side]
    if shape.curve == SIGMOID:
        return 1 / (1 + exp(-excess / shape.spans[side]))
    if excess <= 0 or gap <= edge_around(term.value, shape.tolerances[side], shape.digits):
        return 0
    if shape.curve == EXPONENTIAL:
        return 1 - exp(-excess / shape.spans[side])
    if shape.curve == STEP:
        return 1
    return at_most_one(excess / shape_scale(term, side))


cdef inline double halved_ramp(const Term* term, double x) noexcept nogil:
    """A ramp worked out on halves, so that neither the gap nor the range overflows."""
    cdef const Shape* shape = <const Shape*>term.operand
    cdef int side = x > term.value
    cdef double excess = fabs(x / 2 - term.value / 2) - shape.tolerances[side] / 2
    if excess <= 0:
        return 0
    return at_most_one(excess / (term.scale - shape.tolerances[side] / 2))


cdef inline const int* tags_at(const TagSet* query, double cell) noexcept nogil:
    """A count, and then that many tokens."""
    return <const int*>query.head.entries.at[code_of(cell)].data


cdef inline int shared_tags(const TagSet* query, double cell) noexcept nogil:
    cdef const int* other = tags_at(query, cell)
    cdef int i = 0, j = 1, shared = 0, a, b
    while i < query.known and j <= other[0]:
        a, b = query.tokens[i], other[j]
        shared += a == b
        i += a <= b
        j += b <= a
    return shared


cdef inline double jaccard_distance(const TagSet* query, double cell) noexcept nogil:
    cdef int shared = shared_tags(query, cell)
    cdef int either = query.size + tags_at(query, cell)[0] - shared
    return 1 - <double>shared / either if either else 0


cdef inline double kilometres(const double* a, const double* b) noexcept nogil:
    """Along the great circle between two directions from the Earth's centre, of any length."""
    cdef double x = a[1] * b[2] - a[2] * b[1], y = a[2] * b[0] - a[0] * b[2], z = a[0] * b[1] - a[1] * b[0]
    cdef double sine = sqrt(x * x + y * y + z * z), cosine = a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    return EARTH_RADIUS * (atan(sine / cosine) if cosine > 0 else atan2(sine, cosine))


cdef inline double entry_distance(const Term* term, double cell) noexcept nogil:
    """The local distance to a value that lies in its column's own store."""
    if term.kind == TAGS:
        return jaccard_distance(<const TagSet*>term.operand, cell)
    # The operand of every other such kind begins with a callback.
    cdef const Callback* callback = <const Callback*>term.operand
    return callback.distance(callback.context, cell)


cdef inline double special_distance(const Term* term, const double* cells) noexcept nogil:
    """The local distance under a kind that is not plain."""
    cdef double x = cells[0], gap = fabs(x - term.value)
    cdef const Costs* costs
    if x != x:
        return term.unknown
    if term.kind == SHAPED:
        if gap == 0:
            return min(shaped_distance(term, 0, 0), shaped_distance(term, 1, 0))
        return shaped_distance(term, x > term.value, gap)
    if term.kind == CYCLIC:
        if gap > DBL_MAX:
            gap = fabs(fmod(x, term.scale) - fmod(term.value, term.scale))
        gap = fmod(gap, term.scale)
        return at_most_one(min(gap, term.scale - gap) / (term.scale / 2))
    if term.kind == TABLE:
        costs = <const Costs*>term.operand
        return costs.exact[<int>x] if x < costs.count else 1
    if term.kind == PLACE:
        return shaped_distance(term, 1, kilometres(term.cells, cells))
    if term.kind == OVERFLOWING:
        return halved_ramp(term, x)
    return entry_distance(term, x)


cdef inline double local_distance(const Term* term, const double* cells) noexcept nogil:
    """From the query to one case, whose cells for this attribute begin at `cells`."""
    if is_plain(term.kind):
        return at_most_one(fabs(cells[0] - term.value) / term.scale)
    return special_distance(term, cells)


cdef inline double nearest_in(double low, double high, double value) noexcept nogil:
    return low if value < low else high if value > high else value


cdef inline unsigned category_bit(const Term* term) noexcept nogil:
    """The bit by which a box shows a nominal term's category. One that no case has has none."""
    return bits_for(CODES, term.value) if term.value >= 0 else 0


cdef inline double least_cost(
    const Costs* costs, double low, double high, unsigned bits
) noexcept nogil:
    cdef int i
    for i in range(costs.step_count):
        if bits & costs.steps[i].bits and low <= costs.steps[i].last and high >= costs.steps[i].first:
            return costs.steps[i].cost
    return 1


cdef inline double least_jaccard_distance(const TagSet* query, unsigned bits) noexcept nogil:
    # At best a case has every asked tag whose bit its box shows, and no other.
    cdef int i, shared = 0
    for i in range(query.known):
        shared += bits & tag_bit(query.tokens[i]) != 0
    return 1 - <double>shared / query.size if query.size else 0


cdef inline double least_place_distance(
    const Term* term, const double* low, const double* high
) noexcept nogil:
    # The straight way through the Earth to the box is shorter than any way round, by more than rounding.
    cdef double square = 0, gap
    cdef int axis
    for axis in range(3):
        gap = nearest_in(low[axis], high[axis], term.cells[axis]) - term.cells[axis]
        square += gap * gap
    return shaped_distance(term, 1, max(0.0, EARTH_RADIUS * sqrt(square) - 1e-9))


cdef inline double least_known_distance(
    const Term* term, const double* low, const double* high, unsigned bits
) noexcept nogil:
    cdef bint all_missing = low[0] > high[0]
    if all_missing or (term.kind == NOMINAL and not bits & category_bit(term)):
        return 1
    if term.kind == TABLE:
        return least_cost(<const Costs*>term.operand, low[0], high[0], bits)
    if term.kind == TAGS:
        return least_jaccard_distance(<const TagSet*>term.operand, bits)
    if term.kind == PLACE:
        return least_place_distance(term, low, high)
    cdef bint grows_with_gap = is_plain(term.kind) or term.kind == SHAPED or term.kind == OVERFLOWING
    if grows_with_gap or (term.kind == CYCLIC and low[0] == high[0]):
        if low[0] <= term.value <= high[0]:
            return local_distance(term, &term.value)
        return local_distance(term, low if term.value < low[0] else high)
    return 0


cdef inline double local_bound(
    const Term* term, const double* low, const double* high, unsigned bits
) noexcept nogil:
    """No case in a box is nearer than this. Rounding is monotone, so that holds to the last bit."""
    cdef double bound = least_known_distance(term, low, high, bits)
    return min(bound, term.unknown) if bits & MISSING_BIT else bound


cdef inline double weigh(const Term* term, double local, bint squared) noexcept nogil:
    return term.weight * (local * local if squared else local)


cdef inline double weighted_mean(double total, double weight, bint squared) noexcept nogil:
    return sqrt(total / weight) if squared else total / weight


cdef inline double rescaled_norm(const Term* terms, int count, const double* row) noexcept nogil:
    """The Euclidean distance where squares overflow or vanish."""
    cdef double largest = 0, total = 0, gap
    cdef int i
    for i in range(count):
        largest = max(largest, fabs(row[i] - terms[i].value))
    if largest == 0 or largest > DBL_MAX:
        return largest
    # Scaling by a power of two changes no digit.
    cdef double scale = 2.0 ** -600 if largest > 1 else 2.0 ** 600
    for i in range(count):
        gap = (row[i] - terms[i].value) * scale
        total += gap * gap
    return sqrt(total) / scale


cdef inline void coordinate_distances(
    const Term* terms, int count, const double** rows, int row_count, bint squared, double* distances
) noexcept nogil:
    """The distances of a KDTree, which has no weights, scales or missing values.

    `row_count` is a constant of at most four, so the sums stay in registers and their additions overlap.
    """
    cdef double totals[4]
    cdef double gap
    cdef int i, t
    for i in range(row_count):
        totals[i] = 0
    for t in range(count):
        for i in range(row_count):
            gap = rows[i][t] - terms[t].value
            totals[i] += gap * gap if squared else fabs(gap)
    for i in range(row_count):
        distances[i] = sqrt(totals[i]) if squared else totals[i]
    for i in range(row_count):
        if squared and not 1e-280 < totals[i] <= DBL_MAX:
            distances[i] = rescaled_norm(terms, count, rows[i])
