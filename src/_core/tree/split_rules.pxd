from dacl._core.tree.layout cimport SplitRule


cdef double mean_of(const double[::1] values, int count) noexcept nogil
cdef double split_value(SplitRule rule, double[::1] values, int count) noexcept nogil
