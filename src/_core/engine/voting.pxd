from dacl._core.encoding.vocabulary cimport Census
from dacl._core.search.result cimport Hit
from dacl._core.search.searcher cimport Search
from dacl._core.tree.layout cimport Store


cdef struct Voting:
    # The fields of `dacl.Voting`.
    int power
    double offset
    double prior

cdef struct Target:
    int axis  # -1 in a library without one
    bint classes  # whether solutions are voted on, or averaged
    int weight_axis  # where a case's own weight is, or -1
    const Census* census  # how common each class is
    Voting voting

cdef struct Ballot:
    # One vote. Its arrays lie in the search's memory, and last until that runs or votes again.
    const Store* store
    Target target
    const Hit* voters  # the nearest comes first, and each has a solution
    int count
    double* weights  # by voter; they add up to 1
    double* solutions  # by voter: its class's code, or its number, which an adaptation may adjust
    double* spare  # by voter, for an adaptation to work in
    double* chances  # by code
    double taken_back  # an adaptation has taken this share of each number in `spare` off its solution
    double effective  # so many voters of equal weight would be as sure
    int own_class  # that of a held-out case, which the census counts although it should not; or -1


cdef int open_ballot(
    Ballot* ballot, Search* search, Target target, const Hit* voters, int count
) except -1 nogil
cdef void count_chances(Ballot* ballot) noexcept nogil
cdef double mean_of(const Ballot* ballot) noexcept nogil
cdef double vote(Ballot* ballot) noexcept nogil
cdef double spread_around(const Ballot* ballot, double value) noexcept nogil
cdef double reach_of(const Hit* voters, int count) noexcept nogil


cdef inline double frequency(const Ballot* ballot, int code) noexcept nogil:
    """The share of the stored cases that have a class."""
    cdef const Census* census = ballot.target.census
    cdef double count = census.counts[code] - (code == ballot.own_class)
    return count / (census.total - (ballot.own_class >= 0))


cdef inline double chance_of(const Ballot* ballot, int code, double share) noexcept nogil:
    """The probability of a class that has this share of the vote."""
    cdef double prior = ballot.target.voting.prior
    return (ballot.effective * share + prior * frequency(ballot, code)) / (ballot.effective + prior)
