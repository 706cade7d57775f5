# cython: boundscheck=True, show_performance_hints=False
"""Walks over the "solves" relation, after Smyth and Keane (1995) and Smyth and McKenna (2001).

`sets` has a row for each case with the positions of those that solve it, padded with -1.
Inverted, it is `starts` and `members`: case a solves `members[starts[a]:starts[a + 1]]`.
"""

from libc.stdint cimport int64_t

import numpy as np


def invert(const int[:, ::1] sets not None):
    """For each case, the rows that name it, in rising order."""
    # This is a counting sort. The counts stand two places up, so that filling in the members moves
    # each start from one place up to its own.
    cdef int64_t[::1] starts = np.zeros(sets.shape[0] + 2, np.int64)
    cdef int row, i, case
    with nogil:
        for row in range(sets.shape[0]):
            for i in range(sets.shape[1]):
                starts[sets[row, i] + 2] += sets[row, i] >= 0
    np.cumsum(starts, out=starts.base)
    cdef int[::1] members = np.empty(starts[sets.shape[0] + 1], np.intc)
    with nogil:
        for row in range(sets.shape[0]):
            for i in range(sets.shape[1]):
                case = sets[row, i]
                if case >= 0:
                    members[starts[case + 1]] = row
                    starts[case + 1] += 1
    return starts.base[:sets.shape[0] + 1], members.base


def relative_coverage(const int[:, ::1] sets not None):
    """For each case, the sum over those that it solves of one over their number of solvers."""
    cdef double[::1] coverage = np.zeros(sets.shape[0])
    cdef int row, i, solvers
    with nogil:
        for row in range(sets.shape[0]):
            solvers = 0
            for i in range(sets.shape[1]):
                solvers += sets[row, i] >= 0
            for i in range(sets.shape[1]):
                if sets[row, i] >= 0:
                    coverage[sets[row, i]] += 1.0 / solvers
    return coverage.base


cdef int first_of(int[::1] earlier, int case) except -1:
    while earlier[case] != case:
        earlier[case] = earlier[earlier[case]]
        case = earlier[case]
    return case


def components(const int[:, ::1] sets not None):
    """For each case, the earliest one that a chain of rows links it to."""
    cdef int[::1] earlier = np.arange(sets.shape[0], dtype=np.intc)
    cdef int case, i, a, b
    for case in range(sets.shape[0]):
        for i in range(sets.shape[1]):
            if sets[case, i] >= 0:
                a, b = first_of(earlier, case), first_of(earlier, sets[case, i])
                earlier[max(a, b)] = min(a, b)
    for case in range(sets.shape[0]):
        earlier[case] = earlier[earlier[case]]
    return earlier.base


cdef bint row_names_any(const int[:, ::1] sets, int row, const unsigned char[::1] mask) except -1 nogil:
    cdef int i
    for i in range(sets.shape[1]):
        if sets[row, i] >= 0 and mask[sets[row, i]]:
            return True
    return False


def cover(const int[:, ::1] sets not None, const int[::1] order not None):
    """Take the cases in order, each unless one that was taken solves it. Returns a mask."""
    cdef unsigned char[::1] taken = np.zeros(sets.shape[0], np.uint8)
    cdef int turn
    with nogil:
        for turn in range(order.shape[0]):
            if not row_names_any(sets, order[turn], taken):
                taken[order[turn]] = True
    return taken.base.view(bool)


cdef inline bint solves(const int[:, ::1] sets, int solver, int case) except -1:
    cdef int i
    for i in range(sets.shape[1]):
        if sets[case, i] == solver:
            return True
    return False


cdef inline bint solves_all(
    const int[:, ::1] sets, int solver, const int[::1] members, int64_t start, int64_t end
) except -1:
    cdef int64_t member
    for member in range(start, end):
        if not solves(sets, solver, members[member]):
            return False
    return True


def subsumed(
    const int[:, ::1] sets not None, const int64_t[::1] starts not None,
    const int[::1] members not None,
):
    """A mask of the auxiliary cases: those solved by another that also solves all that they solve."""
    cdef unsigned char[::1] found = np.zeros(sets.shape[0], np.uint8)
    cdef int case, rival, i
    for case in range(sets.shape[0]):
        for i in range(sets.shape[1]):
            rival = sets[case, i]
            if rival < 0 or rival == case:
                continue
            if solves_all(sets, rival, members, starts[case], starts[case + 1]):
                found[case] = True
                break
    return found.base.view(bool)
