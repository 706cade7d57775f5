"""Learning of an axis without reading every case. No answer here depends on slots or on the trees' shape."""

from libc.math cimport INFINITY

import numpy as np

from dacl._core.tree.layout cimport Leaf, Node, high_of, id_at, is_leaf, low_of, row_at, slot_at
from dacl._core.tree.store cimport find_slot, next_live


cdef inline int64_t stride_for(int64_t count, int64_t size) noexcept:
    return max(1, (count + size - 1) // size)


def sampled_ids(int64_t count, int size):
    """The sample that a library would take of the cases with the ids 0 to `count`."""
    cdef int64_t stride = stride_for(count, size), stretch
    stretches = range(stride_for(count, stride))
    ids = np.array([sampled_id(stretch, stride) for stretch in stretches], np.int64)
    return ids[ids < count]


cdef int[::1] sample_slots(const Store* store, int size):
    """The slots of about `size` cases, each as likely as any other, or of all if there are no more."""
    cdef int64_t stride = stride_for(store.live, size), stretch, first, last
    cdef int slot = next_live(store, 0), count = 0
    first, last = id_at(store, slot) // stride if store.live else 0, (store.next_id - 1) // stride
    cdef int[::1] slots = np.empty(min(store.live, last - first + 1) + 1, np.intc)
    if stride > 1 and last - first < store.live:
        for stretch in range(first, last + 1):
            slots[count] = find_slot(store, sampled_id(stretch, stride))
            count += slots[count] >= 0
        return slots[:count]
    while slot < store.end:
        slots[count] = slot
        count += stride == 1 or id_at(store, slot) == sampled_id(id_at(store, slot) // stride, stride)
        slot = next_live(store, slot + 1)
    return slots[:count]


cdef double least_under(
    const Index* index, const Node* node, int axis, double fence, int side, double known, double best
) noexcept nogil:
    cdef double near, far, x
    cdef int lane, position, slot
    for lane in range(node.count):
        near = low_of(index, node, lane)[axis] if side > 0 else -high_of(index, node, lane)[axis]
        far = high_of(index, node, lane)[axis] if side > 0 else -low_of(index, node, lane)[axis]
        if best <= known or near >= best or far < fence:
            continue
        if near >= fence:
            best = near
        elif is_leaf(node, lane):
            for position in range(node.sizes[lane]):
                slot = slot_at(<const Leaf*>node.children[lane], index.width, position)[0]
                x = side * row_at(&index.store, slot)[axis]
                best = x if fence <= x < best else best
        else:
            best = least_under(index, <const Node*>node.children[lane], axis, fence, side, known, best)
    return best


cdef double nearest_inside(const Index* index, int axis, double fence, int side, double known) noexcept nogil:
    """The least cell at or above a fence, or with a `side` of -1 the greatest at or below it.

    The search ends on finding `known`, than which no cell is nearer to the fence.
    """
    return side * least_under(index, index.apex, axis, side * fence, side, side * known, INFINITY)
