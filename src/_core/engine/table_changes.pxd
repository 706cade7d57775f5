from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.changes cimport Changes
from dacl._core.tree.layout cimport Store


cdef list encode_table(
    Changes changes, Store* store, Py_ssize_t size, dict table, object ids, bint all_new, bint empties=*
)
cdef int index_table(Changes changes, int first, list originals, object saved_groups) except -1
cdef int take_saved(Changes changes, dict columns, ids, groups, const double[:, :] notes) except -1
cdef list offer_each(Changes changes, Store* waiting, dict originals)
cdef dict by_row(list originals)
cdef int close_waiting(Schema schema, Store* waiting) except -1
cdef void give_up_row(Store* waiting, int slot) noexcept
