"""How learned effects stand to the cases that a library holds now. All these rules are ours.

Effects keep marks of the cases that they were learned from, and the slope of those cases' solutions
on them. The marks tell whether a library has those cases. A change in the slope tells that the
solutions have been converted, inflated or replaced.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.adaptation import Adaptation
from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.ranges import fences_for
from dacl._core.learning.held_out import HeldOut
from dacl.arrays import Floats, Rows
from dacl.reuse.effects import Effects

MARKS = 64
MOST_MARKED = 50_000  # Effects fit so many cases hardly better than they fit new ones.
LEAST_MARKS_FOUND = 0.25
SAMPLE, FEWEST_CASES, NEIGHBOURS = 512, 12, 5
STANDARD_ERRORS = 5
LEAST_FACTOR, LEAST_SHIFT = 0.1, 0.5  # A shift is measured in the spread of the premiums.
MOST_FOR_CLASSES = 0.5  # Their effects have no unit. They go once the slope is below this share.


class Fit:
    """The caller holds the lock.

    Args:
        engine: The cases.
        effects: The effects.
        bound: The same, as a predictor of those cases has them.
    """

    def __init__(self, engine: CaseBase, effects: Effects, bound: Adaptation | None) -> None:
        assert engine.schema.target is not None
        self.effects, self.bound, self.held_out = effects, bound, HeldOut(engine)
        self.solutions = self.held_out.cells(engine.schema.target)
        self.rows = np.flatnonzero(~np.isnan(self.solutions))

    def marks(self) -> NDArray[np.uint64]:
        """A hash of each case's premium, rising. It depends on no order and no category's code."""
        rows = self.rows if len(self.rows) <= MOST_MARKED else self.rows[:0]
        worth, truth = self.held_out.worth(self.bound, rows)
        premiums = ((truth / 2 - worth / 2) * np.arange(1, worth.shape[1] + 1)).sum(axis=1)
        # The last bits may differ on another processor.
        bits = premiums.view(np.uint64) >> np.uint64(16)
        return np.unique(bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(16))

    def is_to_these_cases(self) -> bool:
        marks = np.array(self.effects.marks, np.uint64)
        return bool(len(marks) and np.isin(marks, self.marks()).mean() >= LEAST_MARKS_FOUND)

    def noted(self) -> Effects:
        """The effects, as they were just learned from these cases."""
        slope = slope_of(*self.held_out.worth(self.bound, self.sample()))[0]
        return replace(self.effects, slope=slope, marks=tuple(self.marks()[:MARKS].tolist()))

    def sample(self) -> Rows:
        """Some solved cases from all periods, but none with a wild solution."""
        rows = self.rows[:: 1 + len(self.rows) // SAMPLE]
        if self.effects.classes or not len(rows):
            return rows
        low, high = fences_for(self.solutions[rows])
        return rows[(low <= self.solutions[rows]) & (self.solutions[rows] <= high)]

    def followed(self) -> Effects:
        """The effects in the unit and at the level of the solutions, if those clearly changed."""
        effects, rows = self.effects, self.sample()
        if len(rows) < FEWEST_CASES or effects.slope <= 0:
            return effects
        worth, truth = self.held_out.worth(self.bound, rows)
        factor, error = (each / effects.slope for each in slope_of(worth, truth))
        if effects.classes:
            if factor > MOST_FOR_CLASSES or not is_clear(factor, error):
                return effects
            return replace(scaled(effects, 0, 0), trust=1.0)
        factor = self.among_neighbours(rows, factor) if is_clear(factor, error) else 1.0
        premiums = truth[:, 0] - factor * (worth[:, 0] + effects.baseline[0])
        unit = float(np.abs(premiums).max()) or 1.0
        shift, spread = float((premiums / unit).mean()), float((premiums / unit).std())
        least = spread * max(LEAST_SHIFT, STANDARD_ERRORS / math.sqrt(len(rows)))
        if factor == 1 and abs(shift) <= least:
            return effects
        return scaled(effects, factor, shift * unit)

    def among_neighbours(self, rows: Rows, factor: float) -> float:
        """A trend changes the slope over all cases too, but not between a case and its voters."""
        voters = self.held_out.poll(rows, NEIGHBOURS).rows
        asked, voters = np.repeat(rows, voters.shape[1]), voters.ravel()
        is_fair = (voters >= 0) & (self.solutions[voters] >= self.solutions[rows].min())
        is_fair &= self.solutions[voters] <= self.solutions[rows].max()
        gaps = self.held_out.worth(self.bound, asked[is_fair])
        gaps -= self.held_out.worth(self.bound, voters[is_fair])
        local, error = slope_of(*gaps)
        if abs(local - 1) >= abs(factor - 1) or abs(local - factor) <= STANDARD_ERRORS * error:
            return factor
        return local if is_clear(local, error) else 1.0


def is_clear(factor: float, error: float) -> bool:
    """Whether a factor with this standard error is far from 1."""
    return abs(factor - 1) > max(LEAST_FACTOR, STANDARD_ERRORS * error)


def slope_of(worth: Floats, truth: Floats) -> tuple[float, float]:
    """That of a least squares line, and White's standard error, which allows for unequal noise."""
    if len(worth) < FEWEST_CASES or not np.ptp(worth, axis=0).any():
        return 0.0, math.inf
    # In these units, squares neither overflow nor vanish.
    across, up = float(np.abs(worth).max()), float(np.abs(truth).max()) or 1.0
    x, y = worth / across, truth / up
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    size = float(np.vdot(x, x))
    slope = float(np.vdot(x, y)) / size
    error = float(np.linalg.norm((x * (y - slope * x)).sum(axis=1))) / size
    return slope * up / across, error * up / across


def scaled(effects: Effects, factor: float, shift: float) -> Effects:
    return replace(
        effects,
        effects=tuple(
            replace(each, amounts=tuple(factor * amount for amount in each.amounts))
            for each in effects.effects
        ),
        baseline=tuple(factor * each + shift for each in effects.baseline),
        usual_premium=abs(factor) * effects.usual_premium,
        optimism=abs(factor) * effects.optimism,
        marks=(),
    )
