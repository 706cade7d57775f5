"""The searches for one problem's solution. Each starts from the preferences of similar cases.

A search depends only on its seed and its answers, so giving those again brings it back.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from enum import IntEnum
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl.arrays import Floats
from dacl.preferences.space import ChoiceModel, Pairs, Point, Points, Space

SearchName: TypeAlias = Literal["posterior", "classic", "random"]
Verdict: TypeAlias = Literal["win", "tie", "skip"]

NEAREST_PREFERENCES = 16
GOOD_ENOUGH = 0.05  # A guess is good enough if less than this share of the solutions is better.


class Use(IntEnum):
    """Each has its own random numbers at each step."""

    START, ASK, TELL, JUDGE = range(4)


class Answer(NamedTuple):
    """What was said of two points. In a win, the first is the winner."""

    verdict: Verdict
    pair: Points

    @property
    def evidence(self) -> Pairs:
        """As preferences. A tie is a win for each side, which is likeliest at a margin of 0."""
        both = np.array([self.pair, self.pair[::-1]])
        return both[: {"skip": 0, "win": 1, "tie": 2}[self.verdict]]


def is_good_enough(guess: NDArray[Any], others: NDArray[Any]) -> float:
    """The share of the hypotheses, one to a column of distances, under which a guess is so."""
    return float(((others < guess).mean(axis=0) < GOOD_ENOUGH).mean())


class Search(ABC):
    def __init__(self, space: Space, model: ChoiceModel, recalled: Pairs, seed: int) -> None:
        self.space, self.model, self.recalled, self.seed = space, model, recalled, seed
        self.answers: list[Answer] = []
        self.evidence = space.no_pairs

    def random(self, use: Use) -> Generator:
        return np.random.default_rng([self.seed, use, len(self.answers)])

    @property
    def preferences(self) -> Pairs:
        wins = [pair[None] for verdict, pair in self.answers if verdict == "win"]
        return np.concatenate([self.space.no_pairs, *wins])

    def tell(self, answer: Answer) -> None:
        evidence = np.concatenate([self.evidence, answer.evidence])
        self.absorb(answer, self.random(Use.TELL))
        self.answers, self.evidence = [*self.answers, answer], evidence

    def repeats(self, options: Points) -> Floats:
        """How often each two options have met. It is infinite if they may not meet."""
        asked = np.concatenate([self.space.no_points, *(pair for _, pair in self.answers)])
        places: dict[Hashable, list[int]] = {}
        for place, look in enumerate(self.space.looks(options)):
            places.setdefault(look, []).append(place)
        counts, looks = np.zeros((len(options), len(options))), self.space.looks(asked)
        for same in places.values():
            if len(same) > 1:
                counts[np.ix_(same, same)] = np.inf
        for (verdict, _), one, other in zip(self.answers, looks[::2], looks[1::2], strict=True):
            if one in places and other in places:
                counts[np.ix_(places[one], places[other])] += np.inf if verdict == "skip" else 1
        np.fill_diagonal(counts, np.inf)
        return counts + counts.T

    @abstractmethod
    def absorb(self, answer: Answer, random: Generator) -> None:
        """Take in an answer, which is not yet among `answers`."""

    @abstractmethod
    def ask(self) -> Points | None:
        """Two points to compare, or None if no pair is left."""

    @abstractmethod
    def best(self) -> Point: ...

    @abstractmethod
    def shortlist(self, count: int) -> Points:
        """Up to `count` different points, beginning with the best."""

    @abstractmethod
    def posterior(self) -> "Posterior":
        """What the answers say about the person's taste."""


class Posterior(Search):
    """Keeps hypotheses about what the person wants, and asks what tells most about them."""

    asks_at_random = False  # This is a control, to show what choosing the pair is worth.

    @abstractmethod
    def options(self, random: Generator) -> Points:
        """The points to choose a pair from."""

    @abstractmethod
    def gains(self, options: Points, random: Generator) -> Floats:
        """Above the diagonal, what asking about each two options is worth."""

    @abstractmethod
    def confidence(self, point: Point) -> float:
        """The chance that a point is good enough."""

    def least_options(self) -> int:
        """So many different options make more pairs than have been asked."""
        return math.isqrt(2 * len(self.answers)) + 8

    def ask(self) -> Points | None:
        random = self.random(Use.ASK)
        options = self.options(random)
        repeats = self.repeats(options)
        if repeats.min() == np.inf:
            return None
        gains = random.random(repeats.shape) if self.asks_at_random else self.gains(options, random)
        allowed = np.triu(repeats == repeats.min())
        chosen = divmod(int(np.where(allowed, gains, -np.inf).argmax()), len(options))
        # People favour one side, which must not line up with the order of a catalogue.
        return random.permutation(options[[*chosen]])

    def posterior(self) -> "Posterior":
        return self


class Classic(Search):
    """Our reading of Abdel-Aziz, Cheng, Strickert and Hüllermeier (2013): the winner stays on."""

    def __init__(
        self,
        space: Space,
        model: ChoiceModel,
        recalled: Pairs,
        seed: int,
        begin_posterior: Callable[[], Posterior],
    ) -> None:
        super().__init__(space, model, recalled, seed)
        self.begin_posterior = begin_posterior
        self.judge: Posterior | None = None
        random = self.random(Use.START)
        self.incumbent = self.likeliest(space.candidates(random), recalled, random)

    def likeliest(self, candidates: Points, pairs: Pairs, random: Generator) -> Point:
        if not len(pairs):
            return candidates[random.integers(len(candidates))]
        return self.space.likeliest(candidates, pairs, self.model)[0]

    def ask(self) -> Points | None:
        space, incumbent, random = self.space, np.array([self.incumbent]), self.random(Use.ASK)
        known = np.concatenate([self.recalled, self.evidence])
        sides = [space.distances(incumbent, known[:, side], self.model)[0] for side in (0, 1)]
        near = known[np.minimum(*sides).argsort(kind="stable")[:NEAREST_PREFERENCES]]
        tried = np.concatenate([space.no_points, *(pair for _, pair in self.answers)])
        # Once every item has been tried, any may come again.
        for left_out in (tried, space.no_points):
            neighbours = space.neighbours(self.incumbent, left_out, self.model, random)
            repeats = self.repeats(np.concatenate([incumbent, neighbours]))[0, 1:]
            if len(neighbours := neighbours[repeats < np.inf]):
                return np.array([self.incumbent, self.likeliest(neighbours, near, random)])
        return None

    def absorb(self, answer: Answer, random: Generator) -> None:
        if answer.verdict == "win" and self.space.offers(answer.pair)[0]:
            self.incumbent = answer.pair[0]

    def best(self) -> Point:
        return self.incumbent

    def shortlist(self, count: int) -> Points:
        points = np.concatenate([[self.incumbent], self.posterior().shortlist(count)])
        return self.space.distinct(points)[:count]

    def posterior(self) -> Posterior:
        """This search keeps none, so one is made when it is first needed, and told the answers."""
        self.judge = self.judge or self.begin_posterior()
        for answer in self.answers[len(self.judge.answers) :]:
            self.judge.tell(answer)
        return self.judge
