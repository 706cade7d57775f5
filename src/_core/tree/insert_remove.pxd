from dacl._core.tree.layout cimport Index, Tree


cdef bint place(Index* index, Tree* tree, int slot, const double* values) noexcept nogil
cdef void displace(Index* index, int slot) noexcept nogil
cdef void take_in_retired(Index* index, Tree* tree) noexcept nogil
