"""What `evaluate` and `tune` give back: a sentence and a table to read, and fields for programs."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any

from dacl.results.display import Tabular, cell_text


class Report(Tabular):
    @property
    def summary(self) -> str:
        """The result in words."""
        raise NotImplementedError

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain values."""
        return asdict(self)  # type: ignore[call-overload,no-any-return]

    def __repr__(self) -> str:
        return f"{self.summary}\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self.summary)}</p>{super()._repr_html_()}"


@dataclass(frozen=True, repr=False)
class Evaluation(Report):
    """How well cases are predicted from the others, beside always giving the same answer."""

    measure: str  # "accuracy" or "mean absolute error"
    score: float
    baseline: float
    scores: dict[str, float]  # by measure, the one above first
    baselines: dict[str, float]
    k: int
    folds: int | None  # None for leave-one-out
    cases: int  # how many were predicted
    solved: int  # how many could have been

    @property
    def summary(self) -> str:
        method = "Leave-one-out" if self.folds is None else f"{self.folds}-fold cross-validation"
        sample = f"{self.cases:,} of " if self.cases < self.solved else ""
        answer = "commonest class" if self.measure == "accuracy" else "mean"
        return (
            f"{method} on {sample}{self.solved:,} cases, k={self.k}. "
            f"The baseline always answers the {answer}."
        )

    def to_columns(self) -> dict[Hashable, list[Any]]:
        return {
            "measure": list(self.scores),
            "score": list(self.scores.values()),
            "baseline": list(self.baselines.values()),
        }


@dataclass(frozen=True, repr=False)
class Tuning(Report):
    """What `tune` chose, and what learning gained on cases or judgements that it had not seen."""

    method: str
    weights: dict[Any, float]  # as the library now has them
    k: int
    previous_weights: dict[Any, float]
    previous_k: int
    fixed: list[Any]  # the attributes whose weights were left alone
    measure: str  # "accuracy", "mean absolute error" or "agreement"
    before: float
    after: float
    gain: float  # positive when learning helped, whatever the measure
    gain_error: float  # its standard error
    held_out: int
    adopted: bool  # False if learning did clearly worse, so that nothing was changed

    @property
    def summary(self) -> str:
        figures = (self.before, self.after, self.gain, self.gain_error)
        before, after, gain, error = map(cell_text, figures)
        unit = "judgements" if self.measure == "agreement" else "cases"
        choice = f"k={self.k}, was {self.previous_k}."
        if not self.adopted:
            choice = f"That is clearly worse, so the weights and k={self.k} stay as they were."
        return (
            f"On {self.held_out:,} held-out {unit}, {self.measure} went from {before} to {after} "
            f"(gain {gain}, standard error {error}). {choice}"
        )

    def to_columns(self) -> dict[Hashable, list[Any]]:
        names = sorted(self.weights, key=lambda name: -self.weights[name])
        columns: dict[Hashable, list[Any]] = {
            "attribute": names,
            "weight": [self.weights[name] for name in names],
            "was": [self.previous_weights.get(name) for name in names],
        }
        if self.fixed:
            columns["fixed"] = [name in self.fixed for name in names]
        return columns
