"""The placement of a multiple case library (MCL): a fixed sub-library for each class.

The thesis parts the cases by their class, so that each meta-case is a class's prototype. Any other
column can part them in the same way.
"""

import numpy as np

from dacl._core.encoding.cells cimport CATEGORY, Form
from dacl._core.encoding.column cimport Column, has_value
from dacl._core.encoding.schema cimport Schema
from dacl._core.mcl.sub_libraries cimport MOST_GROUPS, SubLibraries
from dacl._core.tree.layout cimport NUMBERS, TAG_SETS, Store, forms_of, row_at


cdef object key_of(Column column, const double* row):
    """What the cases of a sub-library share: their cell, or None if it is missing."""
    return row[column.axis] if has_value(column, row) else None


cdef class ByClass(SubLibraries):
    """Parts the cases by the column `group_by`, or by the target's classes if that is None."""

    cdef readonly object group_by
    cdef dict by_key  # the groups
    cdef dict keys  # the reverse

    def __cinit__(self, cases, group_by):
        self.group_by, self.by_key, self.keys = group_by, {}, {}

    cdef Column grouping(self, Schema schema):
        return schema.target if self.group_by is None else schema.column(self.group_by)

    cdef int check_schema(self, Schema schema) except -1:
        cdef Column column = self.grouping(schema)
        if column is None:
            raise ValueError("an MCL needs a target or a column to group by")
        if self.group_by is None and column.holds == "number":
            raise ValueError(
                f"the target {column.name!r} is continuous, so it has no classes to make "
                'sub-libraries of; pass task="classification" if its numbers are classes, '
                "name a column with group_by=, or use a DACL, which finds groups by itself"
            )
        if column.content == TAG_SETS:
            raise ValueError(f"column {column.name!r} holds sets, which cannot name a sub-library")
        return 0

    cdef int new_group(self, int start) except -1:
        cdef int group = self.vacant_group(start)
        if group >= MOST_GROUPS:
            raise ValueError(
                f"column {self.grouping(self.cases.schema).name!r} has more than {MOST_GROUPS:,} "
                "different values, which is the most sub-libraries that an MCL holds; "
                "use a CaseLibrary or a DACL"
            )
        return group

    cdef int group_for(self, const double* row) except -1:
        group = self.by_key.get(key_of(self.grouping(self.cases.schema), row))
        return self.new_group(0) if group is None else group

    cdef int admit(self, double* row, list originals) except -2:
        return self.group_for(row)

    cdef int regroup(self, const double* old, const double* new, int group) except -1:
        return self.group_for(new)

    cdef object groups_for(self, int first):
        cdef const Store* store = &self.cases.forest.index.store
        cdef int[::1] groups = np.empty(store.end - first, np.intc)
        cdef dict known = self.by_key.copy()
        cdef Column column = self.grouping(self.cases.schema)
        cdef int newest = -1, i
        for i in range(groups.shape[0]):
            key = key_of(column, row_at(store, first + i))
            group = known.get(key)
            if group is None:
                group = known[key] = newest = self.new_group(newest + 1)
            groups[i] = group
        return groups.base

    cdef int opened(self, const double* row, int group) except -1:
        """The id of a meta-case is the value that its cases share."""
        cdef Column column = self.grouping(self.cases.schema)
        cdef Form form = <Form>forms_of(&self.cases.forest.index.store, row)[column.axis]
        key = value = key_of(column, row)
        if key is not None and column.content == NUMBERS and form < CATEGORY:
            value = column.rebuild(row + column.axis, form, None)
        elif key is not None:
            value = column.typical(row + column.axis)
        self.by_key[key], self.keys[group], self.centre(group).id = group, key, value
        return SubLibraries.opened(self, row, group)

    cdef int closed(self, int group) except -1:
        del self.by_key[self.keys.pop(group)]
        return SubLibraries.closed(self, group)
