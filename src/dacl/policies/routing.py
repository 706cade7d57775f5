"""Which sub-library does a case join? All but Adaptive are from Orduña Cabrera (2015).

A case that joins none opens one. At `max_libraries`, the pair whose merging adds least error makes
room, so no threshold can slow a stream without bound. Revising a case's attributes moves it to its
cluster, or to the nearest meta-case.
"""

from dataclasses import dataclass, fields
from typing import Protocol

from dacl._core.stream.arrival import Arrival, Candidate
from dacl.attributes.numbers import amount


class Routing(Protocol):
    """Chooses a sub-library for each new case. A policy may also have either of these:

    - `horizon`: distances to meta-cases then count arrival as one more attribute.
    - `revisits(move_rate, size)`: how many stored cases to move to a nearer meta-case, if they can.
    """

    def route(self, arrival: Arrival) -> Candidate | None:
        """Choose the candidate to join, or None to open a sub-library.

        Args:
            arrival: The new case.
        """


@dataclass(frozen=True)
class Adaptive:
    """Join the nearest sub-library, unless merging two and opening a new one adds less error.

    Two refinements undo early bad luck. A large sub-library may split at the price of a cheap
    merge, and while nothing is being forgotten, a few stored cases move to nearer meta-cases.

    That is under `max_libraries`. Without it, the sub-libraries are the clusters that valleys of
    density part, a case joins the one that it lies in, and these fields have no effect.

    One category, or the steps of one whole number, makes no cluster, though several columns that
    agree do. Columns of weight 0, columns that are mostly blank and objects of your own class are
    left out. Reviews of the clusters have a budget, so tables of many whole numbers or of spikes
    may show their finer clusters late. After a large cluster splits, its older cases move over the
    next changes, 128 at a time.

    Args:
        split_gain: The share of a sub-library's squared error, times the number of attributes, that
            a split is counted on to remove. Halving a cloud removes at least about 0.6.
        split_pause: The share of the library that must arrive between two splits.
        least_revisits: How many stored cases are looked at again for each arrival, at the least.
        early_revisits: That many more, divided by the size of the library.
        eager_revisits: That many more, times the square of the share that lately moved.
        most_revisits: How many are looked at again at the most.
    """

    split_gain: float = 0.25
    split_pause: float = 1 / 8
    least_revisits: float = 1 / 32
    early_revisits: float = 256.0
    eager_revisits: float = 400.0
    most_revisits: float = 8.0

    def __post_init__(self) -> None:
        for field in fields(Adaptive):
            amount(f"Adaptive: {field.name}", getattr(self, field.name), zero=True)

    def route(self, arrival: Arrival) -> Candidate | None:
        """Choose what adds the least squared error.

        Args:
            arrival: The new case.
        """
        return arrival.cheapest(self.split_gain, self.split_pause)

    def revisits(self, move_rate: float, size: int) -> float:
        """Say how many stored cases to look at again after an arrival. Fractions add up.

        Args:
            move_rate: The share of those lately looked at that moved.
            size: How many cases the library holds.
        """
        wanted = self.eager_revisits * (move_rate * move_rate) + self.early_revisits / size
        wanted += self.least_revisits
        return wanted if wanted < self.most_revisits else self.most_revisits


@dataclass(frozen=True)
class Virtual:
    """Join a meta-case within `alpha`. Of two, join the one whose competence gains more.

    The thesis does not define the gain. Ours is `Candidate.competence_gain`: how many more stored
    cases are then solved. If the gains are equal, as they are without solutions, the nearer wins.

    Args:
        alpha: The greatest distance to a meta-case at which a case joins it.
    """

    alpha: float

    def __post_init__(self) -> None:
        amount(f"{type(self).__name__}: alpha", self.alpha, zero=True)

    def route(self, arrival: Arrival) -> Candidate | None:
        """Choose between the two nearest meta-cases, if they accept the case.

        Args:
            arrival: The new case.
        """
        within = [candidate for candidate in arrival.nearest(2) if self._accepts(candidate)]
        if len(within) == 2:
            return max(within, key=self._merit)
        return within[0] if within else None

    def _accepts(self, candidate: Candidate) -> bool:
        return candidate.distance <= self.alpha

    def _merit(self, candidate: Candidate) -> float:
        return candidate.competence_gain


@dataclass(frozen=True)
class Real(Virtual):
    """Join a meta-case within `alpha`. Of two, join the one whose real meta-case is nearer.

    Args:
        alpha: The greatest distance to a meta-case at which a case joins it.
    """

    def _merit(self, candidate: Candidate) -> float:
        return -candidate.distance_to_real


@dataclass(frozen=True)
class Radius(Virtual):
    """As Virtual, but a sub-library also accepts a case that lies within its present radius.

    Args:
        alpha: The distance to a meta-case within which a case can always join it.
    """

    def _accepts(self, candidate: Candidate) -> bool:
        return candidate.distance <= self.alpha or candidate.distance <= candidate.radius


@dataclass(frozen=True)
class Stochastic:
    """Find the nearest meta-case, and join it if its dispersion stays within `gamma`.

    Arrival counts as one more attribute, so a meta-case falls behind with time, and each comes to
    stand for a period.

    The meta-case must also lie within `2 * gamma` of the case.

    Args:
        gamma: The greatest root mean square distance of a sub-library's cases to its meta-case.
        horizon: How many arrivals make a difference of 1 in that attribute.
    """

    gamma: float
    horizon: float = 1_000

    def __post_init__(self) -> None:
        amount("Stochastic: gamma", self.gamma, zero=True)
        amount("Stochastic: horizon", self.horizon)

    def route(self, arrival: Arrival) -> Candidate | None:
        """Find the nearest meta-case (the first moment), and test it (the second).

        Args:
            arrival: The new case.
        """
        candidates = arrival.nearest()
        if not candidates:
            return None
        nearest = candidates[0]
        accepts = nearest.distance <= 2 * self.gamma and nearest.dispersion <= self.gamma
        return nearest if accepts else None
