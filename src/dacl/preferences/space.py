"""What the searches need of a space of solutions, and the likelihood of preferences in it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl._core.encoding.cells import is_missing
from dacl._core.learning import preference_likelihood as core
from dacl.arrays import Floats
from dacl.libraries.case_library import CaseLibrary
from dacl.options import Where

Solution: TypeAlias = dict[Any, Any]
# A point is a vector of coordinates in a box, and a row number in a catalogue.
Point: TypeAlias = Any
Points: TypeAlias = NDArray[Any]
Pairs: TypeAlias = NDArray[Any]  # Each row is a preference: the winning point, then the loser.

SAMPLE = 500
NEIGHBOURS = 20
BETA_DOUBLINGS = 7


class ChoiceModel(NamedTuple):
    """How an oracle judges: the weight of each solution attribute, and its precision."""

    weights: Floats
    beta: float

    @classmethod
    def of(cls, estimate: Floats) -> Self:
        """From beta times the weights."""
        beta = float(estimate.sum())
        return cls(estimate / beta, beta)


class Space(ABC):
    """Solutions, measured by the attributes of a library."""

    def __init__(self, library: CaseLibrary, no_points: Points) -> None:
        self.library, self.attributes = library, library.attributes
        self.compared = np.array([name in self.attributes for name in library.columns])
        self.no_points = no_points
        self.no_pairs: Pairs = no_points.reshape(0, 2, *no_points.shape[1:])

    @abstractmethod
    def rows(self, points: Points) -> Floats:
        """Points as the library encodes them."""

    @abstractmethod
    def solution(self, point: Point) -> Solution: ...

    @abstractmethod
    def point(self, solution: Mapping[Any, Any]) -> Point: ...

    @abstractmethod
    def holds(self, points: Points) -> NDArray[np.bool_]:
        """Whether each is a solution at all."""

    @abstractmethod
    def within(self, where: Where | None) -> Self:
        """The space as it is now, offering only what meets some conditions. Searches take that."""

    @abstractmethod
    def offers(self, points: Points) -> NDArray[np.bool_]:
        """Whether each may be asked about and recommended."""

    def is_outdated(self) -> bool:
        """Whether the solutions have changed since `within` made this space."""
        return False

    @abstractmethod
    def sample(self, count: int, random: Generator) -> Points:
        """Up to `count` different points, uniformly."""

    @abstractmethod
    def candidates(self, random: Generator) -> Points:
        """The points that may be the ideal."""

    @abstractmethod
    def neighbours(
        self, point: Point, tried: Points, model: ChoiceModel, random: Generator
    ) -> Points: ...

    def looks(self, points: Points) -> list[Hashable]:
        """Keys that are equal for points that a person could not tell apart."""
        return [row.tobytes() for row in self.rows(points)]

    def distinct(self, points: Points) -> Points:
        """The first of each look."""
        firsts = dict(zip(self.looks(points)[::-1], range(len(points))[::-1], strict=True))
        return points[sorted(firsts.values())]

    def by_column(self, model: ChoiceModel) -> Floats:
        weights = np.zeros(len(self.compared))
        weights[self.compared] = model.weights
        return weights

    def distances(self, ideals: Points, points: Points, model: ChoiceModel) -> Floats:
        weights = self.by_column(model)
        return core.distances(self.library._engine, weights, self.rows(ideals), self.rows(points))

    def features(self, ideals: Points, pairs: Pairs) -> Floats:
        """By ideal, preference and attribute: how much nearer the winner is than the loser."""
        sides = np.concatenate([pairs[:, 0], pairs[:, 1]])
        alone = [ChoiceModel(weights, 1.0) for weights in np.eye(len(self.attributes))]
        local = np.stack([self.distances(ideals, sides, model) for model in alone], axis=-1)
        return local[:, len(pairs) :] - local[:, : len(pairs)]

    def margins(self, ideals: Points, pairs: Pairs, model: ChoiceModel) -> Floats:
        to_losers = self.distances(ideals, pairs[:, 1], model)
        return to_losers - self.distances(ideals, pairs[:, 0], model)

    def _fits(self, ideals: Points, pairs: Pairs, model: ChoiceModel, doublings: int) -> Floats:
        rows = self.rows(ideals), self.rows(np.concatenate([pairs[:, 0], pairs[:, 1]]))
        return core.log_likelihoods(
            self.library._engine, self.by_column(model), *rows, model.beta, doublings
        )

    def log_likelihood(self, ideals: Points, pairs: Pairs, model: ChoiceModel) -> Floats:
        """The log-likelihood of all the preferences together, for each ideal."""
        return self._fits(ideals, pairs, model, 0)[:, 0]

    def likeliest(self, ideals: Points, pairs: Pairs, model: ChoiceModel) -> tuple[Point, float]:
        """The ideal, and the beta from 1, 2, 4 ... 128, that fit the preferences best."""
        fits = self._fits(ideals, pairs, model._replace(beta=1.0), BETA_DOUBLINGS)
        ideal, doublings = divmod(int(fits.argmax()), fits.shape[1])
        return ideals[ideal], 2.0**doublings


def chances_from(logarithms: Floats) -> Floats:
    # The floor keeps every chance above 0, and out of the slow subnormal range.
    chances: Floats = np.exp(np.maximum(logarithms - logarithms.max(), -600))
    chances /= chances.sum()
    return chances


def draw(chances: Floats, count: int, random: Generator) -> NDArray[np.intp]:
    """As `Generator.choice`, whose checks cost more than the draw."""
    totals = chances.cumsum()
    return np.asarray(totals[:-1].searchsorted(random.random(count) * totals[-1], "right"))


def agrees(given: Mapping[Any, Any], solution: Solution) -> bool:
    """Whether a solution has all the given values. A missing value equals a missing one."""
    return all(name in solution and equal(value, solution[name]) for name, value in given.items())


def equal(one: Any, other: Any) -> bool:
    if is_missing(one) or is_missing(other):
        return is_missing(one) and is_missing(other)
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return np.array_equal(one, other)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return list(one) == list(other)  # A place that has been through JSON is a list.
    return bool(one == other)
