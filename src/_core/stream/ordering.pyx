"""Telling a table sorted by its target from a stream whose solutions come in runs.

In both, the latest case predicts the next. Only in the stream does a run come back.
"""

from libc.math cimport NAN

from dacl._core.tree.layout cimport row_at
from dacl._core.tree.store cimport find_slot


cdef enum:
    MOST_STRAYS = 3  # cases out of place among the latest
    MOST_TURNS = 2  # as in two sorted tables, one after the other
    PROBES = 32
    STRETCH = 8  # cases in a row that each probe reads


cdef bint continues_run(const Store* store, const Pool* pool, int target, double solution) noexcept nogil:
    """Whether a class goes on with a run that is, but for strays, its only one among the latest."""
    cdef int i, others = 0, strays = 0
    for i in range(pool.latest):
        if row_at(store, pool.hits[i].slot)[target] == solution:
            # Either this case is a stray, or the run reaches it and the others so far are.
            strays = min(strays + 1, others)
        elif i == 0:
            return False
        else:
            others += 1
    return strays <= MOST_STRAYS


cdef bint continues_trend(const Store* store, const Pool* pool, int target, double later) noexcept nogil:
    """Whether, but for strays, the latest numbers and this one only rise or only fall."""
    cdef int i, rises = 0, falls = 0
    cdef double earlier
    for i in range(pool.latest):
        earlier = row_at(store, pool.hits[i].slot)[target]
        rises += earlier < later
        falls += earlier > later
        later = earlier
    return min(rises, falls) <= MOST_STRAYS


cdef double level_at(
    const Store* store, int target, bint voting, double solution, int64_t last
) noexcept nogil:
    """Where a stretch that ends at an id stands: at 1 if all its cases have the class and 0 if none
    has, or at its first number if they only rise or only fall. NaN if the cases are mixed."""
    cdef int step, slot, seen = 0
    cdef bint rises = False, falls = False
    cdef double earlier, later = NAN
    for step in range(STRETCH):
        slot = find_slot(store, last - step)
        earlier = row_at(store, slot)[target] if slot >= 0 else NAN
        if earlier != earlier:
            continue
        if voting:
            earlier = earlier == solution
        rises, falls = rises or earlier < later, falls or earlier > later
        if (rises or falls) if voting else (rises and falls):
            return NAN
        seen, later = seen + 1, earlier
    return later if 2 * seen >= STRETCH else NAN


cdef bint looks_sorted(
    const Store* store, const Pool* pool, int target, bint voting, double solution, int64_t newest
) noexcept nogil:
    """Whether a solution follows the cases up to `newest` as it would in a sorted table."""
    cdef int probe, step, heading = 0, turns = 0
    cdef double level, previous = NAN
    if voting and not continues_run(store, pool, target, solution):
        return False
    if not voting and not continues_trend(store, pool, target, solution):
        return False
    for probe in range(PROBES):  # by id, since slots differ after a load
        level = level_at(store, target, voting, solution, newest - <int64_t>store.live * probe // PROBES)
        step = (level > previous) - (level < previous)
        turns += step * heading < 0
        if turns > MOST_TURNS:
            return False
        heading, previous = step or heading, level if level == level else previous
    return True
