"""Columns that leave a stream with their last case, so that passing features do not pile up.

Only a column that came with a case can leave, and only if nobody has set its weight. Its axes stay in
the rows, empty, until a new column takes them, so no case moves and no tree is rebuilt.
"""

from dacl._core.encoding.cells cimport ABSENT
from dacl._core.encoding.column cimport Column
from dacl._core.tree.bounding_boxes cimport clear_origins
from dacl._core.tree.layout cimport Index, forms_of, highest_of, lowest_of, row_at
from dacl._core.tree.store cimport previous_live


cdef enum:
    MOST_REMEMBERED = 1000  # names that have left, and that a query may still give


cdef inline bint has_no_value(const Index* index, int axis) noexcept:
    return lowest_of(index)[axis] > highest_of(index)[axis]


cdef int note_emptied(CaseBase cases, const double* row, set emptied) except -1:
    """A row has gone, or was declined. Note its columns in which no case has a value."""
    cdef const Index* index = &cases.forest.index
    cdef int axis
    for axis in range(index.width):
        if forms_of(&index.store, row)[axis] != ABSENT and has_no_value(index, axis):
            emptied.add(<Column>cases.schema.owners[axis])
    return 0


cdef bint is_unused(const Index* index, Column column) noexcept:
    if not (column.inferred and column.compared and has_no_value(index, column.axis)):
        return False
    if column.measure.weight_is_fixed or column.measure.weight != 1:
        return False
    # A case may give the column as None, and must come back with that key.
    cdef int slot = previous_live(&index.store, index.store.end - 1)
    while slot >= 0 and forms_of(&index.store, row_at(&index.store, slot))[column.axis] == ABSENT:
        slot = previous_live(&index.store, slot - 1)
    return slot < 0


cdef Schema without_unused(CaseBase cases, set emptied):
    """The library's schema, less those of some columns that no case mentions any more."""
    cdef Index* index = &cases.forest.index
    cdef Schema before = cases.schema
    cdef Column column
    cdef int axis
    cdef list leaving = [each for each in before.columns if each in emptied and is_unused(index, each)]
    # A library with no cases keeps its columns, since its queries would otherwise ask nothing.
    if not leaving or index.store.live == 0:
        return before
    gone = set(leaving)
    cdef Schema schema = Schema([column for column in before.columns if column not in gone], before.width)
    schema.departed = before.departed
    for column in leaving:
        schema.departed[column.name] = None
        for axis in range(column.axis, column.axis + column.width):
            clear_origins(index, index.apex, axis)
    while len(schema.departed) > MOST_REMEMBERED:
        del schema.departed[next(iter(schema.departed))]
    return schema
