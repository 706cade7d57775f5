"""A library's solved cases, as evaluation and tuning see them while they hold its lock."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.case_base import CaseBase
from dacl._core.learning.held_out import HeldOut
from dacl.learning.triplets import Floats

Rows: TypeAlias = NDArray[np.integer[Any]]


class Solved:
    """`rows` are the cases that can be predicted, in random order. `solutions` goes by row."""

    def __init__(
        self, engine: CaseBase, random: np.random.Generator, workers: int, weights: Any = None
    ) -> None:
        self.held_out, self.random = HeldOut(engine, workers), random
        self.solutions = self.held_out.solutions()
        target = engine.schema.target
        assert target is not None  # Without a target, `solutions()` has raised.
        usable = ~np.isnan(self.solutions) & self.held_out.askable(weights)
        self.rows: Rows = random.permutation(np.flatnonzero(usable))
        if len(self.rows) < 2:
            raise ValueError(
                f"at least 2 cases need a value of {target.name!r} and of a weighted attribute, "
                f"but there are {len(self.rows)}"
            )
        self.voting = engine.schema.task == "classification"
        # Errors are measured in this unit, so that their squares neither overflow nor vanish.
        self.unit = 1.0 if self.voting else float(np.nanmax(np.abs(self.solutions))) or 1.0

    def classes(self, rows: Rows) -> Rows:
        """Number the classes by first appearance, since their codes can change with a load."""
        codes = self.solutions[rows].astype(np.intp)
        first = np.full(codes.max() + 1, len(rows))
        np.minimum.at(first, codes, np.arange(len(rows)))
        numbers: Rows = first.argsort().argsort()[codes]
        return numbers

    def folds(self, count: int) -> list[Rows]:
        """The rows in `count` parts, each with its share of every class, and in random order."""
        places = np.arange(len(self.rows))
        if self.voting:
            places = self.classes(self.rows).argsort(kind="stable")
        return [self.rows[np.sort(places[part::count])] for part in range(count)]

    def losses(self, rows: Rows, predictions: Floats) -> Floats:
        """For a column of predictions or several: 1 for a wrong class, or the absolute error."""
        truth = self.solutions[rows, None]
        if self.voting:
            return np.asarray(predictions != truth, np.float64)
        errors: Floats = np.abs(predictions / self.unit - truth / self.unit)
        return errors
