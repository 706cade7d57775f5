"""Which case leaves at `max_cases`? The one of least worth; of equals, the oldest."""

import math
import operator
from dataclasses import dataclass, fields
from typing import ClassVar, Protocol

from dacl._core.stream.arrival import Arrival
from dacl.attributes.numbers import amount


class Forgetting(Protocol):
    """Gives each case a worth. A policy may also have any of these:

    - `reappraise(worth, arrival)`: the new worth of the stored case nearest to each arrival.
    - `feedback(worth, helped, capacity)`: the new worth of a case that a user reported on.
    - `recheck = True`: `worth` is asked again just before a case would leave.
    """

    def worth(self, arrival: Arrival) -> float:
        """Give a new case its worth.

        Args:
            arrival: The new case.
        """


@dataclass(frozen=True)
class Oldest:
    """Forget in order of arrival."""

    def worth(self, arrival: Arrival) -> float:
        """Give a later case more worth.

        Args:
            arrival: The new case.
        """
        return arrival.number


@dataclass(frozen=True)
class Random:
    """Forget any stored case with the same chance.

    Args:
        seed: Streams with one seed forget the same cases.
    """

    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", operator.index(self.seed))

    def worth(self, arrival: Arrival) -> float:
        """Draw a worth above that of the last case forgotten.

        Args:
            arrival: The new case.
        """
        # An exponential wait has no memory, so each case is as likely as any to end first.
        return arrival.floor - math.log(1 - arrival.uniform(self.seed))


@dataclass(frozen=True)
class LeastUseful:
    """Forget the oldest case, counting one as younger for each use and older for each mistake.

    A case is used when it is the nearest to a new one. Age is counted in turnovers of the library.

    Args:
        step: How far a use or a mistake moves a case.
        most_credit: How much younger than the newest case uses can make one. Without such a cap, a
            case that was once popular would outlast any drift.
        feedback_step: How far a user's feedback moves a case.
    """

    step: float = 0.5
    most_credit: float = 2
    feedback_step: float = 10

    def __post_init__(self) -> None:
        for field in fields(LeastUseful):
            amount(f"LeastUseful: {field.name}", getattr(self, field.name), zero=True)

    def worth(self, arrival: Arrival) -> float:
        """Give a later case more worth.

        Args:
            arrival: The new case.
        """
        return arrival.number

    def reappraise(self, worth: float, arrival: Arrival) -> float:
        """Count a use if the two cases agree, and a mistake if they do not.

        Args:
            worth: The present worth of the stored case nearest to the new one.
            arrival: The new case.
        """
        agrees, step = arrival.nearest_agrees, self.step * arrival.capacity
        if agrees:
            most = arrival.number + self.most_credit * arrival.capacity
            return max(worth, min(worth + step, most))
        return worth if agrees is None else worth - step

    def feedback(self, worth: float, helped: bool, capacity: int) -> float:
        """Give a new worth to a case that a user reported on.

        Args:
            worth: Its present worth.
            helped: Whether it helped.
            capacity: The library's `max_cases`.
        """
        return worth + (self.feedback_step if helped else -self.feedback_step) * capacity


@dataclass(frozen=True)
class MostRedundant:
    """Forget the case that is nearest to another with the same solution.

    Attributes:
        recheck: True, so `worth` is asked again just before a case would leave.
    """

    recheck: ClassVar[bool] = True

    def worth(self, arrival: Arrival) -> float:
        """Give the distance to the nearest such case, or 2, beyond any, if there is none.

        Args:
            arrival: The new case.
        """
        return min(arrival.distance_to_same_solution(), 2.0)

    def reappraise(self, worth: float, arrival: Arrival) -> float:
        """Lower the worth of a case that the new one repeats more closely.

        Args:
            worth: The present worth of the stored case nearest to the new one.
            arrival: The new case.
        """
        return min(worth, arrival.distance_to_nearest) if arrival.nearest_agrees else worth
