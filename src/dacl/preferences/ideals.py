"""The search of a box: it keeps the chance that each of some points is the ideal."""

import numpy as np
from numpy.random import Generator

from dacl._core.learning.logistic import information_gains
from dacl.arrays import Floats
from dacl.preferences.box import Box
from dacl.preferences.searches import Answer, Posterior, Use, is_good_enough
from dacl.preferences.space import SAMPLE, ChoiceModel, Pairs, Point, Points, chances_from, draw

RECALLED_WEIGHT = 0.1  # A preference about another problem counts this much in the likelihood.
HYPOTHESES = 64
OPTIONS = 16
STRETCH = 3  # The options for a question are spread this many times as wide as the posterior.
# The points are resampled when their effective sample size falls below this share of them.
RESAMPLE_BELOW = 0.25
METROPOLIS_STEPS = 2
LEAST_STEP = 0.01  # The least deviation of a Metropolis step, as a share of each range.


class IdealPosterior(Posterior):
    space: Box

    def __init__(
        self, space: Box, model: ChoiceModel, recalled: Pairs, seed: int, resample: bool = True
    ) -> None:
        super().__init__(space, model, recalled, seed)
        self.resample = resample
        random = self.random(Use.START)
        points = space.candidates(random)
        scores = self.score(points, self.evidence)
        self.update(self.evidence, points, scores, scores, random)

    def score(self, points: Points, evidence: Pairs) -> Floats:
        scores = RECALLED_WEIGHT * self.space.log_likelihood(points, self.recalled, self.model)
        if len(evidence):
            scores += self.space.log_likelihood(points, evidence, self.model)
        return scores

    def update(
        self, evidence: Pairs, points: Points, scores: Floats, logs: Floats, random: Generator
    ) -> None:
        """Adopt a new posterior, and resample its points if too few of them carry it.

        `scores` is the log density at each point, and `logs` the logarithm of its chance.
        """
        chances = chances_from(logs)
        space, count = self.space, len(points)
        if self.resample and chances @ chances * RESAMPLE_BELOW * count > 1:
            spread = np.sqrt(chances @ (points - chances @ points) ** 2)
            step = np.maximum(spread, LEAST_STEP * space.ranges) * (space.ranges > 0)
            kept = draw(chances, count, random)
            points, scores = points[kept], scores[kept]
            logs, chances = np.zeros(count), np.full(count, 1 / count)
            for _ in range(METROPOLIS_STEPS):
                moved = points + step * random.standard_normal(points.shape)
                inside = np.flatnonzero(space.offers(moved))
                new = self.score(moved[inside], evidence)
                taken = new + random.standard_exponential(len(new)) > scores[inside]
                points[inside[taken]], scores[inside[taken]] = moved[inside[taken]], new[taken]
        # Nothing changes before this, so an interrupted answer can be given again.
        self.points, self.chances, self.scores, self.logs = points, chances, scores, logs

    def absorb(self, answer: Answer, random: Generator) -> None:
        fit = self.space.log_likelihood(self.points, answer.evidence, self.model)
        evidence = np.concatenate([self.evidence, answer.evidence])
        self.update(evidence, self.points, self.scores + fit, self.logs + fit, random)

    def ideals(self, count: int, random: Generator) -> Points:
        return self.points[draw(self.chances, count, random)]

    def options(self, random: Generator) -> Points:
        mean = self.chances @ self.points
        options = self.space.clip(mean + STRETCH * (self.ideals(OPTIONS, random) - mean))
        # Clipping may send nearly all to one corner.
        if len(set(self.space.looks(options))) < OPTIONS // 4:
            return np.concatenate([options, self.space.sample(OPTIONS // 4, random)])
        return options

    def gains(self, options: Points, random: Generator) -> Floats:
        distances = self.space.distances(self.ideals(HYPOTHESES, random), options, self.model)
        return information_gains(distances, self.model.beta)

    def best(self) -> Point:
        return self.space.clip(self.chances @ self.points)

    def shortlist(self, count: int) -> Points:
        """The mean, and then points that may well be the ideal."""
        times = self.random(Use.JUDGE).standard_exponential(len(self.points)) / self.chances
        points = np.concatenate([[self.best()], self.points[times.argsort(kind="stable")]])
        return self.space.distinct(points)[:count]

    def confidence(self, point: Point) -> float:
        random = self.random(Use.JUDGE)
        points = np.concatenate([[point], self.space.sample(SAMPLE, random)])
        distances = self.space.distances(self.ideals(2 * HYPOTHESES, random), points, self.model).T
        return is_good_enough(distances[0], distances[1:])
