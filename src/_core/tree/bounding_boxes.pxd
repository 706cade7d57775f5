from dacl._core.tree.layout cimport Index, Leaf, Node


cdef void fill_leaf(
    Index* index, Node* node, int lane, Leaf* leaf, const int* slots, int count
) noexcept nogil
cdef void write_case(Index* index, Leaf* leaf, int position) noexcept nogil
cdef void write_lane(Index* index, Node* node, int lane) noexcept nogil
cdef void fit_node(Index* index, Node* node) noexcept nogil
cdef void fit_upwards(Index* index, Node* node) noexcept nogil
cdef void widen(Index* index, Leaf* leaf, const double* row) noexcept nogil
cdef void tighten(Index* index, Leaf* leaf, const double* row) noexcept nogil
cdef void choose_origin(Index* index, Node* node, bint rewrite) noexcept nogil
cdef void measure_ranges(Index* index, int first_new) noexcept nogil
cdef void clear_origins(const Index* index, Node* node, int axis) noexcept nogil
