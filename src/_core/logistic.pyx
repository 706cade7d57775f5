"""The logistic model of a comparison: a margin m is won with chance 1 / (1 + exp(-beta * m))."""

from libc.math cimport INFINITY, fabs, log

import numpy as np


cdef enum:
    CHUNK = 256  # so many factors of at most 2 cannot overflow


cdef inline double decay(double x) noexcept nogil:
    """exp(-x) for x >= 0, within 1e-11. Unlike libm's, it vectorises and is the same everywhere."""
    cdef int _squaring
    x *= 1.0 / 64
    x = 1 + x * (1 + x * (0.5 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120 + x * (1.0 / 720))))))
    for _squaring in range(6):
        x *= x
    return 1 / x


cdef double log_sigmoid_sum(const double* margins, Py_ssize_t count, double beta) noexcept nogil:
    # log sigmoid(z) = min(z, 0) - log(1 + exp(-|z|)), and one logarithm serves a whole product.
    cdef double factors[256]
    cdef double total = 0, product, losses
    cdef Py_ssize_t i, size
    while count > 0:
        size, product, losses = min(count, <Py_ssize_t>CHUNK), 1, 0
        for i in range(size):
            factors[i] = 1 + decay(fabs(beta * margins[i]))
        for i in range(size):
            product *= factors[i]
            losses += margins[i] - fabs(margins[i])
        total += beta * losses / 2 - log(product)
        margins += size
        count -= size
    return total


def log_sigmoid_sums(const double[:, ::1] margins not None):
    """The log-likelihood of each row of margins, which already include beta."""
    cdef double[::1] sums = np.zeros(margins.shape[0])
    cdef Py_ssize_t row
    for row in range(margins.shape[0] if margins.shape[1] else 0):
        sums[row] = log_sigmoid_sum(&margins[row, 0], margins.shape[1], 1)
    return sums.base


cdef inline double entropy(double chance) noexcept nogil:
    if not 0 < chance < 1:
        return 0
    return -chance * log(chance) - (1 - chance) * log(1 - chance)


def most_informative(const double[:, ::1] distances not None, double beta):
    """The two columns whose comparison tells most about which row is the ideal."""
    cdef Py_ssize_t first, second, row, count = distances.shape[0]
    cdef double z, odds, upset, chances, noise, gain, most = -INFINITY
    cdef (Py_ssize_t, Py_ssize_t) pair = (0, 1)
    for first in range(distances.shape[1]):
        for second in range(first + 1, distances.shape[1]):
            chances = noise = 0
            for row in range(count):
                z = beta * (distances[row, second] - distances[row, first])
                odds = decay(fabs(z))
                upset = odds / (1 + odds)
                chances += 0.5 + (0.5 - upset) * ((z > 0) - (z < 0))
                noise += log(1 + odds) + fabs(z) * upset
            gain = entropy(chances / count) - noise / count
            if gain > most:
                most, pair = gain, (first, second)
    return pair
