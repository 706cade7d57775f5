from dacl._core.encoding.schema cimport Schema
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport Store


cdef Forest excerpt_of(Schema schema, const Store* whole, const int[::1] slots, int notes)
