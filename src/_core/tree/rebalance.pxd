from dacl._core.tree.layout cimport Index, Leaf, Tree


cdef void after_growth(Index* index, Tree* tree, Leaf* leaf) noexcept nogil
cdef void after_loss(Index* index, Tree* tree, Leaf* leaf) noexcept nogil
cdef void renew(Index* index, Tree* tree) noexcept nogil
