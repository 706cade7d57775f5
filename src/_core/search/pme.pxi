# Partial matching exploration (PME), after Orduña Cabrera (2015), and the descent that it extends.
#
# A descent follows the splits to the one leaf where the query would be stored. PME follows that
# main path too, but at each split on it also enters the other side, and descends from there to one
# more leaf. The work is bounded by the square of the depth whatever the data, and in return a
# nearer case may be missed. Going on to further leaves while fewer than k cases were met is our
# own addition.

from libc.math cimport INFINITY

from dacl._core.search.question cimport Question
from dacl._core.search.searcher cimport Search
from dacl._core.simd.lanes cimport lanes, least, pick, splat
from dacl._core.tree.layout cimport Node, is_child, is_leaf, lane_of, lanes_under


cdef int near_side(Search* search, const Node* node, int split) noexcept nogil:
    """The query's side of a split. If it does not ask that axis, the side with the nearer box."""
    cdef const Question* question = &search.question
    cdef int axis = node.splits.axes[split], i
    if axis < question.term_count and question.terms[axis].axis == axis:
        return question.terms[axis].value > node.splits.values[split]
    for i in range(question.term_count):
        if question.terms[i].axis == axis:
            return question.terms[i].value > node.splits.values[split]
    cdef lanes bounds = child_bounds(search, node), far = splat(INFINITY)
    cdef unsigned left = lanes_under(&node.splits, node.splits.sides[split][0])
    cdef unsigned right = lanes_under(&node.splits, node.splits.sides[split][1])
    return least(pick(right, bounds, far)) < least(pick(left, bounds, far))


cdef inline bint reach_split(Search* search, const Node** node, int* branch) noexcept nogil:
    """Follow a branch to its next split. If it ends in a leaf, visit that and return False."""
    while is_child(branch[0]):
        if is_leaf(node[0], lane_of(branch[0])):
            visit_leaf(search, node[0], lane_of(branch[0]))
            return False
        node[0] = <const Node*>node[0].children[lane_of(branch[0])]
        branch[0] = node[0].splits.top
        search.result.nodes += 1
    return True


cdef void descend(Search* search, const Node* node, int branch) noexcept nogil:
    if not reach_split(search, &node, &branch):
        return
    cdef int side = near_side(search, node, branch)
    descend(search, node, node.splits.sides[branch][side])
    if search.scratch.filling_up and not has_k(search):
        descend(search, node, node.splits.sides[branch][1 - side])


cdef void pme(Search* search, const Node* node, int branch) noexcept nogil:
    if not reach_split(search, &node, &branch):
        return
    cdef int side = near_side(search, node, branch)
    pme(search, node, node.splits.sides[branch][side])
    descend(search, node, node.splits.sides[branch][1 - side])
