"""Which two sub-libraries to merge: the pair that adds the least squared error (Ward 1963)."""

from libc.math cimport INFINITY

from dacl._core.encoding.query cimport Query
from dacl._core.search.nearest_trees cimport Clock, centre_bounds, with_arrival
from dacl._core.search.question cimport Question, distance_to
from dacl._core.stream.cluster cimport Cluster, mean_arrival


cdef enum:
    MOST_APPRAISALS = 16


cdef Merge cheapest_merge(SubLibraries libraries, double enough, double horizon) except *:
    """The cheapest pair. Any that costs `enough` or more may be missed.

    Costs mostly grow, so only the groups whose last known cost could win are appraised again.
    """
    cdef Merge best = no_merge(), merge
    cdef list clusters = libraries.centres
    cdef double lowest, cost
    cdef int group, first, _round
    for _round in range(MOST_APPRAISALS):
        first, lowest = -1, min(enough, best.cost)
        for group in range(len(clusters)):
            cost = (<Cluster>clusters[group]).merge_cost
            if cost < lowest and (<Cluster>clusters[group]).size:
                first, lowest = group, cost
        if first < 0:
            break
        merge = appraise(libraries, first, horizon)
        (<Cluster>clusters[first]).merge_cost = min(merge.cost, 1e300)
        if merge.cost < best.cost:
            best = merge
    return best


cdef inline double least_cost(SubLibraries libraries, Cluster cluster) noexcept:
    cdef bint is_protected = libraries.cases.forest.index.store.next_id < cluster.protected_until
    return cluster.split_gain if is_protected else 0


cdef inline double cost_of(
    SubLibraries libraries, Cluster one, Cluster other, const Question* question, double distance,
    double horizon,
) noexcept:
    """That of merging two groups whose meta-cases are at a distance."""
    distance = with_arrival(question, distance, Clock(mean_arrival(one), horizon), mean_arrival(other))
    cdef double cost = distance * distance * one.size * other.size / (one.size + other.size)
    return max(cost, least_cost(libraries, one), least_cost(libraries, other))


cdef Merge appraise(SubLibraries libraries, int group, double horizon) except *:
    """The cheapest merge of one group with any other."""
    cdef Cluster cluster = <Cluster>libraries.centres[group], other
    cdef Query query = libraries.cases.ask_with(cluster.row)
    cdef Question* question = &query.search.question
    cdef Merge best = Merge(INFINITY, group, -1, 0)
    cdef double cost
    cdef int number
    question.squared = True
    cdef const double* bounds = centre_bounds(&query.search)
    for number in range(len(libraries.centres)):
        other = <Cluster>libraries.centres[number]
        if other.size == 0 or number == group:
            continue
        if bounds and cost_of(libraries, cluster, other, question, bounds[number], horizon) >= best.cost:
            continue
        cost = cost_of(libraries, cluster, other, question, distance_to(question, other.row), horizon)
        if cost < best.cost:
            best = Merge(cost, group, number, 0)
    libraries.cases.finish_quietly(query)
    return best
