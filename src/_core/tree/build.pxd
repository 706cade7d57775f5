from dacl._core.tree.layout cimport Index, Node, Tree
from dacl._core.tree.workspace cimport Workspace


cdef Node* empty_tree(Index* index) noexcept nogil
cdef Node* build_tree(
    Index* index, const Tree* tree, Workspace work, int count, bint interruptible
) noexcept nogil
cdef void replace_node(Index* index, Node* old, Node* new) noexcept nogil
cdef void rebuild(Index* index, Tree* tree, Node* node) noexcept nogil
