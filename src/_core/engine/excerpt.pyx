"""Copies of some of a library's cases, in a forest of their own."""

from libc.string cimport memcpy

from dacl._core.tree.layout cimport row_at
from dacl._core.tree.store cimport append_rows


cdef Forest excerpt_of(Schema schema, const Store* whole, const int[::1] slots, int notes):
    """The cells of these cases, in this order. The caller sets the forest up, and then calls `add_many`."""
    cdef Forest forest = Forest(whole.width, False, notes)
    cdef Store* store = &forest.index.store
    cdef int slot
    forest.index.is_excerpt = True
    schema.describe(&forest.index)
    append_rows(store, slots.shape[0])
    for slot in range(slots.shape[0]):
        memcpy(row_at(store, slot), row_at(whole, slots[slot]), whole.width * sizeof(double))
    return forest
