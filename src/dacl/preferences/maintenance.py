"""Thinning a case base. The scheme of four ways is Abdel-Aziz's (2016); the rules are ours."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.random import Generator

from dacl._core.learning.logistic import log_sigmoid_sums
from dacl.preferences.cases import INFORMATIVE, PreferenceCases
from dacl.preferences.searches import Posterior
from dacl.preferences.space import SAMPLE, ChoiceModel, Pairs, Space

# The rules run in this order. Each is a method of Thinning.
Rule: TypeAlias = Literal[
    "noisy_cases", "redundant_cases", "noisy_preferences", "redundant_preferences"
]
RULES: tuple[Rule, ...] = get_args(Rule)
OUTLIER_FACTOR = 3  # A case is noisy if its residual is above this many times the median.
CROWD_SAMPLE = 32  # So many cases look for their nearest neighbour when one has to go.


class Removed(NamedTuple):
    """What `PreferenceLibrary.maintain` removed.

    Attributes:
        cases: The ids of the cases that went.
        preferences: How many preferences went from the cases that stay.
    """

    cases: list[int]
    preferences: int


def most_dispensable(cases: PreferenceCases, weights: dict[Any, float], random: Generator) -> int:
    """Of a sample, a case with no preferences, or else the older of the two most alike.

    So rare problems stay, and common ones have their latest answers. The newest case never goes.
    """
    places = random.choice(len(cases.ids) - 1, min(CROWD_SAMPLE, len(cases.ids) - 1), replace=False)
    sample: list[int] = [cases.ids[place] for place in sorted(places)]
    if not (counts := cases.counts(sample)).all():
        return sample[int(counts.argmin())]
    distances, found = cases.problems.similar_many(sample, 1, weights=weights, where=INFORMATIVE)
    place = int(np.where(found[:, 0] >= 0, distances[:, 0], np.inf).argmin())
    return sample[place] if found[place, 0] < 0 else min(sample[place], int(found[place, 0]))


@dataclass
class Thinning:
    cases: PreferenceCases
    k: int
    weights: dict[Any, float]
    model: ChoiceModel
    seed: list[int]
    space: Space
    begin: Callable[[Pairs, int], Posterior]  # It takes the recalled preferences and a seed.

    def random(self, case_id: int) -> Generator:
        # With the same points each time, a residual changes only when a neighbour goes.
        return np.random.default_rng([*self.seed, case_id])

    def residual(self, case_id: int) -> float:
        """How far from a case's solution a search would start without the case."""
        cases, space = self.cases, self.space
        _, found = cases.problems.similar_many(
            [case_id], self.k, weights=self.weights, where=INFORMATIVE
        )
        others = found[found >= 0].tolist()
        search = self.begin(cases.pooled(others), int(self.random(case_id).integers(2**31)))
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
        cases, space = self.cases, self.space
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
