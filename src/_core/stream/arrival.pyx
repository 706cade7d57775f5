"""What a policy may ask about a new case. Each number is worked out only when it is asked for."""

from libc.math cimport INFINITY, NAN, fabs, sqrt

from dacl._core.stream.routing cimport cheapest_group
from dacl._core.encoding.cells cimport ABSENT, ORIGINAL, own_copy
from dacl._core.stream.merging cimport Cluster, measure_spread, with_time
from dacl._core.encoding.column cimport Column
from dacl._core.mcl.sub_libraries cimport search_group
from dacl._core.tree.layout cimport CODES, Store, forms_of, high_of, id_at, low_of, row_at
from dacl._core.encoding.query cimport require_value
from dacl._core.mcl.ranking cimport uniform
from dacl._core.search.searcher cimport Searcher, distance_to
from dacl._core.search.distances cimport Filter
from dacl._core.engine.reuse cimport mean_solution, winning_slot

from dacl.checks import positive_integer


cdef class Arrival:
    """A case on offer, as a policy sees it. It is valid only until the policy returns."""

    def __cinit__(self):
        self.merge.second, self.neighbour.slot = -1, -2

    cdef int check(self) except -1:
        if self.library is None:
            raise RuntimeError("an arrival can be asked only while its policy is deciding")
        return 0

    cdef Query ask(self):
        self.check()
        return self.library.ask_with(self.row)

    cdef double solution(self) except? -1:
        self.check()
        cdef Column target = self.library._schema.target
        return NAN if target is None else self.row[target.position]

    cdef Hit nearest_other(self, Query query) except *:
        """The nearest case but this one, which is among the stored when it is asked about again."""
        cdef const Store* store = &query.search.index.store
        cdef Hit nearest = Hit(INFINITY, -1)
        cdef int rank
        query.limit(1 + (self.row[store.width] < store.next_id), None, "exact", None)
        Searcher.run(query)
        for rank in range(query.search.count - 1, -1, -1):
            if id_at(store, query.search.hits[rank].slot) != self.row[store.width]:
                nearest = query.search.hits[rank]
        self.library.done_with(query)
        return nearest

    cdef int nearest_slot(self) except -2:
        self.check()
        if self.neighbour.slot == -2:
            self.neighbour = self.nearest_other(self.ask())
        return self.neighbour.slot

    cdef object error_of(self, double guess):
        cdef double solution = self.solution()
        if guess != guess or solution != solution:
            return None
        if self.library._schema.target.content == CODES:
            return float(guess != solution)
        return fabs(guess - solution)

    @property
    def case(self):
        """The case, as a dict."""
        self.check()
        cdef const Store* store = &self.library.forest.index.store
        cdef Column column
        case, originals = {}, {column: value for _, column, value in self.kept or ()}
        for column in self.library._schema.columns:
            if forms_of(store, self.row)[column.position] == ORIGINAL and column in originals:
                case[column.name] = own_copy(originals[column])
            elif forms_of(store, self.row)[column.position] != ABSENT:
                case[column.name] = self.library._schema.value(store, self.row, column)
        return case

    def uniform(self, seed=0):
        """A draw from [0, 1) that depends only on the seed and on `number`."""
        return uniform(seed % 2 ** 64, self.number)

    def nearest(self, count=1):
        """The nearest sub-libraries as Candidates, nearest first."""
        cdef int wanted = min(positive_integer("count", count), 2 ** 30), group, place
        cdef Query query = self.ask()
        cdef list best = []
        cdef Cluster cluster
        cdef double distance
        for group in range(len(self.library.centres)):
            cluster = <Cluster>self.library.centres[group]
            if cluster.size == 0:
                continue
            distance = with_time(
                &query.search, distance_to(&query.search, cluster.row),
                self.number - cluster.arrival_total / cluster.size, self.horizon,
            )
            place = len(best)
            while place and distance < (<Candidate>best[place - 1]).distance:
                place -= 1
            if place < wanted:
                best.insert(place, candidate(self, group, distance))
                del best[wanted:]
        self.library.done_with(query)
        return best

    def cheapest(self):
        """The sub-library to join by the Adaptive rule, or None to open one."""
        self.check()
        cdef int group = cheapest_group(self.library, self.row, self.most_groups, &self.merge, NULL)
        if group < 0:
            return None
        cdef Query query = self.ask()
        chosen = candidate(self, group, distance_to(&query.search, self.library.centre(group).row))
        self.library.done_with(query)
        return chosen

    @property
    def solved(self):
        """Whether the case has a solution, or the library has no target."""
        return self.solution() == self.solution() or self.library._schema.target is None

    @property
    def distance_to_nearest(self):
        """To the nearest stored case; infinite if there is none."""
        self.nearest_slot()
        return self.neighbour.distance

    @property
    def nearest_agrees(self):
        """Whether the nearest stored case has the same solution, or None if either has none.

        Numbers agree within a tenth of their range. Without a target, all cases agree.
        """
        cdef int slot = self.nearest_slot()
        cdef Column target = self.library._schema.target
        if slot < 0 or target is None:
            return True if slot >= 0 else None
        index = &self.library.forest.index
        error = self.error_of(row_at(&index.store, slot)[target.position])
        extent = high_of(index, index.apex, 0)[target.position]
        extent -= low_of(index, index.apex, 0)[target.position]
        return None if error is None else error <= (0 if target.content == CODES else extent / 10)

    def distance_to_same_solution(self, double tolerance=0):
        """To the nearest case with the same solution, or to any if this case has none."""
        cdef double solution = self.solution()
        cdef Query query = self.ask()
        cdef Column target = self.library._schema.target
        cdef Filter* test = query.search.filters
        if solution == solution:
            tolerance = 0 if target.content == CODES else tolerance
            require_value(&query.search, target.position)
            test.low, test.high = solution - tolerance, solution + tolerance
        return self.nearest_other(query).distance

    @property
    def error(self):
        """How wrong `predict` is on this case: 0 or 1 for a class. None if it cannot be told."""
        if self.solution() != self.solution():
            return None
        cdef Query query = self.ask()
        cdef int target = self.library._schema.target.position, slot
        cdef double guess = NAN
        try:
            self.library.seek_solution(query, None, None, None)
        except Exception:
            return None  # as in `done_with`
        if self.library._schema.target.content != CODES:
            guess = mean_solution(&query.search, target)
        else:
            slot = winning_slot(&query.search, target)
            guess = row_at(&query.search.index.store, slot)[target] if slot >= 0 else NAN
        self.library.done_with(query)
        return self.error_of(guess)


cdef Candidate candidate(Arrival arrival, int group, double distance):
    cdef Candidate made = Candidate.__new__(Candidate)
    made.arrival, made.group, made.distance = arrival, group, distance
    made.id, made.size = arrival.library.centre(group).id, arrival.library.centre(group).size
    return made


cdef Cluster measured(Candidate candidate):
    cdef Arrival arrival = <Arrival?>candidate.arrival
    arrival.check()
    measure_spread(arrival.library, candidate.group, arrival.horizon)
    return <Cluster>arrival.library.centre(candidate.group)


cdef Hit nearest_member(Candidate candidate, Query query) except *:
    query.limit(1, None, "exact", None)
    search_group(query, candidate.group)
    cdef Hit nearest = query.search.hits[0]
    candidate.arrival.library.done_with(query)
    return nearest


cdef class Candidate:
    """A sub-library that a case could join, at `distance` from its meta-case."""

    def __init__(self):
        raise TypeError("candidates come from Arrival.nearest")

    @property
    def radius(self):
        """The distance from the meta-case to its furthest case."""
        return measured(self).radius

    @property
    def dispersion(self):
        """The root mean square distance of its cases to the meta-case, if the new one joined."""
        cdef double share = <double>self.size / (self.size + 1)
        return sqrt(share * (measured(self).mean_square + self.distance ** 2 / (self.size + 1)))

    @property
    def distance_to_member(self):
        """From the new case to the nearest case of this sub-library."""
        return nearest_member(self, (<Arrival?>self.arrival).ask()).distance

    @property
    def distance_to_real(self):
        """From the new case to the real meta-case."""
        cdef Query query = (<Arrival?>self.arrival).ask()
        cdef Grouped library = self.arrival.library
        cdef int slot = nearest_member(self, library.ask_with(library.centre(self.group).row)).slot
        distance = distance_to(&query.search, row_at(&library.forest.index.store, slot))
        library.done_with(query)
        return distance
