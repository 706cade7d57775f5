from dacl._core.encoding.column cimport Column
from dacl._core.search.filters cimport Filter


cdef object narrow_filter(Filter* test, Column column, object condition)
