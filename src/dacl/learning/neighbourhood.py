"""Weights under which a soft vote of each case's near neighbours predicts it best.

This follows neighbourhood components analysis (Goldberger and others 2004) and, for numbers,
metric learning for kernel regression (Weinberger and Tesauro 2007). The kernel is ours: a power of
the distance, which like the library's own vote behaves alike in dense and in sparse regions.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl.arrays import Floats
from dacl.learning.minimise import minimise

Floats32: TypeAlias = NDArray[np.float32]

# The kernel's exponent is learned too. It starts here, and is penalised for moving away.
KERNEL_EXPONENT = 8.0
# This is added to each distance, in units of the mean distance to a neighbour, so that a duplicate
# does not take the whole vote.
DISTANCE_OFFSET = 0.1
# This is added to the right class's share of the vote, which limits what a wrong label can cost.
LABEL_NOISE = 0.05
# The log-weights pay a pseudo-Huber penalty for leaving the prior: quadratic within the delta, and
# linear beyond it.
PRIOR_PENALTY = 1.2
HUBER_DELTA = 0.3
# These two are multiplied by the number of anchors, so that more data does not outweigh them.
EXPONENT_PENALTY = 0.05
ORDER_PENALTY = 1.0
MOST_STEPS = 20


@dataclass
class Neighbourhoods:
    """Some cases, the anchors, each with its nearest neighbours.

    Attributes:
        features: The local distances, by anchor, neighbour and attribute.
        outcomes: By anchor and neighbour, 1 for the same class, or the difference of the solutions.
        voting: Whether the solutions are classes.
        prior: The logarithms of the weights that the penalty favours.
        order: Pairs of positions (i, j), where weight i should be at least weight j.
    """

    features: Floats32
    outcomes: Floats32
    voting: bool
    prior: Floats
    order: NDArray[np.intp]

    def best_weights(self, start: Floats) -> Floats:
        """Improve on some weights. The result sums to 1."""
        spread = float(np.mean(self.features.mean(axis=(0, 1)) @ start))
        if spread < 1e-20:
            return start
        point = np.append(np.log(start / spread), np.log(KERNEL_EXPONENT))
        logs = minimise(self.loss, point, MOST_STEPS, 2e-4 * len(self.outcomes))[:-1]
        weights: Floats = np.exp(logs - np.logaddexp.reduce(logs))
        return weights

    def loss(self, point: Floats) -> tuple[float, Floats]:
        """The loss and its gradient, at the logarithms of the weights and of the exponent."""
        anchors, count, size = self.features.shape
        flat = self.features.reshape(-1, size)
        weights, exponent = np.exp(point[:-1].clip(max=60)), float(np.exp(point[-1]))
        distances = (flat @ weights.astype(np.float32)).reshape(anchors, count) + DISTANCE_OFFSET
        logs = np.log(distances)
        shares = logs.min(axis=1, keepdims=True) - logs
        shares *= exponent
        # Below e^-30 a share counts for nothing, and subnormal numbers are slow.
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
        totals = np.einsum("ij->i", shares)
        votes = np.einsum("ij,ij->i", shares, self.outcomes) / totals
        value, slopes = self.negative_log_likelihood(votes)
        shares *= self.outcomes - votes[:, None]
        shares *= (slopes * -exponent / totals)[:, None]
        exponent_slope = shares.ravel() @ logs.ravel()
        shares /= distances
        gradient = np.append((shares.ravel() @ flat) * weights, exponent_slope)
        return value + self.penalty(point, gradient), gradient

    def negative_log_likelihood(self, votes: Floats32) -> tuple[float, Floats32]:
        """The loss of the anchors' votes, and its slope in each of them."""
        if self.voting:
            likelihoods = votes + LABEL_NOISE
            return -float(np.log(likelihoods).sum(dtype=np.float64)), -1 / likelihoods
        variance = float(np.square(votes).mean(dtype=np.float64)) + 1e-6
        return len(votes) / 2 * float(np.log(variance)), votes / variance

    def penalty(self, point: Floats, gradient: Floats) -> float:
        """The sum of the three penalties. Their slopes are added to `gradient`."""
        anchors = len(self.outcomes)
        deviations = point[:-1] - self.prior
        deviations -= deviations.sum() / len(deviations)
        lengths = np.hypot(deviations, HUBER_DELTA)
        slopes = PRIOR_PENALTY * deviations / lengths
        gradient[:-1] += slopes - slopes.sum() / len(deviations)
        excess = point[-1] - np.log(KERNEL_EXPONENT)
        gradient[-1] += 2 * EXPONENT_PENALTY * anchors * excess
        value = PRIOR_PENALTY * lengths.sum() + EXPONENT_PENALTY * anchors * excess**2
        if len(self.order):
            violations = np.maximum(point[self.order[:, 1]] - point[self.order[:, 0]], 0)
            order_slopes = 2 * ORDER_PENALTY * anchors * violations
            np.add.at(gradient, self.order, np.outer(order_slopes, [-1, 1]))
            value += ORDER_PENALTY * anchors * violations @ violations
        return float(value)
