"""One store of cases and one tree for each group of them. Every change is all or nothing."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy

import operator

import numpy as np

from dacl._core.tree.rebalance cimport renew
from dacl._core.tree.bins cimport keep_bins_fitted, renew_bins
from dacl._core.tree.bounding_boxes cimport fit_node, fit_upwards, measure_ranges
from dacl._core.tree.build cimport build_tree, rebuild
from dacl._core.tree.layout cimport (
    MAX_COLUMNS, MAX_LEAF, PAGE_ROWS, Content, Node, forms_of, id_at,
    leaf_cell, notes_of, root_above, row_at, top_hub,
)
from dacl._core.tree.nodes cimport (
    bins_bytes, claim_rows, free_children, free_node, gather_slots, new_node, release, set_child,
)
from dacl._core.tree.hubs cimport drop_node, retire_root, hub_with_room, plant_root
from dacl._core.tree.store cimport append_rows, compact, next_live, open_store, truncate
from dacl._core.tree.insert_remove cimport displace, place, take_in_retired
from dacl._core.tree.workspace cimport reserve_workspace, trim_workspace

from dacl.checks import choice
from dacl.options import SEARCHES, SPLITS, as_axis

cnp.import_array()

cdef enum:
    LEAF_SIZE = 128

COLUMN_LIMIT = MAX_COLUMNS

cdef tuple SETTINGS = ("split", "axis", "leaf_size", "search", "balance")


cdef class Forest:
    """Rows of `width` cells and `notes` more numbers. Those of a KDTree are `coordinates`."""

    def __cinit__(self, Py_ssize_t width, bint coordinates, int notes=0):
        cdef Index* index = &self.index
        cdef Node* hub
        if width > MAX_COLUMNS:
            raise ValueError(f"a library holds at most {MAX_COLUMNS:,} columns, not {width:,}")
        open_store(&index.store, width, notes, not coordinates)
        self.workspace, self.orders = Workspace(), {}
        index.width, index.coordinates, index.workspace = width, coordinates, <void*>self.workspace
        index.contents = <Content*>calloc(width + 1, sizeof(Content))
        index.weights = <double*>calloc(6 * (width + 1), sizeof(double))
        index.apex = new_node(index)
        hub = new_node(index) if index.apex != NULL else NULL
        if hub != NULL:
            index.apex.count, index.apex.is_hub, hub.is_hub = 1, True, True
            set_child(index.apex, 0, hub, False)
        if hub == NULL or index.contents == NULL or index.weights == NULL:
            raise MemoryError()
        index.spans, index.ranges = index.weights + width + 1, index.weights + 2 * (width + 1)
        index.spreads, index.scratch = index.ranges + width + 1, index.ranges + 2 * (width + 1)
        for axis in range(width):
            index.weights[axis] = 1 if coordinates else 0
        fit_node(index, hub)
        self.new_tree.leaf_size, self.new_tree.balance = LEAF_SIZE, True

    def __dealloc__(self):
        free_node(&self.index, self.index.apex)
        if self.index.bins != NULL:
            release(&self.index, self.index.bins, bins_bytes(&self.index))
        truncate(&self.index.store, 0)
        for group in range(self.index.tree_count):
            free(self.index.trees[group])
        free(self.index.trees)
        free(self.index.store.pages)
        free(self.index.contents)
        free(self.index.weights)

    @property
    def nbytes(self):
        return self.index.tree_bytes + self.index.store.page_count * (
            PAGE_ROWS * self.index.store.stride
        )

    cdef Tree* tree(self, int group) except NULL:
        """A group's tree. Groups are small numbers that the caller hands out."""
        cdef Index* index = &self.index
        cdef void* memory
        if group < 0:
            raise ValueError(f"there is no group {group}")
        while group >= index.tree_count:
            if index.tree_count & (index.tree_count - 1) == 0:
                memory = realloc(index.trees, (2 * index.tree_count + 1) * sizeof(Tree*))
                if memory == NULL:
                    raise MemoryError()
                index.trees = <Tree**>memory
            index.trees[index.tree_count] = <Tree*>calloc(1, sizeof(Tree))
            if index.trees[index.tree_count] == NULL:
                raise MemoryError()
            index.trees[index.tree_count][0] = self.new_tree
            index.trees[index.tree_count].group = index.tree_count
            index.tree_count += 1
            if NEW_TREES in self.orders:
                self.orders[index.tree_count - 1] = self.orders[NEW_TREES]
        return index.trees[group]

    cpdef configure(self, int group, dict settings):
        """Change how a tree is built and searched; NEW_TREES stands for those yet to come."""
        cdef Tree* tree = &self.new_tree if group < 0 else self.tree(group)
        cdef Tree wanted = tree[0]
        axis = axis_before = self.settings(group)["axis"]
        for name, value in settings.items():
            if name == "split":
                wanted.rule = choice(name, value, SPLITS)
            elif name == "axis":
                axis = as_axis(value, self.index.width if self.index.coordinates else None)
            elif name == "search":
                wanted.strategy = choice(name, value, SEARCHES)
            elif name == "balance":
                wanted.balance = value
            elif name == "leaf_size":
                if not 1 <= operator.index(value) < MAX_LEAF:
                    raise ValueError(f"leaf_size must be from 1 to {MAX_LEAF - 1}, not {value}")
                wanted.leaf_size = operator.index(value)
            else:
                choice("index setting", name, SETTINGS)
        cdef bint same_shape = wanted.rule == tree.rule and wanted.leaf_size == tree.leaf_size
        wanted.cycle = axis != "spread"
        tree[0] = wanted
        if axis != axis_before:
            self.set_order(group, None if isinstance(axis, str) else tuple(axis))
        if axis != axis_before or not same_shape:
            renew(&self.index, tree)

    cdef int set_order(self, int group, tuple names) except -1:
        """Let the axes of these columns take turns in a tree, or all axes for None."""
        cdef Tree* tree = &self.new_tree if group < 0 else self.tree(group)
        if names is None:
            tree.order, tree.order_length = NULL, 0
            self.orders.pop(group, None)
            return 0
        if self.axes_of is None:
            listed = names if self.index.coordinates else ()
        else:
            listed = [axis for name in names for axis in self.axes_of(name)]
        cdef cnp.ndarray axes = np.array(listed, np.intc)
        self.orders[group] = names, axes
        tree.order, tree.order_length = <const int*>cnp.PyArray_DATA(axes), len(listed)
        return 0

    cdef int locate_columns(self, object axes_of) except -1:
        """Look up the columns of each order again, since those of a stream come and go."""
        self.axes_of = axes_of
        for group, (names, _) in list(self.orders.items()):
            self.set_order(group, names)
        return 0

    cpdef dict settings(self, int group):
        cdef Tree* tree = &self.new_tree if group < 0 else self.tree(group)
        axis = "cycle" if tree.cycle else "spread"
        return {
            "split": SPLITS[tree.rule],
            "axis": list(self.orders[group][0]) if group in self.orders else axis,
            "leaf_size": tree.leaf_size,
            "search": SEARCHES[tree.strategy],
            "balance": bool(tree.balance),
        }

    cdef int group_at(self, int slot) noexcept nogil:
        return root_above(leaf_cell(&self.index.store, slot)[0]).tree.group

    cdef int assign_ids(self, int first, object ids) except -1:
        """Give the rows just appended the ids that they had when they were saved."""
        cdef const int64_t[::1] given = np.ascontiguousarray(ids, np.int64)
        cdef int64_t lowest = self.index.store.next_id
        cdef Py_ssize_t i
        if given.shape[0] != self.index.store.end - first:
            raise ValueError("there must be one id for each case")
        for i in range(given.shape[0]):
            if not lowest <= given[i] < 1LL << 53:
                raise ValueError(f"ids must rise, and {given[i]} does not")
            row_at(&self.index.store, first + i)[self.index.width] = given[i]
            lowest = given[i] + 1
        return 0

    cdef int add(self, int slot, int group) except -1:
        """Index the row just appended. Slots may move afterwards; ids never do."""
        self.move(slot, group, NULL)
        self.index.store.next_id = id_at(&self.index.store, slot) + 1
        compact(&self.index.store)
        return 0

    cdef int move(self, int slot, int group, const double* values) except -1:
        """Give a case another group, and new values (followed by its id) unless they are NULL."""
        cdef Tree* tree = self.tree(group)
        if not place(&self.index, tree, slot, values):
            raise MemoryError("no memory to index the case")
        take_in_retired(&self.index, tree)
        keep_bins_fitted(&self.index)
        return 0

    cdef void remove(self, int slot) noexcept nogil:
        cdef Tree* tree = root_above(leaf_cell(&self.index.store, slot)[0]).tree
        displace(&self.index, slot)
        take_in_retired(&self.index, tree)
        keep_bins_fitted(&self.index)
        compact(&self.index.store)

    cdef int merge(self, int source, int target) except -1:
        """Hand one group's cases to another, in constant time."""
        cdef Tree* giver = self.tree(source)
        cdef Tree* heir = self.tree(target)
        retire_root(giver, heir)
        heir.size, giver.size = heir.size + giver.size, 0
        return 0

    cdef int reindex(self, int group, bint at_once) except -1:
        """Build a group's tree afresh. Unless `at_once`, a large one takes some later changes."""
        cdef Tree* tree = self.tree(group)
        cdef int _round
        if not at_once:
            renew(&self.index, tree)
            return 0
        for _round in range(tree.size):
            take_in_retired(&self.index, tree)
        if tree.root != NULL:
            rebuild(&self.index, tree, tree.root)
        return 0

    cdef int add_many(self, int first, const int[::1] groups) except -1:
        """Index the rows appended from `first` on, each in its group (all in 0 for None)."""
        cdef Index* index = &self.index
        cdef int slot, end = index.store.end
        if first == end:
            return 0
        # Building afresh is quicker than inserting, unless the new cases are few beside the old.
        if 4 * <int64_t>(end - first) >= index.store.live:
            self.build_groups(first, groups)
            renew_bins(index)
        else:
            slot = first
            try:
                for slot in range(first, end):
                    self.move(slot, 0 if groups is None else groups[slot - first], NULL)
                    if slot & 4095 == 0:
                        PyErr_CheckSignals()
            except BaseException:
                for slot in range(first, slot + 1):
                    if leaf_cell(&index.store, slot)[0] != NULL:
                        displace(index, slot)
                raise
        index.store.next_id = id_at(&index.store, end - 1) + 1
        return 0

    cdef int build_groups(self, int first, const int[::1] groups) except -1:
        """Build afresh each tree that gains rows, and swap them in only once all are whole."""
        cdef Index* index = &self.index
        cdef int group, count, i
        cdef Tree* tree
        cdef list built = []
        cdef dict arrivals = slots_by_group(first, index.store.end, groups)
        measure_ranges(index, first)
        # Stand-in trees hold the new roots, so that the swap itself needs no memory.
        cdef Tree* stand_ins = <Tree*>calloc(len(arrivals), sizeof(Tree))
        if stand_ins == NULL:
            raise MemoryError()
        try:
            for i, (group, new) in enumerate(arrivals.items()):
                built.append((group, len(new)))
                self.build_stand_in(group, new, &stand_ins[i])
        except BaseException:
            for i in range(len(built)):
                discard_roots(index, &stand_ins[i])
            claim_rows(index, top_hub(index))
            free(stand_ins)
            raise
        finally:
            trim_workspace(index)
        for i, (group, count) in enumerate(built):
            tree = index.trees[group]
            discard_roots(index, tree)
            tree.root = stand_ins[i].root
            tree.root.tree = tree
            tree.size += count
            index.store.live += count
        free(stand_ins)
        return 0

    cdef int build_stand_in(self, int group, const int[::1] new, Tree* stand_in) except -1:
        """Build a root over a group's cases and some new ones, and give it to `stand_in`."""
        cdef Index* index = &self.index
        cdef Tree* tree = self.tree(group)
        cdef Workspace work = self.workspace
        cdef int count = tree.size + new.shape[0]
        cdef const int[::1] old
        cdef Node* hub = hub_with_room(index)
        cdef Node* root = NULL
        if hub != NULL and reserve_workspace(index, count):
            if tree.size:
                old = self.slots_of(group)
                work.slots[:tree.size] = old
            work.slots[tree.size:count] = new
            with nogil:
                root = build_tree(index, tree, work, count, True)
        if root == NULL:
            raise_if_interrupted()
            raise MemoryError("no memory to index the cases")
        plant_root(index, hub, stand_in, root)
        return 0

    cdef int copy_from(self, Forest other) except -1:
        """Take over the rows, groups and settings of a forest with fewer axes."""
        cdef Index* old = &other.index
        cdef int[::1] slots = other.slots_of(ALL_GROUPS), groups = np.empty(old.store.live + 1, np.intc)
        cdef int i, axis, group
        cdef double* row
        cdef const double* source
        self.axes_of = other.axes_of
        self.configure(NEW_TREES, other.settings(NEW_TREES))
        for group in range(old.tree_count):
            self.configure(group, other.settings(group))
        append_rows(&self.index.store, old.store.live)
        for i in range(old.store.live):
            row, source = row_at(&self.index.store, i), row_at(&old.store, slots[i])
            for axis in range(self.index.width):
                row[axis] = source[axis] if axis < old.width else NAN
            row[self.index.width] = source[old.width]
            memcpy(notes_of(&self.index.store, row), notes_of(&old.store, source),
                   old.store.notes * sizeof(double))
            memcpy(forms_of(&self.index.store, row), forms_of(&old.store, source), old.width)
            groups[i] = other.group_at(slots[i])
        self.add_many(0, groups)
        self.index.store.next_id = old.store.next_id
        return 0

    cdef object slots_of(self, int group):
        """The slots of a group's cases, or of ALL_GROUPS, in order of arrival."""
        cdef Index* index = &self.index
        cdef Tree* tree = self.tree(group) if group >= 0 else NULL
        cdef cnp.ndarray found = np.empty(tree.size if tree != NULL else index.store.live, np.intc)
        cdef int* slots = <int*>cnp.PyArray_DATA(found)
        cdef int count = 0, slot = -1
        cdef Node* node
        if tree == NULL:
            for count in range(index.store.live):
                slots[count] = slot = next_live(&index.store, slot + 1)
            return found
        if tree.root != NULL:
            count = gather_slots(index, tree.root, slots)
        node = tree.retired
        while node != NULL:
            count += gather_slots(index, node, slots + count)
            node = node.next_retired
        found.sort()
        return found

    cdef object ids_of(self, int group):
        cdef const int[::1] slots = self.slots_of(group)
        cdef int64_t[::1] ids = np.empty(slots.shape[0], np.int64)
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            ids[i] = id_at(&self.index.store, slots[i])
        return ids.base


def check_settings(dict settings not None):
    """Raise what `configure` would."""
    Forest(0, False).configure(NEW_TREES, settings)


cdef dict slots_by_group(int first, int end, const int[::1] groups):
    if groups is None:
        return {0: cnp.PyArray_Arange(first, end, 1, cnp.NPY_INT)}
    labels = np.asarray(groups[:end - first])
    order = np.argsort(labels, kind="stable").astype(np.intc)
    names, starts = np.unique(labels[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order + np.intc(first), starts[1:])))


cdef void discard_roots(Index* index, Tree* tree) noexcept nogil:
    retire_root(tree, tree)
    while tree.retired != NULL:
        # The root is emptied first, so that the boxes above are right whatever goes with it.
        free_children(index, tree.retired)
        fit_upwards(index, tree.retired)
        drop_node(index, tree.retired)


cdef void raise_if_interrupted() except *:
    """Raise the exception that a signal left set, since Cython checks for one after `except *`."""
