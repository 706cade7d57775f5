from dacl._core.encoding.packed_column cimport PackedColumn


cdef enum:
    LONGEST_TEXT = 5000000


cdef class TextualColumn(PackedColumn):
    cdef str text_at(self, int code)
