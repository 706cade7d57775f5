from dacl._core.encoding.cells cimport Domain
from dacl._core.encoding.column cimport Column


cdef class NumberColumn(Column):
    cdef Domain domain
