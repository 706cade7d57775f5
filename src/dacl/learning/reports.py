"""What `evaluate` and `tune` give back: a sentence and a table to read, and fields for programs."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from dacl.options import Learner
from dacl.results.display import Tabular, cell_text
from dacl.reuse.voting import Voting
from dacl.tables import Cells


@dataclass(frozen=True, repr=False, eq=False)
class Predictions(Tabular):
    """What was predicted for each held-out case, in order of arrival. It prints as a table.

    Attributes:
        ids: The cases.
        solutions: Their own solutions.
        values: What was predicted for them.
        probabilities: For classes, the probability that their own class was given.
    """

    ids: NDArray[Any]
    solutions: Cells
    values: NDArray[Any]
    probabilities: NDArray[Any] | None

    def __len__(self) -> int:
        return len(self.ids)

    def to_columns(self) -> dict[Hashable, list[Any]]:
        """Give the "id", "solution", "prediction" and any "probability" as a dict of lists."""
        columns: dict[str, Any] = {
            "id": self.ids,
            "solution": self.solutions,
            "prediction": self.values,
            "probability": self.probabilities,
        }
        return {name: column.tolist() for name, column in columns.items() if column is not None}


class Report(Tabular):
    """A result that prints as a sentence and a table."""

    @property
    def summary(self) -> str:
        """The result in words."""
        raise NotImplementedError

    def as_dict(self) -> dict[str, Any]:
        """Give the fields as a dict of plain values, all but the many `predictions`."""
        fields: dict[str, Any] = asdict(replace(self, predictions=None))  # type: ignore[call-overload,type-var]
        del fields["predictions"]
        return fields

    def __repr__(self) -> str:
        return f"{self.summary}\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self.summary)}</p>{super()._repr_html_()}"


@dataclass(frozen=True, repr=False)
class Evaluation(Report):
    """How well cases are predicted from the others, beside always giving the same answer.

    Attributes:
        measure: "accuracy" for classes, or "mean absolute error" for numbers.
        score: The library's score by that measure.
        baseline: The score of always answering the commonest class, or the mean.
        scores: The library's scores by measure: that one, and then "balanced accuracy", "log loss"
            and, up to 100 classes, "AUC"; or "root mean squared error" and "R2".
        baselines: The baseline's scores by the same measures.
        k: How many cases voted.
        folds: The number of folds, or None for leave-one-out.
        cases: How many cases were predicted.
        solved: How many could have been, since they have a solution and a value to be found by.
        groups, time: The columns that kept cases apart, or None.
        predictions: What was predicted for each case.
    """

    measure: str
    score: float
    baseline: float
    scores: dict[str, float]
    baselines: dict[str, float]
    k: int
    folds: int | None
    cases: int
    solved: int
    groups: Hashable | None = None
    time: Hashable | None = None
    predictions: Predictions | None = field(default=None, compare=False)

    @property
    def summary(self) -> str:
        method = "Leave-one-out" if self.folds is None else f"{self.folds}-fold cross-validation"
        sample = f"{self.cases:,} of " if self.cases < self.solved else ""
        answer = "commonest class" if self.measure == "accuracy" else "mean"
        apart = "" if self.groups is None else f", from other values of {self.groups!r}"
        apart += "" if self.time is None else f", from earlier values of {self.time!r}"
        return (
            f"{method} on {sample}{self.solved:,} cases{apart}, k={self.k}. "
            f"The baseline always answers the {answer}."
        )

    def to_columns(self) -> dict[Hashable, list[Any]]:
        """Give each measure with its score and its baseline, as a dict of lists."""
        return {
            "measure": list(self.scores),
            "score": list(self.scores.values()),
            "baseline": list(self.baselines.values()),
        }


@dataclass(frozen=True, repr=False)
class Tuning(Report):
    """What `tune` chose, and what learning gained on cases or judgements that it had not seen.

    Attributes:
        method: The learner that was used.
        weights: The weight of each attribute, as the library now has them.
        k: The library's k, as it now is.
        voting: Its vote, as it now is.
        adapted: Whether it now adapts by learned effects.
        previous_weights: The weights before tuning.
        previous_k: The k before tuning.
        fixed: The attributes whose weights were left alone, since you gave them.
        measure: "accuracy", "mean absolute error", or "agreement" with the judgements.
        before: The held-out score as the library was.
        after: The held-out score with what was learned.
        baseline: That of always giving the same answer.
        scores, previous_scores, baselines: The same three by each measure that `evaluate` has.
        gain: How much better `after` is than `before`.
        gain_error: The standard error of the gain.
        held_out: How many cases or judgements were scored.
        adopted: Whether the library took the result. It does not if the log loss or the squared
            error rose by over two standard errors, unless you gave `k`, `order` or `judgements`.
        predictions: What was predicted for each held-out case, or None for judgements.
    """

    method: Learner
    weights: dict[Any, float]
    k: int
    voting: Voting
    adapted: bool
    previous_weights: dict[Any, float]
    previous_k: int
    fixed: list[Any]
    measure: str
    before: float
    after: float
    baseline: float
    scores: dict[str, float]
    previous_scores: dict[str, float]
    baselines: dict[str, float]
    gain: float
    gain_error: float
    held_out: int
    adopted: bool
    predictions: Predictions | None = field(default=None, compare=False)

    @property
    def summary(self) -> str:
        figures = (self.before, self.after, self.gain, self.gain_error, self.baseline)
        before, after, gain, error, baseline = map(cell_text, figures)
        unit = "judgements" if self.measure == "agreement" else "cases"
        proper = "".join(
            f" The {name} went from {cell_text(self.previous_scores[name])} "
            f"to {cell_text(self.scores[name])}."
            for name in ("log loss", "root mean squared error")
            if name in self.scores
        )
        choice = f"k={self.k}, was {self.previous_k}." + " Solutions are adapted." * self.adapted
        if not self.adopted:
            choice = f"That is clearly worse, so the weights and k={self.k} stay as they were."
        return (
            f"On {self.held_out:,} held-out {unit}, {self.measure} went from {before} to {after} "
            f"(gain {gain}, standard error {error}; baseline {baseline}).{proper} {choice}"
        )

    def to_columns(self) -> dict[Hashable, list[Any]]:
        """Give each attribute's new and previous weight as a dict of lists, heaviest first."""
        names = sorted(self.weights, key=lambda name: -self.weights[name])
        columns: dict[Hashable, list[Any]] = {
            "attribute": names,
            "weight": [self.weights[name] for name in names],
            "was": [self.previous_weights.get(name) for name in names],
        }
        if self.fixed:
            columns["fixed"] = [name in self.fixed for name in names]
        return columns
