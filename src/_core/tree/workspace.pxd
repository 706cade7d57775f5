from dacl._core.tree.layout cimport Index


cdef enum:
    SPLIT_SAMPLE = 64  # the cases from which one split is chosen
    NODE_SAMPLE = 2048  # those from which all the splits of a very large node are chosen


cdef class Workspace:
    cdef int room
    cdef int[::1] slots  # the cases being arranged, and after `room` of them space for both samples
    cdef double[::1] values  # their cells on one axis
    cdef int[::1] moved  # the slots on their way to a new order
    cdef unsigned char[::1] ways  # the side or the child that each goes to


cdef bint reserve_workspace(Index* index, int count) noexcept nogil
cdef void trim_workspace(Index* index) noexcept nogil
