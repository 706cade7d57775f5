from dacl._core.tree.layout cimport Index, Leaf, Node


cdef void* allocate(Index* index, size_t size) noexcept nogil
cdef void release(Index* index, void* memory, size_t size) noexcept nogil
cdef size_t bins_bytes(const Index* index) noexcept nogil
cdef Leaf* new_leaf(Index* index, int size) noexcept nogil
cdef bint reserve_binned(Index* index, Leaf* leaf) noexcept nogil
cdef Leaf* grow_leaf(Index* index, Leaf* leaf) noexcept nogil
cdef void free_leaf(Index* index, Leaf* leaf) noexcept nogil
cdef Node* new_node(Index* index) noexcept nogil
cdef void free_children(Index* index, Node* node) noexcept nogil
cdef void free_node(Index* index, Node* node) noexcept nogil
cdef void set_child(Node* node, int lane, void* child, bint leaf) noexcept nogil
cdef int add_split(Node* node, int lane, int axis, double value) noexcept nogil
cdef int axis_above(const Node* node, int lane) noexcept nogil
cdef void keep_lanes(Index* index, Node* target, Node* source, unsigned mask) noexcept nogil
cdef int gather_slots(const Index* index, const Node* node, int* slots) noexcept nogil
cdef int slot_at_rank(const Index* index, const Node* node, int rank) noexcept nogil
cdef void claim_rows(Index* index, Node* node) noexcept nogil
