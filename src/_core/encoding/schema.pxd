from dacl._core.encoding.column cimport Column, Measure
from dacl._core.tree.layout cimport Index, Store


cdef class Schema:
    cdef readonly tuple columns
    cdef dict by_name
    cdef tuple names, attribute_names
    cdef int width
    cdef Measure** measures
    cdef readonly Column target
    cdef readonly Column key
    cdef bint rich

    cdef Column column(self, object name)
    cdef void describe(self, Index* index) noexcept
    cdef dict as_dict(self, object case)
    cdef dict named(self, object values)
    cpdef tuple names_for(self, Py_ssize_t count)
    cdef int put(
        self, Store* store, double* row, Column column, object value, Py_ssize_t number, list kept
    ) except -1
    cdef int put_column(self, Store* store, int first, Column column, object values, list kept) except -1
    cdef int release(self, const Store* store, const double* row) except -1
    cdef dict decode(self, const Store* store, const double* row)
    cdef object value(self, const Store* store, const double* row, Column column)
    cdef object cells(self, const Store* store, const int[::1] slots, Column column)

cdef object at_row(object error, Py_ssize_t row)
