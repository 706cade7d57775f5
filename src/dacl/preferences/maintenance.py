"""Four ways to thin a case base. The scheme is that of Abdel-Aziz (2016); the rules are ours."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.random import Generator

from dacl._core.learning.logistic import log_sigmoid_sums
from dacl.preferences.cases import INFORMATIVE, PreferenceCases
from dacl.preferences.searches import Posterior
from dacl.preferences.space import SAMPLE, ChoiceModel

# The rules run in this order. Each is a method of Thinning.
Rule: TypeAlias = Literal[
    "noisy_cases", "redundant_cases", "noisy_preferences", "redundant_preferences"
]
RULES: tuple[Rule, ...] = get_args(Rule)
OUTLIER_FACTOR = 3  # A case is noisy if its residual is above this many times the median.


class Removed(NamedTuple):
    """What `PreferenceLibrary.maintain` removed.

    Attributes:
        cases: The ids of the cases that went.
        preferences: How many preferences went from the cases that stay.
    """

    cases: list[int]
    preferences: int


@dataclass
class Thinning:
    cases: PreferenceCases
    k: int
    weights: dict[Any, float]
    model: ChoiceModel
    seed: list[int]

    def random(self, case_id: int) -> Generator:
        # With the same points each time, a residual changes only when a neighbour goes.
        return np.random.default_rng([*self.seed, case_id])

    def residual(self, case_id: int) -> float:
        """How far from a case's solution a search would start without the case."""
        cases, space = self.cases, self.cases.space
        _, found = cases.problems.similar_many(
            [case_id], self.k, weights=self.weights, where=INFORMATIVE
        )
        others = found[found >= 0].tolist()
        recalled, random = cases.pooled(others), self.random(case_id)
        search = Posterior(space, self.model, recalled, random, resample=False)
        start = np.array([search.best()])
        return float(space.distances(cases.solutions([case_id]), start, self.model)[0, 0])

    def remove_cases(self, noisy: bool) -> None:
        ids = list(self.cases.ids)
        if len(ids) <= self.k + 1:
            return
        residuals = np.array([self.residual(case_id) for case_id in ids])
        limit = np.median(residuals) * (OUTLIER_FACTOR if noisy else 1)
        for place in np.argsort(-residuals if noisy else residuals, kind="stable"):
            if (residuals[place] > limit) != noisy or len(self.cases.ids) <= self.k + 1:
                break
            if (self.residual(ids[place]) > limit) == noisy:
                self.cases.remove(ids[place])

    def noisy_cases(self) -> None:
        self.remove_cases(noisy=True)

    def redundant_cases(self) -> None:
        self.remove_cases(noisy=False)

    def noisy_preferences(self) -> None:
        cases = self.cases
        for case_id in cases.ids:
            ideal, preferences = cases.solutions([case_id]), cases.outcome(case_id).preferences
            kept = cases.space.margins(ideal, preferences, self.model)[0] >= 0
            if not kept.all():
                cases.keep_preferences(case_id, kept)

    def redundant_preferences(self) -> None:
        cases, space = self.cases, self.cases.space
        for case_id in cases.ids:
            preferences = cases.outcome(case_id).preferences
            if len(preferences) < 2:
                continue
            points = space.sample(SAMPLE, self.random(case_id))
            errors = space.distances(points, cases.solutions([case_id]), self.model)[:, 0]
            margins = self.model.beta * space.margins(points, preferences, self.model).T
            fits = log_sigmoid_sums(margins.ravel()[None]).reshape(margins.shape)
            kept, logs = np.zeros(len(preferences), bool), np.zeros(len(points))
            for _ in range((len(preferences) + 1) // 2):
                trials = logs + fits
                chances = np.exp(trials - trials.max(axis=1, keepdims=True))
                pick = np.where(kept, np.inf, chances @ errors / chances.sum(axis=1)).argmin()
                kept[pick], logs = True, trials[pick]
            cases.keep_preferences(case_id, kept)
