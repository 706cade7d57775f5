# The filters in float32, for sixteen cases of a leaf or sixteen children of a node at a time.
#
# These may let through a case that fails, since float64 tests it again, but never stop one that passes.
# A negation may pass unless its filters surely do, so they also tell which lanes surely pass.

from dacl._core.search.filters cimport ALL_TAGS, ANY_SET, ANY_TAG, CELLS, NEGATION, Filter
from dacl._core.search.scratch cimport NarrowFilter
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport ALL_LANES, any_bit, at_most, lanes, load, splat
from dacl._core.tree.layout cimport LANES, MISSING_BIT, Node, bits_of, bounds_of


cdef struct Sixteen:
    # Either a block of a leaf, or a node.
    const float* block
    const Node* node


cdef inline unsigned cases_in_range(
    const Filter* test, const NarrowFilter* narrow, lanes cells
) noexcept nogil:
    cdef unsigned passing = 0
    cdef int i
    if not 1 < test.count <= LANES:
        return at_most(splat(narrow.low), cells) & at_most(cells, splat(narrow.high))
    for i in range(test.count):
        passing |= at_most(splat(narrow.lows[i]), cells) & at_most(cells, splat(narrow.highs[i]))
    return passing


cdef inline unsigned boxes_in_range(
    const Filter* test, const NarrowFilter* narrow, const Node* node
) noexcept nogil:
    cdef const float* low = bounds_of(node, test.axis)
    cdef unsigned passing = at_most(load(low), splat(narrow.high))
    passing &= at_most(splat(narrow.low), load(low + LANES))
    passing &= at_most(load(low), load(low + LANES))  # a box of missing cells has no ends
    return passing & any_bit(bits_of(node, test.axis), test.bits) if test.bits else passing


cdef inline unsigned surely_in_range(
    const Filter* test, const NarrowFilter* narrow, Sixteen some
) noexcept nogil:
    cdef const float* low = some.block + test.axis * LANES if some.block else bounds_of(some.node, test.axis)
    cdef lanes lows = load(low), highs = load(low if some.block else low + LANES)
    cdef unsigned inside = at_most(splat(narrow.low), lows) & at_most(highs, splat(narrow.high))
    if test.count > LANES or (test.count and not test.has_codes):
        return 0
    if test.count:
        inside = cases_in_range(test, narrow, lows) & at_most(highs, lows)
    elif not test.has_codes:  # a number that rounds to an end may lie beyond it
        inside &= ~at_most(lows, splat(narrow.low)) & ~at_most(splat(narrow.high), highs)
    return inside if some.block else inside & ~any_bit(bits_of(some.node, test.axis), MISSING_BIT)


cdef inline unsigned with_tags(const Filter* test, Sixteen some, bint surely) noexcept nogil:
    cdef const unsigned* signatures = (
        <const unsigned*>some.block + test.axis * LANES if some.block else bits_of(some.node, test.axis)
    )
    cdef unsigned passing = ALL_LANES, bits = test.bits
    if test.kind == ANY_SET and some.block:  # a missing cell is NaN, which no signature is
        return at_most(load(<const float*>signatures), load(<const float*>signatures))
    if test.kind == ANY_SET:
        return ~any_bit(signatures, MISSING_BIT) if surely else passing
    if surely:
        return 0  # different tags share a bit
    if test.kind == ANY_TAG:
        return any_bit(signatures, bits)
    while bits:
        passing &= any_bit(signatures, bits & -bits)
        bits &= bits - 1
    return passing


cdef unsigned filter_otherwise(const Search* search, int first, Sixteen some, bint surely) noexcept nogil:
    """The lanes that may pass one filter, or that `surely` do."""
    cdef const Filter* test = &search.question.filters[first]
    cdef unsigned passing = ALL_LANES
    cdef int i = first + 1
    if test.kind == NEGATION:
        while i <= first + test.size:
            passing &= filter_otherwise(search, i, some, not surely)
            i += 1 + search.question.filters[i].size
        return ~passing
    if test.kind == ANY_SET or test.kind == ANY_TAG or test.kind == ALL_TAGS:
        return with_tags(test, some, surely)
    if test.kind != CELLS:
        return 0 if surely else passing
    if surely:
        return surely_in_range(test, &search.scratch.filters[first], some)
    if some.block:
        return cases_in_range(test, &search.scratch.filters[first], load(some.block + test.axis * LANES))
    return boxes_in_range(test, &search.scratch.filters[first], some.node)


cdef inline unsigned may_pass(const Search* search, Sixteen some, unsigned passing) noexcept nogil:
    cdef const Filter* test
    cdef int i = 0
    while i < search.question.filter_count:
        test = &search.question.filters[i]
        if test.kind != CELLS:
            passing &= filter_otherwise(search, i, some, False)
        elif some.node == NULL:
            passing &= cases_in_range(test, &search.scratch.filters[i], load(some.block + test.axis * LANES))
        else:
            passing &= boxes_in_range(test, &search.scratch.filters[i], some.node)
        i += 1 + test.size
    return passing


cdef inline unsigned filter_block(const Search* search, const float* block) noexcept nogil:
    """The cases of a block that may pass the filters."""
    return may_pass(search, Sixteen(block, NULL), ALL_LANES)


cdef inline unsigned filter_boxes(const Search* search, const Node* node) noexcept nogil:
    """The children that may hold a case that passes the filters."""
    return may_pass(search, Sixteen(NULL, node), (1U << node.count) - 1)
