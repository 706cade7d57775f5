"""A solution with its evidence: the voters, their adjustments, and how sure it is."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Self

import numpy as np

from dacl.results.as_json import plain
from dacl.results.display import Tabular, unused_name
from dacl.results.intervals import Calibration, Floats, checked_coverage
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
        return {"adjustments": [plain(line._asdict()) for line in self]}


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
        low, high = self._calibrated().interval(
            self.value, evidence.spread, evidence.reach, coverage
        )
        return float(low), float(high)

    @property
    def weights(self) -> Floats:
        """The share of the vote that each of the matches has."""
        return np.array(self._evidence.weights)

    @property
    def adjustments(self) -> Adjustments:
        """The way from the matches' solutions to the value, as a valuer's grid."""
        _, _, weights, solutions, amounts, rest, _, _ = self._evidence
        count = len(self.probabilities or weights)
        rows = np.reshape(list(amounts.values()), (len(amounts), count)).T.tolist()
        by_attribute = [dict(zip(amounts, row, strict=True)) for row in rows]
        if self.probabilities:
            votes = dict.fromkeys(self.probabilities, 0.0)
            for solution, weight in zip(solutions, weights, strict=True):
                votes[solution] = min(1.0, votes[solution] + weight)
            columns = votes, votes.values(), by_attribute, self.probabilities.values()
            return Adjustments(map(ClassAdjustment, *columns))
        premiums = [0.0] * count if rest is None else rest.tolist()
        lines = zip(
            self.matches.ids.tolist(), weights, solutions, by_attribute, premiums, strict=False
        )
        return Adjustments(
            Adjustment(*line, line[2] + sum(line[3].values()) + line[4]) for line in lines
        )

    def as_dict(self, coverage: float = 0.9) -> dict[str, Any]:
        """Give the prediction in the types of JSON, as `Matches.as_dict` does.

        Args:
            coverage: That of the interval.

        Returns:
            The "value", the "probabilities" by each class as text, the "interval" or None if it has
            no ends, and the lists of "adjustments" and "matches".
        """
        interval = None if self.probabilities else self.interval(coverage)
        solution = {
            "value": plain(self.value),
            "probabilities": plain(self.probabilities),
            "interval": list(interval) if interval and np.isfinite(interval).all() else None,
        }
        return solution | self.adjustments.as_dict() | self.matches.as_dict()


# These two serve a library that predicts through another, which holds only some of its cases.


def estimate_of(prediction: Prediction) -> tuple[float, float, float]:
    """The value, spread and reach that a `Calibration` takes, with NaN for no value."""
    evidence = prediction._evidence
    return np.nan if evidence.value is None else evidence.value, evidence.spread, evidence.reach


def recalibrated(prediction: Prediction, calibrate: Callable[[], Calibration]) -> Prediction:
    """The same prediction, whose intervals come from the calibration that a function gives."""
    return Prediction._of(prediction._evidence, prediction.matches, calibrate)
