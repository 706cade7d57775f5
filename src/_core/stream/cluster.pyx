"""A sub-library that formed in a stream: its meta-case, and the figures that policies ask of it."""

from libc.math cimport fabs, sqrt

from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.mcl.meta_case cimport ARITHMETIC
from dacl._core.search.nearest_trees cimport Clock, with_arrival
from dacl._core.search.question cimport distance_to
from dacl._core.stream.notes cimport ARRIVAL
from dacl._core.tree.layout cimport Store, notes_in, notes_of, row_at


cdef enum:
    ALWAYS_MEASURED = 64  # a larger sub-library is measured once a sixteenth of it has changed


cdef class Cluster(Centre):
    def __cinit__(self):
        self.clear()

    cdef int clear(self) except -1:
        self.id, self.moments = None, []
        self.merge_cost = self.radius = self.mean_square = self.disturbances = self.split_gain = 0
        self.unmeasured = self.arrivals = self.protected_until = 0
        return 0

    cdef int reset(self, Schema schema) except -1:
        self.arrival_total = 0
        return Centre.reset(self, schema)

    cdef int count(self, const double* row, int sign) except -1:
        self.arrival_total += sign * notes_in(row, self.width)[ARRIVAL]
        self.row[self.width] = self.arrival_total / (self.size + sign)
        return Centre.count(self, row, sign)

    cdef int absorb(self, Centre other) except -1:
        self.arrival_total += (<Cluster>other).arrival_total
        self.row[self.width] = self.arrival_total / (self.size + other.size)
        self.merge_cost, self.unmeasured = 0, self.unmeasured + other.size
        return Centre.absorb(self, other)

    cdef int observe(self, const double* row) except -1:
        """Count a new case by the share of its numbers that lie a deviation or more from the mean."""
        cdef double count, mean, squares, gap, x
        cdef int axis, numbers = 0, disturbing = 0
        self.moments += [(0.0, 0.0, 0.0)] * (self.width - len(self.moments))
        for axis in range(self.width):
            x = row[axis]
            if x == x and self.totals[axis].average == ARITHMETIC and self.totals[axis].compared:
                count, mean, squares = self.moments[axis]
                gap = x - mean
                numbers += 1
                disturbing += count > 0 and gap != 0 and fabs(gap) >= sqrt(squares / count)
                mean += gap / (count + 1)
                self.moments[axis] = (count + 1, mean, squares + gap * (x - mean))
        self.arrivals += 1
        self.disturbances += <double>disturbing / max(1, numbers)
        return 0

    cdef int measure_spread(self, CaseBase cases, int group, double horizon) except -1:
        """Bring the radius and the mean square distance up to date, at a constant mean cost."""
        cdef const Store* store = &cases.forest.index.store
        cdef Clock clock = Clock(mean_arrival(self), horizon)
        cdef const double* row
        cdef double distance
        cdef int slot
        if self.unmeasured < (1 if self.size <= ALWAYS_MEASURED else self.size // 16):
            return 0
        cdef const int[::1] slots = cases.forest.slots_of(group)
        cdef Query query = cases.ask_with(self.row)
        self.radius = self.mean_square = self.unmeasured = 0
        for slot in slots:
            row = row_at(store, slot)
            distance = distance_to(&query.search.question, row)
            distance = with_arrival(&query.search.question, distance, clock, notes_of(store, row)[ARRIVAL])
            self.radius = max(self.radius, distance)
            self.mean_square += distance * distance / self.size
        return cases.finish_quietly(query)

    def state(self):
        return [
            self.id, self.merge_cost, self.radius, self.mean_square, self.unmeasured, self.arrivals,
            self.disturbances, self.split_gain, self.protected_until, list(self.moments),
        ]

    def restore(self, state):
        (
            self.id, self.merge_cost, self.radius, self.mean_square, self.unmeasured, self.arrivals,
            self.disturbances, self.split_gain, self.protected_until, moments,
        ) = state
        self.moments = [tuple(moment) for moment in moments]
