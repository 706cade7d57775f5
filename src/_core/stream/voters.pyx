"""The cases that may vote under drift: the nearest and the latest, ranked by distance with age."""

from dacl._core.tree.layout cimport Store, id_at, leaf_cell, row_at
from dacl._core.encoding.query cimport require_value
from dacl._core.search.searcher cimport distance_to, run_search
from dacl._core.tree.store cimport find_slot
from dacl._core.search.distances cimport passes

cdef double[6] RECENCY = [0, 0.001, 0.01, 0.1, 1, 10]


cdef double recency_of(int rule) noexcept nogil:
    return RECENCY[rule // 3 % 6]


cdef int find_solved(Search* search, int target, int k) except -1 nogil:
    """The k nearest cases that have a solution. The filter is added only when it is needed."""
    cdef int rank
    search.k = min(k, search.index.store.live)
    run_search(search)
    for rank in range(search.count):
        if not solved(search, target, search.hits[rank].slot):
            require_value(search, target)
            run_search(search)
            search.filter_count -= 1
            break
    if search.failed:
        raise MemoryError("no memory for the matches")
    return 0


cdef inline bint solved(const Search* search, int target, int slot) noexcept nogil:
    cdef const double* row = row_at(&search.index.store, slot)
    cdef int i
    for i in range(search.filter_count):
        if not passes(&search.filters[i], row[search.filters[i].column]):
            return False
    return row[target] == row[target]


cdef inline void enter(Pool* pool, const Search* search, Hit hit, int64_t newest) noexcept nogil:
    pool.hits[pool.count] = hit
    pool.ages[pool.count] = newest - id_at(&search.index.store, hit.slot)
    pool.count += 1


cdef int gather(Pool* pool, Search* search, int target, int k, int64_t newest) except -1 nogil:
    """The latest and the nearest solved cases, up to the one with the id `newest`."""
    cdef const Store* store = &search.index.store
    cdef int slot = find_slot(store, newest), seen = 0, rank
    pool.count = 0
    slot = slot if slot >= 0 else store.end - 1
    while slot >= store.first and pool.count < LATEST and seen < 8 * LATEST:
        if store.gap_start <= slot < store.gap_end:
            slot = store.gap_start
        elif leaf_cell(store, slot)[0] != NULL:
            seen += 1
            if id_at(store, slot) <= newest and solved(search, target, slot):
                enter(pool, search, Hit(distance_to(search, row_at(store, slot)), slot), newest)
        slot -= 1
    pool.latest = pool.count
    find_solved(search, target, max(k, NEAREST))
    for rank in range(search.count):
        if search.hits[rank].slot <= slot and id_at(store, search.hits[rank].slot) <= newest:
            enter(pool, search, search.hits[rank], newest)
    return 0


cdef int rerank(const Pool* pool, int rule, double spacing, int k, Hit* best) noexcept nogil:
    """The k best by a rule's distance with age, ties to the earlier. Returns how many."""
    cdef double penalty = recency_of(rule) * spacing
    cdef int count = 0, step, i, place
    cdef int start = pool.latest if recency_of(rule) < 0.01 else 0  # the likely winners first
    cdef Hit hit
    for step in range(start, start + pool.count):
        i = step if step < pool.count else step - pool.count
        hit = Hit(pool.hits[i].distance + penalty * pool.ages[i], pool.hits[i].slot)
        place = count
        while place and (hit.distance < best[place - 1].distance or (
            hit.distance == best[place - 1].distance and hit.slot < best[place - 1].slot
        )):
            best[place] = best[place - 1]
            place -= 1
        best[place] = hit
        count += count < k
    return count
