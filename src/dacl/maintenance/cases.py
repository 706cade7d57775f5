"""A library's cases as competence and editing see them: by position, in order of arrival."""

import math

import numpy as np

from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.predictor import Predictor
from dacl._core.learning.case_editing import Subset
from dacl._core.search.distances import tolerance_as_typed
from dacl.attributes.numbers import amount
from dacl.checks import positive_integer

MOST_NEIGHBOURS = 1_000


class Cases:
    """The cases of a library. This is valid only while the library's lock is held.

    Those that are `judged` have a solution, and a value for a weighted attribute. The others take
    no part.
    """

    def __init__(
        self, engine: CaseBase, predictor: Predictor, tolerance: float | None, search: str
    ) -> None:
        target = engine.schema.target
        if target is None:
            raise ValueError(
                "competence is about solutions, and this library has none; name them with target="
            )
        self.target = target.name
        self.tolerance = checked_tolerance(target.name, engine.schema.task, tolerance)
        if self.tolerance:
            sizes = np.abs(engine.cells(None, [target.name])[target.name].values)
            self.tolerance = tolerance_as_typed(self.tolerance, np.fmax.reduce(sizes, initial=0))
        self.subset = Subset(predictor, self.tolerance, search)
        self.ids = engine.arrival_ids()
        self.voting = engine.schema.task != "regression"
        rows = self.subset.rows
        self.solutions = rows[:, target.axis]
        has_value = np.zeros(len(rows), bool)
        self.ends = [
            (rows[:, axis], end) for axis, *ends in engine.schema.range_ends() for end in ends
        ]
        for column in engine.schema.columns:
            values = rows[:, column.axis]
            if column.role == "attribute" and column.attribute is not None:
                has_value |= ~np.isnan(values) & (column.attribute.weight > 0)
        self.is_judged = has_value & ~np.isnan(self.solutions)
        self.judged = np.flatnonzero(self.is_judged)

    def neighbours(self, option: str, count: int) -> int:
        """A checked number of neighbours."""
        count = min(positive_integer(option, count), max(1, len(self.ids)))
        if count > MOST_NEIGHBOURS:
            raise ValueError(f"{option} can be at most {MOST_NEIGHBOURS:,} here")
        return count

    def extremes(self) -> list[int]:
        """The earliest case at each end of each numeric attribute's range."""
        return [int((values == end).argmax()) for values, end in self.ends if math.isfinite(end)]


def checked_tolerance(target: object, task: str | None, tolerance: float | None) -> float:
    if tolerance is None:
        if task == "regression":
            raise ValueError(
                f"{target!r} is numeric: give tolerance=, the largest error that still "
                'counts as solved, or build the library with task="classification"'
            )
        return 0.0
    if task == "classification":
        raise ValueError(f"{target!r} holds classes, to which no tolerance applies")
    return amount("tolerance", tolerance, zero=True)
