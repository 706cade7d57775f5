"""Looking up an identical case: one descent of each tree, with no distance computed."""

from libc.math cimport NAN

import numpy as np

from dacl._core.encoding.cells cimport is_missing
from dacl._core.encoding.column cimport Column
from dacl._core.encoding.number_column cimport NumberColumn
from dacl._core.encoding.tag_column cimport TagColumn
from dacl._core.encoding.wanted cimport Wanted
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.search.distances cimport FUNCTION
from dacl._core.search.filters cimport Filter, any_value, passes
from dacl._core.tree.layout cimport (
    Index, Leaf, Node, high_of, id_at, is_child, is_leaf, lane_of, low_of, row_at, slot_at,
)


cdef struct Pattern:
    const Index* index
    Filter* tests  # by axis. One whose ends are NaN asks for a missing cell
    char* compared  # by axis; the id that follows the last is never compared


cdef bint is_identical(const Pattern* pattern, const double* row) noexcept:
    cdef const Filter* test
    cdef int axis
    for axis in range(pattern.index.width):
        test = &pattern.tests[axis]
        if pattern.compared[axis]:
            if not (passes(test, row) if test.low == test.low else row[axis] != row[axis]):
                return False
    return True


cdef int enter(const Pattern* pattern, const Node* node, int lane, list found) except -1:
    cdef const Index* index = pattern.index
    cdef const Node* child = <const Node*>node.children[lane]
    cdef const double* low = low_of(index, node, lane)
    cdef const double* high = high_of(index, node, lane)
    cdef int i, slot
    for i in range(index.width):
        if pattern.tests[i].high < low[i] or pattern.tests[i].low > high[i]:
            return 0
    if is_leaf(node, lane):
        for i in range(node.sizes[lane]):
            slot = slot_at(<const Leaf*>child, index.width, i)[0]
            if is_identical(pattern, row_at(&index.store, slot)):
                found.append(id_at(&index.store, slot))
    elif child.is_hub:
        for i in range(child.count):
            enter(pattern, child, i, found)
    elif child.count:
        descend(pattern, child, child.splits.top, found)
    return 0


cdef int descend(const Pattern* pattern, const Node* node, int branch, list found) except -1:
    if is_child(branch):
        return enter(pattern, node, lane_of(branch), found)
    cdef int axis = node.splits.axes[branch]
    cdef double split = node.splits.values[branch]
    # Missing cells lie to the right. On an axis that is not compared, identical cases lie on both sides.
    if not pattern.compared[axis] or pattern.tests[axis].low <= split:
        descend(pattern, node, node.splits.sides[branch][0], found)
    if not pattern.tests[axis].high <= split:
        descend(pattern, node, node.splits.sides[branch][1], found)
    return 0


def identical(CaseBase cases not None, case):
    """The ids of the cases with just these attribute values. The caller holds the lock."""
    cdef const Index* index = &cases.forest.index
    cdef bytearray memory = bytearray((index.width + 1) * (sizeof(Filter) + sizeof(double) + 1))
    cdef Pattern pattern = Pattern(index, <Filter*><char*>memory, NULL)
    cdef double* row = <double*>(pattern.tests + index.width + 1)
    cdef dict given = case if type(case) is dict else cases.schema.as_dict(case)
    cdef list found = [], by_value = [], alive = [], errors = []
    cdef Column column
    cdef Wanted wanted
    cdef int axis
    if cases.growing and cases.forest.index.store.next_id == 0:
        given = {}  # a library that awaits its first case knows no names
    pattern.compared = <char*>(row + index.width + 1)
    for axis in range(index.width + 1):
        pattern.tests[axis] = any_value(axis)
        pattern.tests[axis].low = pattern.tests[axis].high = row[axis] = NAN
    for column in cases.schema.columns:
        for axis in range(column.axis, column.axis + column.width):
            pattern.compared[axis] = column.compared
    for name, value in given.items():
        column = cases.schema.column(name)
        if not column.compared or is_missing(value):
            continue
        if column.measure.kind == FUNCTION and not hashes(value):
            # Each such value has a code of its own, so only the values can be compared.
            pattern.compared[column.axis] = False
            by_value.append((name, value))
            continue
        if isinstance(column, TagColumn):
            row[column.axis] = (<TagColumn>column).cell_of(value)
        else:
            column.ask(value, row + column.axis)
        for axis in range(column.axis, column.axis + column.width):
            pattern.tests[axis].low = pattern.tests[axis].high = row[axis]
        if type(column) is NumberColumn and column.decided:
            wanted = Wanted.__new__(Wanted, [value], [value], False)
            wanted.narrow(&pattern.tests[column.axis], column, &index.store, errors)
            alive.append(wanted)
    enter(&pattern, index.apex, 0, found)
    if errors:
        raise errors[0]
    found.sort()
    ids = cases.user_ids(np.array(found, np.int64))
    for name, value in by_value:
        ids = ids[[np.array_equal(cases.case(each).get(name), value) for each in ids.tolist()]]
    return ids


cdef bint hashes(object value) except -1:
    try:
        hash(value)
    except TypeError:
        return False
    return True
