# What a search found, and the work that it took.

from libc.stdint cimport int64_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy

from dacl._core.tree.layout cimport Leaf


cdef enum:
    NOISY_BITS = 12  # of float64's 52

cdef struct Hit:
    double distance
    int slot
    int residue  # what `tie_key` took from the distance, until the search gives it back

cdef struct Result:
    Hit* hits  # nearest first once the search is over; until then a heap with the worst on top
    int count
    int room
    bint out_of_memory
    bint many_ties  # so many cases tied that float32 could not rank them
    int64_t nodes
    int64_t cases
    int64_t spared  # of those, how many sifting ruled out, less the cost of copying its survivors
    int64_t measured  # of those on a shortlist
    const Leaf** trace  # when not NULL, takes each leaf visited
    int traced


cdef inline Hit hit_at(double distance, int slot) noexcept nogil:
    return Hit(distance, slot, 0)


cdef inline int64_t bits_in(double x) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &x, 8)
    return bits


cdef inline double from_bits(int64_t bits) noexcept nogil:
    cdef double x
    memcpy(&x, &bits, 8)
    return x


cdef inline double tie_key(double distance) noexcept nogil:
    """A distance rounded to 12 significant digits or so, by which a library ranks its cases.

    0.1 + 0.2 + 0.3 and 0.3 + 0.2 + 0.1 differ in their last bits. Ranked by those, cases that are
    equally far would be chosen by the order of the columns, and not by their own.
    """
    return from_bits((bits_in(distance) + (1 << (NOISY_BITS - 1))) >> NOISY_BITS << NOISY_BITS)


cdef inline bint worse(Hit a, Hit b) noexcept nogil:
    """Slots are in order of arrival, so of two cases at one distance the earlier is the better."""
    return (a.distance > b.distance) | ((a.distance == b.distance) & (a.slot > b.slot))


cdef inline bint reserve_hits(Result* result, int count) noexcept nogil:
    cdef void* memory
    if count > result.room:
        memory = realloc(result.hits, 2 * <size_t>count * sizeof(Hit))
        if memory == NULL:
            result.out_of_memory = True
            return False
        result.hits, result.room = <Hit*>memory, 2 * count
    return True


cdef inline int insert_sorted(Hit* best, int count, int most, Hit hit) noexcept nogil:
    """Keep a hit if it is among the `most` best in a short sorted array. Returns the new count."""
    cdef int place = count
    if count == most:
        if not worse(best[count - 1], hit):
            return count
        place -= 1
    while place and worse(best[place - 1], hit):
        best[place] = best[place - 1]
        place -= 1
    best[place] = hit
    return min(count + 1, most)


cdef inline int check_memory(const Result* result) except -1 nogil:
    if result.out_of_memory:
        raise MemoryError("no memory for the matches")
    return 0
