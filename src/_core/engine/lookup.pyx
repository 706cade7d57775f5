"""Looking up an identical case: one descent of each tree, with no distance computed."""

from libc.math cimport NAN

import numpy as np

from dacl._core.encoding.cells cimport is_blank
from dacl._core.encoding.column cimport Column
from dacl._core.encoding.number_column cimport NumberColumn, is_its_own_cell
from dacl._core.encoding.packed_column cimport PackedColumn
from dacl._core.encoding.schema cimport DEPARTED
from dacl._core.encoding.tag_column cimport AskedTags, TagColumn
from dacl._core.encoding.wanted cimport Wanted
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.search.asked cimport TagSet
from dacl._core.search.distances cimport FUNCTION, jaccard_distance
from dacl._core.search.filters cimport Filter, any_value, passes
from dacl._core.tree.layout cimport (
    MAX_CODES, Index, Leaf, Node, high_of, id_at, is_child, is_leaf, lane_of, low_of, row_at, slot_at,
)


cdef struct Pattern:
    const Index* index
    Filter* tests  # by axis. One whose ends are NaN asks for a missing cell
    const TagSet** tags  # by axis, the set that a cell must be
    char* compared  # by axis; the id that follows the last is never compared


cdef bint is_identical(const Pattern* pattern, const double* row) noexcept:
    cdef const Filter* test
    cdef int axis
    for axis in range(pattern.index.width):
        test = &pattern.tests[axis]
        if max(test.low - row[axis], row[axis] - test.high) > 0:  # one branch, which is mostly taken
            return False
        if pattern.compared[axis]:
            if not (passes(test, row) if test.low == test.low else row[axis] != row[axis]):
                return False
            if pattern.tags[axis] != NULL and jaccard_distance(pattern.tags[axis], row[axis]) != 0:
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
    cdef const Filter* test
    cdef double split
    cdef bint left, right
    while not is_child(branch):
        test, split = &pattern.tests[node.splits.axes[branch]], node.splits.values[branch]
        # Missing cells lie to the right. On an axis that is not compared, identical cases lie on both sides.
        left, right = test.low <= split or not pattern.compared[test.axis], not test.high <= split
        if left and right:
            descend(pattern, node, node.splits.sides[branch][0], found)
        branch = node.splits.sides[branch][right]
    return enter(pattern, node, lane_of(branch), found)


def identical(CaseBase cases not None, case):
    """The ids of the cases with just these attribute values. The caller holds the lock."""
    cdef const Index* index = &cases.forest.index
    cdef bytearray memory = bytearray(
        (index.width + 1) * (sizeof(Filter) + sizeof(double) + sizeof(void*) + 1)
    )
    cdef Pattern pattern = Pattern(index, <Filter*><char*>memory, NULL, NULL)
    cdef double* row = <double*>(pattern.tests + index.width + 1)
    cdef dict given = case if type(case) is dict else cases.schema.as_dict(case)
    cdef list found = [], by_value = [], alive = [], errors = []
    cdef Column column
    cdef Wanted wanted
    cdef AskedTags tags
    cdef Filter* test
    cdef int axis
    if cases.growing and cases.forest.index.store.next_id == 0:
        given = {}  # a library that awaits its first case knows no names
    pattern.tags = <const TagSet**>(row + index.width + 1)
    pattern.compared = <char*>(pattern.tags + index.width + 1)
    for axis in range(index.width + 1):
        pattern.tests[axis] = any_value(axis)
        pattern.tests[axis].low = pattern.tests[axis].high = row[axis] = NAN
    for column in cases.schema.columns:
        for axis in range(column.axis, column.axis + column.width):
            pattern.compared[axis] = column.compared
    for name, value in given.items():
        column = cases.schema.asked_column(name)
        if column is DEPARTED and not is_blank(value):
            return cases.user_ids(np.empty(0, np.int64))
        if not column.compared or is_blank(value):
            continue
        if column.measure.kind == FUNCTION and not hashes(value):
            # Each such value has a code of its own, so only the values can be compared.
            pattern.compared[column.axis] = False
            by_value.append((name, value))
            continue
        if isinstance(column, TagColumn):
            # A list keeps its order in its entry, so equal sets share only their signature.
            tags = column.operand(value, NULL, errors, True)
            test = &pattern.tests[column.axis]
            test.low = <double>tags.signature * MAX_CODES
            test.high, pattern.tags[column.axis] = test.low + MAX_CODES - 1, &tags.tags
            alive.append(tags)
            continue
        if isinstance(column, PackedColumn):
            row[column.axis] = (<PackedColumn>column).cell_of(value)
        else:
            column.ask(value, row + column.axis)
        for axis in range(column.axis, column.axis + column.width):
            pattern.tests[axis].low = pattern.tests[axis].high = row[axis]
        if type(column) is NumberColumn and column.decided and not is_its_own_cell(column, value):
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
