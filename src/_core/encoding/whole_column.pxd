from dacl._core.encoding.cells cimport Form


cdef class Cells:
    cdef readonly object values
    cdef readonly object forms
    cdef readonly object categories
    cdef readonly dict originals

    cdef object value(self, double x, Form form, Py_ssize_t row)
