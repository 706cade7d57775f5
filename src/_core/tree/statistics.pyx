"""A tree as the binary tree that its nodes fold, for statistics, plots and tests."""

from dacl._core.tree.layout cimport Node, Tree, id_at, is_child, is_leaf, lane_of, size_of, slot_at


cdef list leaf_ids(const Index* index, const Leaf* leaf):
    return sorted(
        [id_at(&index.store, slot_at(leaf, index.width, i)[0]) for i in range(size_of(leaf))]
    )


cdef list roots_of(Forest forest, int group):
    cdef list roots = []
    cdef Tree* tree
    cdef Node* node
    for i in range(forest.index.tree_count):
        tree = forest.index.trees[i]
        if group < 0 or group == i:
            if tree.root != NULL:
                roots.append(<size_t>tree.root)
            node = tree.retired
            while node != NULL:
                roots.append(<size_t>node)
                node = node.next_retired
    return roots


cdef object describe(const Index* index, const Node* node, int branch):
    if not is_child(branch):
        return (
            node.splits.axes[branch],
            node.splits.values[branch],
            describe(index, node, node.splits.sides[branch][0]),
            describe(index, node, node.splits.sides[branch][1]),
        )
    if is_leaf(node, lane_of(branch)):
        return leaf_ids(index, <Leaf*>node.children[lane_of(branch)])
    node = <Node*>node.children[lane_of(branch)]
    return describe(index, node, node.splits.top)


cdef list describe_tree(Forest forest, int group):
    """Each root as nested (axis, value, left, right), with a list of ids for each leaf."""
    return [
        describe(&forest.index, <Node*><size_t>root, (<Node*><size_t>root).splits.top)
        for root in roots_of(forest, group)
    ]


cdef int count_levels(const Node* node, int branch, int level, list levels) except -1:
    """Count the nodes on each level, and return the number of leaves."""
    while is_child(branch) and not is_leaf(node, lane_of(branch)):
        node = <Node*>node.children[lane_of(branch)]
        branch = node.splits.top
    if level == len(levels):
        levels.append(0)
    levels[level] += 1
    if is_child(branch):
        return 1
    return count_levels(node, node.splits.sides[branch][0], level + 1, levels) + count_levels(
        node, node.splits.sides[branch][1], level + 1, levels
    )


cdef dict tree_statistics(Forest forest, int group):
    cdef list levels = []
    cdef int leaves = 0
    for root in roots_of(forest, group):
        leaves += count_levels(<Node*><size_t>root, (<Node*><size_t>root).splits.top, 0, levels)
    return {"depth": max(0, len(levels) - 1), "nodes_per_level": levels, "leaves": leaves}
