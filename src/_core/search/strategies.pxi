# Where a search begins: which trees it visits, and by which strategy.
#
# The .pxi files of this folder are one module. baseline.pyx, avx2.pyx and avx512.pyx each include
# it, so the search is written once and compiled for each instruction set.

from libc.math cimport INFINITY

from dacl._core.search.question cimport EVERY_GROUP, Question, passes_filters
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport prefetch
from dacl._core.tree.layout cimport EXACT, PER_TREE, PME, SCAN, Node, Strategy, Tree, is_leaf, top_hub

include "rounding.pxi"
include "measure_kernels.pxi"
include "filter_kernels.pxi"
include "kernels.pxi"
include "ball_bounds.pxi"
include "top_k.pxi"
include "survivors.pxi"
include "sifting.pxi"
include "shortlist.pxi"
include "vector_bounds.pxi"
include "token_bounds.pxi"
include "text_bounds.pxi"
include "scanning.pxi"
include "entry_search.pxi"
include "centres.pxi"
include "hyperball.pxi"
include "pme.pxi"
include "probing.pxi"
include "batch_sweep.pxi"
include "packets.pxi"
include "leaf_join.pxi"


cdef void scan(Search* search, const Node* node) noexcept nogil:
    cdef int lane
    for lane in range(node.count):
        if is_leaf(node, lane):
            visit_leaf(search, node, lane)
        else:
            scan(search, <const Node*>node.children[lane])


cdef void visit_tree(Search* search, const Node* node) noexcept nogil:
    """Search under a root, or under a hub of roots."""
    cdef Strategy strategy = search.question.strategy
    if node.is_hub and strategy != SCAN:
        if node.count == 1:
            visit_tree(search, <const Node*>node.children[0])
        else:
            hyperball(search, node)
        return
    if strategy == PER_TREE:
        strategy = node.tree.strategy
    if strategy == EXACT:
        hyperball(search, node)
    elif strategy == SCAN:
        scan(search, node)
    else:
        search.result.nodes += 1
        search.scratch.approximate = True
        if strategy == PME:
            pme(search, node, node.splits.top)
        else:
            descend(search, node, node.splits.top)


cdef void visit_group(Search* search, int group) noexcept nogil:
    cdef const Tree* tree = search.question.index.trees[group]
    cdef const Node* retired = tree.retired
    if tree.root != NULL:
        visit_tree(search, tree.root)
    while retired != NULL:
        visit_tree(search, retired)
        retired = retired.next_retired
    measure_survivors(search)


cdef inline void begin(Search* search) noexcept nogil:
    search.result.nodes = search.result.cases = search.result.spared = search.result.traced = 0
    search.result.out_of_memory = search.scratch.filling_up = search.scratch.approximate = False
    prepare_kernels(search)
    clear_top_k(search)
    clear_sieve(search)


cdef inline bint met_too_few(const Search* search) noexcept nogil:
    cdef bint too_few = search.result.count < search.question.k and search.question.radius == INFINITY
    return search.scratch.approximate and too_few


cdef inline bint is_quicker_by_sketches(const Question* question) noexcept nogil:
    if question.index.sketches == NULL:
        return False
    return question.strategy == EXACT or question.strategy == PER_TREE


cdef void measure_listed(Search* search) noexcept nogil:
    cdef const Question* question = &search.question
    cdef int i
    search.scratch.scans, search.result.cases = False, question.listed_count
    for i in range(question.listed_count):
        prefetch(row_of(search, question.listed[min(i + 8, question.listed_count - 1)]))
        if passes_filters(question, row_of(search, question.listed[i])):
            measure_exactly(search, question.listed[i])


cdef inline void search_alone(Search* search) noexcept nogil:
    while True:
        if search.question.listed != NULL and covers_all(&search.question):
            measure_listed(search)
        elif not search.scratch.all_plain and asks_one_store(&search.question):
            search_entries(search)
        elif is_quicker_by_sketches(&search.question) and search.result.trace == NULL:
            search_sketched_points(search)
        elif probes_one_vector(&search.question) and probe_vectors(search):
            pass
        elif search.scratch.scans and not prepare_scanned_terms(search):
            return
        elif search.question.group != EVERY_GROUP:
            visit_group(search, search.question.group)
        elif search.question.probe:
            probe_groups(search)
        else:
            visit_tree(search, top_hub(search.question.index))
            measure_survivors(search)
        if search.scratch.scans:
            measure_shortlist(search, search.scratch.listed)
        finish_top_k(search)
        if search.scratch.filling_up or not met_too_few(search):
            return
        begin(search)
        search.scratch.filling_up = True


cdef void run(Search** searches, int count) noexcept nogil:
    cdef bint can_sweep = count > 1
    cdef int i
    for i in range(count):
        begin(searches[i])
        can_sweep &= not searches[i].scratch.scans
    if searches[0].question.k == 0:
        return
    if can_sweep:
        sweep_together(searches, count, top_hub(searches[0].question.index))
    else:
        for i in range(count):
            search_alone(searches[i])


def entry_points():
    """The addresses by which other modules call the one of these that suits the processor."""
    return {
        "run": <size_t>&run,
        "find_nearest_points": <size_t>&find_nearest_points,
        "join_leaf": <size_t>&join_leaf,
        "find_nearest_centres": <size_t>&find_nearest_centres,
        "bound_centres": <size_t>&bound_centres,
    }
