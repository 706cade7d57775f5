"""Which case leaves at `max_cases`? The one of least worth; of equals, the oldest."""

import math
import operator
from dataclasses import dataclass
from typing import ClassVar, Protocol

from dacl._core.stream.arrival import Arrival


class Forgetting(Protocol):
    """A policy may also have any of these:

    - `reappraise(worth, arrival)`: the new worth of the stored case nearest to each arrival.
    - `feedback(worth, helped, capacity)`: the new worth of a case that a user reported on.
    - `recheck = True`: `worth` is asked again just before a case would leave.
    """

    def worth(self, arrival: Arrival) -> float:
        """The worth of a new case."""


@dataclass(frozen=True)
class Oldest:
    """Forget in order of arrival."""

    def worth(self, arrival: Arrival) -> float:
        return arrival.number


@dataclass(frozen=True)
class Random:
    """Forget any stored case with the same chance."""

    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", operator.index(self.seed))

    def worth(self, arrival: Arrival) -> float:
        # An exponential wait has no memory, so each case is as likely as any to end first.
        return arrival.floor - math.log(1 - arrival.uniform(self.seed))


@dataclass(frozen=True)
class LeastUseful:
    """Forget the oldest case, counting one as younger for each use and older for each mistake.

    A case is used when it is the nearest to a new one, which moves it by half a turnover of the
    library. A user's feedback moves it by ten turnovers.
    """

    def worth(self, arrival: Arrival) -> float:
        return arrival.number

    def reappraise(self, worth: float, arrival: Arrival) -> float:
        agrees, step = arrival.nearest_agrees, arrival.capacity / 2
        if agrees:
            # Credit is capped, or a case that was once popular would outlast any drift.
            return max(worth, min(worth + step, arrival.number + 4 * step))
        return worth if agrees is None else worth - step

    def feedback(self, worth: float, helped: bool, capacity: int) -> float:
        return worth + (10 if helped else -10) * capacity


@dataclass(frozen=True)
class MostRedundant:
    """Forget the case that is nearest to another with the same solution."""

    recheck: ClassVar[bool] = True

    def worth(self, arrival: Arrival) -> float:
        return min(arrival.distance_to_same_solution(), 2.0)

    def reappraise(self, worth: float, arrival: Arrival) -> float:
        return min(worth, arrival.distance_to_nearest) if arrival.nearest_agrees else worth
