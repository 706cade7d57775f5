"""Is a case kept at all? One that awaits its solution cannot be judged, so it is kept."""

from dataclasses import dataclass
from typing import Protocol

from dacl._core.stream.arrival import Arrival
from dacl.attributes.numbers import amount
from dacl.policies.constant import never_intervenes


class Retention(Protocol):
    """Decides whether each new case is stored."""

    def keep(self, arrival: Arrival) -> bool:
        """Say whether to store the case.

        Args:
            arrival: The new case.
        """


@dataclass(frozen=True)
class All:
    """Keep every case."""

    @never_intervenes
    def keep(self, arrival: Arrival) -> bool:
        """Say yes.

        Args:
            arrival: The new case.
        """
        return True


@dataclass(frozen=True)
class Relevant:
    """Keep a case unless one with the same solution lies within `distance`.

    Args:
        distance: How near such a case must be to make the new one redundant.
        tolerance: How far two numeric solutions may differ and still be the same.
    """

    distance: float
    tolerance: float = 0

    def __post_init__(self) -> None:
        amount("Relevant: distance", self.distance, zero=True)
        amount("Relevant: tolerance", self.tolerance, zero=True)

    def keep(self, arrival: Arrival) -> bool:
        """Say whether the case adds something new.

        Args:
            arrival: The new case.
        """
        return (
            not arrival.solved or arrival.distance_to_same_solution(self.tolerance) > self.distance
        )


@dataclass(frozen=True)
class Mistakes:
    """Keep a case only if it was predicted wrongly.

    Args:
        tolerance: How far off a numeric prediction may be and still be right.
    """

    tolerance: float = 0

    def __post_init__(self) -> None:
        amount("Mistakes: tolerance", self.tolerance, zero=True)

    def keep(self, arrival: Arrival) -> bool:
        """Say whether `predict` gets the case wrong.

        Args:
            arrival: The new case.
        """
        return arrival.is_mistaken(self.tolerance)
