from dacl._core.search.distances cimport Costs, Judge, TagSet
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
    cdef Judge judge
    cdef object name, function, value
    cdef Vocabulary vocabulary
    cdef dict memo
    cdef bint text
    cdef Py_ssize_t calls
    cdef const double[::1] similarities
    cdef Py_ssize_t known  # how many `similarities` there are
    cdef list errors
