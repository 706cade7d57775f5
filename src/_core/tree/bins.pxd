from dacl._core.tree.layout cimport Index


cdef void keep_bins_fitted(Index* index) noexcept nogil
cdef void renew_bins(Index* index) noexcept nogil
