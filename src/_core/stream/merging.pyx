"""A sub-library that formed by itself, and the costs of joining and merging such (Ward 1963)."""

from libc.math cimport INFINITY, fabs, sqrt

from dacl._core.mcl.meta_case cimport ARITHMETIC
from dacl._core.tree.layout cimport row_at
from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.search.searcher cimport distance_to
from dacl._core.search.distances cimport weighted_mean


cdef enum:
    ALWAYS_MEASURED = 64  # a larger sub-library is measured once a sixteenth of it has changed
    MOST_APPRAISALS = 16


cdef class Cluster(Centre):
    def __cinit__(self):
        self.clear()

    cdef int clear(self) except -1:
        self.id, self.moments = None, []
        self.merge_cost = self.radius = self.mean_square = self.disturbances = self.promise = 0
        self.unmeasured = self.arrivals = self.promised_until = 0
        return 0

    cdef int reset(self, Schema schema) except -1:
        self.arrival_total = 0
        return Centre.reset(self, schema)

    cdef int count(self, const double* row, int sign) except -1:
        self.arrival_total += sign * row[self.width + 2 + ARRIVAL]
        return Centre.count(self, row, sign)

    cdef int absorb(self, Centre other) except -1:
        self.arrival_total += (<Cluster>other).arrival_total
        self.merge_cost, self.unmeasured = 0, self.unmeasured + other.size
        return Centre.absorb(self, other)

    cdef int observe(self, const double* row) except -1:
        """Count a new case by the share of its numbers that lie a deviation or more from the mean."""
        cdef double count, mean, squares, gap, x
        cdef int column, numbers = 0, disturbing = 0
        self.moments += [(0.0, 0.0, 0.0)] * (self.width - len(self.moments))
        for column in range(self.width):
            x = row[column]
            if x == x and self.totals[column].average == ARITHMETIC and self.totals[column].compared:
                count, mean, squares = self.moments[column]
                gap = x - mean
                numbers += 1
                disturbing += count > 0 and gap != 0 and fabs(gap) >= sqrt(squares / count)
                mean += gap / (count + 1)
                self.moments[column] = (count + 1, mean, squares + gap * (x - mean))
        self.arrivals += 1
        self.disturbances += <double>disturbing / max(1, numbers)
        return 0

    def state(self):
        return [
            self.id, self.merge_cost, self.radius, self.mean_square, self.unmeasured, self.arrivals,
            self.disturbances, self.promise, self.promised_until, list(self.moments),
        ]

    def restore(self, state):
        (
            self.id, self.merge_cost, self.radius, self.mean_square, self.unmeasured, self.arrivals,
            self.disturbances, self.promise, self.promised_until, moments,
        ) = state
        self.moments = [tuple(moment) for moment in moments]


cdef double with_time(const Search* search, double distance, double gap, double horizon) noexcept:
    """A distance with arrival as one more attribute, of average weight. A horizon of 0 is none."""
    if horizon == 0:
        return distance
    gap = fabs(gap) / horizon
    if search.squared:
        distance, gap = distance * distance, gap * gap
    return weighted_mean(search.term_count * distance + gap, search.term_count + 1, search.squared)


cdef int measure_spread(Grouped library, int group, double horizon) except -1:
    """Bring a sub-library's radius and mean square distance up to date, at a constant mean cost."""
    cdef Cluster cluster = <Cluster>library.centre(group)
    cdef const double* row
    cdef double distance, middle = cluster.arrival_total / cluster.size
    cdef int slot
    if cluster.unmeasured < (1 if cluster.size <= ALWAYS_MEASURED else cluster.size // 16):
        return 0
    cdef const int[::1] slots = library.forest.slots_of(group)
    cdef Query query = library.ask_with(cluster.row)
    cluster.radius = cluster.mean_square = cluster.unmeasured = 0
    for slot in slots:
        row = row_at(&library.forest.index.store, slot)
        distance = distance_to(&query.search, row)
        distance = with_time(&query.search, distance, row[cluster.width + 2 + ARRIVAL] - middle, horizon)
        cluster.radius = max(cluster.radius, distance)
        cluster.mean_square += distance * distance / cluster.size
    return library.done_with(query)


cdef Pair cheapest_merge(Grouped library, double enough, double horizon) except *:
    """The pair whose merging adds least error. Any that costs `enough` or more may be missed.

    Costs mostly grow, so only the groups whose last known cost could win are appraised again.
    """
    cdef Pair best = Pair(INFINITY, -1, -1, 0), pair
    cdef double lowest
    cdef int group, first, _round
    for _round in range(MOST_APPRAISALS):
        first, lowest = -1, min(enough, best.cost)
        for group in range(len(library.centres)):
            if (<Cluster>library.centres[group]).size:
                if (<Cluster>library.centres[group]).merge_cost < lowest:
                    first, lowest = group, (<Cluster>library.centres[group]).merge_cost
        if first < 0:
            break
        pair = appraise(library, first, horizon)
        (<Cluster>library.centres[first]).merge_cost = min(pair.cost, 1e300)
        best = pair if pair.cost < best.cost else best
    return best


cdef inline double promised(Grouped library, Cluster cluster) noexcept:
    return cluster.promise if library.forest.index.store.next_id < cluster.promised_until else 0


cdef Pair appraise(Grouped library, int group, double horizon) except *:
    cdef Cluster cluster = <Cluster>library.centres[group], other
    cdef Query query = library.ask_with(cluster.row)
    cdef Pair best = Pair(INFINITY, group, -1, 0)
    cdef double distance, cost, middle = cluster.arrival_total / cluster.size
    cdef int number
    query.search.squared = True
    for number in range(len(library.centres)):
        other = <Cluster>library.centres[number]
        if other.size and number != group:
            distance = distance_to(&query.search, other.row)
            if horizon:
                distance = with_time(
                    &query.search, distance, other.arrival_total / other.size - middle, horizon
                )
            cost = distance * distance * cluster.size * other.size / (cluster.size + other.size)
            cost = max(cost, promised(library, cluster), promised(library, other))
            if cost < best.cost:
                best = Pair(cost, group, number, 0)
    library.done_with(query)
    return best
