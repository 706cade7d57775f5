"""Two ways to find u >= 0 with a wide margin u.t on each row t of a matrix of triplets.

Each row (i, j) of `order` also demands u[i] >= u[j]. dacl.learning.triplets checks the arguments.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t

import numpy as np


cdef enum:
    MOST_PASSES = 1000


cdef int check(const double[:, ::1] triplets, const Py_ssize_t[:, ::1] order) except -1:
    cdef Py_ssize_t pair, side
    if order.shape[1] != 2 or triplets.shape[0] == 0 or triplets.shape[1] == 0:
        raise ValueError("there must be triplets, and the order must be pairs")
    for pair in range(order.shape[0]):
        for side in range(2):
            if not 0 <= order[pair, side] < triplets.shape[1]:
                raise ValueError(f"the order names no attribute by {order[pair, side]}")
    return 0


cdef inline double margin(const double* u, const double* t, Py_ssize_t width) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(width):
        total += max(u[i], 0.0) * t[i]
    return total


cdef inline void level(double* u, const Py_ssize_t[:, ::1] order, double* moved) noexcept nogil:
    """One sweep of Hildreth's projection. `moved` holds what each pair has shifted so far."""
    cdef Py_ssize_t pair
    cdef double shift
    for pair in range(order.shape[0]):
        shift = max((u[order[pair, 1]] - u[order[pair, 0]]) / 2, -moved[pair])
        moved[pair] += shift
        u[order[pair, 0]] += shift
        u[order[pair, 1]] -= shift


def perceptron_steps(
    const double[:, ::1] triplets not None, const Py_ssize_t[:, ::1] order not None,
    double softness, double reach, double[::1] u not None, double[::1] counts not None,
    Py_ssize_t steps,
):
    """SoftDoubleMaxMinOver: learn the worst triplet, and unlearn the best if it is far ahead."""
    cdef Py_ssize_t size = triplets.shape[0], width = triplets.shape[1], step, n, i, worst, best
    cdef double[::1] moved = np.zeros(order.shape[0] + 1)
    cdef double[:, ::1] columns = np.ascontiguousarray(np.transpose(triplets))
    cdef double[::1] margins = np.empty(size)
    cdef double least, most, weight
    cdef bint swap
    check(triplets, order)
    if u.shape[0] != width or counts.shape[0] != size:
        raise ValueError("the perceptron's state does not fit its triplets")
    for step in range(steps):
        if step & 63 == 63:
            PyErr_CheckSignals()
        for n in range(size):
            margins[n] = softness * counts[n]
        for i in range(width):
            weight = u[i]
            if weight != 0:
                for n in range(size):
                    margins[n] += weight * columns[i, n]
        least, most, worst, best = INFINITY, -INFINITY, 0, 0
        for n in range(size):
            if margins[n] < least:
                least, worst = margins[n], n
            if margins[n] > most and counts[n] > 0:
                most, best = margins[n], n
        swap = most - least > reach
        counts[worst] += 1 + swap
        counts[best] -= swap
        for i in range(width):
            u[i] += (1 + swap) * triplets[worst, i] - swap * triplets[best, i]
        moved[:] = 0
        level(&u[0], order, &moved[0])
        for i in range(width):
            u[i] = max(u[i], 0.0)


def least_squared_hinge(
    const double[:, ::1] triplets not None, const Py_ssize_t[:, ::1] order not None, double softness
):
    """Minimise softness * |u|^2 + sum max(0, 1 - u.t)^2, by coordinate ascent on the dual."""
    cdef Py_ssize_t size = triplets.shape[0], width = triplets.shape[1], turn, n, i
    cdef double[::1] u = np.zeros(width), duals = np.zeros(size)
    cdef double[::1] moved = np.zeros(order.shape[0] + 1)
    cdef double[::1] rates = 1 / (np.square(triplets).sum(axis=1) + softness)
    cdef Py_ssize_t[::1] turns = np.arange(size, dtype=np.intp)
    cdef uint64_t random = 1
    cdef double change, largest
    check(triplets, order)
    for _ in range(MOST_PASSES):
        PyErr_CheckSignals()
        largest = 0
        for turn in range(size):
            # Shuffling takes tens of passes where a fixed order takes hundreds.
            random = random * 6364136223846793005ULL + 1442695040888963407ULL
            i = turn + <Py_ssize_t>((random >> 33) % <uint64_t>(size - turn))
            n = turns[i]
            turns[i], turns[turn] = turns[turn], n
            change = 1 - margin(&u[0], &triplets[n, 0], width) - softness * duals[n]
            change = max(change * rates[n], -duals[n])
            if change == 0:
                continue
            duals[n] += change
            largest = max(largest, fabs(change))
            for i in range(width):
                u[i] += change * triplets[n, i]
            level(&u[0], order, &moved[0])
        if largest * softness < 1e-5:
            break
    return np.maximum(u, 0)
