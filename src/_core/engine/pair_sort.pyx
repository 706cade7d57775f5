"""Sorts pairs by distance and then by slots, with few comparisons.

A field is scaled to whole numbers between its least and greatest values, and pairs are dealt out by those.
Pairs that get the same number are sorted again: on a finer scale, or by the next field if they tie.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy, memset


cdef enum:
    DIGITS = 256
    FEW = 24  # so many are sorted by insertion
    BETWEEN_SIGNALS = 1048576


cdef int heed_signals(Py_ssize_t start, Py_ssize_t end) except -1 nogil:
    """Check for Ctrl-C now and then, in a loop that has got from `start` to `end`."""
    if start // BETWEEN_SIGNALS != end // BETWEEN_SIGNALS:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef inline bint comes_before(const Pair* a, const Pair* b, Field field) noexcept nogil:
    cdef double x = value_in(a, field), y = value_in(b, field)
    if x != y:
        return x < y
    return a.earlier < b.earlier if a.earlier != b.earlier else a.later < b.later


cdef inline void sort_by_insertion(Pair* pairs, Py_ssize_t count, Field field) noexcept nogil:
    cdef Py_ssize_t i, place
    cdef Pair pair
    for i in range(1, count):
        pair, place = pairs[i], i
        while place and comes_before(&pair, &pairs[place - 1], field):
            pairs[place] = pairs[place - 1]
            place -= 1
        pairs[place] = pair


cdef inline void sizes_to_starts(int* sizes) noexcept nogil:
    cdef int start = 0, digit
    for digit in range(DIGITS):
        sizes[digit], start = start, start + sizes[digit]


cdef inline int sort_run(
    Pair* spare, Pair* pairs, Py_ssize_t count, Field field, unsigned* keys
) except -1 nogil:
    if count <= FEW:
        sort_by_insertion(pairs, count, field)
        return 0
    memcpy(spare, pairs, count * sizeof(Pair))
    return sort_into(spare, pairs, count, field, keys)


cdef inline int sort_by_keys(
    Pair* source, Pair* target, Py_ssize_t count, Deal deal, unsigned* keys
) except -1 nogil:
    """A key has two digits of the value above the pair's place, so a pass moves 4 bytes and not 16."""
    cdef int lows[DIGITS]
    cdef int highs[DIGITS]
    cdef unsigned* halfway = keys + MOST_KEYED
    cdef unsigned key
    cdef Py_ssize_t i, start
    memset(lows, 0, sizeof(lows))
    memset(highs, 0, sizeof(highs))
    for i in range(count):
        keys[i] = key = <unsigned>bucket_of(&source[i], deal) << 16 | <unsigned>i
        lows[key >> 16 & 255] += 1
        highs[key >> 24] += 1
    sizes_to_starts(lows)
    sizes_to_starts(highs)
    for i in range(count):
        key = keys[i]
        start = lows[key >> 16 & 255]
        halfway[start], lows[key >> 16 & 255] = key, start + 1
    for i in range(count):
        key = halfway[i]
        start = highs[key >> 24]
        keys[start], highs[key >> 24] = key, start + 1
    for i in range(count):
        target[i] = source[keys[i] & 65535]
    i = 1
    while i < count:
        if (keys[i] ^ keys[i - 1]) >> 16 == 0:
            start = i - 1
            while i < count and (keys[i] ^ keys[start]) >> 16 == 0:
                i += 1
            # That sort overwrites only keys which this loop has passed.
            sort_run(source + start, target + start, i - start, deal.field, keys)
        i += 1
    return 0


cdef inline int sort_by_parts(
    Pair* source, Pair* target, Py_ssize_t count, Deal deal, unsigned* keys
) except -1 nogil:
    cdef int ends[DIGITS]
    cdef Py_ssize_t i, start = 0
    cdef int digit
    memset(ends, 0, sizeof(ends))
    for i in range(count):
        ends[bucket_of(&source[i], deal)] += 1
    sizes_to_starts(ends)
    for i in range(count):
        digit = bucket_of(&source[i], deal)
        target[ends[digit]] = source[i]
        ends[digit] += 1
    for digit in range(DIGITS):
        sort_run(source + start, target + start, ends[digit] - start, deal.field, keys)
        heed_signals(start, ends[digit])
        start = ends[digit]
    return 0


cdef inline int sort_on(
    Pair* source, Pair* target, Py_ssize_t count, Field field, unsigned* keys
) except -1 nogil:
    # Going in from both ends keeps each comparison from waiting for the last.
    cdef double low = DBL_MAX, high = 0, x, y
    cdef Py_ssize_t i
    for i in range((count + 1) // 2):
        x, y = value_in(&source[i], field), value_in(&source[count - 1 - i], field)
        low, high = min(low, min(x, y)), max(high, max(x, y))
    if low == high and field != LATER:
        return sort_into(source, target, count, LATER if field == EARLIER else EARLIER, keys)
    if count > MOST_KEYED:
        return sort_by_parts(source, target, count, deal_for(field, low, high, DIGITS), keys)
    return sort_by_keys(source, target, count, deal_for(field, low, high, DIGITS * DIGITS), keys)


cdef int sort_into(Pair* source, Pair* target, Py_ssize_t count, Field field, unsigned* keys) except -1 nogil:
    """Sort pairs that agree in the fields before this one, and spoil `source`.

    `keys` is room for twice MOST_KEYED.
    """
    # A constant field gives each its own loops.
    if field == DISTANCE:
        return sort_on(source, target, count, DISTANCE, keys)
    if field == TIE_KEY:
        return sort_on(source, target, count, TIE_KEY, keys)
    if field == EARLIER:
        return sort_on(source, target, count, EARLIER, keys)
    return sort_on(source, target, count, LATER, keys)
