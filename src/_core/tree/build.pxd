from dacl._core.tree.layout cimport Index, Node, Tree


cdef Node* build_tree(
    Index* index, const Tree* tree, int* slots, int count, bint interruptible
) noexcept nogil
cdef void replace_node(Index* index, Node* old, Node* new) noexcept nogil
cdef void rebuild(Index* index, Tree* tree, Node* node) noexcept nogil
