"""A solution with its evidence: the voters, their adjustments, and how sure it is."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from dacl.arrays import Floats
from dacl.results.as_json import plain, plain_by_column
from dacl.results.display import Tabular, unused_name
from dacl.results.intervals import Calibration, checked_coverage
from dacl.results.matches import Matches


class Evidence(NamedTuple):
    """What the core gives. `by_attribute` and `rest` go by voter, or for classes by class."""

    value: Any
    probabilities: dict[Any, float]
    weights: list[float]
    solutions: list[Any]
    by_attribute: dict[Any, Floats]
    rest: Floats | None
    spread: float
    reach: float


class Adjustment(NamedTuple):
    """One line of a valuer's grid. Its solution, adjustments and premium add up to `adjusted`.

    Attributes:
        id: The id of the case.
        weight: Its share of the vote.
        solution: Its own solution.
        by_attribute: What is added for the difference in each attribute, in the target's units.
        premium: What is taken back of the part of its solution that its attributes do not explain.
        adjusted: Its answer to the query. The estimate is the weighted mean of these.
    """

    id: Any
    weight: float
    solution: float
    by_attribute: dict[Any, float]
    premium: float
    adjusted: float


class ClassAdjustment(NamedTuple):
    """How one class came by its probability.

    Attributes:
        solution: The class.
        vote: The share of the vote that its cases have.
        by_attribute: What each of the query's values adds to its log-odds.
        probability: The result.
    """

    solution: Any
    vote: float
    by_attribute: dict[Any, float]
    probability: float


class Adjustments(Tabular, list[Any]):
    """A list with an `Adjustment` for each voter, or a `ClassAdjustment` for each class.

    It prints as a table, with a column for each attribute that adjusts any of them.
    """

    _columns: tuple[Hashable, ...] = ()  # those of the matches, which need not all adjust

    def to_columns(self) -> dict[Hashable, list[Any]]:
        """Give the grid as a dict of lists."""
        names = [
            n
            for n in (self[0].by_attribute if self else ())
            if any(line.by_attribute[n] for line in self)
        ]
        table: dict[Hashable, list[Any]] = {}
        for field in self[0]._fields if self else ():
            if field == "by_attribute":
                table |= {name: [line.by_attribute[name] for line in self] for name in names}
            elif field != "premium" or any(line.premium for line in self):
                table[unused_name(field, names)] = [getattr(line, field) for line in self]
        return table

    def as_dict(self) -> dict[str, Any]:
        """Give the grid in the types of JSON, as `Matches.as_dict` does.

        Returns:
            Under "adjustments", a list with a dict of the fields of each line.
        """
        return {"adjustments": plain_grid(self, self._columns)}


def plain_grid(
    lines: Sequence[tuple[Any, ...]], columns: Iterable[Hashable]
) -> list[dict[str, Any]]:
    """Lines with the fields of either kind of adjustment, as JSON holds them."""
    if not lines or len(lines[0]) == len(ClassAdjustment._fields):
        amounts = plain_by_column([line[2] for line in lines], columns)
        return [
            {"solution": plain(name), "vote": vote, "by_attribute": each, "probability": plain(p)}
            for (name, vote, _, p), each in zip(lines, amounts, strict=True)
        ]
    grid, amounts = [], plain_by_column([line[3] for line in lines], columns)
    for (case_id, weight, solution, _, premium, adjusted), each in zip(lines, amounts, strict=True):
        line = {
            "id": plain(case_id),
            "weight": weight,
            "solution": solution,
            "by_attribute": each,
            "premium": premium,
            "adjusted": adjusted,
        }
        # A sum is finite only if all its parts are, and then none needs converting.
        grid.append(line if math.isfinite(weight + adjusted) else plain(line))
    return grid


class Solution(NamedTuple):
    value: Any
    probabilities: dict[Any, float]
    matches: Matches


class Prediction(Solution):
    """A solution with its evidence, as `reuse` gives it. It unpacks into these three.

    Attributes:
        value: The solution, or None if no case that passes the filters has one.
        probabilities: That of each class, the likeliest first. It is empty for a numeric target.
        matches: The cases that the solution came from.
    """

    _evidence = Evidence(None, {}, [], [], {}, None, 0.0, 0.0)
    _calibration: Calibration | Callable[[], Calibration] = Calibration.of(*np.empty((4, 0)))

    @classmethod
    def _of(
        cls, evidence: Evidence, matches: Matches, calibrate: Callable[[], Calibration]
    ) -> Self:
        prediction = cls(evidence.value, evidence.probabilities, matches)
        prediction._evidence, prediction._calibration = evidence, calibrate
        return prediction

    def _calibrated(self) -> Calibration:
        """The library is asked only now, since that may take it some milliseconds."""
        if not isinstance(self._calibration, Calibration):
            self._calibration = self._calibration()
        return self._calibration

    def __getstate__(self) -> dict[str, Any]:
        has_interval = self.value is not None and not self.probabilities
        return {"_evidence": self._evidence} | (
            {"_calibration": self._calibrated()} if has_interval else {}
        )

    def interval(self, coverage: float = 0.9) -> tuple[float, float] | None:
        """Give the (low, high) that holds the true number for this share of queries.

        It is wider where the voters are far or disagree, and infinite if the library has too few
        cases to tell: under 9 for a coverage of 0.9. With no value there is none.

        Args:
            coverage: The share, between 0 and 1.
        """
        coverage, evidence = checked_coverage(coverage), self._evidence
        if self.probabilities:
            raise ValueError("a class has probabilities, and no interval")
        if self.value is None:
            return None
        return self._calibrated().one_interval(
            self.value, evidence.spread, evidence.reach, coverage
        )

    @property
    def weights(self) -> Floats:
        """The share of the vote that each of the matches has."""
        return np.array(self._evidence.weights)

    @property
    def adjustments(self) -> Adjustments:
        """The way from the matches' solutions to the value, as a valuer's grid."""
        kind: Any = ClassAdjustment if self.probabilities else Adjustment
        grid = Adjustments(map(kind._make, self._lines()))
        grid._columns = tuple(dict.fromkeys(self.matches._columns()))
        return grid

    def _lines(self) -> list[tuple[Any, ...]]:
        """The fields of each adjustment."""
        _, _, weights, solutions, amounts, rest, _, _ = self._evidence
        by_attribute: list[dict[Any, float]] = [{} for _ in self.probabilities or weights]
        for name, column in amounts.items():
            for line, amount in zip(by_attribute, column.tolist(), strict=True):
                line[name] = amount
        if self.probabilities:
            votes = dict.fromkeys(self.probabilities, 0.0)
            for solution, weight in zip(solutions, weights, strict=True):
                votes[solution] = min(1.0, votes[solution] + weight)
            columns = votes, votes.values(), by_attribute, self.probabilities.values()
            return list(zip(*columns, strict=True))
        premiums = [0.0] * len(weights) if rest is None else rest.tolist()
        lines = zip(
            self.matches.ids.tolist(), weights, solutions, by_attribute, premiums, strict=False
        )
        return [
            (case_id, weight, solution, each, premium, solution + sum(each.values()) + premium)
            for case_id, weight, solution, each, premium in lines
        ]

    def as_dict(self, coverage: float = 0.9) -> dict[str, Any]:
        """Give the prediction in the types of JSON, as `Matches.as_dict` does.

        Args:
            coverage: That of the interval.

        Returns:
            The "value", the "probabilities" by each class as text, the "interval" or None if it has
            no ends, and the lists of "adjustments" and "matches".
        """
        interval = None if self.probabilities else self.interval(coverage)
        return {
            "value": plain(self.value),
            "probabilities": plain(self.probabilities),
            "interval": list(interval) if interval and all(map(math.isfinite, interval)) else None,
            "adjustments": plain_grid(self._lines(), self.matches._columns()),
            "matches": self.matches.as_dict()["matches"],
        }


# These two serve a library that predicts through another, which holds only some of its cases.


def estimate_of(prediction: Prediction) -> tuple[float, float, float]:
    """The value, spread and reach that a `Calibration` takes, with NaN for no value."""
    evidence = prediction._evidence
    return np.nan if evidence.value is None else evidence.value, evidence.spread, evidence.reach


def recalibrated(prediction: Prediction, calibrate: Callable[[], Calibration]) -> Prediction:
    """The same prediction, whose intervals come from the calibration that a function gives."""
    return Prediction._of(prediction._evidence, prediction.matches, calibrate)
