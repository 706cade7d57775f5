"""How errors grow as a query lies further beyond the stored cases in time. The rule is ours.

The later cases are predicted from the earlier ones alone, for a few such divisions. What their
errors need beyond the interval for the next case is the drift at that distance. The future may be
like any of those stretches, so a query gets the greatest of their drifts.

So an interval is often wider than need be, and still too narrow if change is faster than ever
before.
"""

from typing import NamedTuple, Self

import numpy as np

from dacl.arrays import Floats
from dacl.learning.cases import Solved
from dacl.learning.evaluation import answers_on
from dacl.learning.reusing import Choice, without
from dacl.results.intervals import LARGEST, Calibration

LATER_SHARES = (1 / 2, 1 / 3, 1 / 6)
SAMPLE = 1000  # of the later cases, for each division
BANDS = 3
COVERAGE = 0.9
STANDARD_ERRORS = 3


def needed(needs: Floats) -> float:
    """The drift that covers enough of some cases, or 0 if chance explains those that lack it."""
    error = np.sqrt(COVERAGE * (1 - COVERAGE) / len(needs))
    if np.mean(needs == 0) >= COVERAGE - STANDARD_ERRORS * error:
        return 0.0
    return float(np.quantile(needs, COVERAGE))


class Horizon(NamedTuple):
    """The drift at some rising distances in time. The first is one step ahead, and has none."""

    distances: Floats
    drifts: Floats

    @classmethod
    def of(cls, cases: Solved, choice: Choice, calibration: Calibration, share: float) -> Self:
        """The cases are kept apart by time, and this share of them is taken for the future."""
        assert cases.time is not None
        times = cases.held_out.cells(cases.time)
        steps, score = np.diff(np.unique(times[cases.rows])), calibration.score(COVERAGE)
        if len(steps) < 2 or not 0 < score < np.inf:
            return cls(np.zeros(1), np.zeros(1))
        later = cases.first(int(share * len(cases.rows)))
        past = without(cases, later, choice)
        answers = answers_on(cases, cases.draw(later, SAMPLE), past, before=times[later[-1]])
        ahead = times[answers.rows] - times[cases.rows[len(later)]]
        errors = answers.misses(cases) / score
        guesses = calibration.guess(*answers.details.T) / cases.unit
        needs = np.sqrt(np.maximum(errors - guesses, 0)) * np.sqrt(errors + guesses) * cases.unit
        distances, drifts = [float(np.median(steps))], [0.0]
        for band in np.array_split(ahead.argsort(kind="stable"), BANDS):
            if len(band) and (middle := float(np.median(ahead[band]))) > distances[-1]:
                distances.append(middle)
                drifts.append(max(drifts[-1], needed(needs[band])))
        return cls(np.array(distances), np.array(drifts))

    def drift(self, ahead: Floats) -> Floats:
        """Past the last distance it goes on rising, as the error does if a trend is missed."""
        distances, drifts = self.distances, self.drifts
        if not drifts[-1]:
            return np.zeros(len(ahead))
        slope = max(
            drifts[-1] / distances[-1], (drifts[-1] - drifts[-2]) / (distances[-1] - distances[-2])
        )
        with np.errstate(over="ignore"):
            beyond = slope * np.maximum(ahead - distances[-1], 0)
            found: Floats = np.minimum(np.interp(ahead, distances, drifts) + beyond, LARGEST)
        return found
