from dacl._core.search.searcher cimport Search


cdef tuple hit_arrays(const Search* search, int dimensions, list recent)
