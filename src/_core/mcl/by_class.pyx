"""The placement of a multiple case library (MCL): a fixed sub-library for each class.

The thesis parts the cases by their class, so that each meta-case is a class's prototype. Any other
column can part them in the same way.
"""

from libc.stdint cimport int64_t

import numpy as np

from dacl._core.encoding.cells cimport ORIGINAL, is_missing
from dacl._core.encoding.column cimport Column, original_of
from dacl._core.encoding.identity cimport DOUBLE_DIGITS, exact_value, key_for, other_width
from dacl._core.encoding.schema cimport Schema
from dacl._core.mcl.sub_libraries cimport MOST_GROUPS, SubLibraries
from dacl._core.tree.layout cimport NUMBERS, Store, forms_of, row_at


cdef object key_of(Column column, const Store* store, const double* row, list originals):
    """What the cases of a sub-library share, or None if it is missing.

    That is their cell, unless other values have it too. A row that is not stored brings `originals`.
    """
    cdef double x = row[column.axis]
    if column.content != NUMBERS or forms_of(store, row)[column.axis] != ORIGINAL:
        return x if x == x else None
    if originals is None:
        value = original_of(column, <int64_t>row[store.width])
    else:
        value = [original for _, owner, original in originals if owner is column][0]
    if x != x:
        return None if is_missing(value) else ("not a number", key_for(value))
    exact = exact_value(value)
    if column.holds == "number":
        return x if exact == x else (exact,)
    return x if exact == int(x) * 1_000_000_000 + round((x - int(x)) * 1e6) * 1000 else (exact,)


cdef object group_with(dict groups, Column column, object key):
    """The group of a key, or None. In a column that has float32 cells, 4.2 is one group in both widths."""
    group = groups.get(key)
    if group is None and type(key) is float and column.measure.shape.digits < DOUBLE_DIGITS:
        other = other_width(np.float32(key) if abs(key) < 3e38 and float(np.float32(key)) == key else key)
        return None if other is None else groups.get(other)
    return group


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
        if column.holds in ("tags", "vector", "place"):
            kind = "sets" if column.holds == "tags" else f"{column.holds}s"
            raise ValueError(f"column {column.name!r} holds {kind}, which cannot name a sub-library")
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

    cdef object key_in(self, const double* row, list originals):
        return key_of(self.grouping(self.cases.schema), &self.cases.forest.index.store, row, originals)

    cdef int admit(self, double* row, list originals) except -2:
        group = group_with(self.by_key, self.grouping(self.cases.schema), self.key_in(row, originals))
        return self.new_group(0) if group is None else group

    cdef int regroup(self, const double* old, const double* new, int group, list originals) except -1:
        return self.admit(<double*>new, originals)

    cdef object groups_for(self, int first, object saved):
        cdef const Store* store = &self.cases.forest.index.store
        cdef int[::1] groups = np.empty(store.end - first, np.intc)
        cdef dict known = self.by_key.copy()
        cdef Column column = self.grouping(self.cases.schema)
        cdef int newest = -1 if saved is None else saved.max(initial=-1), i
        cdef set taken = set()
        for i in range(groups.shape[0]):
            key = key_of(column, store, row_at(store, first + i), None)
            group = group_with(known, column, key)
            if group is None:
                # A file of format 1 may have put values that share a cell in one group.
                if saved is None or (group := int(saved[i])) in taken or group in self.keys:
                    group = newest = self.new_group(newest + 1)
                known[key] = group
                taken.add(group)
            groups[i] = group
        return groups.base

    cdef int opened(self, const double* row, int group) except -1:
        """The id of a meta-case is the value that its cases share."""
        cdef Column column = self.grouping(self.cases.schema)
        key = value = self.key_in(row, None)
        if key is not None and column.content == NUMBERS:
            value = column.value(&self.cases.forest.index.store, row)
        elif key is not None:
            value = column.typical(row + column.axis)
        self.by_key[key], self.keys[group], self.centre(group).id = group, key, value
        return SubLibraries.opened(self, row, group)

    cdef int closed(self, int group) except -1:
        del self.by_key[self.keys.pop(group)]
        return SubLibraries.closed(self, group)
