"""The searches for one problem's solution. Each starts from the preferences of similar cases."""

from abc import ABC, abstractmethod
from typing import Literal, TypeAlias

import numpy as np
from numpy.random import Generator

from dacl._core.learning.logistic import most_informative
from dacl.preferences.box import Box
from dacl.preferences.space import (
    ChoiceModel,
    Floats,
    Pairs,
    Point,
    Points,
    Space,
    chances_from,
    draw,
)

SearchName: TypeAlias = Literal["posterior", "classic", "random"]

NEAREST_PREFERENCES = 16
RECALLED_WEIGHT = 0.1  # A preference about another problem counts this much in the likelihood.
HYPOTHESES = 64
# The points are resampled when their effective sample size falls below this share of them.
RESAMPLE_BELOW = 0.25
METROPOLIS_STEPS = 2
LEAST_STEP = 0.01  # The least deviation of a Metropolis step, as a share of each range.


class Search(ABC):
    def __init__(
        self, space: Space, model: ChoiceModel, recalled: Pairs, random: Generator
    ) -> None:
        self.space, self.model, self.recalled, self.random = space, model, recalled, random
        self.preferences = space.no_pairs

    @abstractmethod
    def ask(self) -> Points:
        """Two points to compare."""

    @abstractmethod
    def tell(self, pair: Points) -> None:
        """Take in that the first point beat the second."""

    @abstractmethod
    def best(self) -> Point: ...

    def skip(self, pair: Points) -> None:  # noqa: B027
        """Take in that a pair got no answer."""


class Classic(Search):
    """Our reading of Abdel-Aziz, Cheng, Strickert and Hüllermeier (2013): the winner stays on."""

    def __init__(
        self, space: Space, model: ChoiceModel, recalled: Pairs, random: Generator
    ) -> None:
        super().__init__(space, model, recalled, random)
        self.tried = space.no_pairs
        self.incumbent = self.likeliest(space.candidates(random), recalled)

    def likeliest(self, candidates: Points, pairs: Pairs) -> Point:
        if not len(pairs):
            return candidates[self.random.integers(len(candidates))]
        return self.space.likeliest(candidates, pairs, self.model)[0]

    def ask(self) -> Points:
        space, incumbent = self.space, np.array([self.incumbent])
        known = np.concatenate([self.recalled, self.preferences])
        sides = [space.distances(incumbent, known[:, side], self.model)[0] for side in (0, 1)]
        near = known[np.minimum(*sides).argsort(kind="stable")[:NEAREST_PREFERENCES]]
        neighbours = space.neighbours(self.incumbent, self.tried, self.model, self.random)
        return np.array([self.incumbent, self.likeliest(neighbours, near)])

    def skip(self, pair: Points) -> None:
        self.tried = np.concatenate([self.tried, pair[None]])

    def tell(self, pair: Points) -> None:
        self.skip(pair)
        self.preferences, self.incumbent = np.concatenate([self.preferences, pair[None]]), pair[0]

    def best(self) -> Point:
        return self.incumbent


class Posterior(Search):
    """Keeps the chance that each point is the ideal, and asks what tells most about it."""

    def __init__(
        self,
        space: Space,
        model: ChoiceModel,
        recalled: Pairs,
        random: Generator,
        resample: bool = True,
    ) -> None:
        super().__init__(space, model, recalled, random)
        self.resample = resample
        points = space.candidates(random)
        scores = self.score(points, self.preferences)
        self.update(self.preferences, points, scores, scores)

    def score(self, points: Points, preferences: Pairs) -> Floats:
        scores = RECALLED_WEIGHT * self.space.log_likelihood(points, self.recalled, self.model)
        scores += self.space.log_prior(points)
        if len(preferences):
            scores += self.space.log_likelihood(points, preferences, self.model)
        return scores

    def update(self, preferences: Pairs, points: Points, scores: Floats, logs: Floats) -> None:
        """Adopt a new posterior, and resample its points if too few of them carry it.

        `scores` is the log density at each point, and `logs` the logarithm of its chance.
        """
        chances = chances_from(logs)
        space, random, count = self.space, self.random, len(points)
        if (
            self.resample
            and isinstance(space, Box)
            and chances @ chances * RESAMPLE_BELOW * count > 1
        ):
            spread = np.sqrt(chances @ (points - chances @ points) ** 2)
            step = np.maximum(spread, LEAST_STEP * space.ranges)
            kept = draw(chances, count, random)
            points, scores = points[kept], scores[kept]
            logs, chances = np.zeros(count), np.full(count, 1 / count)
            for _ in range(METROPOLIS_STEPS):
                moved = points + step * random.standard_normal(points.shape)
                inside = np.flatnonzero(space.holds(moved))
                new = self.score(moved[inside], preferences)
                taken = new + random.standard_exponential(len(new)) > scores[inside]
                points[inside[taken]], scores[inside[taken]] = moved[inside[taken]], new[taken]
        # Nothing changes before this, so an interrupted answer can be given again.
        self.preferences, self.points, self.chances = preferences, points, chances
        self.scores, self.logs = scores, logs

    def ideals(self, count: int, random: Generator) -> Points:
        return self.points[draw(self.chances, count, random)]

    def ask(self) -> Points:
        options = self.space.options(self.points, self.chances, self.random)
        distances = self.space.distances(self.ideals(HYPOTHESES, self.random), options, self.model)
        # People favour one side, which must not line up with the order of a catalogue.
        return self.random.permutation(options[[*most_informative(distances, self.model.beta)]])

    def tell(self, pair: Points) -> None:
        fit = self.space.log_likelihood(self.points, pair[None], self.model)
        preferences = np.concatenate([self.preferences, pair[None]])
        self.update(preferences, self.points, self.scores + fit, self.logs + fit)

    def best(self) -> Point:
        return self.space.centre(self.points, self.chances, self.model)


class RandomPairs(Posterior):
    """A control: any two of the same options, to show what choosing the pair is worth."""

    def ask(self) -> Points:
        options = self.space.options(self.points, self.chances, self.random)
        return self.random.permutation(options)[:2]


SEARCHES: dict[SearchName, type[Search]] = {
    "posterior": Posterior,
    "classic": Classic,
    "random": RandomPairs,
}
