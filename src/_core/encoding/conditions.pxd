from dacl._core.encoding.column cimport Column
from dacl._core.search.filters cimport Filter
from dacl._core.tree.layout cimport Store


cdef object narrow_filter(Filter* test, Column column, object condition, const Store* store, list errors)
cdef list any_of(Column column, object condition)
