from dacl._core.tree.layout cimport Index, SplitRule, Tree
from dacl._core.tree.workspace cimport Workspace


cdef struct Span:
    # Some cases, as a stretch of the workspace's slots.
    int start
    int count
    double stands_for  # how many cases each represents, which is over 1 in a sample

cdef struct Split:
    int axis
    double value
    int left  # how many cases went left


cdef Span draw_sample(int[::1] slots, Span cases, int start, int size) noexcept nogil
cdef Split split_cases(
    const Index* index, const Tree* tree, SplitRule rule, Workspace work, Span cases, int last_axis
) noexcept nogil
