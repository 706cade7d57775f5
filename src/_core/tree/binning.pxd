from dacl._core.tree.layout cimport Index, Leaf, Node


cdef void bin_leaf(Index* index, Node* node, int lane) noexcept nogil
cdef int bin_leaves(Index* index, Node* node, int most) noexcept nogil
cdef void unbin_leaves(Node* node) noexcept nogil
cdef void bin_case(Index* index, Leaf* leaf, int position, const double* row) noexcept nogil
cdef void move_binned_case(const Index* index, Leaf* leaf, int source, int target) noexcept nogil
