cimport cython

from dacl._core.entries.sketches cimport Sketches
from dacl._core.tree.forest cimport Forest


cdef enum:
    LEAST_SKETCHED = 64  # coordinates. Narrower points are read about as quickly as their sketches


@cython.final
cdef class PointSketches:
    cdef Forest forest
    cdef Sketches sketches  # or None while the tree is quicker
    cdef int tried_at  # how many points there were at the last trial
    cdef int fitted_at  # and when all were last drawn

    cdef int make_room(self) except -1
    cdef int took(self, int count) except -1
    cdef void erase(self, int slot) noexcept
    cdef Py_ssize_t nbytes(self) noexcept
    cdef void draw(self, int slot) noexcept nogil
    cdef int draw_all(self) except -1
    cdef int choose(self) except -1
