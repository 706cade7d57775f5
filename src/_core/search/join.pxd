# What a join of the trees with themselves is asked, and where it leaves what it finds. See leaf_join.pxi.

from libc.stdint cimport int64_t

from dacl._core.tree.layout cimport LANES, MAX_LEAF, Index, Leaf


cdef enum:
    HANDFUL = 512  # so many candidates are handed over at a time
    JOIN_ROOM = HANDFUL + 8 * MAX_LEAF + LANES

cdef enum Part:
    # How a case takes part in a search for pairs.
    LEFT_OUT
    JOINED  # it asks with the terms that most cases do, so its distance to those is the same both ways
    ASKING  # it needs a search of its own

cdef struct Gauge:
    # A plain term, without its value: a gap counts as min(cap, slope * gap).
    int axis
    bint nominal
    double slope
    double cap

cdef struct Join:
    const Index* index
    const Gauge* gauges
    int gauge_count
    bint squared
    double reach  # no pair that is further apart is wanted
    const unsigned char* parts  # a Part by slot, or NULL if all are joined
    int (*take)(Join* join) except -1 nogil  # measures the candidates, and sets `count` to 0
    void* context
    int64_t cells  # how many have been compared
    float* shifts  # room for a number for each gauge
    # The slots of the candidates. Only the first of each two is sure to be joined.
    int count
    int firsts[JOIN_ROOM]
    int seconds[JOIN_ROOM]

ctypedef int (*JoinLeaf)(Join* join, const Leaf* leaf) except -1 nogil
