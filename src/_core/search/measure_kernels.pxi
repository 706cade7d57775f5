# Lower bounds in float32 for the measures that are not plain, sixteen cases or boxes at a time.
# A case is a box whose low and high ends are the same.

from libc.math cimport fabs

from dacl._core.search.asked cimport TagSet
from dacl._core.search.distances cimport (
    CYCLIC, EARTH_RADIUS, EXPONENTIAL, PLACE, RAMP, SHAPED, SIGMOID, STEP, TABLE, TAGS, Costs, Curve, Shape,
    Term, edge_around, is_plain, shape_scale,
)
from dacl._core.search.scratch cimport NarrowTerm
from dacl._core.simd.lanes cimport (
    ALL_LANES, add, any_bit, at_most, div, fma, lanes, load, mul, pick, splat, store, sub, vabs, vmax, vmin,
    vsqrt,
)
from dacl._core.tree.layout cimport LANES, MISSING_BIT, tag_bit


cdef inline bint has_kernel(const Term* term) noexcept nogil:
    cdef Curve curve
    if term.kind == SHAPED or term.kind == PLACE:
        curve = (<const Shape*>term.operand).curve
        return curve == RAMP or curve == STEP or curve == EXPONENTIAL or curve == SIGMOID
    return is_plain(term.kind) or term.kind == CYCLIC or term.kind == TABLE or term.kind == TAGS


cdef inline lanes decay(lanes x) noexcept nogil:
    """exp(-x) for x from -20 to 20, closely enough that a distance is off by less than 1e-4.

    It takes five terms of the series for exp(x / 32), and squares them five times.
    """
    cdef lanes y = mul(x, splat(1.0 / 32)), one = splat(1)
    cdef lanes power = fma(fma(y, splat(1.0 / 24), splat(1.0 / 6)), y, splat(0.5))
    cdef int _squaring
    power = fma(fma(power, y, one), y, one)
    for _squaring in range(5):
        power = mul(power, power)
    return div(one, power)


cdef inline lanes excess_of(const Term* term, int side, lanes gap) noexcept nogil:
    """(gap - tolerance) / scale, rounded down."""
    cdef const Shape* shape = <const Shape*>term.operand
    cdef float tolerance = min(edge_around(term.value, shape.tolerances[side], shape.digits), 1e37)
    tolerance *= 1 + ROUNDING
    return mul(
        fma(gap, splat(1 - 2 * ROUNDING), splat(-tolerance)),
        splat(1 / max(shape_scale(term, side), 1e-30)),
    )


cdef inline lanes curve_bound(const Term* term, lanes excess) noexcept nogil:
    cdef Curve curve = (<const Shape*>term.operand).curve
    cdef lanes zero = splat(0), one = splat(1)
    if curve == STEP:
        return pick(at_most(excess, zero), zero, one)
    excess = vmax(vmin(excess, splat(20)), splat(-20 if curve == SIGMOID else 0))
    if curve == RAMP:
        return vmin(excess, one)
    if curve == EXPONENTIAL:
        return vmax(sub(splat(1 - 1e-4), decay(excess)), zero)
    return vmax(sub(div(one, add(one, decay(excess))), splat(1e-4)), zero)


cdef inline lanes shaped_bound(
    const Term* term, const NarrowTerm* narrow, lanes low, lanes high
) noexcept nogil:
    cdef lanes zero = splat(0), error = splat(narrow.error + <float>1e-37)
    cdef lanes below = sub(sub(splat(narrow.shift), high), error)
    cdef lanes above = sub(sub(low, splat(narrow.shift)), error)
    cdef lanes excess = vmin(excess_of(term, 0, zero), excess_of(term, 1, zero))
    excess = pick(at_most(below, zero), excess, excess_of(term, 0, below))
    excess = pick(at_most(above, zero), excess, excess_of(term, 1, above))
    return curve_bound(term, excess)


cdef inline lanes place_bound(
    const Term* term, const NarrowTerm* narrow, const float* low, const float* high
) noexcept nogil:
    """From the chord c to the box. The arc over it is more than c + c ** 3 / 24."""
    cdef int step = LANES if low == high else 3 * LANES, axis
    cdef lanes square = splat(0), gap, shift
    for axis in range(3):
        shift = splat(narrow.other_shifts[axis - 1] if axis else narrow.shift)
        gap = vmax(vmax(sub(load(low + axis * step), shift), sub(shift, load(high + axis * step))), splat(0))
        square = fma(gap, gap, square)
    gap = mul(vsqrt(square), fma(square, splat(EARTH_RADIUS / 24), splat(EARTH_RADIUS)))
    gap = vmax(fma(gap, splat(1 - 4 * ROUNDING), splat(-2 * EARTH_RADIUS * narrow.error - 1e-9)), splat(0))
    return pick(at_most(load(low), load(high)), curve_bound(term, excess_of(term, 1, gap)), splat(1))


cdef inline lanes nearest_whole(lanes x) noexcept nogil:
    # float32 has no fractions near 1.5 * 2 ** 23, so adding that and taking it away rounds.
    return sub(add(x, splat(12582912)), splat(12582912))


cdef inline lanes cyclic_bound(
    const Term* term, const NarrowTerm* narrow, lanes low, lanes high
) noexcept nogil:
    # Counted in turns, the bound is the shorter way to the middle of the box, less half its width.
    cdef lanes rate = splat(0.5 / term.scale)
    cdef lanes turns = mul(sub(add(low, high), splat(2 * narrow.shift)), rate)
    cdef lanes size = add(add(vabs(low), vabs(high)), splat(2 * fabs(narrow.shift)))
    cdef lanes reach = mul(fma(size, splat(2 * ROUNDING), sub(high, low)), rate)
    cdef lanes bound = sub(vabs(sub(turns, nearest_whole(turns))), reach)
    cdef unsigned present = at_most(low, high)
    return pick(present, vmin(vmax(add(bound, bound), splat(0)), splat(1)), splat(1))


cdef inline lanes tags_bound(const Term* term, const unsigned* signatures) noexcept nogil:
    # At best a case has every asked tag whose bit it shows, and no other.
    cdef const TagSet* tags = <const TagSet*>term.operand
    if tags.size == 0:
        return splat(0)
    cdef lanes lacking = splat(tags.size - tags.known)
    cdef int i
    for i in range(tags.known):
        lacking = pick(any_bit(signatures, tag_bit(tags.tokens[i])), lacking, add(lacking, splat(1)))
    return mul(lacking, splat(1.0 / tags.size))


cdef inline lanes table_costs(const Term* term, const float* codes) noexcept nogil:
    cdef const Costs* costs = <const Costs*>term.operand
    cdef float found[LANES]
    cdef int lane
    store(found, vmax(vmin(load(codes), splat(costs.count)), splat(0)))
    for lane in range(LANES):
        found[lane] = costs.narrow[<int>found[lane]]
    return load(found)


cdef inline lanes table_bound(
    const Term* term, lanes low, lanes high, const unsigned* bits
) noexcept nogil:
    cdef const Costs* costs = <const Costs*>term.operand
    cdef lanes bound = splat(1)
    cdef unsigned within
    cdef int i
    for i in range(costs.step_count - 1, -1, -1):
        within = at_most(low, splat(costs.steps[i].last)) & any_bit(bits, costs.steps[i].bits)
        within &= at_most(splat(costs.steps[i].first), high)
        bound = pick(within, splat(costs.steps[i].cost), bound)
    return bound


cdef inline lanes with_unknown(
    const Term* term, const float* low, const float* high, const unsigned* bits, lanes bound
) noexcept nogil:
    """Lower a bound to the distance of a missing cell, in the lanes that have one."""
    cdef unsigned missing = any_bit(bits, MISSING_BIT)
    if low == high:  # a case has no bits, but its missing cell is NaN
        missing = ~at_most(load(low), load(low))
    return pick(missing & ALL_LANES, vmin(bound, splat(term.unknown * (1 - ROUNDING))), bound)


cdef void special_bound(
    const Term* term, const NarrowTerm* narrow, const float* low, const float* high,
    const unsigned* bits, float* result,
) noexcept nogil:
    """A term's weighted bound for boxes, or for cases when `low` is `high`."""
    cdef lanes bound
    if narrow.unbounded:
        bound = splat(0)
    elif narrow.lenient:  # only boxes come here, and the slope has the weight in it
        bound = plain_bound(narrow, low)
        store(result, pick(any_bit(bits, MISSING_BIT), vmin(bound, splat(narrow.blank)), bound))
        return
    elif term.kind == SHAPED:
        bound = shaped_bound(term, narrow, load(low), load(high))
    elif term.kind == CYCLIC:
        bound = cyclic_bound(term, narrow, load(low), load(high))
    elif term.kind == TAGS:
        bound = tags_bound(term, bits)
    elif term.kind == PLACE:
        bound = place_bound(term, narrow, low, high)
    elif low == high:  # a table is the only kind that is left
        bound = table_costs(term, low)
    else:
        bound = table_bound(term, load(low), load(high), bits)
    if term.unknown < 1:
        bound = with_unknown(term, low, high, bits, bound)
    store(result, mul(bound, splat(narrow.cap)))
