from dacl._core.stream.points cimport Points


cdef enum:
    LEAST_CLUSTER = 5  # cases

cdef double DEPTH

cdef struct Parting:
    int parts
    bint wanders  # whether the points often follow each other closely
    int doubts  # valleys that showed, and that more cases may confirm


cdef double enough_evidence(int count) noexcept
cdef Parting find_parts(Points points, int[::1] labels, int most_groups, double strictness) except *
cdef int[::1] labelled(const int[::1] labels, int label, int[::1] room) noexcept
