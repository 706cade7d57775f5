"""The logistic model of a comparison: a margin m is won with chance 1 / (1 + exp(-beta * m))."""

from libc.math cimport fabs, log

import numpy as np

from dacl._core.simd.clones cimport wide_void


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


cdef wide_void multiply_in(
    const double* margins, Py_ssize_t lanes, double beta, int doublings, double* products,
    double* losses,
) noexcept nogil:
    cdef double odds[BLOCK]
    cdef Py_ssize_t i
    cdef int _doubling
    for i in range(lanes):
        odds[i] = decay(fabs(beta * margins[i]))
        products[i] *= 1 + odds[i]
        losses[i] += (margins[i] - fabs(margins[i])) / 2
    for _doubling in range(doublings):
        products += BLOCK
        for i in range(lanes):
            # Adding 1 rounds tiny odds to 0 before they reach the slow subnormal range.
            odds[i] = (odds[i] * odds[i] + 1) - 1
            products[i] *= 1 + odds[i]


cdef void add_log_sigmoids(
    const double* margins, Py_ssize_t count, Py_ssize_t stride, Py_ssize_t lanes, double beta,
    int doublings, double* sums,
) noexcept nogil:
    """Add the log-likelihood of `count` rows of margins to `sums`, by lane and doubling of beta."""
    # log sigmoid(z) = min(z, 0) - log(1 + exp(-|z|)), and one logarithm serves a whole product.
    cdef double products[MOST_DOUBLINGS + 1][BLOCK]
    cdef double losses[BLOCK]
    cdef Py_ssize_t chunk, row, i
    cdef int doubling
    for chunk in range((count + CHUNK - 1) // CHUNK):
        for doubling in range(doublings + 1):
            for i in range(lanes):
                products[doubling][i], losses[i] = 1, 0
        for row in range(chunk * CHUNK, min(count, (chunk + 1) * CHUNK)):
            multiply_in(margins + row * stride, lanes, beta, doublings, products[0], losses)
        for i in range(lanes):
            for doubling in range(doublings + 1):
                sums[i * (doublings + 1) + doubling] += (
                    (1 << doubling) * beta * losses[i] - log(products[doubling][i])
                )


def log_sigmoid_sums(const double[:, ::1] margins not None):
    """The log-likelihood of each column of margins, which already include beta."""
    cdef Py_ssize_t first, count = margins.shape[0], width = margins.shape[1]
    cdef double[::1] sums = np.zeros(width)
    if count == 0:
        return sums.base
    for first in range(0, width, BLOCK):
        add_log_sigmoids(
            &margins[0, first], count, width, min(width - first, <Py_ssize_t>BLOCK), 1, 0, &sums[first]
        )
    return sums.base


cdef inline double entropy(double chance) noexcept nogil:
    if not 0 < chance < 1:
        return 0
    return -chance * log(chance) - (1 - chance) * log(1 - chance)


def information_gains(const double[:, ::1] distances not None, double beta):
    """Above the diagonal, how much comparing each two columns tells about which row is the ideal."""
    cdef Py_ssize_t first, second, row, count = distances.shape[0]
    cdef double z, odds, upset, chances, noise
    cdef double[:, ::1] gains = np.zeros((distances.shape[1], distances.shape[1]))
    for first in range(distances.shape[1]):
        for second in range(first + 1, distances.shape[1]):
            chances = noise = 0
            for row in range(count):
                z = beta * (distances[row, second] - distances[row, first])
                odds = decay(fabs(z))
                upset = odds / (1 + odds)
                chances += 0.5 + (0.5 - upset) * ((z > 0) - (z < 0))
                noise += log(1 + odds) + fabs(z) * upset
            gains[first, second] = entropy(chances / count) - noise / count
    return gains.base
