# Ruling out the cases of a leaf by their bins, at half a byte a cell, before any is measured.
#
# The sixteen bins of an axis are bounded as the sixteen boxes of a node are, with the same kernels and
# the same margin of error. Those bounds are scaled and rounded down to bytes, so that one shuffle looks
# up a term for many cases. Their sum stays a lower bound, even where it saturates. The few cases that
# it leaves inside the ball are the survivors, which survivors.pxi measures.
#
# The bins are those of the VA-file (Weber, Schek and Blott 1998), and the scan in registers is that of
# André, Kermarrec and Le Scouarnec (2015). Using them under a tree, and the rules for when, are our own.

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX
from libc.string cimport memset

from dacl._core.search.distances cimport CYCLIC, SHAPED, TABLE, Kind, Term
from dacl._core.search.question cimport Question
from dacl._core.search.scratch cimport STEP_BYTES, STEP_PAIRS, NarrowTerm, Sieve
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport (
    at_most, count_lanes, first_lane, lanes, least, load, mul, pick, splat, store, vmax, vmin,
)
from dacl._core.simd.processor cimport runs_shuffles
from dacl._core.simd.shuffles cimport bin_sums_at_most, store_bytes
from dacl._core.tree.layout cimport BINS, LANES, MAX_LEAF, MISSING_BIT, Leaf, Node, bins_of, pair_count


cdef enum:
    # A search that ends sooner than this would not win back the making of the tables.
    CELLS_BEFORE_SIFTING = 12000
    LEAVES_WORTH_TABLES = 3
    FEWEST_SIFTED_TERMS = 6
    FEWEST_TERMS_A_STEP = 3  # a step costs about as much as measuring so many terms
    TRIAL_CASES = 1500  # after each so many, sifting pauses unless it has paid
    # What it costs to sift sixteen cases and to copy one survivor, in cases that are measured where they
    # lie. Searches that sweep together find those in the nearest cache.
    SIFTING_COST = 6
    COPYING_COST = 6
    SWEEPING_SIFTING_COST = 9
    SWEEPING_COPYING_COST = 20
    FEWEST_CELLS_TO_SIFT_IN_A_SWEEP = 500000  # fewer come from the cache, as fast as they can be sifted
    # Bounding a node's boxes costs as much as sifting so many leaves.
    LEAVES_WORTH_BOXES = 4
    NODES_WITHOUT_BOXES = 3  # in a row, after one whose boxes ruled out fewer

# A bin may hold any category in its range, and only the first holds missing cells.
cdef unsigned BIN_BITS[BINS]
for lane in range(BINS):
    BIN_BITS[lane] = ~MISSING_BIT if lane else ~0U

cdef bint CAN_SIFT = runs_shuffles()


cdef inline void clear_sieve(Search* search) noexcept nogil:
    cdef Sieve* sieve = &search.scratch.sieve
    sieve.steps = sieve.survivor_count = sieve.nodes_without_boxes = 0
    sieve.due_at = INT64_MAX
    if search.question.index.bins != NULL and search.question.term_count >= FEWEST_SIFTED_TERMS and CAN_SIFT:
        sieve.due_at = CELLS_BEFORE_SIFTING // search.question.term_count


cdef inline bint is_time_to_sift(const Search* search) noexcept nogil:
    return search.result.cases >= search.scratch.sieve.due_at and search.scratch.ball < INFINITY


cdef inline bint has_bin_bounds(const Search* search, int t) noexcept nogil:
    """Whether a range of cells on one axis can bound a term. The others count as 0."""
    cdef Kind kind = search.question.terms[t].kind
    if search.question.index.coordinates or search.scratch.terms[t].plain:
        return True
    return not search.scratch.terms[t].unbounded and (kind == SHAPED or kind == CYCLIC or kind == TABLE)


cdef inline lanes bound_bins(const Search* search, int t) noexcept nogil:
    """What a term adds at least to the sum of a case in each bin."""
    cdef const Term* term = &search.question.terms[t]
    cdef const NarrowTerm* narrow = &search.scratch.terms[t]
    cdef const float* low = bins_of(search.question.index, term.axis)
    cdef float special[BINS]
    cdef lanes local
    if search.question.index.coordinates:
        local = coordinate_bound(search.scratch.shifts[t], low)
    elif narrow.plain:
        local = plain_bound(narrow, low)
    else:
        special_bound(term, narrow, low, low + BINS, BIN_BITS, special)
        local = vmax(load(special), splat(0))
    return mul(local, local) if search.question.squared else local


cdef bint prepare_sieve(Search* search, bint is_sweeping) noexcept nogil:
    """Bound the bins, and plan the steps through a block. False means that sifting would not pay."""
    cdef const Question* question = &search.question
    cdef Sieve* sieve = &search.scratch.sieve
    cdef int pairs = pair_count(question.index.width), t, axis, first = -STEP_PAIRS, steps = 0, count = 0
    cdef lanes bounds, largest = splat(0)
    cdef const float* low
    if is_sweeping and question.index.store.live < FEWEST_CELLS_TO_SIFT_IN_A_SWEEP // question.index.width:
        return False
    if search.scratch.origin != NULL:
        move_to_origin(search, NULL)
    for t in range(question.term_count):
        if not has_bin_bounds(search, t):
            continue
        axis = question.terms[t].axis
        if not first <= axis // 2 < first + STEP_PAIRS:
            if steps == sieve.step_room:
                break
            first = min(axis // 2, pairs - STEP_PAIRS)  # the last step must not pass the end of the block
            sieve.offsets[steps] = first * LANES
            steps += 1
        sieve.places[count] = (steps - 1) * STEP_BYTES + ((axis & 1) * STEP_PAIRS + axis // 2 - first) * BINS
        bounds, low = bound_bins(search, t), bins_of(question.index, axis)
        store(sieve.bounds + count * BINS, bounds)
        largest = vmax(pick(at_most(load(low), load(low + BINS)), bounds, splat(0)), largest)
        count += 1
    sieve.largest = -least(mul(largest, splat(-1)))
    if count < FEWEST_TERMS_A_STEP * steps or sieve.largest == 0 or not search.scratch.slack < USELESS_SLACK:
        return False
    memset(sieve.tables, 0, steps * STEP_BYTES)
    sieve.steps, sieve.term_count, sieve.slack, sieve.full = steps, count, search.scratch.slack, INFINITY
    sieve.tried = sieve.fetched = sieve.spared_before = 0
    sieve.sifting_cost = SWEEPING_SIFTING_COST if is_sweeping else SIFTING_COST
    sieve.copying_cost = SWEEPING_COPYING_COST if is_sweeping else COPYING_COST
    return True


cdef inline float sum_that_fills_a_byte(const Sieve* sieve, float ball) noexcept nogil:
    """The lower this is, the less is lost to rounding down, and the more to saturation.

    Four terms are added in a byte. It need hold neither more than they can add up to, nor more than the
    ball. Between those, it holds twice the share of the ball that four terms have, or two large terms.
    """
    cdef float usual = max(8 * ball / sieve.term_count, 2 * sieve.largest)
    return max(min(ball * <float>1.01, 4 * sieve.largest, usual), UNDERFLOW_SLACK)


cdef inline int limit_in_bytes(Search* search) noexcept nogil:
    """The ball in the units of the tables, which are scaled again when it has shrunk by much."""
    cdef Sieve* sieve = &search.scratch.sieve
    cdef float ball = search.scratch.ball + sieve.slack, full = sum_that_fills_a_byte(sieve, ball)
    cdef lanes scaled
    cdef int i
    if full < <float>0.75 * sieve.full:
        sieve.full, sieve.scale = full, 255 / full
        for i in range(sieve.term_count):
            scaled = mul(load(sieve.bounds + i * BINS), splat(sieve.scale))
            store_bytes(sieve.tables + sieve.places[i], vmin(scaled, splat(255)))
    # Scaling rounds each bound once, and the ball three times.
    return <int>min(ball * sieve.scale * (1 + 2 * ROUNDING), <float>65535)


cdef inline bint sift_leaf(Search* search, const Node* node, int lane, int limit) noexcept nogil:
    """Whether a leaf is dealt with. Otherwise so many of its cases survive that it must be visited."""
    cdef const Sieve* sieve = &search.scratch.sieve
    cdef unsigned masks[MAX_LEAF >> 5]
    if not bin_sums_at_most(
        node.binned[lane], pair_count(search.question.index.width) * LANES, node.sizes[lane],
        sieve.offsets, sieve.tables, sieve.steps, limit, masks,
    ):
        return True
    return add_survivors(search, <const Leaf*>node.children[lane], node.sizes[lane], masks)


cdef unsigned sift_leaves(
    Search* search, const Node* node, unsigned children, bint is_sweeping
) noexcept nogil:
    """Sift the leaves among some children, and return those that need no visit afterwards."""
    cdef Sieve* sieve = &search.scratch.sieve
    cdef unsigned waiting = children & node.leaves, done = 0
    cdef int lane
    if sieve.steps == 0:
        if count_lanes(waiting) < LEAVES_WORTH_TABLES:
            return 0
        if not prepare_sieve(search, is_sweeping):
            sieve.due_at = INT64_MAX
            return 0
    cdef int limit = limit_in_bytes(search)
    while waiting:
        lane, waiting = first_lane(waiting), waiting & (waiting - 1)
        if node.binned[lane] == NULL:
            continue
        sieve.tried += node.sizes[lane]
        if not sift_leaf(search, node, lane, limit):
            continue
        done |= 1U << lane
        search.result.spared += node.sizes[lane]
        note_visit(search, node, lane)
        if sieve.survivor_count >= LANES:
            gather_survivors(search)
            limit = limit_in_bytes(search)
    if sieve.tried >= TRIAL_CASES:
        if LANES * (search.result.spared - sieve.spared_before) < sieve.sifting_cost * sieve.tried:
            sieve.due_at = 2 * search.result.cases  # by then the ball may have shrunk enough
        sieve.tried, sieve.spared_before = 0, search.result.spared
    return done


cdef inline void judge_boxes(Search* search, const Node* node, unsigned overlapping) noexcept nogil:
    """Where boxes rule out few leaves, it is quicker to sift all those of the next few nodes."""
    if search.scratch.sieve.steps == 0 or search.question.filter_count:
        return
    if count_lanes(node.leaves & ~overlapping) < LEAVES_WORTH_BOXES:
        search.scratch.sieve.nodes_without_boxes = NODES_WITHOUT_BOXES


cdef inline bint skips_boxes(Search* search, const Node* node) noexcept nogil:
    if search.scratch.sieve.nodes_without_boxes == 0 or node.leaves != (1U << node.count) - 1:
        return False
    search.scratch.sieve.nodes_without_boxes -= 1
    return is_time_to_sift(search)
