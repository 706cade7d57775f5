"""The loops of `dacl.policies.Adaptive`, which keeps the squared error of the sub-libraries low.

A case joins or opens, whichever adds less error. Two refinements undo early bad luck: a large
sub-library may split at the price of a cheap merge, and stored cases move to nearer meta-cases.
"""

from libc.math cimport floor
from libc.stdint cimport int64_t

from dacl._core.encoding.query cimport Query
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.search.nearest_trees cimport nearest_tree
from dacl._core.search.question cimport distance_to
from dacl._core.search.result cimport Hit
from dacl._core.stream.merging cimport cheapest_merge
from dacl._core.stream.notes cimport ARRIVAL
from dacl._core.tree.layout cimport Store, id_at, notes_of, row_at
from dacl._core.tree.store cimport find_slot, next_live


cdef enum:
    MEMORY = 64  # running means are over about this many of the latest
    LEAST_SPLIT_PAUSE = 16  # arrivals

cdef double GOLDEN = 0.6180339887498949  # its multiples cover the stored cases evenly


cdef inline Query ask_squared(CaseBase cases, const double* row):
    cdef Query query = cases.ask_with(row)
    # The squared error is the one that a mean minimises, whatever the library's metric.
    query.search.question.squared = True
    return query


cdef int cheapest_group(
    SubLibraries libraries, const double* row, int most, double split_gain, double split_pause,
    Refinement* refinement, Merge* merge,
) except -2:
    """The group that a case joins, or -1 if it costs less to open one.

    If there are already `most`, that is after `merge`.
    """
    cdef CaseBase cases = libraries.cases
    cdef Query query = ask_squared(cases, row)
    cdef Hit nearest = nearest_tree(&query.search)
    cdef int terms = query.search.question.term_count
    cases.finish_quietly(query)
    if nearest.distance == 0:
        return nearest.slot
    if len(libraries.by_id) < most:
        return -1
    cdef const Store* store = &cases.forest.index.store
    cdef double size = cases.forest.index.trees[nearest.slot].size, gain = 0
    cdef double cost = nearest.distance * nearest.distance * size / (size + 1)
    cdef double now = notes_of(store, row)[ARRIVAL]
    if split_gain:
        refinement.usual_cost += (cost - refinement.usual_cost) / min(store.live, <int>MEMORY)
        if now >= refinement.next_split:
            # This case's cost is a noisy sample of the error of each case here, so it is capped.
            gain = min(cost, 2 * refinement.usual_cost) * size * split_gain / terms
    merge[0] = cheapest_merge(libraries, max(cost, gain), 0)
    if cost <= merge.cost < gain:
        merge.split_gain = gain
        refinement.next_split = now + LEAST_SPLIT_PAUSE + floor(store.live * split_pause)
    return -1 if merge.cost < max(cost, gain) else nearest.slot


cdef int revisit(SubLibraries libraries, Refinement* refinement, double visits) except -1:
    """Look at some stored cases again. Fractions of a visit add up over the arrivals."""
    cdef const Store* store = &libraries.cases.forest.index.store
    cdef int64_t oldest
    cdef double share
    cdef int slot
    refinement.credit += visits
    while refinement.credit >= 1:
        refinement.credit, refinement.visits = refinement.credit - 1, refinement.visits + 1
        oldest = id_at(store, next_live(store, 0))
        share = refinement.visits * GOLDEN - floor(refinement.visits * GOLDEN)
        slot = find_slot(store, oldest + <int64_t>(share * (store.next_id - oldest)))
        if slot >= 0:
            refinement.move_rate += (reconsider(libraries, slot) - refinement.move_rate) / MEMORY
    return 0


cdef bint reconsider(SubLibraries libraries, int slot) except -1:
    """Move a case to the nearest meta-case, as k-means would, and say whether it moved."""
    cdef CaseBase cases = libraries.cases
    cdef const double* row = row_at(&cases.forest.index.store, slot)
    cdef int group = cases.forest.group_at(slot)
    cdef Query query = ask_squared(cases, row)
    cdef Hit nearest = nearest_tree(&query.search)
    cdef double distance = distance_to(&query.search.question, cases.forest.index.trees[group].centre)
    cases.finish_quietly(query)
    if nearest.distance >= distance or cases.forest.index.trees[group].size == 1:
        return False
    move_case(libraries, slot, nearest.slot)
    return True


cdef int move_case(SubLibraries libraries, int slot, int target) except -1:
    cdef CaseBase cases = libraries.cases
    cdef const double* row = row_at(&cases.forest.index.store, slot)
    cdef int source = cases.forest.group_at(slot)
    cases.forest.move(slot, target, NULL)
    libraries.entered(row, target)
    libraries.left(row, source)
    return cases.touch(id_at(&cases.forest.index.store, slot))
