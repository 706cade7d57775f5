from dacl._core.tree.layout cimport Index, Node, Tree


cdef Node* hub_with_room(Index* index) noexcept nogil
cdef void plant_root(Index* index, Node* hub, Tree* tree, Node* root) noexcept nogil
cdef void retire_root(Tree* tree, Tree* heir) noexcept nogil
cdef void drop_node(Index* index, Node* node) noexcept nogil
cdef Node* wrap_node(Index* index, Node* node, bint hub) noexcept nogil
