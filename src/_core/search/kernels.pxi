# Distance kernels and bounds tests, sixteen cases or boxes at a time, in float32.
#
# They sum weighted local distances, squared for the Euclidean metric. For linear and nominal terms
# the sum `a` is within `slack` and a factor `growth` of the truth, both ways. For most other terms
# it is a lower bound only.

from libc.math cimport INFINITY, NAN, fabs, sqrt

from dacl._core.simd.lanes cimport (
    BLOCKS_AT_ONCE, add, any_bit, at_most, capped, div, fma, lanes, load, mul, pick, splat, store,
    sub, vabs, vmax, vmin,
)
from dacl._core.tree.layout cimport (
    CODES, LANES, MAX_LEAF, NUMBERS, Node, bits_for, bits_of, bounds_of, high_of, low_of,
)
from dacl._core.search.searcher cimport MOST_RANKED, Search
from dacl._core.search.distances cimport (
    CYCLIC, EXPONENTIAL, NOMINAL, OPAQUE, RAMP, SHAPED, SIGMOID, STEP, TABLE, TAGS, Costs,
    Filter, Shape, TagSet, Term, shape_scale, tag_bit,
)


cdef extern from *:
    """
    #define ROUNDING 3.2e-7f
    #define TRADE (1.0f / 1024)
    """
    # Five roundings of 2**-24: of the case, the slope, the query, the product and the difference.
    const float ROUNDING
    # An error e in a length is at most TRADE * t + e * e * (1 + 1 / TRADE) in its square t.
    const float TRADE

# Sums start from here: zero for a case, and NaN, which passes no test, for a vacant lane.
cdef float VACANCY[256 + 16]
for lane in range(LANES):
    VACANCY[MAX_LEAF + lane] = NAN


cdef inline void prepare_terms(Search* search) noexcept nogil:
    """Turn weights and scales into one slope for each term."""
    cdef const double* low = low_of(search.index, search.index.apex, 0)
    cdef const double* high = high_of(search.index, search.index.apex, 0)
    cdef double share, slope, each = 1 / search.weight
    cdef bint lower_bound_only = False
    cdef Term* term
    cdef int i
    search.doubt, search.all_plain = 0, True
    for i in range(0 if search.index.raw else search.term_count):
        term = &search.terms[i]
        share = sqrt(term.weight * each) if search.squared else term.weight * each
        slope = share / term.scale if term.kind < NOMINAL else 1
        term.offset, term.cap, term.slope = term.column * LANES, share, slope
        term.blind = term.kind >= OPAQUE
        if search.index.contents[term.column] == NUMBERS:
            term.blind |= not 1e-30 < slope < 1e30 or fabs(term.value) > 1e30
            term.blind |= low[term.column] < -1e30 or high[term.column] > 1e30
        if term.kind == NOMINAL:
            term.bit = bits_for(CODES, term.value) if term.value >= 0 else 0
        elif term.kind == TAGS:
            term.bit = (<const TagSet*>term.operand).size
        elif term.kind == SHAPED:
            term.blind |= not tame(shape_scale(term, 0)) or not tame(shape_scale(term, 1))
        elif term.kind == CYCLIC:
            term.blind |= not tame(term.scale)
        term.plain = term.kind <= NOMINAL and not term.blind
        search.all_plain &= term.plain
        if term.blind or (term.kind > NOMINAL and term.kind != TABLE):
            lower_bound_only = True
            search.doubt += 1 if term.blind and term.kind != OPAQUE else 1e-3 * share
    search.ranked = search.k <= MOST_RANKED and not lower_bound_only
    search.tied = not search.ranked
    search.growth = 1 + 2.1 * (
        (TRADE if search.squared else 0) + 2 * ROUNDING + search.term_count * 1.2e-7
    )


cdef inline bint tame(double scale) noexcept nogil:
    return scale == 0 or 1e-30 < scale < 1e30


cdef void aim(Search* search, const double* origin) noexcept nogil:
    """Express the query relative to a node's origin, and work out the slack that this leaves."""
    cdef float error = 0
    cdef double zero
    cdef Term* term
    cdef Filter* test
    cdef int i, j
    search.origin = origin
    for i in range(search.term_count):
        term = &search.terms[i]
        zero = origin[term.column] if origin != NULL else 0
        term.shift = (term.value - zero) * term.slope
        term.error = ROUNDING * fabs(term.shift)
        if not term.error < 1e24:
            term.shift, term.error = 0, INFINITY
        if term.kind < NOMINAL and not term.blind:
            error += term.error * term.error if search.squared else term.error
    search.slack = error * (2 + 1 / TRADE if search.squared else 1) + <float>1e-35
    for i in range(search.filter_count):
        test = &search.filters[i]
        # Rounded exactly as the cases were. That keeps their order, so it needs no slack.
        zero = origin[test.column] if origin != NULL else 0
        test.narrow_low, test.narrow_high = test.low - zero, test.high - zero
        for j in range(test.count if test.count <= LANES else 0):
            test.marks[j] = test.values[j] - zero


cdef inline lanes decay(lanes x) noexcept nogil:
    """exp(-x) for x from -20 to 20, closely enough that a distance is off by less than 1e-4."""
    cdef lanes y = mul(x, splat(1.0 / 32)), one = splat(1)
    cdef lanes power = fma(fma(y, splat(1.0 / 24), splat(1.0 / 6)), y, splat(0.5))
    cdef int _doubling
    power = fma(fma(power, y, one), y, one)
    for _doubling in range(5):
        power = mul(power, power)
    return div(one, power)


cdef inline lanes excess_of(const Term* term, int side, lanes gap) noexcept nogil:
    cdef const Shape* shape = <const Shape*>term.operand
    cdef float tolerance = min(shape.tolerances[side], 1e37) * (1 + ROUNDING)
    return mul(
        fma(gap, splat(1 - 2 * ROUNDING), splat(-tolerance)),
        splat(1 / max(shape_scale(term, side), 1e-30)),
    )


cdef inline lanes shaped_bound(const Term* term, lanes low, lanes high) noexcept nogil:
    cdef const Shape* shape = <const Shape*>term.operand
    cdef lanes zero = splat(0), one = splat(1), error = splat(term.error + <float>1e-37)
    cdef lanes below = sub(sub(splat(term.shift), high), error)
    cdef lanes above = sub(sub(low, splat(term.shift)), error)
    cdef lanes excess = vmin(excess_of(term, 0, zero), excess_of(term, 1, zero))
    excess = pick(at_most(below, zero), excess, excess_of(term, 0, below))
    excess = pick(at_most(above, zero), excess, excess_of(term, 1, above))
    if shape.curve == STEP:
        return pick(at_most(excess, zero), zero, one)
    excess = vmax(vmin(excess, splat(20)), splat(-20 if shape.curve == SIGMOID else 0))
    if shape.curve == RAMP:
        return vmin(excess, one)
    if shape.curve == EXPONENTIAL:
        return vmax(sub(splat(1 - 1e-4), decay(excess)), zero)
    return vmax(sub(div(one, add(one, decay(excess))), splat(1e-4)), zero)


cdef inline lanes cyclic_bound(const Term* term, lanes low, lanes high) noexcept nogil:
    # In turns: the way round to the middle of the box, less half its width.
    cdef lanes rate = splat(0.5 / term.scale), magic = splat(12582912)  # adding it rounds
    cdef lanes turns = mul(sub(add(low, high), splat(2 * term.shift)), rate)
    cdef lanes size = add(add(vabs(low), vabs(high)), splat(2 * fabs(term.shift)))
    cdef lanes reach = mul(fma(size, splat(2 * ROUNDING), sub(high, low)), rate)
    cdef lanes bound = sub(vabs(sub(turns, sub(add(turns, magic), magic))), reach)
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
        lacking = pick(any_bit(signatures, tag_bit(tags.codes[i])), lacking, add(lacking, splat(1)))
    return mul(lacking, splat(1.0 / tags.size))


cdef inline lanes table_costs(const Term* term, const float* codes) noexcept nogil:
    cdef const Costs* costs = <const Costs*>term.operand
    cdef float found[16]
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


cdef void rich_bound(
    const Term* term, const float* low, const float* high, const unsigned* bits, float* result
) noexcept nogil:
    """A term's weighted bound for boxes, or for cases when `low` is `high`."""
    cdef lanes bound
    if term.blind:
        bound = splat(0)
    elif term.kind == SHAPED:
        bound = shaped_bound(term, load(low), load(high))
    elif term.kind == CYCLIC:
        bound = cyclic_bound(term, load(low), load(high))
    elif term.kind == TAGS:
        bound = tags_bound(term, bits)
    elif low == high:
        bound = table_costs(term, low)
    else:
        bound = table_bound(term, load(low), load(high), bits)
    store(result, mul(bound, splat(term.cap)))


cdef inline lanes accumulate(lanes total, lanes local, bint squared) noexcept nogil:
    return fma(local, local, total) if squared else add(total, local)


cdef void add_rich_terms(
    const Search* search, const float* cells, float* result, int blocks
) noexcept nogil:
    # Apart from the plain terms, whose sums a call among them would force out of registers.
    cdef float rich[16]
    cdef const float* column
    cdef int i, block
    for i in range(search.term_count):
        column = cells + search.terms[i].offset
        for block in range(0 if search.terms[i].plain else blocks):
            rich_bound(&search.terms[i], column, column, <const unsigned*>column, rich)
            store(
                result + block * LANES,
                accumulate(load(result + block * LANES), load(rich), search.squared),
            )
            column += (search.index.width + 1) * LANES


cdef inline lanes measure_blocks(
    const Search* search, const float* cells, const float* start, float* result, int blocks,
    bint raw, bint squared,
) noexcept nogil:
    """The distances to the cases of up to four blocks, and the least in each lane.

    The last three arguments are constants.
    """
    cdef lanes totals[4]
    cdef lanes local, shift
    cdef Py_ssize_t step = (search.index.width + 1) * LANES, i, block
    cdef const float* column
    cdef const Term* term
    for block in range(blocks):
        totals[block] = load(start + block * LANES)
    for i in range(search.term_count):
        term = &search.terms[i]
        column = cells + (i * LANES if raw else term.offset)
        shift = splat(term.shift)
        if raw:
            for block in range(blocks):
                local = sub(shift, load(column + block * step))
                totals[block] = accumulate(totals[block], local if squared else vabs(local), squared)
        elif term.plain:
            for block in range(blocks):
                local = fma(load(column + block * step), splat(-term.slope), shift)
                totals[block] = accumulate(totals[block], capped(local, splat(term.cap)), squared)
    for block in range(blocks):
        store(result + block * LANES, totals[block])
    if not raw and not search.all_plain:
        add_rich_terms(search, cells, result, blocks)
        for block in range(blocks):
            totals[block] = load(result + block * LANES)
    local = splat(INFINITY)
    for block in range(blocks):
        local = vmin(totals[block], local)
    return local


cdef inline unsigned filter_cases(const Filter* test, const float* column) noexcept nogil:
    """The cases that may pass. float64 has the last word."""
    cdef lanes cells = load(column), mark
    cdef unsigned passing = 0
    cdef int i
    if test.tags != NULL:
        return any_bit(<const unsigned*>column, test.bits)
    if not 1 < test.count <= LANES:
        return at_most(splat(test.narrow_low), cells) & at_most(cells, splat(test.narrow_high))
    for i in range(test.count):
        mark = splat(test.marks[i])
        passing |= at_most(mark, cells) & at_most(cells, mark)
    return passing


cdef inline lanes measure_leaf(
    const Search* search, const float* cells, int size, float* result, bint raw, bint squared
) noexcept nogil:
    """The distance to each case of a leaf, NaN if filtered out, and the least in each lane."""
    cdef const float* start = VACANCY + MAX_LEAF - size
    cdef Py_ssize_t step = (search.index.width + 1) * LANES
    cdef int blocks = (size + LANES - 1) >> 4, block, i
    cdef lanes nearest = splat(INFINITY)
    cdef unsigned passing
    if not raw and search.filter_count:
        for block in range(blocks):
            passing = 0xFFFF
            for i in range(search.filter_count):
                passing &= filter_cases(&search.filters[i], cells + search.filters[i].column * LANES)
            store(result, pick(passing, load(start), splat(NAN)))
            if passing:
                nearest = vmin(measure_blocks(search, cells, result, result, 1, raw, squared), nearest)
            cells, start, result = cells + step, start + LANES, result + LANES
        return nearest
    while blocks >= BLOCKS_AT_ONCE:
        nearest = vmin(
            measure_blocks(search, cells, start, result, BLOCKS_AT_ONCE, raw, squared), nearest
        )
        cells += BLOCKS_AT_ONCE * step
        start, result = start + BLOCKS_AT_ONCE * LANES, result + BLOCKS_AT_ONCE * LANES
        blocks -= BLOCKS_AT_ONCE
    if blocks == 3:
        nearest = vmin(measure_blocks(search, cells, start, result, 3, raw, squared), nearest)
    elif blocks == 2:
        nearest = vmin(measure_blocks(search, cells, start, result, 2, raw, squared), nearest)
    elif blocks == 1:
        nearest = vmin(measure_blocks(search, cells, start, result, 1, raw, squared), nearest)
    return nearest


cdef inline lanes add_rich_bounds(const Search* search, const Node* node, lanes total) noexcept nogil:
    cdef float rich[16]
    cdef const float* low
    cdef int i
    for i in range(search.term_count):
        if not search.terms[i].plain:
            low = bounds_of(node, search.terms[i].column)
            rich_bound(&search.terms[i], low, low + LANES, bits_of(node, search.terms[i].column), rich)
            total = accumulate(total, load(rich), search.squared)
    return total


cdef inline lanes measure_boxes(
    const Search* search, const Node* node, bint raw, bint squared
) noexcept nogil:
    """A lower bound on the distance to each child: sixteen ball-overlaps-bounds tests at once."""
    cdef lanes total = splat(0), local, shift, slope
    cdef const float* low
    cdef const Term* term
    cdef int i
    for i in range(search.term_count):
        term = &search.terms[i]
        low = bounds_of(node, i if raw else term.column)
        shift = splat(term.shift)
        if raw:
            local = vmax(vmax(sub(load(low), shift), sub(shift, load(low + LANES))), splat(0))
        elif term.plain:
            slope = splat(term.slope)
            local = vmax(sub(mul(load(low), slope), shift), sub(shift, mul(load(low + LANES), slope)))
            local = vmin(vmax(local, splat(0)), splat(term.cap))
            if term.kind == NOMINAL:
                local = pick(any_bit(bits_of(node, term.column), term.bit), local, splat(term.cap))
        else:
            continue
        total = accumulate(total, local, squared)
    return total if raw or search.all_plain else add_rich_bounds(search, node, total)


cdef inline unsigned filter_boxes(const Search* search, const Node* node) noexcept nogil:
    cdef unsigned passing = (1U << node.count) - 1
    cdef const Filter* test
    cdef const float* low
    cdef int i
    for i in range(search.filter_count):
        test = &search.filters[i]
        low = bounds_of(node, test.column)
        passing &= at_most(load(low), splat(test.narrow_high))
        passing &= at_most(splat(test.narrow_low), load(low + LANES))
        if test.bits:
            passing &= any_bit(bits_of(node, test.column), test.bits)
    return passing
