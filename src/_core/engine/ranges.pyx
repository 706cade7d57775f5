"""The range by which a column's gaps are scaled: that of its values, less the wild ones.

One cell of 999999 would otherwise shrink every other gap to nothing, and so switch its column off.
The rule is ours, after Tukey's fences. With w the gap between the first and the ninth decile, a
value is wild if it lies more than 5 w beyond them.

The ends of a range are always those of the cases now stored. The fences are set from a sample, and
set again after a share of the cases has changed, so they are saved with the library.
"""

cimport cython
from libc.math cimport INFINITY

import numpy as np

from dacl._core.encoding.column cimport Column, Measure, Range
from dacl._core.encoding.query cimport kilometres_across
from dacl._core.search.distances cimport PLACE
from dacl._core.tree.layout cimport Index, Store, highest_of, lowest_of, row_at
from dacl._core.tree.sampling cimport nearest_inside, sample_slots

from dacl._core.tree.sampling import sampled_ids


cdef enum:
    REACH = 5  # in gaps between the deciles
    FEWEST_VALUES = 20
    # A column that mostly has one value has no such gap. It is judged by its other values.
    FEWEST_OTHERS = 10
    REACH_OF_OTHERS = 1000  # in their median gap from the usual value
    # The sizes of samples.
    GLANCE = 128
    USUAL_SAMPLE = 1024
    TABLE_SAMPLE = 65536
    # The fences are set again when the changes reach a share of the cases.
    STALE_SHARE = 4
    FEWEST_CHANGES = 32
    WILD_CHANGE = 32  # what a wild value counts for, since it may be the first of a shift

cdef struct Fences:
    double low
    double high
    double spread  # between the deciles
    bint known


cdef inline int count_present(const double[::1] values) noexcept:
    """Sorted values have their NaNs last."""
    cdef int count = values.shape[0]
    while count and values[count - 1] != values[count - 1]:
        count -= 1
    return count


cdef inline double quantile(const double[::1] values, int count, double share) noexcept:
    cdef double place = share * (count - 1)
    cdef int below = <int>place
    return values[below] + (values[below + 1] / 2 - values[below] / 2) * 2 * (place - below)


cdef Fences fences_between(const double[::1] values, int count, double share) noexcept:
    cdef double low = quantile(values, count, share), high = quantile(values, count, 1 - share)
    return Fences(low - REACH * (high - low), high + REACH * (high - low), high - low, high > low)


cdef Fences fences_of(const double[::1] values) except *:
    """From a column's sorted values."""
    cdef int count = count_present(values)
    if count < FEWEST_VALUES:
        return Fences(-INFINITY, INFINITY, 0, False)
    cdef Fences fences = fences_between(values, count, 0.1)
    if fences.known:
        return fences
    # The other values lie at the two ends, so their gaps are met in order by closing in from both.
    cdef double usual = fences.low, gap = 0
    cdef int below = 0, above = count - 1, others = 0, _turn
    for _turn in range(count // 10 + 1):
        others += (values[_turn] < usual) + (values[count - 1 - _turn] > usual)
    if others < FEWEST_OTHERS:
        return Fences(-INFINITY, INFINITY, 0, False)
    for _turn in range(others // 2 + 1):
        gap = max(usual - values[below], values[above] - usual)
        if gap == usual - values[below]:
            below += 1
        else:
            above -= 1
    return Fences(usual - REACH_OF_OTHERS * gap, usual + REACH_OF_OTHERS * gap, 0, True)


def rows_for_fences(count):
    """The rows of a table of this length from which a library sets its fences."""
    return sampled_ids(count, TABLE_SAMPLE)


def fences_for(values):
    """The least and the greatest value that is not wild among these, where NaN is missing."""
    cdef Fences fences = fences_of(np.sort(np.asarray(values, np.float64)))
    return fences.low, fences.high


cdef double[:, ::1] sorted_values(const Store* store, const int[::1] slots, list columns):
    """A row for each of some columns, with the cells of some cases."""
    cdef double[:, ::1] values = np.empty((len(columns), slots.shape[0]))
    cdef int[::1] axes = np.array([(<Column>column).axis for column in columns], np.intc)
    cdef const double* row
    cdef Py_ssize_t i, place
    for i in range(slots.shape[0]):
        row = row_at(store, slots[i])
        for place in range(axes.shape[0]):
            values[place, i] = row[axes[place]]
    values.base.sort()
    return values


cdef inline void set_fences(Index* index, Column column, Fences fences, bint provisional) noexcept:
    cdef Range* extent = &column.measure.range
    extent.fence_low, extent.fence_high, extent.provisional = fences.low, fences.high, provisional
    extent.spread = index.spreads[column.axis] = fences.spread


cdef list beyond_a_glance(Index* index, list columns):
    """Settle the columns that plainly have no wild value, from a small sample, and list the others.

    Fences from the quartiles of so few lie well inside the true ones. They are provisional: a value
    that arrives beyond them calls for a closer look.
    """
    cdef double[:, ::1] values = sorted_values(&index.store, sample_slots(&index.store, GLANCE), columns)
    cdef list others = []
    cdef Column column
    cdef Fences fences
    cdef int place, count
    for place, column in enumerate(columns):
        count = count_present(values[place])
        if 4 * count >= 3 * GLANCE:
            fences = fences_between(values[place], count, 0.25)
            if fences.known and fences.low <= lowest_of(index)[column.axis]:
                if highest_of(index)[column.axis] <= fences.high:
                    fences.spread = 0
                    set_fences(index, column, fences, True)
                    continue
        others.append(column)
    return others


cdef list fence_by_sample(Index* index, list columns, int size):
    """Set the fences of some columns, and list those that have too few values in a sample of this size."""
    if not columns:
        return columns
    cdef double[:, ::1] values = sorted_values(&index.store, sample_slots(&index.store, size), columns)
    cdef list others = []
    cdef Column column
    cdef Fences fences
    cdef int place
    for place, column in enumerate(columns):
        fences = fences_of(values[place])
        if fences.known or index.store.live <= size or column.measure.range.provisional:
            set_fences(index, column, fences, False)
        if not fences.known and lowest_of(index)[column.axis] < highest_of(index)[column.axis]:
            others.append(column)
    return others


@cython.final
cdef class Ranges:
    """Keeps the `range` of each column that is scaled by one. `Changes` tells it of every case."""

    def __cinit__(self, Placement placement not None):
        self.cases, self.placement = placement.cases, placement

    cdef void entered(self, const double* row) noexcept:
        cdef Measure* measure
        cdef double x
        cdef int i
        self.staleness += 1
        for i in range(self.cases.schema.ranged_count):
            measure = self.cases.schema.ranged_measures[i]
            x = row[measure.axis]
            if not (x < measure.range.low or x > measure.range.high):
                continue
            if measure.range.fence_low <= x <= measure.range.fence_high:
                # A column may have had too few values for fences when they were last set.
                if measure.range.fence_high == INFINITY and lies_far_out(&measure.range, x):
                    self.staleness += FEWEST_CHANGES + self.cases.forest.index.store.live
                measure.range.low, measure.range.high = min(measure.range.low, x), max(measure.range.high, x)
            elif measure.range.provisional:
                self.in_doubt = True
            else:
                self.staleness += WILD_CHANGE

    cdef void left(self, const double* row) noexcept:
        cdef const Index* index = &self.cases.forest.index
        cdef Range* extent
        cdef double x
        cdef int i, axis
        self.staleness += 1
        for i in range(self.cases.schema.ranged_count):
            axis = self.cases.schema.ranged_measures[i].axis
            x, extent = row[axis], &self.cases.schema.ranged_measures[i].range
            if x == extent.low or x == extent.high:
                find_ends_of(index, axis, extent, extent.low, extent.high)

    cdef void keep_fences(self) noexcept:
        """Let the changes so far call for no new fences."""
        self.staleness, self.fenced = 0, self.cases.forest.index.store.live >= FEWEST_VALUES

    cdef int settle(self) except -1:
        """Set the fences again if that is due. This ends every verb."""
        cdef int live = self.cases.forest.index.store.live
        if self.staleness >= max(<int>FEWEST_CHANGES, live // STALE_SHARE):
            self.refresh(USUAL_SAMPLE, False)
        elif self.fenced != (live >= FEWEST_VALUES):
            self.refresh(USUAL_SAMPLE, False)
        elif self.in_doubt:
            self.refresh(USUAL_SAMPLE, True)
        return 0

    cdef int expect_table(self, int first) except -1:
        """Tell the trees of each column's spread, before they are built over the rows from `first` on."""
        cdef Index* index = &self.cases.forest.index
        cdef int size = index.store.end - first, place
        cdef list columns = list(self.cases.schema.ranged)
        cdef Column column
        if size <= max(2 * GLANCE, index.store.live // STALE_SHARE) or not columns:
            return 0
        slots = np.arange(first, index.store.end, size // GLANCE | 1, np.intc)
        cdef double[:, ::1] values = sorted_values(&index.store, slots, columns)
        for place, column in enumerate(columns):
            index.spreads[column.axis] = fences_of(values[place]).spread
        return 0

    cdef bint is_large(self, Py_ssize_t size) noexcept:
        """Whether a table that has just been indexed brought many of the cases."""
        return size > 0 and STALE_SHARE * size >= self.cases.forest.index.store.live

    cdef int took_table(self, Py_ssize_t size) except -1:
        """A large table earns a larger sample, which is mostly all of them."""
        if self.is_large(size):
            self.refresh(TABLE_SAMPLE, False)
        return 0

    cdef int refresh(self, int size, bint doubted_only) except -1:
        cdef Index* index = &self.cases.forest.index
        cdef list columns = list(self.cases.schema.ranged)
        if doubted_only:
            columns = [column for column in columns if is_in_doubt(index, column)]
        elif columns and index.store.live > 2 * GLANCE:
            columns = beyond_a_glance(index, columns)
        columns = fence_by_sample(index, columns, size)
        if size < min(index.store.live, <int>TABLE_SAMPLE):
            fence_by_sample(index, columns, TABLE_SAMPLE)
        self.staleness, self.in_doubt = self.staleness if doubted_only else 0, False
        self.fenced = index.store.live >= FEWEST_VALUES
        self.find_ends()
        if self.cases.schema.ranged:
            self.cases.learned()
        return self.placement.refenced()

    cdef void find_ends(self) noexcept:
        cdef Measure* measure
        cdef int i
        for i in range(self.cases.schema.ranged_count):
            measure = self.cases.schema.ranged_measures[i]
            find_ends_of(&self.cases.forest.index, measure.axis, &measure.range, -INFINITY, INFINITY)

    # For Python code that holds the lock.

    def in_force(self):
        """The ends of each range as cells, with any bounds that the user gave. Places give 0 and km."""
        cdef Column column
        cdef const Measure* measure
        cdef double corner[3]
        cdef int axis
        ranges = {}
        for column in self.cases.schema.columns:
            measure = &column.measure
            low, high = min(measure.range.low, measure.low), max(measure.range.high, measure.high)
            if measure.kind == PLACE:
                for axis in range(3):
                    corner[axis] = min(measure.parts[axis].range.low, measure.parts[axis].low)
                if corner[0] < INFINITY:
                    low, high = 0.0, kilometres_across(measure, corner)
            if column.is_scaled_by_range and low <= high:
                ranges[column.name] = low, high
        return ranges

    def state(self):
        cdef Column column
        cdef Range extent
        fences = []
        for column in self.cases.schema.ranged:
            extent = column.measure.range
            if extent.fence_low > -INFINITY or extent.fence_high < INFINITY:
                fences.append((column.name, extent.fence_low, extent.fence_high, extent.provisional))
        return {"staleness": self.staleness, "fences": fences}

    def restore(self, state):
        """Call this after loading the cases."""
        cdef Index* index = &self.cases.forest.index
        cdef Column column
        cdef double low, high
        saved = {name: rest for name, *rest in state["fences"]}
        for column in self.cases.schema.ranged:
            low, high, provisional = saved.get(column.name, (-INFINITY, INFINITY, False))
            if not low <= high:
                raise ValueError(f"column {column.name!r} cannot have the fences {low} and {high}")
            set_fences(index, column, Fences(low, high, index.spreads[column.axis], True), provisional)
        self.staleness, self.in_doubt = max(0, min(state["staleness"], 1 << 40)), False
        self.fenced = index.store.live >= FEWEST_VALUES
        self.find_ends()
        self.placement.refenced()


cdef inline bint lies_far_out(const Range* extent, double x) noexcept:
    cdef double reach = REACH * (extent.high - extent.low)
    return reach > 0 and (x < extent.low - reach or x > extent.high + reach)


cdef inline bint is_in_doubt(const Index* index, Column column) noexcept:
    cdef const Range* extent = &column.measure.range
    return extent.provisional and (
        lowest_of(index)[column.axis] < extent.fence_low or highest_of(index)[column.axis] > extent.fence_high
    )


cdef void find_ends_of(const Index* index, int axis, Range* extent, double low, double high) noexcept:
    """Find the least and the greatest cell inside the fences. Neither lies beyond `low` and `high`."""
    extent.low = nearest_inside(index, axis, extent.fence_low, 1, low)
    extent.high = nearest_inside(index, axis, extent.fence_high, -1, high)
    if not extent.low <= extent.high:
        extent.low, extent.high = INFINITY, -INFINITY
