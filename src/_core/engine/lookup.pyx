"""Looking up an identical case: one descent of each tree, with no distance computed."""

from libc.math cimport NAN

import numpy as np

from dacl._core.encoding.cells cimport is_missing
from dacl._core.encoding.column cimport Column
from dacl._core.encoding.tag_column cimport TagColumn
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.search.distances cimport FUNCTION
from dacl._core.tree.layout cimport (
    Index, Leaf, Node, branch_for, high_of, id_at, is_child, is_leaf, lane_of, low_of, row_at, slot_at,
)


cdef struct Wanted:
    const Index* index
    double* values
    char* compared  # by axis; the id that follows the last is never compared


cdef bint is_identical(const Wanted* wanted, const double* row) noexcept:
    cdef int axis
    cdef double x
    for axis in range(wanted.index.width):
        x = wanted.values[axis]
        if wanted.compared[axis] and row[axis] != x and (x == x or row[axis] == row[axis]):
            return False
    return True


cdef int enter(const Wanted* wanted, const Node* node, int lane, list found) except -1:
    cdef const Index* index = wanted.index
    cdef const Node* child = <const Node*>node.children[lane]
    cdef const double* low = low_of(index, node, lane)
    cdef const double* high = high_of(index, node, lane)
    cdef int i, slot
    for i in range(index.width):
        if wanted.values[i] < low[i] or wanted.values[i] > high[i]:
            return 0
    if is_leaf(node, lane):
        for i in range(node.sizes[lane]):
            slot = slot_at(<const Leaf*>child, index.width, i)[0]
            if is_identical(wanted, row_at(&index.store, slot)):
                found.append(id_at(&index.store, slot))
    elif child.is_hub:
        for i in range(child.count):
            enter(wanted, child, i, found)
    elif child.count:
        descend(wanted, child, child.splits.top, found)
    return 0


cdef int descend(const Wanted* wanted, const Node* node, int branch, list found) except -1:
    while not is_child(branch):
        if not wanted.compared[node.splits.axes[branch]]:
            # Identical cases lie on both sides of such a split. NaN sends the loop to the right.
            descend(wanted, node, node.splits.sides[branch][0], found)
        branch = branch_for(&node.splits, branch, wanted.values)
    return enter(wanted, node, lane_of(branch), found)


def identical(CaseBase cases not None, case):
    """The ids of the cases with just these attribute values. The caller holds the lock."""
    cdef const Index* index = &cases.forest.index
    cdef bytearray memory = bytearray((index.width + 1) * (sizeof(double) + 1))
    cdef Wanted wanted = Wanted(index, <double*><char*>memory, NULL)
    cdef dict given = case if type(case) is dict else cases.schema.as_dict(case)
    cdef list found = [], unhashable = []
    cdef Column column
    cdef int axis
    if cases.growing and cases.forest.index.store.next_id == 0:
        given = {}  # a library that awaits its first case knows no names
    wanted.compared = <char*>(wanted.values + index.width + 1)
    wanted.values[index.width] = NAN
    for column in cases.schema.columns:
        for axis in range(column.axis, column.axis + column.width):
            wanted.values[axis], wanted.compared[axis] = NAN, column.compared
    for name, value in given.items():
        column = cases.schema.column(name)
        if not column.compared or is_missing(value):
            continue
        if isinstance(column, TagColumn):
            wanted.values[column.axis] = (<TagColumn>column).cell_of(value)
        elif column.measure.kind == FUNCTION and not hashes(value):
            # Each such value has a code of its own, so only the values can be compared.
            wanted.compared[column.axis] = False
            unhashable.append((name, value))
        else:
            column.ask(value, wanted.values + column.axis)
    enter(&wanted, index.apex, 0, found)
    found.sort()
    ids = cases.user_ids(np.array(found, np.int64))
    for name, value in unhashable:
        ids = ids[[np.array_equal(cases.case(each).get(name), value) for each in ids.tolist()]]
    return ids


cdef bint hashes(object value) except -1:
    try:
        hash(value)
    except TypeError:
        return False
    return True
