from dacl._core.search.searcher cimport Search


cdef struct Share:
    double code
    double share
    int slot  # the nearest case of the class


cdef int tally(const Search* search, int target, Share* shares) noexcept nogil
cdef int winning_slot(const Search* search, int target) except -2 nogil
cdef double mean_solution(const Search* search, int target) noexcept nogil
cdef bint any_solution(const Search* search, int target) noexcept nogil
