from dacl._core.encoding.cells cimport Cell, Domain
from dacl._core.encoding.column cimport Column


cdef class NumberColumn(Column):
    cdef Domain domain

cdef Cell checked_cell(NumberColumn column, object value, Cell cell) except *
