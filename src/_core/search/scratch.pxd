# The working memory of a search, which means nothing once the search is over.
# "Narrow" numbers are float32, and relative to the origin of the node that is being visited.

from libc.stdint cimport int64_t, uint64_t

from dacl._core.tree.layout cimport LANES, MAX_LEAF, Leaf


cdef enum:
    MOST_RANKED = 256  # up to this k, the best so far are kept in vector lanes
    MOST_CANDIDATES = 896  # twice the largest ranked k, some ties, a leaf, and a vector to spare

cdef enum:
    MOST_SURVIVORS = 32  # under a block's worth, and then as many from one leaf
    STEP_PAIRS = 4  # of axes, whose bin numbers a step of the sieve reads for sixteen cases
    STEP_BYTES = 128  # of tables for a step: those of its even axes, and then those of its odd ones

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
    bint lenient  # it would be plain, but that a missing cell is at `blank` and not at `cap`
    float blank
    bint unbounded  # float32 cannot bound this term, so the kernels count it as 0
    float other_shifts[2]  # for the second and third axes of a place
    void* work  # what a scanned term has prepared

cdef struct NarrowFilter:
    float low
    float high
    float lows[LANES]  # of its intervals, if it has no more than these
    float highs[LANES]

cdef struct Sieve:
    # The question as tables by bin. See sifting.pxi.
    int64_t due_at  # leaves are sifted once the search has met so many cases
    int steps  # through a block, or 0 until the sieve is prepared
    int step_room
    int* offsets  # of each step in a block
    unsigned char* tables
    int term_count
    int* places  # of each term's table
    float* bounds  # of each term's bins, before they are scaled
    float largest  # among those
    float slack
    float full  # the sum that fills a byte
    float scale
    int tried  # cases, since it was last asked whether sifting pays
    int64_t spared_before  # the result's count at that time
    int sifting_cost
    int copying_cost
    int nodes_without_boxes  # how many more may be sifted whole
    # The cases that are left. See survivors.pxi.
    int survivor_count
    int fetched  # how many of their rows are being loaded
    Leaf* leaf  # into which they are copied
    const int* survivors[MOST_SURVIVORS]  # where their own leaves have their slots

cdef struct Scratch:
    # The question as the kernels take it, and their margin of error. See rounding.pxi.
    NarrowTerm* terms
    float* shifts  # in their place for a KDTree, whose terms have nothing else
    NarrowFilter* filters
    const double* origin
    bint all_plain
    int blocks_passed  # how many blocks in a row have had a case that may pass the filters
    float slack
    float stretch
    float looseness
    # The progress of the search. See top_k.pxi.
    double radius  # the question's, as a key, with room for rounding
    float ball
    float exact_ball
    int candidate_count
    float* best
    float* candidate_bounds
    int* candidate_slots
    bint ranked
    bint eager
    double subtree_bound  # no case under the child being visited is nearer
    bint approximate  # some tree was searched by PME or by descent
    bint filling_up  # they met fewer than k cases, and now go on to further leaves
    double* nearest_point  # of a box
    const Leaf* first_leaf  # visited ahead of a sweep
    Sieve sieve
    # For terms that no tree can index. See shortlist.pxi and scanning.pxi.
    bint scans
    bint by_code  # whether the shortlist is of entries, and not of slots
    int first_scanned
    uint64_t* shortlist
    size_t list_room
    Py_ssize_t listed
    int64_t bounded
    int64_t next_check
    void* work
    size_t work_room
    # For the search among meta-cases. See centres.pxi.
    void* centre_work
    size_t centre_room
    void* probed
    size_t probed_room

cdef enum:
    LEAF_ROOM = MAX_LEAF + LANES  # for a number from each case of a leaf, and a vector to spare
