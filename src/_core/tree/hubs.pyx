"""Hubs: nodes without splits that gather the roots, so that one search covers a whole forest."""

from dacl._core.tree.bounding_boxes cimport choose_origin, fit_node, fit_upwards
from dacl._core.tree.build cimport replace_node
from dacl._core.tree.layout cimport LANES, pointer_to_root, top_hub
from dacl._core.tree.nodes cimport free_node, keep_lanes, new_node, set_child


cdef Node* wrap_node(Index* index, Node* node, bint hub) noexcept nogil:
    """Put a new parent above a node, with that node as its only child."""
    cdef Node* parent = new_node(index)
    if parent == NULL:
        return NULL
    if hub:
        set_child(node.link.parent, node.link.lane, parent, False)
    else:
        replace_node(index, node, parent)
    parent.is_hub, parent.count, parent.changes = hub, 1, node.changes
    set_child(parent, 0, node, False)
    fit_node(index, node)
    choose_origin(index, parent, False)
    return parent


cdef Node* hub_with_room(Index* index) noexcept nogil:
    cdef Node* hub = top_hub(index)
    cdef Node* child
    cdef Node* root
    cdef int lane
    while hub.count == LANES:
        root = NULL
        for lane in range(LANES):
            child = <Node*>hub.children[lane]
            if not child.is_hub:
                root = child
            elif child.count < LANES:
                return child
        if root != NULL:
            return wrap_node(index, root, True)
        # Taking the full hubs in turn keeps them equally deep. A hub has no splits, so it can keep
        # whose turn it is in their place.
        hub.splits.top = (hub.splits.top + 1) % LANES
        hub = <Node*>hub.children[hub.splits.top]
    return hub


cdef void plant_root(Index* index, Node* hub, Tree* tree, Node* root) noexcept nogil:
    """Make a newly built node the root of a tree that has none."""
    tree.root, root.tree = root, tree
    hub.count += 1
    set_child(hub, hub.count - 1, root, False)
    fit_node(index, root)
    choose_origin(index, root, True)
    fit_upwards(index, hub)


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
    if node.tree != NULL:
        pointer_to_root(node)[0] = node.next_retired
    keep_lanes(index, parent, parent, ~(1U << node.link.lane))
    free_node(index, node)
    if parent.link.parent == index.apex:
        return
    if parent.count == 0:
        drop_node(index, parent)
    elif parent.count == 1 and not parent.is_hub and not parent.leaves & 1:
        only = <Node*>parent.children[0]
        replace_node(index, parent, only)
        parent.count = 0
        free_node(index, parent)
