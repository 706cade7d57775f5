# The search under the nearest meta-cases alone, which is approximate.

from libc.math cimport INFINITY

from dacl._core.search.asked cimport AskedVector
from dacl._core.search.distances cimport VECTOR
from dacl._core.search.nearest_trees cimport Clock
from dacl._core.search.question cimport EVERY_GROUP, Question
from dacl._core.search.result cimport Hit
from dacl._core.search.scratch cimport Scratch
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport at_most, load, pack
from dacl._core.tree.layout cimport LANES, SCAN, Index, Leaf, Node, Tree, cell_at, is_leaf


cdef struct Members:
    # Some cases, and their cells of one column. Both arrays have a vector to spare.
    int* slots
    float* cells
    int count


cdef int rank_groups(Search* search, int wanted) noexcept nogil:
    """Put the groups with the nearest meta-cases in `scratch.probed`, and count them."""
    cdef Scratch* scratch = &search.scratch
    if not reserve_memory(search, &scratch.probed, &scratch.probed_room, wanted * sizeof(Hit)):
        return 0
    return find_nearest_centres(search, Clock(0, 0), <Hit*>scratch.probed, wanted)


cdef inline int probed_group(const Search* search, int rank) noexcept nogil:
    return (<const Hit*>search.scratch.probed)[rank].slot


cdef void probe_groups(Search* search) noexcept nogil:
    """Search under the nearest meta-cases, and under further ones while fewer than k are found."""
    cdef const Question* question = &search.question
    cdef int wanted = question.probe, probed = 0, found
    while True:
        found = rank_groups(search, wanted)
        while probed < found:
            visit_group(search, probed_group(search, probed))
            probed += 1
            if probed >= question.probe and (has_k(search) or question.radius < INFINITY):
                return
        if found < wanted:
            return
        wanted *= 4


cdef void list_members(Search* search, const Node* node, Members* members) noexcept nogil:
    """Add the cases below a node. One without a vector has no sketch, and is measured at once."""
    cdef int lane, first, i, count, width = search.question.index.width
    cdef const float* cells
    cdef const int* slots
    cdef unsigned present, held
    for lane in range(node.count):
        if not is_leaf(node, lane):
            list_members(search, <const Node*>node.children[lane], members)
            continue
        for first in range(0, node.sizes[lane], 16):
            cells = cell_at(<const Leaf*>node.children[lane], width, first)
            slots = <const int*>cells + width * LANES
            cells += search.question.terms.axis * LANES
            held = first_lanes(node.sizes[lane] - first)
            present, count = held & at_most(load(cells), load(cells)), members.count
            members.count += pack(present, cells, slots, members.cells + count, members.slots + count)
            for i in range(LANES if present != held else 0):
                if (held & ~present) >> i & 1:
                    measure_exactly(search, slots[i])


cdef inline void fetch_leaves(const Index* index, const Node* node) noexcept nogil:
    cdef int lane
    for lane in range(node.count if node != NULL else 0):
        fetch(node.children[lane], 4 * (index.width + 1) * node.sizes[lane] + 64)


cdef inline bint probes_one_vector(const Question* question) noexcept nogil:
    if not question.probe or question.term_count != 1 or question.terms.kind != VECTOR:
        return False
    return not question.filter_count and question.strategy != SCAN and question.group == EVERY_GROUP


cdef bint probe_vectors(Search* search) noexcept nogil:
    """Read the sketches of all the probed cases in one run, so that their loads overlap.

    This does nothing and returns False if those cases are fewer than k.
    """
    cdef const Index* index = search.question.index
    cdef const AskedVector* asked = <const AskedVector*>search.question.terms.operand
    cdef int groups = rank_groups(search, search.question.probe), size = 0, rank, first, count, i
    cdef const Tree* tree
    cdef const Node* retired
    for rank in range(groups):
        tree = index.trees[probed_group(search, rank)]
        size += tree.size
        fetch(tree.root, 256)
    if size < search.question.k:
        return False
    cdef size_t own_size = (3 * all_bounds_size(size) + 63) & ~<size_t>63
    cdef char* memory = reserve_work(search, own_size + vector_work_size(asked.sketches, size))
    if memory == NULL:
        return True
    cdef Members members = Members(<int*>memory, <float*>(memory + all_bounds_size(size)), 0)
    cdef int* codes = <int*>(memory + 2 * all_bounds_size(size))
    cdef VectorWork* work = <VectorWork*>(memory + own_size)
    for rank in range(groups):
        fetch_leaves(index, index.trees[probed_group(search, min(rank + 2, groups - 1))].root)
        tree = index.trees[probed_group(search, rank)]
        if tree.root != NULL:
            list_members(search, tree.root, &members)
        retired = tree.retired
        while retired != NULL:
            list_members(search, retired, &members)
            retired = retired.next_retired
    count = members.count
    for i in range(count):
        codes[i] = <int>members.cells[i]
    prepare_vector(asked, work)
    if size < index.store.live:
        expect_usual_errors(work)
    for first in range(0, members.count, 256):
        count = min(<int>AT_ONCE, members.count - first)
        bound_vectors(asked, work, codes + first, count, work.all_bounds + first)
    weigh_bounds(search, work.all_bounds, members.count)
    search.scratch.by_code, search.scratch.first_scanned, search.result.cases = False, 0, size
    consider_all(search, Bounded(work.all_bounds, members.slots, codes, 0, members.count, work), INFINITY)
    return True
