cimport cython

from dacl._core.encoding.column cimport Measure


@cython.final
cdef class Preferred:
    cdef Measure** measures  # by column: those of the schema, or one of `own`
    cdef Measure* own
    cdef double* ends  # the best value under each of those
    cdef int count
    cdef dict values  # the same by name, in the columns' own units

    cdef void fill(self, double* row) noexcept
