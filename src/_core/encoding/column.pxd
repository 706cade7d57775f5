from libc.stdint cimport int64_t

from dacl._core.encoding.cells cimport Cell, Domain, Form
from dacl._core.tree.layout cimport Content
from dacl._core.encoding.operands cimport Operand
from dacl._core.search.distances cimport Kind, Shape
from dacl._core.encoding.vocabulary cimport Vocabulary


cdef struct Measure:
    Kind kind
    double weight  # 0 for a column that is not compared
    double scale  # 0 for the range of the cases, the query and the two bounds
    double low
    double high
    Shape shape


cdef class Column:
    cdef readonly object name
    cdef readonly str role
    cdef readonly object holds
    cdef readonly object attribute
    cdef int position
    cdef bint compared, lenient, closed, decided, text
    cdef Content content
    cdef Domain domain
    cdef Measure measure
    cdef Vocabulary vocabulary
    cdef dict originals
    cdef dict cost_rows
    cdef object function
    cdef int level_count

    cdef object complaint(self, object value)
    cdef Cell encode(self, object value) except *
    cdef Cell encode_category(self, object value) except *
    cdef double number(self, object value) except? -1
    cdef frozenset tags(self, object value)
    cdef double ask(self, object value) except? -1
    cdef Operand operand(self, object value, double x, list errors, bint alone)
    cdef int retain(self, double x) except -1
    cdef int release(self, double x) except -1
    cdef object reference(self, double x, Form form, int64_t case_id)
    cdef object decode(self, double x, Form form, int64_t case_id)

cdef object rebuild_value(double x, Form form, object reference)
