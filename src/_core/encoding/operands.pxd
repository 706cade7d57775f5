from dacl._core.search.distances cimport Callback, Costs, TagSet
from dacl._core.encoding.vocabulary cimport Vocabulary


cdef class Operand:
    cdef const void* pointer


cdef class CostRow(Operand):
    cdef Costs costs
    cdef const double[::1] exact
    cdef const float[::1] narrow


cdef class AskedTags(Operand):
    cdef TagSet* tags


cdef class Comparison(Operand):
    cdef Callback callback
    cdef object name, function, compare_all, value
    cdef Vocabulary vocabulary
    cdef list errors
    cdef dict memo
    cdef bint text
    cdef Py_ssize_t calls
    cdef const double[::1] similarities  # to every category, once `compare_all` has been called
    cdef Py_ssize_t known  # how many of those there are
