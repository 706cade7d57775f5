from libc.stdint cimport int64_t

from dacl._core.tree.layout cimport Index, Tree
from dacl._core.tree.workspace cimport Workspace


cdef enum:
    ALL_GROUPS = -1
    NEW_TREES = -1


cdef class Forest:
    cdef Index index
    cdef Workspace workspace
    cdef Tree new_tree  # the settings of a tree that is given none
    cdef dict orders  # for each group whose `axis` lists columns: their names, and their axes
    cdef object axes_of  # gives the axes of a column by its name, or is None

    cdef Tree* tree(self, int group) except NULL
    cdef int set_order(self, int group, tuple names) except -1
    cdef int locate_columns(self, object axes_of) except -1
    cdef int group_at(self, int slot) noexcept nogil
    cdef int assign_ids(self, int first, object ids) except -1
    cdef int add(self, int slot, int group) except -1
    cdef int add_many(self, int first, const int[::1] groups) except -1
    cdef int move(self, int slot, int group, const double* values) except -1
    cdef void remove(self, int slot) noexcept nogil
    cdef int merge(self, int source, int target) except -1
    cdef int reindex(self, int group, bint at_once) except -1
    cdef int copy_from(self, Forest other) except -1
    cdef int build_groups(self, int first, const int[::1] groups) except -1
    cdef int build_stand_in(self, int group, const int[::1] new, Tree* stand_in) except -1
    cdef object slots_of(self, int group)
    cdef object ids_of(self, int group)
    cpdef configure(self, int group, dict settings)
    cpdef dict settings(self, int group)
