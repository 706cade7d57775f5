"""Tastes over a catalogue: drawing them, measuring items by them, and fitting them to answers.

For each attribute a taste has a wanted position and a weight. Its distance to an item is the weighted
sum of the local distances, and it prefers the nearer of two items with the chance
`lapse + (1 - 2 * lapse) / (1 + exp(-margin))`. Tastes lie side by side in float32, a block at a time.
dacl/preferences/positions.py says what a position is, and priors.py how tastes are distributed.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabsf
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

from dacl._core.simd.clones cimport wide_void


cdef enum:
    LANES = 32
    VALUE_BITS = 10  # values of a taste's own come from 2 ** this many items, which stay in the cache
    FACTORS = 16  # so many chances of at least 0.01 can be multiplied in float32

# What a taste wants of an attribute: its ideal item's value, some other value, or one of four ends.
cdef enum Shape:
    ITEM
    VALUE
    FIRST_END
    SHAPES = 6

cdef struct Attribute:
    float cap  # no local distance is greater
    float unknown
    int table  # the number of its table of distances, or -1 if positions are subtracted


cdef inline uint64_t next_bits(uint64_t* state) noexcept nogil:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = (state[0] ^ (state[0] >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline float uniform(uint64_t bits) noexcept nogil:
    """Between 0 and 1, from the low bits."""
    return (<int32_t>(bits & 0x7FFFFF) + <float>0.5) * <float>(1.0 / 0x800000)


cdef inline float rough_log(float x) noexcept nogil:
    """Within 2e-5. Unlike libm's, it vectorises and is the same everywhere."""
    cdef int32_t bits
    cdef float one = 1
    memcpy(&bits, &x, 4)
    cdef int32_t exponent = (bits - 0x3F3504F3) >> 23  # that leaves x between 0.71 and 1.41
    bits -= exponent * 0x800000
    memcpy(&x, &bits, 4)
    x = (x - one) / (x + one)
    return exponent * <float>0.69314718 + x * (<float>2 + x * x * (<float>(2.0 / 3) + x * x * <float>0.4))


cdef inline float sigmoid(float margin) noexcept nogil:
    """Within 1e-4."""
    cdef float one = 1, half = 0.5, x = fabsf(margin) * <float>0.125
    x = x if x < <float>4 else <float>4
    x = one + x * (one + x * (half + x * <float>0.178))
    x *= x
    x *= x
    x = one / (one + x * x)
    return x if margin < 0 else one - x


cdef inline float gap(float position, float wanted, Attribute attribute) noexcept nogil:
    # NaN fails the comparison, so a missing value is at its cap.
    cdef float cap = attribute.cap if position == position else attribute.unknown
    cdef float distance = fabsf(position - wanted)
    return distance if distance < cap else cap


cdef wide_void add_gaps(
    const float* positions, Py_ssize_t width, const int64_t* items, Py_ssize_t count, Attribute attribute,
    const float* wanted, const float* weights, bint in_pairs, float* sums,
) noexcept nogil:
    """Add one attribute's part of each item's distance, or of each pair's margin."""
    cdef float at[LANES]
    cdef float by[LANES]
    cdef float first, second
    cdef Py_ssize_t row, i
    for i in range(LANES):
        at[i], by[i] = wanted[i], weights[i] * (wanted[i] == wanted[i])
    for row in range(count):
        if in_pairs:
            first, second = positions[items[2 * row] * width], positions[items[2 * row + 1] * width]
            for i in range(LANES):
                sums[i] += by[i] * (gap(second, at[i], attribute) - gap(first, at[i], attribute))
        else:
            first = positions[items[row] * width]
            for i in range(LANES):
                sums[i] += by[i] * gap(first, at[i], attribute)
        sums += LANES


cdef wide_void add_log_chances(
    const float* margins, Py_ssize_t count, float lapse, const float* shares, float* sums
) noexcept nogil:
    cdef float products[LANES]
    cdef float rest = 1 - 2 * lapse
    cdef Py_ssize_t chunk, row, i
    for chunk in range((count + FACTORS - 1) // FACTORS):
        for i in range(LANES):
            products[i] = 1
        for row in range(chunk * FACTORS, min(count, (chunk + 1) * FACTORS)):
            for i in range(LANES):
                products[i] *= lapse + rest * sigmoid(margins[row * LANES + i])
        for i in range(LANES):
            sums[i] += shares[i] * rough_log(products[i])


cdef wide_void accept(
    const float* fits, const float* trials, const float* draws, int32_t* taken
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(LANES):
        taken[i] = trials[i] - fits[i] > rough_log(draws[i])


cdef wide_void copy_lanes(
    const float* source, Py_ssize_t count, const int32_t* taken, float* target
) noexcept nogil:
    cdef int32_t mask[LANES]
    cdef float new, old
    cdef Py_ssize_t row, i
    memcpy(mask, taken, sizeof(mask))
    for row in range(count):
        for i in range(LANES):
            new, old = source[row * LANES + i], target[row * LANES + i]
            target[row * LANES + i] = new if mask[i] else old


cdef int check_below(const int64_t[::1] numbers, Py_ssize_t count, str what) except -1:
    cdef Py_ssize_t i
    for i in range(numbers.shape[0]):
        if not 0 <= numbers[i] < count:
            raise IndexError(f"there is no {what} {numbers[i]}")
    return 0


@cython.final
cdef class Gauge:
    """A catalogue as tastes see it.

    `positions` goes by item and attribute. An attribute whose `table_of` is not -1 is looked up in
    `tables`, by item, table and wanted position, in units of 1 / 65535. The caller fills those rows.
    """

    cdef const float[:, ::1] positions
    cdef const uint16_t[:, :, ::1] tables
    cdef const float[::1] caps, unknowns
    cdef const int[::1] table_of
    cdef Py_ssize_t width

    def __cinit__(
        self, positions not None, caps not None, unknowns not None, table_of not None, tables not None
    ):
        self.positions, self.caps, self.unknowns = positions, caps, unknowns
        self.table_of, self.tables, self.width = table_of, tables, self.positions.shape[1]
        if not (
            len(caps) == len(unknowns) == len(table_of) == self.width > 0
            and len(tables) == len(positions)
            and max(table_of) < self.tables.shape[1]
            and self.tables.shape[2] > 0
        ):
            raise ValueError("the arrays must have the same items and attributes")

    cdef int check(self, const int64_t[::1] items) except -1:
        return check_below(items, self.positions.shape[0], "item")

    cdef int check_tastes(self, const float[:, ::1] wanted, const float[:, ::1] weights) except -1:
        if not (
            wanted.shape[0] == weights.shape[0] == self.width
            and wanted.shape[1] == weights.shape[1]
            and wanted.shape[1] % LANES == 0
        ):
            raise ValueError(f"tastes have {self.width} attributes, and come in blocks of {<int>LANES}")
        return 0

    cdef void add(
        self, Py_ssize_t attribute, const float* wanted, const float* weights, const int64_t* items,
        Py_ssize_t count, bint in_pairs, float* sums,
    ) noexcept:
        cdef Attribute measure = Attribute(
            self.caps[attribute], self.unknowns[attribute], self.table_of[attribute]
        )
        cdef int places[LANES]
        cdef const uint16_t* local
        cdef float unit
        cdef Py_ssize_t row, i, counted = 0
        for i in range(LANES):
            counted += weights[i] != 0
        if counted == 0 or count == 0:
            return
        if measure.table < 0:
            add_gaps(
                &self.positions[0, attribute], self.width, items, count, measure, wanted, weights,
                in_pairs, sums,
            )
            return
        for i in range(LANES):
            places[i] = <int>wanted[i] if 0 <= wanted[i] < self.tables.shape[2] else 0
        for row in range(count << in_pairs):
            local = &self.tables[items[row], measure.table, 0]
            unit = (-1.0 if in_pairs and row % 2 == 0 else 1.0) / 65535
            for i in range(LANES):
                sums[(row >> in_pairs) * LANES + i] += unit * weights[i] * local[places[i]]

    cdef void measure(
        self, const float[:, ::1] wanted, const float[:, ::1] weights, Py_ssize_t first,
        const int64_t* items, Py_ssize_t count, bint in_pairs, float* sums,
    ) noexcept:
        """Fill `sums` for the block of tastes that begins at `first`."""
        cdef Py_ssize_t attribute
        memset(sums, 0, count * LANES * sizeof(float))
        for attribute in range(self.width):
            self.add(
                attribute, &wanted[attribute, first], &weights[attribute, first], items, count, in_pairs, sums
            )

    def distances(
        self, const float[:, ::1] wanted not None, const float[:, ::1] weights not None,
        const int64_t[::1] items not None, bint summed=False,
    ):
        """By item and taste. If they are `summed` over the tastes, there is one column."""
        self.check(items)
        self.check_tastes(wanted, weights)
        cdef float[:, ::1] found = np.zeros((items.shape[0], 1 if summed else wanted.shape[1]), np.float32)
        cdef float sums[128][LANES]
        cdef Py_ssize_t start, count, first, row, i
        for start in range(0, items.shape[0], 128):
            count = min(items.shape[0] - start, 128)
            for first in range(0, wanted.shape[1], LANES):
                self.measure(wanted, weights, first, &items[start], count, False, sums[0])
                for row in range(count):
                    if not summed:
                        memcpy(&found[start + row, first], sums[row], sizeof(sums[row]))
                        continue
                    for i in range(LANES // 2):
                        sums[row][i] += sums[row][i + LANES // 2]
                    for i in range(LANES // 4):
                        sums[row][i] += sums[row][i + LANES // 4]
                    for i in range(LANES // 4):
                        found[start + row, 0] += sums[row][i]
        return found.base

    def log_likelihoods(
        self, const float[:, ::1] wanted not None, const float[:, ::1] weights not None,
        const int64_t[::1] pairs not None, float lapse,
    ):
        """For each taste, that the first item of each two beat the second."""
        self.check(pairs)
        self.check_tastes(wanted, weights)
        cdef Py_ssize_t first, count = pairs.shape[0] // 2
        cdef float[::1] found = np.zeros(wanted.shape[1], np.float32), ones = np.ones(LANES, np.float32)
        cdef float[::1] margins = np.empty(count * LANES, np.float32)
        if count:
            for first in range(0, wanted.shape[1], LANES):
                self.measure(wanted, weights, first, &pairs[0], count, True, &margins[0])
                add_log_chances(&margins[0], count, lapse, &ones[0], &found[first])
        return found.base


@cython.final
cdef class Sampler:
    """Draws tastes from their priors, and moves them by Metropolis steps.

    An option is a shape and a level of weight, numbered `shape * levels + level`. `totals` has their
    cumulative chances by kind of taste, attribute and option. `levels` has the weights by attribute
    and level, and `ends` four positions of each attribute that are ends of it. `ideals` are the items
    whose values may be wanted, in random order.

    The tastes are five arrays: kinds and ideal items by taste, then options, wanted positions and
    weights by attribute and taste.
    """

    cdef Gauge gauge
    cdef const float[:, :, ::1] totals
    cdef const float[:, ::1] levels, ends, values
    cdef const int64_t[::1] ideals, varying

    def __cinit__(
        self, Gauge gauge not None, totals not None, levels not None, ends not None, ideals not None
    ):
        self.gauge, self.totals, self.levels, self.ends, self.ideals = gauge, totals, levels, ends, ideals
        gauge.check(ideals)
        if not (
            totals.shape[1:] == (gauge.width, SHAPES * self.levels.shape[1])
            and 0 < self.totals.shape[2] <= 256
            and len(levels) == gauge.width
            and ends.shape == (gauge.width, SHAPES - FIRST_END)
            and len(ideals) > 0
        ):
            raise ValueError("the priors must fit the catalogue")
        sample = np.resize(ideals[:1 << VALUE_BITS], 1 << VALUE_BITS)
        self.values = np.asarray(gauge.positions)[sample].T.copy()
        self.varying = np.flatnonzero(np.any(levels, axis=1)).astype(np.int64)

    cdef inline int64_t some_item(self, uint64_t bits) noexcept:
        return self.ideals[((bits >> 32) * <uint64_t>self.ideals.shape[0]) >> 32]

    cdef inline int propose(
        self, int kind, Py_ssize_t attribute, int64_t ideal, uint64_t bits, float* wanted, float* weight
    ) noexcept:
        """Draw what a taste makes of one attribute, and return the option."""
        cdef const float* totals = &self.totals[kind, attribute, 0]
        cdef float drawn = uniform(bits)
        cdef float choices[3]
        cdef int shape = 0, level = 0, i, levels = self.levels.shape[1]
        # Counting takes no branch, and those of a binary search could not be predicted.
        for i in range(1, <int>SHAPES):
            shape += totals[i * levels - 1] < drawn
        for i in range(levels - 1):
            level += totals[shape * levels + i] < drawn
        choices[<int>ITEM] = self.gauge.positions[ideal, attribute]
        choices[<int>VALUE] = self.values[attribute, bits >> (64 - VALUE_BITS)]
        choices[<int>FIRST_END] = self.ends[attribute, max(shape - <int>FIRST_END, 0)]
        wanted[0], weight[0] = choices[min(shape, <int>FIRST_END)], self.levels[attribute, level]
        return shape * levels + level

    cdef int check(self, const int64_t[::1] kinds) except -1:
        return check_below(kinds, self.totals.shape[0], "kind")

    def draw(self, const int64_t[::1] kinds not None, uint64_t seed):
        """Tastes of these kinds."""
        self.check(kinds)
        cdef Py_ssize_t taste, attribute, count = kinds.shape[0], width = self.gauge.width
        cdef int64_t[::1] ideals = np.empty(count, np.int64)
        cdef unsigned char[:, ::1] options = np.empty((width, count), np.uint8)
        cdef float[:, ::1] wanted = np.empty((width, count), np.float32)
        cdef float[:, ::1] weights = np.empty((width, count), np.float32)
        for taste in range(count):
            ideals[taste] = self.some_item(next_bits(&seed))
        for attribute in range(width):
            for taste in range(count):
                options[attribute, taste] = self.propose(
                    kinds[taste], attribute, ideals[taste], next_bits(&seed),
                    &wanted[attribute, taste], &weights[attribute, taste],
                )
        return np.array(kinds), ideals.base, options.base, wanted.base, weights.base

    def move(
        self, tastes, const int64_t[::1] pairs not None, Py_ssize_t own, const float[::1] trusts not None,
        float lapse, int steps, uint64_t seed,
    ):
        """Change tastes in place, by steps that leave their posterior as it is.

        The first `own` pairs count in full, and the others by the `trusts` of each taste's kind. One
        step proposes another ideal item, and `steps` more each redraw an attribute. Proposals come
        from the prior, so the likelihood alone decides.
        """
        cdef Walk walk = Walk(self, tastes, pairs, own, trusts, lapse, seed)
        cdef Py_ssize_t first, turn, step
        if self.varying.shape[0] == 0:
            return
        for first in range(0, walk.kinds.shape[0], LANES):
            PyErr_CheckSignals()
            if not walk.enter(first):
                continue
            turn = next_bits(&walk.seed) % <uint64_t>self.varying.shape[0]
            walk.try_ideals()
            for step in range(steps):
                walk.try_attribute(self.varying[(turn + step) % self.varying.shape[0]])


@cython.final
@cython.internal
cdef class Walk:
    """The Metropolis steps of one block of tastes at a time, whose margins it keeps up to date."""

    cdef Sampler sampler
    cdef Gauge gauge
    cdef const int64_t[::1] kinds, pairs
    cdef const float[::1] trusts
    cdef int64_t[::1] ideals
    cdef unsigned char[:, ::1] options
    cdef float[:, ::1] wanted, weights, proposed
    cdef float[::1] margins, trial
    cdef Py_ssize_t first, own, count
    cdef float lapse
    cdef uint64_t seed
    cdef float ones[LANES]
    cdef float shares[LANES]
    cdef float fits[LANES]
    cdef int32_t taken[LANES]

    def __cinit__(self, Sampler sampler, tastes, pairs, own, trusts, lapse, seed):
        self.sampler, self.gauge, self.pairs, self.trusts = sampler, sampler.gauge, pairs, trusts
        self.own, self.lapse, self.seed = own, lapse, seed
        self.kinds, self.ideals, self.options, self.wanted, self.weights = tastes
        self.gauge.check_tastes(self.wanted, self.weights)
        if not (
            len(tastes[0]) == len(tastes[1]) == self.wanted.shape[1]
            and tastes[2].shape == tastes[3].shape
            and len(trusts) == sampler.totals.shape[0]
            and 0 <= own <= len(pairs) // 2
        ):
            raise ValueError("the tastes, the pairs and the trusts must fit each other")
        sampler.check(self.kinds)
        self.gauge.check(self.ideals)
        self.gauge.check(self.pairs)
        self.margins, self.trial = np.empty((2, (len(pairs) // 2 + 1) * LANES), np.float32)
        self.proposed = np.empty((self.gauge.width, LANES), np.float32)

    cdef bint enter(self, Py_ssize_t first) noexcept:
        """Turn to a block, and say whether any pair bears on it."""
        cdef Py_ssize_t i
        self.first, self.count = first, self.own
        for i in range(LANES):
            self.ones[i], self.shares[i] = 1, self.trusts[self.kinds[first + i]]
            if self.shares[i]:
                self.count = self.pairs.shape[0] // 2
        if self.count == 0:
            return False
        self.gauge.measure(
            self.wanted, self.weights, first, &self.pairs[0], self.count, True, &self.margins[0]
        )
        self.fit(&self.margins[0], self.fits)
        return True

    cdef void fit(self, const float* margins, float* fits) noexcept:
        memset(fits, 0, LANES * sizeof(float))
        add_log_chances(margins, self.own, self.lapse, self.ones, fits)
        add_log_chances(margins + self.own * LANES, self.count - self.own, self.lapse, self.shares, fits)

    cdef void add(self, Py_ssize_t attribute, const float* wanted, const float* weights) noexcept:
        self.gauge.add(attribute, wanted, weights, &self.pairs[0], self.count, True, &self.trial[0])

    cdef void decide(self) noexcept:
        """Set `taken` for the lanes that accept the trial, and adopt its margins there."""
        cdef float fits[LANES]
        cdef float draws[LANES]
        cdef Py_ssize_t i
        self.fit(&self.trial[0], fits)
        for i in range(LANES):
            draws[i] = uniform(next_bits(&self.seed))
        accept(self.fits, fits, draws, self.taken)
        copy_lanes(fits, 1, self.taken, self.fits)
        copy_lanes(&self.trial[0], self.count, self.taken, &self.margins[0])

    cdef void try_attribute(self, Py_ssize_t attribute) noexcept:
        cdef float wanted[LANES]
        cdef float weights[LANES]
        cdef float without[LANES]
        cdef unsigned char options[LANES]
        cdef unsigned char* present = &self.options[attribute, self.first]
        cdef Py_ssize_t i, first = self.first
        for i in range(LANES):
            options[i] = self.sampler.propose(
                self.kinds[first + i], attribute, self.ideals[first + i], next_bits(&self.seed),
                &wanted[i], &weights[i],
            )
            without[i] = -self.weights[attribute, first + i]
        memcpy(&self.trial[0], &self.margins[0], self.count * LANES * sizeof(float))
        self.add(attribute, &self.wanted[attribute, first], without)
        self.add(attribute, wanted, weights)
        self.decide()
        copy_lanes(wanted, 1, self.taken, &self.wanted[attribute, first])
        copy_lanes(weights, 1, self.taken, &self.weights[attribute, first])
        for i in range(LANES):
            present[i] += self.taken[i] * (options[i] - present[i])

    cdef void try_ideals(self) noexcept:
        cdef int64_t ideals[LANES]
        cdef float choices[2]
        cdef Py_ssize_t attribute, i, first = self.first, levels = self.sampler.levels.shape[1]
        for i in range(LANES):
            ideals[i] = self.sampler.some_item(next_bits(&self.seed))
        memset(&self.trial[0], 0, self.count * LANES * sizeof(float))
        for attribute in range(self.gauge.width):
            for i in range(LANES):
                choices[0] = self.wanted[attribute, first + i]
                choices[1] = self.gauge.positions[ideals[i], attribute]
                self.proposed[attribute, i] = choices[self.options[attribute, first + i] < levels]
            self.add(attribute, &self.proposed[attribute, 0], &self.weights[attribute, first])
        self.decide()
        for attribute in range(self.gauge.width):
            copy_lanes(&self.proposed[attribute, 0], 1, self.taken, &self.wanted[attribute, first])
        for i in range(LANES):
            self.ideals[first + i] += self.taken[i] * (ideals[i] - self.ideals[first + i])
