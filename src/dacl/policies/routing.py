"""Which sub-library does a case join? All but Adaptive are from Orduña Cabrera (2015)."""

from dataclasses import dataclass
from typing import Protocol

from dacl._core.stream.arrival import Arrival, Candidate
from dacl.attributes.numbers import amount


class Routing(Protocol):
    """With a `horizon` attribute, distances to meta-cases count arrival as one more attribute."""

    def route(self, arrival: Arrival) -> Candidate | None:
        """The candidate to join, or None to open a sub-library."""


@dataclass(frozen=True)
class Adaptive:
    """Join the nearest sub-library, unless merging two and opening a new one adds less error."""

    def route(self, arrival: Arrival) -> Candidate | None:
        return arrival.cheapest()


@dataclass(frozen=True)
class Virtual:
    """Join a meta-case within `alpha`. Of two, join the one whose cases are further away."""

    alpha: float

    def __post_init__(self) -> None:
        amount(f"{type(self).__name__}: alpha", self.alpha, zero=True)

    def route(self, arrival: Arrival) -> Candidate | None:
        within = [candidate for candidate in arrival.nearest(2) if self._accepts(candidate)]
        if len(within) == 2:
            return max(within, key=self._merit)
        return within[0] if within else None

    def _accepts(self, candidate: Candidate) -> bool:
        return candidate.distance <= self.alpha

    def _merit(self, candidate: Candidate) -> float:
        return candidate.distance_to_member


@dataclass(frozen=True)
class Real(Virtual):
    """Join a meta-case within `alpha`. Of two, join the one whose real meta-case is nearer."""

    def _merit(self, candidate: Candidate) -> float:
        return -candidate.distance_to_real


@dataclass(frozen=True)
class Radius(Virtual):
    """As Virtual, but a sub-library also accepts a case that lies within its present radius."""

    def _accepts(self, candidate: Candidate) -> bool:
        return candidate.distance <= self.alpha or candidate.distance <= candidate.radius


@dataclass(frozen=True)
class Stochastic:
    """Find the nearest meta-case, and join it if its dispersion stays within `gamma`.

    Arrival counts as one more attribute, with a difference of 1 for every `horizon` cases, so a
    meta-case falls behind with time and each comes to stand for a period.
    """

    gamma: float
    horizon: float = 1_000

    def __post_init__(self) -> None:
        amount("Stochastic: gamma", self.gamma, zero=True)
        amount("Stochastic: horizon", self.horizon)

    def route(self, arrival: Arrival) -> Candidate | None:
        for nearest in arrival.nearest():  # the first moment
            if (
                nearest.distance <= 2 * self.gamma and nearest.dispersion <= self.gamma
            ):  # the second
                return nearest
        return None
