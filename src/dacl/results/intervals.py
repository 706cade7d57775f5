"""Prediction intervals by conformal prediction (Papadopoulos and others 2002).

Each held-out error is divided by a guess at its size, which grows with how much the voters disagree
and how far away they are. That guess is ours. A quantile of the ratios then scales a new guess.
"""

import math
from collections.abc import Hashable
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from dacl.arrays import Floats

MOST_SCORES = 2000
LEAST_REACH = 1e-4
LARGEST = 1e308  # Errors and guesses stop here, so that their ratios are numbers.


def checked_coverage(coverage: float) -> float:
    is_number = type(coverage) is float or isinstance(coverage, Real)  # The first test is quicker.
    if not is_number or not 0 < coverage < 1:
        raise ValueError(f"coverage must be between 0 and 1, such as 0.9, not {coverage!r}")
    return float(coverage)


class Calibration(NamedTuple):
    """How large the errors on held-out cases were.

    Attributes:
        scores: Each error over the guess at its size, rising.
        error: Their mean size.
        reach: The mean distance of their voters.
        floor: No interval goes below this: 0 if no solution was negative.
        often_blank: The attributes that many of those cases lacked.
        drift: What is added to a guess, because the query lies beyond those cases in time.
    """

    scores: Floats
    error: float
    reach: float
    floor: float
    often_blank: tuple[Hashable, ...] = ()
    drift: float = 0.0

    @classmethod
    def of(cls, solutions: Floats, values: Floats, spreads: Floats, reaches: Floats) -> Self:
        errors = np.minimum(np.abs(values / 2 - solutions / 2)[:MOST_SCORES], LARGEST / 2) * 2
        if not len(errors):
            return cls(errors, 0.0, 1.0, -math.inf)
        # One wild solution would make a plain mean of the errors a guess at nothing.
        error = float((np.minimum(errors, np.quantile(errors, 0.99)) / len(errors)).sum())
        floor = 0.0 if solutions.min() >= 0 else -math.inf
        usual = cls(errors, error or float(errors.max()), float(reaches.mean()), floor)
        guesses = usual.guess(spreads[:MOST_SCORES], reaches[:MOST_SCORES])
        with np.errstate(over="ignore"):
            return usual._replace(scores=np.sort(errors / np.where(errors > 0, guesses, 1)))

    def guess(self, spread: Floats | float, reach: Floats | float) -> Floats:
        farness = reach / max(self.reach, LEAST_REACH)
        with np.errstate(over="ignore"):
            spread = np.hypot(spread, self.drift)
            return np.minimum(np.hypot(spread, self.error * ((1 + farness) / 3)), LARGEST)

    def score(self, coverage: float) -> float:
        """That quantile of the scores. It is infinite if they are too few to tell."""
        rank = math.ceil(coverage * (len(self.scores) + 1) - 1e-9)
        return math.inf if rank > len(self.scores) else float(self.scores[max(rank, 1) - 1])

    def interval(
        self, value: Floats | float, spread: Floats | float, reach: Floats | float, coverage: float
    ) -> tuple[Floats, Floats]:
        """It has no ends if there were too few errors to tell that quantile."""
        score = self.score(coverage)
        if score == math.inf:
            return np.subtract(value, math.inf), np.add(value, math.inf)
        with np.errstate(over="ignore"):
            half = score * self.guess(spread, reach)
            floor = np.where(value >= self.floor, self.floor, -math.inf)
            return np.maximum(value - half, floor), value + half

    def one_interval(
        self, value: float, spread: float, reach: float, coverage: float
    ) -> tuple[float, float]:
        """The same to the last bit for one query, where numpy would take longer than the search."""
        score = self.score(coverage)
        if score == math.inf:
            return value - math.inf, value + math.inf
        farness = reach / max(self.reach, LEAST_REACH)
        half = score * hypot(hypot(spread, self.drift), self.error * ((1 + farness) / 3))
        return max(value - half, self.floor if value >= self.floor else -math.inf), value + half


def hypot(a: float, b: float) -> float:
    """At most `LARGEST`. A complex number's size rounds as numpy's does, unlike `math.hypot`."""
    return LARGEST if a > LARGEST or b > LARGEST else min(abs(complex(a, b)), LARGEST)
