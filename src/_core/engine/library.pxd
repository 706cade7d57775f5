from dacl._core.engine.changes cimport Changes
from dacl._core.tree.layout cimport Store


cdef class Library(Changes):
    cdef bint one_by_one

    cdef object groups_for(self, int first)
    cdef list encode_table(self, Store* store, Py_ssize_t size, dict columns)
    cdef int index_table(self, int first, list kept, object groups) except -1
    cdef list keep_each(self, Py_ssize_t size, dict columns)
