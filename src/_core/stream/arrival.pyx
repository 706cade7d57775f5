"""What a policy may ask about a new case. Each number is worked out only when it is asked for."""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, NAN, fabs, sqrt

from dacl._core.encoding.cells cimport ABSENT, own_copy
from dacl._core.encoding.column cimport Column
from dacl._core.engine.adaptation cimport Problem
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.voting cimport Ballot, Target
from dacl._core.mcl.meta_case cimport Centre
from dacl._core.mcl.ranking cimport uniform
from dacl._core.search.distances cimport edge_around
from dacl._core.search.filters cimport Filter
from dacl._core.search.nearest_trees cimport Clock, nearest_tree, nearest_trees
from dacl._core.search.question cimport EVERY_GROUP, distance_to, require_value
from dacl._core.search.result cimport hit_at
from dacl._core.search.searcher cimport ask_for, run_search
from dacl._core.stream.cluster cimport Cluster
from dacl._core.stream.merging cimport no_merge
from dacl._core.stream.routing cimport cheapest_group
from dacl._core.tree.layout cimport EXACT, Index, Store, forms_of, highest_of, id_at, lowest_of, row_at

from dacl.checks import positive_integer


cdef enum:
    MOST_AFFECTED = 16  # a new case seldom becomes the nearest to one that is further down its list


@cython.final
@cython.freelist(2)
cdef class Arrival:
    """A case on offer, as a policy sees it. It is valid only until the policy returns.

    Attributes:
        number: How many cases were offered before it.
        capacity: The library's `max_cases`, or 0 if it has none.
        floor: The highest worth of any case that was forgotten so far.
    """

    def __cinit__(self):
        self.merge = no_merge()

    cdef int check(self) except -1:
        if self.libraries is None:
            raise RuntimeError("an arrival can be asked only while its policy is deciding")
        return 0

    cdef Query ask(self):
        self.check()
        return self.libraries.cases.ask_with(self.row)

    cdef double solution(self) except? -1:
        self.check()
        return NAN if self.predictor.target.axis < 0 else self.row[self.predictor.target.axis]

    cdef Hit nearest_other(self, Query query) except *:
        """The nearest case but this one, which is among the stored when it is asked about again."""
        cdef const Store* store = &query.search.question.index.store
        cdef const Hit* hits
        cdef Hit nearest = hit_at(INFINITY, -1)
        cdef int rank
        ask_for(&query.search, 2 if self.row[store.width] < store.next_id else 1)
        query.search.question.strategy = EXACT
        run_search(&query.search)
        hits = query.search.result.hits
        for rank in range(query.search.result.count):
            if id_at(store, hits[rank].slot) != self.row[store.width]:
                nearest = hits[rank]
                break
        self.libraries.cases.finish_quietly(query)
        return nearest

    cdef int nearest_slot(self) except -2:
        self.check()
        if not self.neighbour_known:
            self.neighbour, self.neighbour_known = self.nearest_other(self.ask()), True
        return self.neighbour.slot

    cdef object error_of(self, double guess):
        cdef double solution = self.solution()
        if guess != guess or solution != solution:
            return None
        return float(guess != solution) if self.predictor.target.classes else fabs(guess - solution)

    @property
    def case(self):
        """The case, as a dict."""
        self.check()
        cdef CaseBase cases = self.libraries.cases
        cdef Column column
        case, originals = {}, {column: value for _, column, value in self.originals or ()}
        for column in cases.schema.columns:
            if column in originals:
                case[column.name] = own_copy(originals[column])
            elif forms_of(&cases.forest.index.store, self.row)[column.axis] != ABSENT:
                case[column.name] = column.value(&cases.forest.index.store, self.row)
        return case

    def uniform(self, seed=0):
        """Draw a number from [0, 1) that depends only on the seed and on `number`.

        Args:
            seed: Any whole number.
        """
        return uniform(seed % 2 ** 64, self.number)

    def nearest(self, count=1):
        """Find the nearest sub-libraries, nearest first.

        Args:
            count: How many to find at most.
        """
        cdef Query query = self.ask()
        cdef int wanted = min(positive_integer("count", count), len(self.libraries.centres) or 1)
        cdef bytearray memory = bytearray(wanted * sizeof(Hit))
        cdef Hit* nearest = <Hit*><char*>memory
        cdef int found = nearest_trees(&query.search, Clock(self.number, self.horizon), nearest, wanted)
        self.libraries.cases.finish_quietly(query)
        return [candidate(self, nearest[rank]) for rank in range(found)]

    def cheapest(self, double split_gain=0, double split_pause=0):
        """Find the sub-library whose joining adds least squared error, or None if opening one does.

        At `max_libraries`, opening one costs the cheapest merge of two others.

        Args:
            split_gain: Above 0, opening also counts as splitting the nearest sub-library. That is
                taken to remove this share of its error, divided by the number of attributes.
            split_pause: The share of the library that must arrive between two such splits.
        """
        self.check()
        cdef int group = cheapest_group(
            self.libraries, self.row, self.most_groups, split_gain, split_pause, self.refinement,
            &self.merge,
        )
        return None if group < 0 else candidate(self, hit_at(NAN, group))

    @property
    def solved(self):
        """Whether the case has a solution, or the library has no target."""
        return self.solution() == self.solution() or self.predictor.target.axis < 0

    @property
    def distance_to_nearest(self):
        """The distance to the nearest stored case, which is infinite if there is none."""
        self.nearest_slot()
        return self.neighbour.distance

    @property
    def nearest_agrees(self):
        """Whether the nearest stored case has the same solution, or None if either has none.

        Numbers agree within a tenth of their range. Without a target, all cases agree.
        """
        return agreement(self, self.row, self.nearest_slot())

    def agreements(self, count=2):
        """Give what `nearest_agrees` says, for each of the nearest stored cases in turn.

        Args:
            count: How many cases to look at, at most.
        """
        self.check()
        cdef int most = min(positive_integer("count", count), self.libraries.cases.forest.index.store.live)
        return [agreement(self, self.row, slot) for _, slot in neighbours(self, self.row, EVERY_GROUP, most)]

    def distance_to_same_solution(self, double tolerance=0):
        """Find the distance to the nearest case with the same solution, or to any if this has none.

        Args:
            tolerance: How far two numeric solutions may differ and still be the same.
        """
        cdef double solution = self.solution()
        cdef Query query = self.ask()
        cdef Filter* test
        if solution == solution:
            tolerance = 0 if self.predictor.target.classes else tolerance
            test = require_value(&query.search.question, self.predictor.target.axis)
            tolerance = edge_around(solution, tolerance, 53)
            test.low, test.high = solution - tolerance, solution + tolerance
        return self.nearest_other(query).distance

    @property
    def error(self):
        """How wrong `predict` is on this case: 0 or 1 for a class. None if it cannot be told."""
        if self.solution() != self.solution():
            return None
        cdef Query query = self.ask()
        # A case with no attributes has no nearest cases to weigh against recent ones.
        k = None if query.search.question.term_count else self.predictor.k
        cdef Predictor rule = self.predictor.find_voters(query, k)
        values = self.case if rule.adaptation is not None and rule.adaptation.needs_values else None
        cdef Problem problem = Problem(self.row, <PyObject*>values, NULL)
        cdef Ballot ballot
        rule.open(&ballot, &query.search)
        cdef double guess = NAN if query.errors else rule.estimate(&ballot, &query.search, &problem)
        self.libraries.cases.finish_quietly(query)
        return self.error_of(guess)

    def is_mistaken(self, double tolerance=0):
        """Say whether `predict` is wrong on this case, or that cannot be told.

        Args:
            tolerance: How far off a numeric prediction may be and still be right.
        """
        error = self.error
        return error is None or error > edge_around(self.solution(), tolerance, 53)


cdef object agreement(Arrival arrival, const double* row, int slot):
    """Whether the stored case in a slot has the solution of a row, or None if that cannot be told."""
    cdef Target target = arrival.predictor.target
    cdef const Index* index = &arrival.libraries.cases.forest.index
    if slot < 0:
        return None
    if target.axis < 0:
        return True
    cdef double gap = fabs(row[target.axis] - row_at(&index.store, slot)[target.axis])
    if gap != gap:
        return None
    if target.classes:
        return gap == 0
    return gap <= (highest_of(index)[target.axis] - lowest_of(index)[target.axis]) / 10


cdef list neighbours(Arrival arrival, const double* row, int group, int count):
    """The distance and the slot of the cases nearest to a row, other than itself, nearest first."""
    cdef CaseBase cases = arrival.libraries.cases
    cdef const Store* store = &cases.forest.index.store
    cdef Query query = cases.ask_with(row)
    cdef list found = []
    cdef Hit hit
    cdef int rank
    ask_for(&query.search, count + (row[store.width] < store.next_id))
    query.search.question.strategy, query.search.question.group = EXACT, group
    run_search(&query.search)
    for rank in range(query.search.result.count):
        hit = query.search.result.hits[rank]
        if id_at(store, hit.slot) != row[store.width]:
            found.append((hit.distance, hit.slot))
    cases.finish_quietly(query)
    return found[:count]


cdef Candidate candidate(Arrival arrival, Hit group):
    cdef Candidate made = Candidate.__new__(Candidate)
    cdef Centre centre = <Centre>arrival.libraries.centres[group.slot]
    made.arrival, made.group, made.measured_distance = arrival, group.slot, group.distance
    made.id, made.size = centre.id, centre.size
    return made


cdef SubLibraries libraries_of(Candidate candidate):
    if candidate.arrival is None:
        raise TypeError("candidates come from Arrival.nearest")
    candidate.arrival.check()
    return candidate.arrival.libraries


cdef Cluster measured(Candidate candidate):
    cdef SubLibraries libraries = libraries_of(candidate)
    cdef Cluster cluster = <Cluster>libraries.centre(candidate.group)
    cluster.measure_spread(libraries.cases, candidate.group, candidate.arrival.horizon)
    return cluster


cdef int nearest_group(SubLibraries libraries, const double* row) except -2:
    cdef Query query = libraries.cases.ask_with(row)
    cdef int group = nearest_tree(&query.search).slot
    libraries.cases.finish_quietly(query)
    return group


cdef Hit nearest_member(SubLibraries libraries, int group, const double* row) except *:
    cdef Query query = libraries.cases.ask_with(row)
    query.search.question.k, query.search.question.strategy, query.search.question.group = 1, EXACT, group
    run_search(&query.search)
    cdef Hit nearest = query.search.result.hits[0]
    libraries.cases.finish_quietly(query)
    return nearest


@cython.final
@cython.freelist(4)
cdef class Candidate:
    """A sub-library that a case could join.

    Attributes:
        id: The id of its meta-case.
        size: How many cases it holds.
    """

    @property
    def distance(self):
        """The distance from the new case to its meta-case."""
        cdef SubLibraries libraries
        cdef Query query
        if self.measured_distance != self.measured_distance:
            libraries, query = libraries_of(self), self.arrival.ask()
            self.measured_distance = distance_to(&query.search.question, libraries.centre(self.group).row)
            libraries.cases.finish_quietly(query)
        return self.measured_distance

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
        """The distance from the new case to the nearest case of this sub-library."""
        cdef SubLibraries libraries = libraries_of(self)
        return nearest_member(libraries, self.group, self.arrival.row).distance

    @property
    def competence_gain(self):
        """How many more stored cases would be solved if the new one joined this sub-library.

        A case is solved if the nearest other case under its nearest meta-case has its solution.
        Only the 16 cases nearest to the new one are looked at. A loss is negative.
        """
        cdef SubLibraries libraries = libraries_of(self)
        cdef Arrival arrival = self.arrival
        cdef const double* row
        cdef int gain = 0
        if arrival.solution() != arrival.solution():
            return 0
        for distance, slot in neighbours(arrival, arrival.row, EVERY_GROUP, MOST_AFFECTED):
            row = row_at(&libraries.cases.forest.index.store, slot)
            if nearest_group(libraries, row) != self.group:
                continue
            solver_distance, solver = (neighbours(arrival, row, self.group, 1) or [(INFINITY, -1)])[0]
            if distance < solver_distance:
                gain += bool(agreement(arrival, arrival.row, slot)) - bool(agreement(arrival, row, solver))
        return gain

    @property
    def distance_to_real(self):
        """The distance from the new case to the real meta-case."""
        cdef SubLibraries libraries = libraries_of(self)
        cdef int real = nearest_member(libraries, self.group, libraries.centre(self.group).row).slot
        cdef Query query = self.arrival.ask()
        distance = distance_to(&query.search.question, row_at(&libraries.cases.forest.index.store, real))
        libraries.cases.finish_quietly(query)
        return distance
