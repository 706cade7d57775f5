from cpython.object cimport PyObject

from dacl._core.encoding.category_column cimport CategoryColumn
from dacl._core.encoding.column cimport Column, Measure
from dacl._core.tree.layout cimport Index, Store


cdef class Schema:
    cdef readonly tuple columns
    cdef readonly Column target
    cdef readonly Column case_weight
    cdef readonly CategoryColumn key  # the column of the user's own ids
    cdef readonly int width  # the cells of a row
    cdef int count  # of columns
    cdef dict by_name
    cdef public dict departed  # the names of columns that have left, as keys
    cdef tuple names, attribute_names
    cdef tuple with_stores, with_operands, listing_cases
    cdef tuple ranged  # the columns whose ranges follow the cases
    cdef Measure** ranged_measures
    cdef int ranged_count
    cdef Measure** measures
    cdef PyObject** owners  # the column of each axis, or NULL where one has left

    cpdef Column column(self, object name)
    cdef int lay_out(self, int least_width) except -1
    cdef Column asked_column(self, object name)
    cpdef tuple names_for(self, Py_ssize_t count)
    cdef void describe(self, Index* index) noexcept
    cdef dict as_dict(self, object case)
    cdef dict named(self, object values)
    cdef int put_table(self, Store* store, int first, dict table, list originals) except -1
    cdef int release(self, const Store* store, const double* row) except -1
    cdef void count_case(self, const double* row, int sign) noexcept
    cdef dict decode(self, const Store* store, const double* row)

cdef Column DEPARTED
cdef int check_length(Column column, object values, Py_ssize_t size) except -1
