# cython: boundscheck=True
"""Walks over the "solves" relation, after Smyth and Keane (1995) and Smyth and McKenna (2001).

`sets` has a row of positions for each case, in which -1 stands for nothing. Inverted, it is
`starts` and `members`: the rows that name case a are `members[starts[a]:starts[a + 1]]`.
"""

from libc.stdint cimport int64_t

import numpy as np


def invert(const int[:, ::1] sets not None):
    """For each case, the rows that name it, in rising order."""
    cdef int64_t[::1] starts = np.zeros(sets.shape[0] + 2, np.int64)
    cdef int row, i, case
    for row in range(sets.shape[0]):
        for i in range(sets.shape[1]):
            starts[sets[row, i] + 2] += sets[row, i] >= 0
    np.cumsum(starts, out=starts.base)
    cdef int[::1] members = np.empty(starts[sets.shape[0] + 1], np.intc)
    for row in range(sets.shape[0]):
        for i in range(sets.shape[1]):
            case = sets[row, i]
            if case >= 0:
                members[starts[case + 1]] = row
                starts[case + 1] += 1
    return starts.base[:sets.shape[0] + 1], members.base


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


def cover(const int[:, ::1] sets not None, const int[::1] order not None):
    """Take the cases in order, each unless its row names one that was taken. Returns a mask."""
    cdef unsigned char[::1] taken = np.zeros(sets.shape[0], np.uint8)
    cdef int turn, i, case
    for turn in range(order.shape[0]):
        case = order[turn]
        for i in range(sets.shape[1]):
            if sets[case, i] >= 0 and taken[sets[case, i]]:
                break
        else:
            taken[case] = True
    return taken.base.view(bool)


def subsumed(
    const int[:, ::1] sets not None, const int64_t[::1] starts not None,
    const int[::1] members not None,
):
    """A mask of the cases whose row names another that is named wherever they are."""
    cdef unsigned char[::1] found = np.zeros(sets.shape[0], np.uint8)
    cdef int case, rival, i, j
    cdef int64_t member
    for case in range(sets.shape[0]):
        for i in range(sets.shape[1]):
            rival = sets[case, i]
            if rival < 0 or rival == case:
                continue
            for member in range(starts[case], starts[case + 1]):
                for j in range(sets.shape[1]):
                    if sets[members[member], j] == rival:
                        break
                else:
                    break
            else:
                found[case] = True
                break
    return found.base.view(bool)
