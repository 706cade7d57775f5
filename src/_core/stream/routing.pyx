"""Adaptive routing: keep the squared error low with a fixed number of sub-libraries.

A case joins or opens, whichever adds less error. Two refinements undo early bad luck: a large
sub-library may split at the price of a cheap merge, and stored cases move to nearer meta-cases.
"""

from libc.math cimport floor
from libc.stdint cimport int64_t

from dacl._core.stream.merging cimport ARRIVAL, Cluster, cheapest_merge
from dacl._core.mcl.sub_libraries cimport nearest_centre
from dacl._core.tree.layout cimport Store, id_at, notes_of, row_at
from dacl._core.encoding.query cimport Query
from dacl._core.search.searcher cimport Hit, distance_to
from dacl._core.tree.store cimport find_slot, next_live

cdef double GOLDEN = 0.6180339887498949  # its multiples cover the stored cases evenly
cdef double MOST_VISITS = 8  # for each arrival


cdef inline Query ask_squared(Grouped library, const double* row):
    cdef Query query = library.ask_with(row)
    query.search.squared = True  # the error that a mean minimises, whatever the library's metric
    return query


cdef int cheapest_group(
    Grouped library, const double* row, int most, Pair* merge, Refinement* refinement
) except -2:
    """The group that a case joins, or -1 if it costs less to open one, after `merge` if full."""
    cdef Query query = ask_squared(library, row)
    cdef Hit nearest = nearest_centre(&query.search)
    cdef int terms = query.search.term_count
    library.done_with(query)
    if nearest.distance == 0 or len(library.groups) < most:
        return nearest.slot if nearest.distance == 0 else -1
    cdef const Store* store = &library.forest.index.store
    cdef double size = library.forest.index.trees[nearest.slot].size, gain = 0
    cdef double cost = nearest.distance * nearest.distance * size / (size + 1)
    cdef double now = notes_of(store, row)[ARRIVAL]
    if refinement != NULL:
        refinement.usual_cost += (cost - refinement.usual_cost) / min(store.live, 64)
        if now >= refinement.next_split:
            # Halving a cloud removes at least about 0.6 / terms of its error. This case is a
            # noisy sample of that error, so count on less.
            gain = min(cost, 2 * refinement.usual_cost) * size * 0.25 / terms
    merge[0] = cheapest_merge(library, max(cost, gain), 0)
    if cost <= merge.cost < gain:
        merge.promise, refinement.next_split = gain, now + 16 + store.live // 8
    return -1 if merge.cost < max(cost, gain) else nearest.slot


cdef int revisit(Grouped library, Refinement* refinement) except -1:
    """Look at a few stored cases again: more of them while many turn out to be misplaced."""
    cdef const Store* store = &library.forest.index.store
    cdef int64_t oldest
    cdef double share
    cdef int slot
    if len(library.groups) < 2:
        return 0
    refinement.credit += min(
        MOST_VISITS, 400 * refinement.move_rate ** 2 + 256.0 / store.live + 1.0 / 32
    )
    while refinement.credit >= 1:
        refinement.credit, refinement.visits = refinement.credit - 1, refinement.visits + 1
        oldest = id_at(store, next_live(store, 0))
        share = refinement.visits * GOLDEN - floor(refinement.visits * GOLDEN)
        slot = find_slot(store, oldest + <int64_t>(share * (store.next_id - oldest)))
        if slot >= 0:
            refinement.move_rate += (reconsider(library, slot) - refinement.move_rate) / 64
    return 0


cdef bint reconsider(Grouped library, int slot) except -1:
    """Move a case to the nearest meta-case, as k-means would."""
    cdef const double* row = row_at(&library.forest.index.store, slot)
    cdef int group = library.forest.group_at(slot)
    cdef Cluster own = <Cluster>library.centres[group]
    cdef Query query = ask_squared(library, row)
    cdef Hit nearest = nearest_centre(&query.search)
    cdef double distance = distance_to(&query.search, own.row)
    library.done_with(query)
    if nearest.distance >= distance or own.size == 1:
        return False
    library.forest.move(slot, nearest.slot, NULL)
    library.entered(row, nearest.slot)
    library.left(row, group)
    library.touch(id_at(&library.forest.index.store, slot))
    return True
