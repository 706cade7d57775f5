"""Weights under which a soft vote of each case's near neighbours predicts it best.

This follows neighbourhood components analysis (Goldberger and others 2004) and, for numbers,
metric learning for kernel regression (Weinberger and Tesauro 2007). The kernel is ours: a power of
the distance, which like the library's own vote behaves alike in dense and in sparse regions.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl.learning.minimise import minimise
from dacl.learning.triplets import Floats

Narrow: TypeAlias = NDArray[np.float32]

POWER = 8.0  # the kernel's exponent is learned too, and drawn toward this
POWER_PULL = 0.05  # for each anchor
OFFSET = 0.1  # in mean distances to a neighbour; keeps duplicates from taking the whole vote
DOUBT = 0.05  # added to the right class's share, which limits what a mislabelled case can cost
PULL, PULL_BEND = 1.2, 0.3  # toward the prior: quadratic within the bend, and linear beyond
ORDER_PULL = 1.0  # for each anchor
MOST_STEPS = 20


@dataclass
class Neighbourhoods:
    features: Narrow  # by anchor, neighbour and attribute
    outcomes: Narrow  # by anchor and neighbour: 1 for the same class, or the solutions' difference
    voting: bool
    prior: Floats  # log-weights
    order: NDArray[np.intp]

    def best_weights(self, start: Floats) -> Floats:
        """Improve on some weights. The result sums to 1."""
        spread = float(np.mean(self.features.mean(axis=(0, 1)) @ start))
        if spread < 1e-20:
            return start
        point = np.append(np.log(start / spread), np.log(POWER))
        logs = minimise(self.loss, point, MOST_STEPS, 2e-4 * len(self.outcomes))[:-1]
        weights: Floats = np.exp(logs - np.logaddexp.reduce(logs))
        return weights

    def loss(self, point: Floats) -> tuple[float, Floats]:
        """The loss and its gradient, at the logarithms of the weights and of the power."""
        anchors, count, size = self.features.shape
        flat = self.features.reshape(-1, size)
        weights, power = np.exp(point[:-1].clip(max=60)), float(np.exp(point[-1]))
        distances = (flat @ weights.astype(np.float32)).reshape(anchors, count) + OFFSET
        logs = np.log(distances)
        shares = logs.min(axis=1, keepdims=True) - logs
        shares *= power
        # Below e^-30 a share counts for nothing, and subnormal numbers are slow.
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
        totals = np.einsum("ij->i", shares)
        votes = np.einsum("ij,ij->i", shares, self.outcomes) / totals
        value, slopes = self.misfit(votes)
        shares *= self.outcomes - votes[:, None]
        shares *= (slopes * -power / totals)[:, None]
        by_power = shares.ravel() @ logs.ravel()
        shares /= distances
        gradient = np.append((shares.ravel() @ flat) * weights, by_power)
        return value + self.penalty(point, gradient), gradient

    def misfit(self, votes: Narrow) -> tuple[float, Narrow]:
        """A negative log-likelihood, and its slope in each anchor's vote."""
        if self.voting:
            return -float(np.log(votes + DOUBT).sum(dtype=np.float64)), -1 / (votes + DOUBT)
        variance = float(np.square(votes).mean(dtype=np.float64)) + 1e-6
        return len(votes) / 2 * float(np.log(variance)), votes / variance

    def penalty(self, point: Floats, gradient: Floats) -> float:
        """What the pulls cost. Their slopes are added to `gradient`."""
        anchors = len(self.outcomes)
        away = point[:-1] - self.prior
        away -= away.sum() / len(away)
        lengths = np.hypot(away, PULL_BEND)
        slopes = PULL * away / lengths
        gradient[:-1] += slopes - slopes.sum() / len(away)
        excess = point[-1] - np.log(POWER)
        gradient[-1] += 2 * POWER_PULL * anchors * excess
        value = PULL * lengths.sum() + POWER_PULL * anchors * excess**2
        if len(self.order):
            breaches = np.maximum(point[self.order[:, 1]] - point[self.order[:, 0]], 0)
            np.add.at(gradient, self.order, np.outer(2 * ORDER_PULL * anchors * breaches, [-1, 1]))
            value += ORDER_PULL * anchors * breaches @ breaches
        return float(value)
