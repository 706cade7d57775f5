"""Fixed sub-libraries: one for each value of a column."""

import numpy as np

from dacl._core.encoding.cells cimport CATEGORY, Form
from dacl._core.encoding.column cimport Column
from dacl._core.mcl.sub_libraries cimport Grouped
from dacl._core.tree.layout cimport NUMBERS, forms_of, row_at

from dacl._core.encoding.cells import value_of
from dacl._core.mcl.sub_libraries import MOST_GROUPS


cdef class ByValue(Grouped):
    cdef public object _group_by
    cdef dict by_cell  # groups by the cell that their cases share, or by None for a missing one
    cdef dict cells

    def __cinit__(self):
        self.by_cell, self.cells = {}, {}

    cdef Column grouping(self):
        return self._schema.column(self._group_by)

    cdef object cell(self, const double* row, Column column):
        cdef double x = row[column.position]
        return x if x == x else None

    cdef int check_room(self, int group) except -1:
        if group >= MOST_GROUPS:
            raise ValueError(
                f"column {self._group_by!r} has more than {MOST_GROUPS:,} different values, which "
                "is the most sub-libraries that an MCL holds; use a CaseLibrary or a DACL"
            )
        return group

    cdef int admit(self, double* row) except -2:
        group = self.by_cell.get(self.cell(row, self.grouping()))
        return self.check_room(self.vacant_group(0)) if group is None else group

    cdef int regroup(self, const double* old, double* new, int group) except -1:
        return self.admit(new)

    cdef object groups_for(self, int first):
        cdef int[::1] groups = np.empty(self.forest.index.store.end - first, np.intc)
        cdef dict known = self.by_cell.copy()
        cdef Column column = self.grouping()
        cdef int vacant = -1, i
        for i in range(groups.shape[0]):
            cell = self.cell(row_at(&self.forest.index.store, first + i), column)
            group = known.get(cell)
            if group is None:
                group = known[cell] = vacant = self.check_room(self.vacant_group(vacant + 1))
            groups[i] = group
        return groups.base

    cdef int opened(self, const double* row, int group) except -1:
        cdef Column column = self.grouping()
        cdef Form form = <Form>forms_of(&self.forest.index.store, row)[column.position]
        cell = value = self.cell(row, column)
        if cell is not None and column.content != NUMBERS:
            value = column.decode(cell, CATEGORY, 0)
        elif cell is not None:
            value = column.decode(cell, form, 0) if form < CATEGORY else value_of(cell, column.holds)
        self.by_cell[cell], self.cells[group], self.centre(group).id = group, cell, value
        return Grouped.opened(self, row, group)

    cdef int closed(self, int group) except -1:
        del self.by_cell[self.cells.pop(group)]
        return Grouped.closed(self, group)
