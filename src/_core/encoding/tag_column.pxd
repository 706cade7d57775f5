from dacl._core.encoding.category_column cimport CodedColumn


cdef class TagColumn(CodedColumn):
    cdef frozenset tags(self, object value)
    cdef frozenset asked_tags(self, object value)
    cdef double cell_of(self, object value) except? -1
