# The memory of a forest: one store of cases, and a k-d tree for each group of them.
#
#   apex -> hub -> root of tree 0 -> node -> leaf -> slot in the store
#               -> root of tree 1 ...
#
# A case is a row of float64 cells, and each place in a row is an axis. The trees know nothing of
# columns: a column of the user's owns one axis or several.
#
# Store row:   | cell of each axis | id | leaf | notes | a form byte for each axis |
# Leaf block:  | axis 0 x 16 | axis 1 x 16 | ... | slot x 16 |              float32
# Bin numbers: | axes 0 and 1 x 16 | axes 2 and 3 x 16 | ...             a byte for two bin numbers
# Node bounds: | axis 0: low x 16, high x 16, bits x 16 | axis 1 ...        float32
# Node boxes:  | child 0: low of each axis, high of each | child 1 ...      float64
# Bin ends:    | axis 0: low x 16, high x 16 | axis 1 ...                   float32
#
# The id counts as one more axis of a row and of a box. Splitting on it parts identical cases, and a
# box's lowest id settles ties without a visit.

from libc.stdint cimport int64_t, uint64_t


cdef enum:
    LANES = 16
    PAGE_SHIFT = 9
    PAGE_ROWS = 512
    MAX_CASES = 1000000000
    MAX_COLUMNS = 10000
    MAX_LEAF = 256
    LEAF_HEADER = 64
    BINS = 16
    NARROWEST_BINNED = 8  # axes. With fewer, a tree leaves little to read
    WIDEST_BINNED = 1024
    CODE_BUCKETS = 31
    TAG_BUCKETS = 24
    MAX_CODES = 16777216  # float32 counts exactly up to here

cdef extern from *:
    const unsigned MISSING_BIT "(1U << 31)"  # in the bits of a box, after those of the codes

cdef enum Content:
    NUMBERS
    CODES
    ENTRIES  # codes in a store of values that do not fit in cells. Nothing is split by them
    TAG_SETS  # a bit signature of the tags, times MAX_CODES, plus the set's code

# These two are in the order of their names in dacl.options.
cdef enum SplitRule:
    NIAR
    AVKD
    MEDIAN

cdef enum Strategy:
    EXACT
    PME
    DESCENT
    SCAN
    PER_TREE  # whichever each tree is set to

cdef struct Store:
    # Rows stay in order of arrival, so comparing slots compares ids.
    char** pages
    int page_count
    int page_room
    int slab_pages  # the first pages may be one allocation, which huge pages can back
    Py_ssize_t stride
    int width
    int notes  # numbers that a placement keeps beside each case
    int end
    int live
    int first  # no live row lies before this slot
    int gap_start  # compaction slides rows down across this gap
    int gap_end
    int64_t next_id
    void (*slid)(void* listener, int source, int target) noexcept nogil  # if not NULL, hears of each row
    void* listener

cdef struct Link:
    Node* parent
    int lane

cdef struct Leaf:
    Link link
    int room
    unsigned char* binned  # room for the bin numbers of its cells, or NULL

cdef struct Splits:
    # The binary splits that a node folds together. A branch leads to another split, and is then that
    # split's number, or to one of the node's children, and is then `branch_to(lane)`.
    signed char top
    signed char sides[15][2]
    int axes[15]
    double values[15]

cdef struct Node:
    Link link
    int count
    unsigned leaves  # which children are leaves
    double* origin  # subtracted before rounding to float32; NULL for zeros
    Tree* tree  # set on roots only
    void* children[16]
    int sizes[16]
    double* boxes
    bint is_hub  # a hub gathers roots or other hubs, and has no splits
    int64_t changes  # since the node was built
    Node* next_retired
    Splits splits
    # Each leaf's bin numbers, or NULL while they are out of date. A search never touches a leaf that
    # they rule out, so it must find them here.
    unsigned char* binned[16]
    bint none_waiting  # no leaf below is waiting for its turn to be binned

cdef struct Tree:
    Node* root
    Node* retired  # earlier roots, whose cases move to `root` a few at a time
    int group
    int size
    SplitRule rule
    bint cycle
    const int* order  # the axes that take turns, or NULL for all of them
    int order_length
    int leaf_size
    Strategy strategy
    bint balance
    const double* centre  # its meta-case as a row, with the mean arrival in place of an id

cdef struct Index:
    Store store
    int width
    bint coordinates  # the points of a KDTree, with no scaling and no missing values
    bint is_excerpt  # a copy of some of a library's cases, which its columns' stores do not know
    const void* sketches  # a SketchTable by slot, for points that the tree cannot prune, or NULL
    float* bins  # or NULL, in a forest that they would not help
    int64_t changes_until_fitting  # after so many more, the bins are chosen again
    Content* contents
    bint has_tags  # false only if no axis has TAG_SETS
    double* weights  # these and the spans steer only the choice of splits
    double* spans  # 0 where an axis is scaled by its range
    double* spreads  # between the deciles of an axis that may have wild values, or 0
    double* ranges
    double* scratch  # two numbers an axis, for the writer
    void* workspace  # the forest's Workspace
    Node* apex  # its one box bounds every case
    Tree** trees
    int tree_count
    uint64_t random
    Py_ssize_t tree_bytes


cdef inline double* row_at(const Store* store, int slot) noexcept nogil:
    return <double*>(store.pages[slot >> PAGE_SHIFT] + (slot & (PAGE_ROWS - 1)) * store.stride)


cdef inline int64_t id_at(const Store* store, int slot) noexcept nogil:
    return <int64_t>row_at(store, slot)[store.width]


cdef inline Leaf** leaf_cell(const Store* store, int slot) noexcept nogil:
    """Where a row names its leaf. NULL there marks a row that holds no case."""
    return <Leaf**>(row_at(store, slot) + store.width + 1)


cdef inline double* notes_in(const double* row, int width) noexcept nogil:
    return <double*>row + width + 2


cdef inline double* notes_of(const Store* store, const double* row) noexcept nogil:
    return notes_in(row, store.width)


cdef inline unsigned char* forms_of(const Store* store, const double* row) noexcept nogil:
    return <unsigned char*>(row + store.width + 2 + store.notes)


cdef inline float* cell_at(const Leaf* leaf, int width, int position) noexcept nogil:
    """The first cell of a case in a leaf. Its other cells follow at steps of LANES."""
    return (
        <float*>(<char*>leaf + LEAF_HEADER)
        + (position >> 4) * (width + 1) * LANES + (position & 15)
    )


cdef inline int* slot_at(const Leaf* leaf, int width, int position) noexcept nogil:
    return <int*>(cell_at(leaf, width, position) + width * LANES)


cdef inline int pair_count(int width) noexcept nogil:
    return (width + 1) >> 1


cdef inline unsigned char* binned_at(const Leaf* leaf, int width, int position) noexcept nogil:
    """The bin numbers of a case's first two cells. Those of the others follow at steps of LANES."""
    return leaf.binned + (position >> 4) * pair_count(width) * LANES + (position & 15)


cdef inline Node** pointer_to_root(Node* root) noexcept nogil:
    """Where its tree refers to a root, which may be a retired one."""
    cdef Node** pointer = &root.tree.root if root.tree.root == root else &root.tree.retired
    while pointer[0] != root:
        pointer = &pointer[0].next_retired
    return pointer


cdef inline bint is_binned(const Leaf* leaf) noexcept nogil:
    return leaf.binned != NULL and leaf.link.parent.binned[leaf.link.lane] != NULL


cdef inline float* bins_of(const Index* index, int axis) noexcept nogil:
    return index.bins + axis * 2 * BINS


cdef inline int position_of(const Leaf* leaf, int width, int slot) noexcept nogil:
    cdef int position = 0
    while slot_at(leaf, width, position)[0] != slot:
        position += 1
    return position


cdef inline int size_of(const void* child) noexcept nogil:
    return (<Link*>child).parent.sizes[(<Link*>child).lane]


cdef inline bint is_leaf(const Node* node, int lane) noexcept nogil:
    return node.leaves >> lane & 1


cdef inline double* low_of(const Index* index, const Node* node, int lane) noexcept nogil:
    return node.boxes + lane * 2 * (index.width + 1)


cdef inline double* high_of(const Index* index, const Node* node, int lane) noexcept nogil:
    return low_of(index, node, lane) + index.width + 1


cdef inline const double* lowest_of(const Index* index) noexcept nogil:
    """The least cell on each axis among all the cases."""
    return low_of(index, index.apex, 0)


cdef inline const double* highest_of(const Index* index) noexcept nogil:
    return high_of(index, index.apex, 0)


cdef inline Node* top_hub(const Index* index) noexcept nogil:
    return <Node*>index.apex.children[0]


cdef inline size_t node_header() noexcept nogil:
    return (sizeof(Node) + 63) // 64 * 64


cdef inline float* bounds_of(const Node* node, Py_ssize_t axis) noexcept nogil:
    """The bounds follow the header, so a search can fetch both at once."""
    return <float*>(<char*>node + node_header()) + axis * 3 * LANES


cdef inline unsigned* bits_of(const Node* node, int axis) noexcept nogil:
    return <unsigned*>(bounds_of(node, axis) + 2 * LANES)


cdef inline int code_of(double x) noexcept nogil:
    return <int>(<int64_t>x & (MAX_CODES - 1))


cdef inline unsigned tag_bit(int code) noexcept nogil:
    return 1U << (code % TAG_BUCKETS)


cdef inline unsigned bits_for(Content content, double x) noexcept nogil:
    """What a cell sets in the bits of each box that holds it."""
    if x != x:
        return MISSING_BIT
    if content == CODES or content == ENTRIES:
        return 1U << (<unsigned><int>x % CODE_BUCKETS)
    return <unsigned>(<int64_t>x // MAX_CODES) if content == TAG_SETS else 0


cdef inline void narrow_row(
    const Index* index, const double* row, const double* origin, float* cell
) noexcept nogil:
    """Write a row as a leaf holds it, from its first cell on. An origin of NULL is zero."""
    cdef Py_ssize_t axis, width = index.width
    if origin == NULL:
        for axis in range(width):
            cell[axis * LANES] = <float>row[axis]
    else:
        for axis in range(width):
            cell[axis * LANES] = <float>(row[axis] - origin[axis])
    if index.has_tags:
        for axis in range(width):
            # A missing cell stays NaN, which is right for whatever column takes the axis over.
            if index.contents[axis] == TAG_SETS and row[axis] == row[axis]:
                (<unsigned*>cell)[axis * LANES] = bits_for(TAG_SETS, row[axis])


cdef inline bint is_child(int branch) noexcept nogil:
    return branch < 0


cdef inline int branch_to(int lane) noexcept nogil:
    return ~lane


cdef inline int lane_of(int branch) noexcept nogil:
    return ~branch


cdef inline int branch_for(const Splits* splits, int split, const double* row) noexcept nogil:
    """Cases at or below a split's value go left. Missing cells fail that test, and go right."""
    return splits.sides[split][not row[splits.axes[split]] <= splits.values[split]]


cdef inline unsigned lanes_under(const Splits* splits, int branch) noexcept nogil:
    """The mask of the children below a branch."""
    cdef unsigned mask = 0
    cdef int waiting[16]
    cdef int count = 1
    waiting[0] = branch
    while count:
        count -= 1
        branch = waiting[count]
        if is_child(branch):
            mask |= 1U << lane_of(branch)
        else:
            waiting[count] = splits.sides[branch][0]
            waiting[count + 1] = splits.sides[branch][1]
            count += 2
    return mask


cdef inline Node* root_above(const Leaf* leaf) noexcept nogil:
    cdef Node* node = leaf.link.parent
    while node.tree == NULL:
        node = node.link.parent
    return node


cdef inline const double* point_as_given(const Store* store, int slot) noexcept nogil:
    """A point of a KDTree. Under the cosine its cells are scaled, and its notes are not."""
    return notes_of(store, row_at(store, slot)) if store.notes else row_at(store, slot)
