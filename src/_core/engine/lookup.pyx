"""Looking up an identical case: one descent of each tree, with no distance computed."""

from libc.math cimport NAN

import numpy as np

from dacl._core.encoding.cells cimport is_missing
from dacl._core.encoding.column cimport Column
from dacl._core.tree.layout cimport (
    TAG_SETS, Index, Leaf, Node, high_of, id_at, is_leaf, low_of, row_at, slot_at,
)
from dacl._core.engine.case_base cimport Retrieval
from dacl._core.encoding.vocabulary cimport TagVocabulary


cdef struct Wanted:
    const Index* index
    double* values
    char* compared  # by column; the id that follows the last is never compared


cdef bint is_identical(const Wanted* wanted, const double* row) noexcept:
    cdef int column
    cdef double x
    for column in range(wanted.index.width):
        x = wanted.values[column]
        if wanted.compared[column] and row[column] != x and (x == x or row[column] == row[column]):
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
    elif child.shelf:
        for i in range(child.count):
            enter(wanted, child, i, found)
    elif child.count:
        descend(wanted, child, child.splits.top, found)
    return 0


cdef int descend(const Wanted* wanted, const Node* node, int reference, list found) except -1:
    cdef int axis
    while reference >= 0:
        axis = node.splits.axes[reference]
        if not wanted.compared[axis]:
            # Identical cases lie on both sides of such a split. NaN sends the loop to the right.
            descend(wanted, node, node.splits.sides[reference][0], found)
        reference = node.splits.sides[reference][
            not wanted.values[axis] <= node.splits.values[reference]
        ]
    return enter(wanted, node, ~reference, found)


cdef double cell_of(Column column, object value) except? -1:
    """The number that a stored cell of this value has; one that none has if the value is new."""
    cdef TagVocabulary sets
    cdef int code
    if column.content != TAG_SETS or is_missing(value):
        return column.ask(value)
    sets = <TagVocabulary>column.vocabulary
    code = sets.find(column.tags(value))
    return -1 if code < 0 else sets.cell(code)


def identical(Retrieval library not None, case):
    """The ids of the cases with just these attribute values. The caller holds the lock."""
    cdef const Index* index = &library.forest.index
    cdef bytearray memory = bytearray((index.width + 1) * (sizeof(double) + 1))
    cdef Wanted wanted = Wanted(index, <double*><char*>memory, NULL)
    cdef dict given = case if type(case) is dict else library._schema.as_dict(case)
    cdef list found = [], unhashable = []
    cdef Column column
    wanted.compared = <char*>(wanted.values + index.width + 1)
    wanted.values[index.width] = NAN
    for column in library._schema.columns:
        wanted.values[column.position], wanted.compared[column.position] = NAN, column.compared
    for name, value in () if library.knows_no_names() else given.items():
        column = library._schema.column(name)
        if not column.compared:
            continue
        if column.content != TAG_SETS and column.function is not None and not hashes(value):
            # Each such value has a code of its own, so only the values can be compared.
            wanted.compared[column.position] = False
            unhashable.append((name, value))
        else:
            wanted.values[column.position] = cell_of(column, value)
    enter(&wanted, index.apex, 0, found)
    found.sort()
    ids = library._user_ids(np.array(found, np.int64))
    for name, value in unhashable:
        ids = ids[[np.array_equal(library[each].get(name), value) for each in ids.tolist()]]
    return ids


cdef bint hashes(object value) except -1:
    try:
        hash(value)
    except TypeError:
        return False
    return True
