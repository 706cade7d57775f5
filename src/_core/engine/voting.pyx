"""The vote: how much each voter counts, and what they say together. The rule is ours.

A voter's weight falls as a power of its distance. Some of the voters' mean distance is first added to
each, so an identical case counts most, but not infinitely. For classes, a prior of at most one more
voter answers with the classes' frequencies. Few voters then give no certainty, and yet the winner is
always the class of some voter.
"""

from libc.math cimport NAN, fabs, sqrt
from libc.stdlib cimport realloc

from dacl._core.search.result cimport tie_key
from dacl._core.tree.layout cimport row_at


cdef inline double raised(double base, int power) noexcept nogil:
    cdef double result = 1
    while power:
        if power & 1:
            result *= base
        base, power = base * base, power >> 1
    return result


cdef inline double vote_weight(Voting voting, double distance, double nearest, double reach) noexcept nogil:
    """It is taken relative to the nearest voter's, so that no weight overflows."""
    cdef double shift = voting.offset * reach
    return 1 if distance == nearest else raised((nearest + shift) / (distance + shift), voting.power)


cdef double reach_of(const Hit* voters, int count) noexcept nogil:
    """The mean distance of some voters."""
    cdef double total = 0
    cdef int rank
    for rank in range(count):
        total += voters[rank].distance
    return total / count


cdef inline double* borrow(Search* search, size_t count) except NULL nogil:
    """Room for some numbers, in memory that a search needs only while it runs."""
    cdef void* memory
    if count * sizeof(double) > search.scratch.work_room:
        memory = realloc(search.scratch.work, 2 * count * sizeof(double))
        if memory == NULL:
            with gil:
                raise MemoryError()
        search.scratch.work, search.scratch.work_room = memory, 2 * count * sizeof(double)
    return <double*>search.scratch.work


cdef int open_ballot(
    Ballot* ballot, Search* search, Target target, const Hit* voters, int count
) except -1 nogil:
    """Weigh some voters, and read their solutions."""
    cdef const Store* store = &search.question.index.store
    cdef size_t size = count
    cdef double* weights = borrow(search, 3 * size + (target.census.codes if target.classes else 0) + 1)
    ballot.store, ballot.target, ballot.voters, ballot.count = store, target, voters, count
    ballot.weights, ballot.solutions, ballot.spare = weights, weights + size, weights + 2 * size
    ballot.chances, ballot.own_class, ballot.taken_back = weights + 3 * size, -1, 0
    cdef double total = 0, squares = 0, reach = reach_of(voters, count)
    cdef const double* row
    cdef int rank
    for rank in range(count):
        row = row_at(store, voters[rank].slot)
        weights[rank] = vote_weight(target.voting, voters[rank].distance, voters[0].distance, reach)
        if target.weight_axis >= 0 and row[target.weight_axis] > 0:
            weights[rank] *= row[target.weight_axis]
        ballot.solutions[rank] = row[target.axis]
        total += weights[rank]
    for rank in range(count):
        weights[rank] /= total
        squares += weights[rank] * weights[rank]
    ballot.effective = 1 / squares
    return 0


cdef inline void tally(Ballot* ballot) noexcept nogil:
    """Put the share of each voter's class in `chances`, and leave those of other classes alone."""
    cdef int rank
    for rank in range(ballot.count):
        ballot.chances[<int>ballot.solutions[rank]] = 0
    for rank in range(ballot.count):
        ballot.chances[<int>ballot.solutions[rank]] += ballot.weights[rank]


cdef int winner(Ballot* ballot) noexcept nogil:
    """The code of the likeliest class, in a time that many classes do not lengthen. The nearer wins a tie."""
    cdef int rank, code, best = -1
    cdef double chance, most = -1
    tally(ballot)
    for rank in range(ballot.count):
        code = <int>ballot.solutions[rank]
        if code != best:
            chance = tie_key(chance_of(ballot, code, ballot.chances[code]))
            if chance > most:
                best, most = code, chance
    return best


cdef void count_chances(Ballot* ballot) noexcept nogil:
    """Fill in the probability of every code. There must be a voter."""
    cdef int code
    for code in range(ballot.target.census.codes):
        ballot.chances[code] = 0
    tally(ballot)
    for code in range(ballot.target.census.codes):
        ballot.chances[code] = chance_of(ballot, code, ballot.chances[code])


cdef double mean_of(const Ballot* ballot) noexcept nogil:
    """It is exact when all the solutions agree, and halving keeps it from overflowing."""
    cdef double first = ballot.solutions[0] / 2, change = 0
    cdef int rank
    for rank in range(1, ballot.count):
        change += ballot.weights[rank] * (ballot.solutions[rank] / 2 - first)
    return 2 * (first + change) if change else ballot.solutions[0]


cdef double vote(Ballot* ballot) noexcept nogil:
    """The code of the winning class or the mean, or NaN if there are no voters."""
    if ballot.count == 0:
        return NAN
    return winner(ballot) if ballot.target.classes else mean_of(ballot)


cdef inline double half_gap(const Ballot* ballot, int rank, double value) noexcept nogil:
    """What was taken back as luck is put back, since the query's own solution will have its luck too."""
    cdef double luck = ballot.taken_back * ballot.spare[rank] if ballot.taken_back else 0
    return fabs(ballot.solutions[rank] / 2 + luck / 2 - value / 2)


cdef double spread_around(const Ballot* ballot, double value) noexcept nogil:
    """The root mean square of the solutions' gaps to a value. Here the far voters count like the near."""
    cdef double largest = 0, total = 0
    cdef int rank
    for rank in range(ballot.count):
        largest = max(largest, half_gap(ballot, rank, value))
    if largest == 0:
        return 0
    for rank in range(ballot.count):
        total += (half_gap(ballot, rank, value) / largest) ** 2
    return 2 * sqrt(total / ballot.count) * largest
