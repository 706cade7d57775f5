"""The cases that may vote under drift: the nearest and the latest, ranked by distance with age."""

from dacl._core.search.question cimport distance_to, passes_filters
from dacl._core.search.result cimport hit_at, insert_sorted
from dacl._core.tree.layout cimport Store, id_at, row_at
from dacl._core.tree.store cimport find_slot, previous_live


cdef inline void enter(Pool* pool, const Store* store, Hit hit, int64_t newest) noexcept nogil:
    pool.hits[pool.count], pool.ages[pool.count] = hit, newest - id_at(store, hit.slot)
    pool.count += 1


cdef void gather(Pool* pool, const Search* search, Target target, int latest, int64_t newest) noexcept nogil:
    """Pool the `latest` solved cases and the hits of a search, up to the case with the id `newest`."""
    cdef const Store* store = &search.question.index.store
    cdef int slot = find_slot(store, newest), seen = 0, rank
    cdef const double* row
    cdef Hit hit
    pool.count = 0
    slot = slot if slot >= 0 else previous_live(store, store.end - 1)
    # Where few cases are solved or pass the filters, looking further back would take too long.
    while slot >= 0 and pool.count < latest and seen < 8 * latest:
        row, seen = row_at(store, slot), seen + 1
        if id_at(store, slot) <= newest and row[target.axis] == row[target.axis]:
            if passes_filters(&search.question, row):
                enter(pool, store, hit_at(distance_to(&search.question, row), slot), newest)
        slot = previous_live(store, slot - 1)
    pool.latest = pool.count
    for rank in range(search.result.count):
        hit = search.result.hits[rank]
        if hit.slot <= slot and id_at(store, hit.slot) <= newest:
            enter(pool, store, hit, newest)


cdef void measure_again(Pool* pool, const Question* question) noexcept nogil:
    cdef int i
    for i in range(pool.count):
        pool.hits[i].distance = distance_to(question, row_at(&question.index.store, pool.hits[i].slot))


cdef int rank_with_age(const Pool* pool, double cost_of_age, int k, Hit* best) noexcept nogil:
    """The k best by distance + cost_of_age * age, ties to the earlier. Returns how many there are."""
    cdef int count = 0, step, i
    # Inserting is quickest when the winners come first, and those are the nearest unless age is dear.
    cdef bint nearest_first = pool.latest < pool.count and (
        cost_of_age * pool.ages[pool.latest] < pool.hits[0].distance
    )
    cdef int start = pool.latest if nearest_first else 0
    for step in range(start, start + pool.count):
        i = step if step < pool.count else step - pool.count
        count = insert_sorted(
            best, count, k, hit_at(pool.hits[i].distance + cost_of_age * pool.ages[i], pool.hits[i].slot)
        )
    return count
