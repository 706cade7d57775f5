"""Roots stand on shelves: nodes without splits, so one search covers a whole forest."""

from dacl._core.tree.bounding_boxes cimport choose_origin, fit_node, fit_upwards
from dacl._core.tree.build cimport replace_node
from dacl._core.tree.layout cimport LANES
from dacl._core.tree.nodes cimport free_node, keep_lanes, new_node, set_child


cdef Node* wrap_node(Index* index, Node* node, bint shelf) noexcept nogil:
    """Put a new parent above a node, with that node as its only child."""
    cdef Node* parent = new_node(index)
    if parent == NULL:
        return NULL
    if shelf:
        set_child(node.link.parent, node.link.lane, parent, False)
    else:
        replace_node(index, node, parent)
    parent.shelf, parent.count, parent.changes = shelf, 1, node.changes
    set_child(parent, 0, node, False)
    fit_node(index, node)
    choose_origin(index, parent, False)
    return parent


cdef Node* shelf_with_room(Index* index) noexcept nogil:
    cdef Node* shelf = <Node*>index.apex.children[0]
    cdef Node* child
    cdef Node* root
    cdef int lane
    while shelf.count == LANES:
        root = NULL
        for lane in range(LANES):
            child = <Node*>shelf.children[lane]
            if not child.shelf:
                root = child
            elif child.count < LANES:
                return child
        if root != NULL:
            return wrap_node(index, root, True)
        # Taking the full shelves in turn keeps them equally deep.
        shelf.splits.top = (shelf.splits.top + 1) % LANES
        shelf = <Node*>shelf.children[shelf.splits.top]
    return shelf


cdef void shelve(Index* index, Node* shelf, Tree* tree, Node* root) noexcept nogil:
    """Make a newly built node the root of a tree that has none."""
    tree.root, root.tree = root, tree
    shelf.count += 1
    set_child(shelf, shelf.count - 1, root, False)
    fit_node(index, root)
    choose_origin(index, root, True)
    fit_upwards(index, shelf)


cdef void retire_root(Tree* tree, Tree* heir) noexcept nogil:
    """Leave all of a tree's cases for `heir`, which may be the same tree, to take in over time."""
    cdef Node* node = tree.retired
    cdef Node* following
    if tree.root != NULL:
        node, tree.root.next_retired = tree.root, tree.retired
    tree.root = tree.retired = NULL
    while node != NULL:
        following = node.next_retired
        node.tree, node.next_retired, heir.retired = heir, heir.retired, node
        node = following


cdef void drop_node(Index* index, Node* node) noexcept nogil:
    """Unhook and free a node, and any parent that this leaves empty. Boxes stay as they are."""
    cdef Node* parent = node.link.parent
    cdef Node* only
    cdef Node** cell
    if node.tree != NULL:
        cell = &node.tree.root if node.tree.root == node else &node.tree.retired
        while cell[0] != node:
            cell = &cell[0].next_retired
        cell[0] = node.next_retired
    keep_lanes(index, parent, parent, ~(1U << node.link.lane))
    free_node(index, node)
    if parent.link.parent == index.apex:
        return
    if parent.count == 0:
        drop_node(index, parent)
    elif parent.count == 1 and not parent.shelf and not parent.leaves & 1:
        only = <Node*>parent.children[0]
        replace_node(index, parent, only)
        parent.count = 0
        free_node(index, parent)
