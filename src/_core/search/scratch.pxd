# The working memory of a search, which means nothing once the search is over.
# "Narrow" numbers are float32, and relative to the origin of the node that is being visited.

from dacl._core.tree.layout cimport LANES, MAX_LEAF, Leaf


cdef enum:
    MOST_RANKED = 256  # up to this k, the best so far are kept in vector lanes
    MOST_CANDIDATES = 1024  # twice the largest ranked k, some ties, and a leaf

cdef struct NarrowTerm:
    # A plain term's weighted distance to a cell x is min(cap, |shift - slope * x|).
    int offset  # of its first axis in a block of a leaf
    float slope
    float shift
    float cap
    float error  # how far rounding can move that distance, apart from a share of its size
    unsigned bit  # that of a nominal term's category
    bint nominal
    bint plain
    bint unbounded  # float32 cannot bound this term, so the kernels count it as 0

cdef struct NarrowFilter:
    float low
    float high
    float lows[LANES]  # of its intervals, if it has no more than these
    float highs[LANES]

cdef struct Scratch:
    # The question as the kernels take it, and their margin of error. See rounding.pxi.
    NarrowTerm* terms
    NarrowFilter* filters
    const double* origin
    bint all_plain
    float slack
    float stretch
    float looseness
    # The progress of the search. See top_k.pxi.
    double radius  # the question's, as a key, with room for rounding
    float ball
    float exact_ball
    bint ranked
    bint eager
    double subtree_bound  # no case under the child being visited is nearer
    bint approximate  # some tree was searched by PME or by descent
    bint filling_up  # they met fewer than k cases, and now go on to further leaves
    double* nearest_point  # of a box
    const Leaf* first_leaf  # visited ahead of a sweep
    int candidate_count
    float best[MOST_RANKED + LANES]
    float candidate_bounds[MOST_CANDIDATES]
    int candidate_slots[MOST_CANDIDATES]

cdef enum:
    LEAF_ROOM = MAX_LEAF + LANES  # for a number from each case of a leaf, and a vector to spare
