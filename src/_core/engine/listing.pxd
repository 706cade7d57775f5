from dacl._core.search.filters cimport Filter
from dacl._core.tree.layout cimport Store


cdef int most_listed(const Store* store) noexcept
cdef bytearray cases_with_all_tags(const Filter* test, const Store* store)
