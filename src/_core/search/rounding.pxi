# The question in float32, and the margin of error that keeps the answer exact.
#
# The kernels sum weighted local distances, squared for the Euclidean metric. Call such a sum a, and
# its true value t. For plain terms a and t differ by at most `slack` and a share r of t; for most
# other terms a is only a lower bound. The constants follow from u = 2 ** -24, the most by which
# rounding to float32 changes a number, as a share of that number.
#
# One term. The kernels work out d = shift - slope * x, where shift = slope * q, and q and x are the
# query and the case less the node's origin. Five things are rounded: x, the slope, the shift, the
# product and the difference. The shift errs by u |shift|. x and the product each err by u |slope * x|,
# which is at most u (|shift| + |d|). The slope and the difference each err by u |d|. In all that is
# 3u |shift| + 4u |d|, and rounding the cap adds another u |d|. So with ROUNDING just over 5u, a term
# errs by at most e = ROUNDING * |shift|, and by a share ROUNDING of itself.
#
# The sum. Squaring doubles a share, and each term's square and addition are rounded, which gives
# r = 2 ROUNDING + 2u for each term. Under the Manhattan metric, `slack` is the sum of the e's.
#
# Squares. Under the Euclidean metric the e's form a vector of length E, which moves a length L to at
# most L + E. As 2LE <= CROSS_SHARE * L^2 + E^2 / CROSS_SHARE for any positive share, the square errs
# by CROSS_SHARE more in r, and by a slack of E^2 (1 + 1 / CROSS_SHARE). One more E^2 covers the
# rounding of the slack itself.
#
# Comparing. The ball may come from a sum that is too low by r, and be compared with one that is too
# high by r. So it is stretched by (1 + r) / (1 - r), which is under 1 + 2.1 r for any r up to 0.04.
# At the limit of 10,000 columns, r is 0.0022.

from libc.math cimport INFINITY, fabs, sqrt

from dacl._core.search.distances cimport (
    CYCLIC, FUNCTION, LINEAR, NOMINAL, PLACE, RAMP, SHAPED, TABLE, Shape, Term, category_bit, is_plain,
    is_scanned, shape_scale,
)
from dacl._core.search.filters cimport CELLS, Filter
from dacl._core.search.question cimport Question
from dacl._core.search.scratch cimport MOST_RANKED, NarrowFilter, NarrowTerm, Scratch
from dacl._core.search.searcher cimport Search
from dacl._core.tree.layout cimport LANES, NUMBERS, Index, highest_of, lowest_of


cdef extern from *:
    """
    #define ROUNDING 3.2e-7f
    #define ROUNDING_OF_A_SUM 1.2e-7
    #define CROSS_SHARE (1.0f / 1024)
    #define UNDERFLOW_SLACK 1e-35f
    #define USELESS_SLACK 1e24f
    #define LARGEST_NARROW 1e37f
    """
    const float ROUNDING
    const double ROUNDING_OF_A_SUM  # 2u
    const float CROSS_SHARE
    const float UNDERFLOW_SLACK  # more than all the terms can lose by rounding to 0
    const float USELESS_SLACK  # past this the query is too far from the origin for float32 to help
    const float LARGEST_NARROW  # leaves room for a few additions before float32 overflows


cdef inline bint fits_float32(double scale) noexcept nogil:
    """Whether a scale and its inverse leave room in float32 for the values that they multiply."""
    return scale == 0 or 1e-30 < scale < 1e30


cdef inline bint can_bound(const Index* index, const Term* term, double slope) noexcept nogil:
    if not has_kernel(term):
        return False
    if index.contents[term.axis] == NUMBERS:
        if slope == 0 or not fits_float32(slope) or fabs(term.value) > 1e30:
            return False
        if lowest_of(index)[term.axis] < -1e30 or highest_of(index)[term.axis] > 1e30:
            return False
    if term.kind == SHAPED or term.kind == PLACE:
        return fits_float32(shape_scale(term, 0)) and fits_float32(shape_scale(term, 1))
    return term.kind != CYCLIC or fits_float32(term.scale)


cdef inline bint is_lenient(const Term* term) noexcept nogil:
    """Whether a term is a capped difference, as a plain one is, but may count a missing cell for less."""
    if term.kind != SHAPED:
        return False
    cdef const Shape* shape = <const Shape*>term.operand
    cdef bint has_tolerance = shape.tolerances[0] != 0 or shape.tolerances[1] != 0
    return shape.curve == RAMP and not has_tolerance and shape.spans[0] == shape.spans[1]


cdef inline bint narrow_terms(const Question* question, Scratch* scratch) noexcept nogil:
    """Turn weights and scales into slopes. Returns whether sums are near the truth, not just below it."""
    # Under weights so small that float64 itself loses digits, the kernels can bound nothing.
    cdef double share, slope, per_weight = 1 / question.weight if question.weight > 1e-290 else 0
    cdef bint close_both_ways = True, calls_back
    cdef const Term* term
    cdef NarrowTerm* narrow
    cdef int i
    for i in range(question.term_count):
        term, narrow = &question.terms[i], &scratch.terms[i]
        share = sqrt(term.weight * per_weight) if question.squared else term.weight * per_weight
        narrow.lenient = is_lenient(term)
        slope = share / term.scale if term.kind == LINEAR else 1
        if narrow.lenient:
            slope, narrow.blank = share / shape_scale(term, 0), share * term.unknown
        narrow.offset, narrow.cap, narrow.slope = term.axis * LANES, share, slope
        narrow.unbounded = per_weight == 0 or not can_bound(question.index, term, slope)
        narrow.nominal = term.kind == NOMINAL
        if narrow.nominal:
            narrow.bit = category_bit(term)
        narrow.plain = is_plain(term.kind) and not narrow.unbounded
        if narrow.plain:
            continue
        scratch.all_plain = False
        scratch.scans |= is_scanned(term.kind)
        if narrow.unbounded or not (narrow.lenient or (term.kind == TABLE and term.unknown == 1)):
            close_both_ways = False
            # `looseness` is how far below a box's float64 bound its float32 one may lie, so it says
            # when to bound the box again. It only affects speed.
            calls_back = term.kind == FUNCTION or is_scanned(term.kind)
            scratch.looseness += 1 if narrow.unbounded and not calls_back else 1e-3 * share
    return close_both_ways


cdef inline void prepare_kernels(Search* search) noexcept nogil:
    cdef const Question* question = &search.question
    cdef Scratch* scratch = &search.scratch
    scratch.looseness, scratch.all_plain, scratch.scans, scratch.blocks_passed = 0, True, False, 0
    cdef bint close_both_ways = question.index.coordinates or narrow_terms(question, scratch)
    # top_k.pxi explains the ranked search and the eager one.
    scratch.ranked = close_both_ways and question.k <= MOST_RANKED
    scratch.eager = not scratch.ranked
    scratch.stretch = 1 + 2.1 * (
        (CROSS_SHARE if question.squared else 0) + 2 * ROUNDING + question.term_count * ROUNDING_OF_A_SUM
    )
    set_origin(search, NULL)


cdef void move_to_origin(Search* search, const double* origin) noexcept nogil:
    """A call of its own, since most searches never leave the origin at zero."""
    set_origin(search, origin)


cdef inline float round_shift(double exact, float* shift) noexcept nogil:
    """Set a term's shift, and return how far rounding can move its distances."""
    shift[0] = exact
    cdef float error = ROUNDING * fabs(shift[0])
    if error < USELESS_SLACK:
        return error
    shift[0] = 0
    return INFINITY


cdef inline float slack_for(float errors, bint squared) noexcept nogil:
    """`errors` is the sum of the terms' errors, or of their squares."""
    return errors * (2 + 1 / CROSS_SHARE if squared else 1) + UNDERFLOW_SLACK


cdef inline float shift_point(const Question* question, const double* origin, float* shifts) noexcept nogil:
    """Express the query of a KDTree relative to an origin, and return the slack that this leaves."""
    cdef float error, errors = 0
    cdef Py_ssize_t axis
    for axis in range(question.term_count):
        error = round_shift(question.terms[axis].value - (origin[axis] if origin else 0), &shifts[axis])
        errors += error * error if question.squared else error
    return slack_for(errors, question.squared)


cdef inline float shift_terms(
    const Question* question, const double* origin, NarrowTerm* terms
) noexcept nogil:
    """`shift_point` for the query of a library."""
    cdef float errors = 0
    cdef const Term* term
    cdef NarrowTerm* narrow
    cdef int i, axis
    for i in range(question.term_count):
        term, narrow = &question.terms[i], &terms[i]
        narrow.error = round_shift(
            (term.value - (origin[term.axis] if origin else 0)) * narrow.slope, &narrow.shift
        )
        # Codes are exact in float32, and each other kernel allows for its own term's error.
        if (term.kind == LINEAR or narrow.lenient) and not narrow.unbounded:
            errors += narrow.error * narrow.error if question.squared else narrow.error
        elif term.kind == PLACE:
            for axis in range(1, 3):
                narrow.other_shifts[axis - 1] = term.cells[axis] - (origin[term.axis + axis] if origin else 0)
                narrow.error += ROUNDING * fabs(narrow.other_shifts[axis - 1])
    return slack_for(errors, question.squared)


cdef inline void set_origin(Search* search, const double* origin) noexcept nogil:
    cdef const Question* question = &search.question
    cdef int i
    search.scratch.origin = origin
    if question.index.coordinates:
        search.scratch.slack = shift_point(question, origin, search.scratch.shifts)
    else:
        search.scratch.slack = shift_terms(question, origin, search.scratch.terms)
    for i in range(question.filter_count):
        narrow_filter(&question.filters[i], &search.scratch.filters[i], origin)


cdef inline void narrow_filter(
    const Filter* test, NarrowFilter* narrow, const double* origin
) noexcept nogil:
    # The ends are rounded exactly as the cases were. That keeps their order, so they need no slack.
    if test.kind != CELLS:
        return
    cdef double zero = origin[test.axis] if origin != NULL else 0
    cdef int i
    narrow.low, narrow.high = test.low - zero, test.high - zero
    if test.count <= LANES:
        for i in range(test.count):
            narrow.lows[i], narrow.highs[i] = test.intervals[i].low - zero, test.intervals[i].high - zero
