from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport Index, Leaf


cdef list leaf_ids(const Index* index, const Leaf* leaf)
cdef list describe_tree(Forest forest, int group)
cdef dict tree_statistics(Forest forest, int group)
