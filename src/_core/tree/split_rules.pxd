from dacl._core.tree.layout cimport Index, Tree


cdef struct Split:
    int axis
    double value
    int left  # how many cases went left


cdef void draw_sample(const int* slots, int count, int* picked, int size) noexcept nogil
cdef Split split_cases(
    const Index* index, const Tree* tree, int* slots, int count, int last_axis, bint even,
    double* scratch, double stands_for,
) noexcept nogil
