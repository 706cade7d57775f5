"""Is a case kept at all? One that awaits its solution cannot be judged, so it is kept."""

from dataclasses import dataclass
from typing import Protocol

from dacl._core.stream.arrival import Arrival
from dacl.attributes.numbers import amount


class Retention(Protocol):
    def keep(self, arrival: Arrival) -> bool:
        """Whether to store the case."""


@dataclass(frozen=True)
class All:
    """Keep every case."""

    def keep(self, arrival: Arrival) -> bool:
        return True


@dataclass(frozen=True)
class Relevant:
    """Keep a case unless one with the same solution lies within `distance`.

    Numeric solutions are the same if they differ by at most `tolerance`.
    """

    distance: float
    tolerance: float = 0

    def __post_init__(self) -> None:
        amount("Relevant: distance", self.distance, zero=True)
        amount("Relevant: tolerance", self.tolerance, zero=True)

    def keep(self, arrival: Arrival) -> bool:
        return (
            not arrival.solved or arrival.distance_to_same_solution(self.tolerance) > self.distance
        )


@dataclass(frozen=True)
class Mistakes:
    """Keep a case only if it was predicted wrongly; for a number, by more than `tolerance`."""

    tolerance: float = 0

    def __post_init__(self) -> None:
        amount("Mistakes: tolerance", self.tolerance, zero=True)

    def keep(self, arrival: Arrival) -> bool:
        error = arrival.error
        return error is None or error > self.tolerance
