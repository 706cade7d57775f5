# What a query asks, one term for each attribute, and what each term means in float64.
# These functions define every distance. The vector kernels only narrow down where to apply them.

from libc.float cimport DBL_MAX
from libc.math cimport exp, fabs, fmod, sqrt

from dacl._core.tree.layout cimport TAG_BUCKETS, code_of


cdef enum Kind:
    LINEAR  # min(1, |difference| / scale); with a scale of 1 on codes, that is also a mismatch
    NOMINAL
    SHAPED
    CYCLIC
    TABLE
    TAGS
    OPAQUE
    VAST  # linear over a range that overflows float64

cdef enum Curve:
    RAMP
    STEP
    EXPONENTIAL
    SIGMOID

cdef enum:
    COST_STEPS = 8

cdef struct Shape:
    # The curve is applied to (gap - tolerance) / scale. Side 0 is for cases below the query.
    Curve curve
    double tolerances[2]
    double spans[2]  # where a ramp reaches 1, or 0 for the range; for other curves, the scale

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
    CostStep steps[8]

cdef struct TagSet:
    int size
    int known  # how many of the tags have a code; a query may bring new ones
    int* codes  # ascending
    TagSet*** stored  # the column's sets, by code

cdef struct Judge:
    double (*distance)(void* context, int code) noexcept nogil
    void* context

cdef struct Term:
    int column
    Kind kind
    double value
    double weight
    double scale
    const void* operand  # a Shape, Costs, TagSet or Judge, by kind
    # For the kernels, in a node's float32 frame:
    int offset
    float slope
    float shift
    float cap
    float error
    unsigned bit
    bint plain  # linear or nominal, and not blind
    bint blind  # float32 cannot bound this term

cdef struct Filter:
    int column
    double low
    double high
    int count  # when not 0, the cell must also be one of `values`
    const double* values  # ascending
    const TagSet* tags  # when not NULL, the cell must share a tag with it
    unsigned bits
    float narrow_low
    float narrow_high
    float marks[16]


cdef inline double at_most_one(double distance) noexcept nogil:
    # NaN fails the test, so a missing value is as far as can be.
    return distance if distance < 1 else 1


cdef inline double shape_scale(const Term* term, int side) noexcept nogil:
    cdef const Shape* shape = <const Shape*>term.operand
    if shape.curve != RAMP:
        return shape.spans[side]
    return max(0.0, (shape.spans[side] or term.scale) - shape.tolerances[side])


cdef inline double shape_distance(const Term* term, int side, double gap) noexcept nogil:
    cdef const Shape* shape = <const Shape*>term.operand
    cdef double excess = min(gap, DBL_MAX) - shape.tolerances[side]
    if shape.curve == SIGMOID:
        return 1 / (1 + exp(-excess / shape.spans[side]))
    if excess <= 0:
        return 0
    if shape.curve == EXPONENTIAL:
        return 1 - exp(-excess / shape.spans[side])
    return 1 if shape.curve == STEP else at_most_one(excess / shape_scale(term, side))


cdef inline int shared_tags(const TagSet* query, double x) noexcept nogil:
    cdef const TagSet* other = query.stored[0][code_of(x)]
    cdef int i = 0, j = 0, shared = 0, a, b
    while i < query.known and j < other.known:
        a, b = query.codes[i], other.codes[j]
        shared += a == b
        i += a <= b
        j += b <= a
    return shared


cdef inline double rich_distance(const Term* term, double x) noexcept nogil:
    cdef double gap = fabs(x - term.value)
    cdef const Costs* costs = <const Costs*>term.operand
    cdef const TagSet* tags = <const TagSet*>term.operand
    cdef const Judge* judge = <const Judge*>term.operand
    cdef int shared, either
    if x != x:
        return 1
    if term.kind == SHAPED:
        if gap == 0:
            return min(shape_distance(term, 0, 0), shape_distance(term, 1, 0))
        return shape_distance(term, x > term.value, gap)
    if term.kind == CYCLIC:
        gap = fmod(gap, term.scale)
        return at_most_one(min(gap, term.scale - gap) / (term.scale / 2))
    if term.kind == TABLE:
        return costs.exact[<int>x] if x < costs.count else 1
    if term.kind == TAGS:
        shared = shared_tags(tags, x)
        either = tags.size + tags.stored[0][code_of(x)].size - shared
        return 1 - <double>shared / either if either else 0
    if term.kind == VAST:
        return fabs(x / 2 - term.value / 2) / term.scale
    return judge.distance(judge.context, <int>x)


cdef inline double local_distance(const Term* term, double x) noexcept nogil:
    if term.kind <= NOMINAL:
        return at_most_one(fabs(x - term.value) / term.scale)
    return rich_distance(term, x)


cdef inline double nearest_in(double low, double high, double value) noexcept nogil:
    return low if value < low else high if value > high else value


cdef inline double local_bound(
    const Term* term, double low, double high, unsigned bits
) noexcept nogil:
    """No case in a box is nearer than this. Rounding is monotone, so that holds to the last bit."""
    cdef const Costs* costs = <const Costs*>term.operand
    cdef int i, shared = 0
    if low > high or (term.kind == NOMINAL and not bits & term.bit):
        return 1
    if term.kind == TABLE:
        for i in range(costs.step_count):
            if bits & costs.steps[i].bits:
                if low <= costs.steps[i].last and high >= costs.steps[i].first:
                    return costs.steps[i].cost
        return 1
    if term.kind == TAGS:
        for i in range((<const TagSet*>term.operand).known):
            shared += bits & tag_bit((<const TagSet*>term.operand).codes[i]) != 0
        return 1 - <double>shared / (<const TagSet*>term.operand).size if term.bit else 0
    if term.kind == OPAQUE or (term.kind == CYCLIC and low < high):
        return 0
    return local_distance(term, nearest_in(low, high, term.value))


cdef inline unsigned tag_bit(int code) noexcept nogil:
    return 1U << (code % TAG_BUCKETS)


cdef inline double rescued_norm(const Term* terms, int count, const double* row) noexcept nogil:
    """The Euclidean distance where squares overflow or vanish."""
    cdef double largest = 0, total = 0, gap
    cdef int i
    for i in range(count):
        largest = max(largest, fabs(row[i] - terms[i].value))
    if largest == 0 or largest > DBL_MAX:
        return largest
    # A power of two changes no digit.
    cdef double scale = 2.0 ** -600 if largest > 1 else 2.0 ** 600
    for i in range(count):
        gap = (row[i] - terms[i].value) * scale
        total += gap * gap
    return sqrt(total) / scale


cdef inline double raw_distance(
    const Term* terms, int count, const double* row, bint squared
) noexcept nogil:
    cdef double total = 0, gap
    cdef int i
    for i in range(count):
        gap = row[i] - terms[i].value
        total += gap * gap if squared else fabs(gap)
    if not squared:
        return total
    return sqrt(total) if 1e-280 < total <= DBL_MAX else rescued_norm(terms, count, row)


cdef inline double weigh(const Term* term, double local, bint squared) noexcept nogil:
    return term.weight * (local * local if squared else local)


cdef inline double weighted_mean(double total, double weight, bint squared) noexcept nogil:
    return sqrt(total / weight) if squared else total / weight


cdef inline bint passes(const Filter* test, double x) noexcept nogil:
    cdef int low = 0, high = test.count, middle
    if not test.low <= x <= test.high:
        return False
    if test.tags != NULL:
        return shared_tags(test.tags, x) > 0
    while high - low > 1:
        middle = (low + high) >> 1
        if test.values[middle] <= x:
            low = middle
        else:
            high = middle
    return test.count == 0 or test.values[low] == x
