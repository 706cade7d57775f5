"""What a library answers on held-out cases, and the scores of that."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from dacl._core.engine.predictor import Predictor
from dacl._core.learning.polls import Polls
from dacl.arrays import Floats, Rows
from dacl.learning.cases import Solved
from dacl.learning.reports import Predictions
from dacl.results.intervals import Calibration

LEAST_CHANCE = 1e-15  # as in scikit-learn's log loss
# In choosing among settings, no one case may cost more than a class of this chance, or an error of
# this many times the largest solution that is not wild.
LEAST_FAIR_CHANCE = 1e-6
LARGEST_FAIR_ERROR = 1


class Answers(NamedTuple):
    """Those cases that found a voter.

    Attributes:
        rows: The cases.
        values: The predicted number, or code of a class.
        details: For numbers, a column of spreads and one of reaches. For classes, a column with the
            chance of the true class, and then one for each of the `ranked_codes`.
    """

    rows: Rows
    values: Floats
    details: Floats

    @classmethod
    def of(cls, cases: Solved, rows: Rows, polls: Polls, predictor: Predictor) -> Self:
        if cases.voting:
            values, own, others = polls.chances(predictor, cases.ranked_codes)
            details = np.column_stack([own, others])
        else:
            found = polls.estimates(predictor)
            values, details = found[0], found[1:].T
        answered = ~np.isnan(values)
        return cls(rows[answered], values[answered], details[answered])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    def misses(self, cases: Solved) -> Floats:
        """1 for each wrong class, or each absolute error in the unit of the cases."""
        return cases.gaps(self.rows, self.values[:, None])[:, 0]

    def losses(self, cases: Solved, balanced: bool) -> Floats:
        """By the proper score that tuning minimises: the log loss, or the squared error."""
        weights = cases.importance[self.rows]
        if not cases.voting:
            return weights * np.square(np.minimum(self.misses(cases), LARGEST_FAIR_ERROR))
        if balanced:
            classes = cases.classes(self.rows)
            weights = weights * len(classes) / np.bincount(classes)[classes]
        return -weights * np.log(np.maximum(self.details[:, 0], LEAST_FAIR_CHANCE))

    def calibration(self, cases: Solved) -> Calibration:
        order = cases.random.permutation(len(self.rows))
        solutions = cases.solutions[self.rows[order]]
        found = Calibration.of(solutions, self.values[order], *self.details[order].T)
        return found._replace(floor=-np.inf) if (cases.solutions < 0).any() else found

    def scores(self, cases: Solved) -> dict[str, float]:
        weights, truth = cases.importance[self.rows], cases.solutions[self.rows]
        if not cases.voting:
            return errors(truth, self.values, weights)
        classes, is_right = cases.classes(self.rows), self.values == truth
        recalls = np.bincount(classes, weights * is_right) / np.bincount(classes, weights)
        surprises = -np.log(np.maximum(self.details[:, 0], LEAST_CHANCE))
        scores = {
            "accuracy": float(np.average(is_right, weights=weights)),
            "balanced accuracy": float(recalls.mean()),
            "log loss": float(np.average(surprises, weights=weights)),
        }
        areas = [
            area_under_curve(truth == code, chances, weights)
            for code, chances in zip(cases.ranked_codes, self.details.T[1:], strict=True)
            if 0 < np.count_nonzero(truth == code) < len(truth)
        ]
        return scores | ({"AUC": float(np.mean(areas))} if areas else {})

    def baseline(self, cases: Solved) -> Self:
        """Always the mean, or the frequencies of the classes among the other cases."""
        weights, truth = cases.importance[self.rows], cases.solutions[self.rows]
        if not cases.voting:
            return self._replace(values=np.full_like(truth, weights / weights.sum() @ truth))
        codes = truth.astype(np.intp)
        classes, details = cases.classes(self.rows), np.zeros_like(self.details)
        commonest = truth[classes == np.bincount(classes, weights).argmax()][0]
        counts = np.bincount(cases.solutions[cases.rows].astype(np.intp))
        details[:, 0] = (counts[codes] - 1) / (len(cases.rows) - 1)
        return self._replace(values=np.full_like(truth, commonest), details=details)

    def predictions(self, cases: Solved) -> Predictions:
        order = self.rows.argsort()
        arrivals, name = cases.engine.arrival_ids()[self.rows[order]], cases.target.name
        values, solutions = self.values[order], cases.engine.cells(arrivals, [name])[name]
        ids = cases.engine.user_ids(arrivals)
        if not cases.voting:
            return Predictions(ids, solutions, values, None)
        categories = cases.target.categories
        classes = np.fromiter(categories, object, len(categories))[values.astype(np.intp)]
        return Predictions(ids, solutions, classes, self.details[order, 0])


def errors(truth: Floats, values: Floats, weights: Floats) -> dict[str, float]:
    unit = float(max(np.abs(truth).max(), np.abs(values).max())) or 1.0
    truth, shares = truth / unit, weights / weights.sum()
    gaps = np.abs(values / unit - truth)
    squared, variance = float(shares @ gaps**2), float(shares @ (truth - shares @ truth) ** 2)
    explained = 1 - squared / variance if np.ptp(truth) else float(not gaps.any())
    return {
        "mean absolute error": float(shares @ gaps) * unit,
        "root mean squared error": squared**0.5 * unit,
        "R2": round(explained, 12) + 0.0,
    }


def area_under_curve(is_positive: Rows, chances: Floats, weights: Floats) -> float:
    """How often a class gets a higher chance in its own cases than in others. Ties count half."""
    ranks = np.unique(chances, return_inverse=True)[1]
    positives = np.bincount(ranks, weights * is_positive)
    negatives = np.bincount(ranks, weights * ~is_positive)
    below = negatives.cumsum() - negatives / 2
    return float(positives @ below / (positives.sum() * negatives.sum()))
