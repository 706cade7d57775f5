"""The arrays in which cases are arranged while a tree is built, or a leaf is split."""

cimport cython
cimport numpy as cnp

from dacl._core.tree.layout cimport MAX_LEAF

cnp.import_array()


@cython.final
cdef class Workspace:
    pass


cdef object empty(cnp.npy_intp size, int dtype):
    return cnp.PyArray_EMPTY(1, &size, dtype, 0)


cdef bint resize(Workspace work, int room) noexcept with gil:
    work.room = 0
    work.slots = work.moved = None
    work.values, work.ways = None, None
    if room == 0:
        return True
    try:
        work.slots = empty(room + SPLIT_SAMPLE + (NODE_SAMPLE if room > NODE_SAMPLE else 0), cnp.NPY_INT)
        work.values, work.moved = empty(room, cnp.NPY_DOUBLE), empty(room, cnp.NPY_INT)
        work.ways = empty(room, cnp.NPY_UBYTE)
    except MemoryError:
        return False
    work.room = room
    return True


cdef bint reserve_workspace(Index* index, int count) noexcept nogil:
    """Make room for this many cases. False means that there is no memory."""
    if 0 < (<Workspace>index.workspace).room >= count:
        return True
    return resize(<Workspace>index.workspace, max(count, <int>MAX_LEAF))


cdef void trim_workspace(Index* index) noexcept nogil:
    """Give back the memory of a large build. What splitting a leaf needs is kept for the next."""
    if (<Workspace>index.workspace).room > MAX_LEAF:
        resize(<Workspace>index.workspace, 0)
