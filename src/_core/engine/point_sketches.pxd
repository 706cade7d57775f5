cimport cython
from libc.stdint cimport int64_t

from dacl._core.entries.sketches cimport CHUNK, Sketches
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport Index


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


cdef inline double work_by_sketches(const Index* index, int queries, int64_t measured) noexcept nogil:
    """In the time that it takes to sift a case, which is a quarter of that to measure it in its leaf."""
    # A sketch is read in whole chunks, and its bound costs as much as some more numbers would.
    cdef double each = (0.7 * CHUNK * ((index.width + CHUNK - 1) // CHUNK) + 48) / index.width
    # A float64 row that is read out of turn costs several times its size.
    return queries * each * index.store.live + 32 * measured
