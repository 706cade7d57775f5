from dacl._core.tree.layout cimport Index, Node, Tree


cdef Node* shelf_with_room(Index* index) noexcept nogil
cdef void shelve(Index* index, Node* shelf, Tree* tree, Node* root) noexcept nogil
cdef void retire_root(Tree* tree, Tree* heir) noexcept nogil
cdef void drop_node(Index* index, Node* node) noexcept nogil
cdef Node* wrap_node(Index* index, Node* node, bint shelf) noexcept nogil
