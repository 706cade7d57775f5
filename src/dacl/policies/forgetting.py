"""Which case leaves at `max_cases`? The one of least worth; of equals, the oldest."""

import math
import operator
from dataclasses import dataclass, fields
from typing import ClassVar, Protocol

from dacl._core.stream.arrival import Arrival
from dacl.attributes.numbers import amount
from dacl.checks import positive_integer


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
    """Forget the oldest case, counting one as younger where it helps and as older where it harms.

    The nearest case to a new one helps if it has the right solution and those behind it do not,
    and harms in the reverse case. One that its neighbours could replace earns nothing, however
    often it is retrieved. Age is counted in turnovers of the library.

    Args:
        step: How far a case moves if it is right and all those behind it are wrong, or the reverse.
        most_credit: How much younger than the newest case helping can make one. Without such a
            cap, a case that once helped would outlast any drift.
        feedback_step: How far a user's feedback moves a case.
        head_start: How much younger a new case counts if its nearest has another solution.
        rivals: How many cases behind the nearest it is compared with.
    """

    step: float = 4
    most_credit: float = 8
    feedback_step: float = 10
    head_start: float = 1
    rivals: int = 4

    def __post_init__(self) -> None:
        for field in fields(LeastUseful):
            amount(f"LeastUseful: {field.name}", getattr(self, field.name), zero=True)
        object.__setattr__(self, "rivals", positive_integer("LeastUseful: rivals", self.rivals))

    def worth(self, arrival: Arrival) -> float:
        """Give a later case more worth, and more again if it brings something new.

        Args:
            arrival: The new case.
        """
        is_new = arrival.nearest_agrees is False
        return arrival.number + (self.head_start * arrival.capacity if is_new else 0)

    def reappraise(self, worth: float, arrival: Arrival) -> float:
        """Move a case by how much better or worse it did than its rivals.

        Args:
            worth: The present worth of the stored case nearest to the new one.
            arrival: The new case.
        """
        agrees, *behind = arrival.agreements(1 + self.rivals)
        rivals = [each for each in behind if each is not None]
        if agrees is None or not rivals:
            return worth
        moved = worth + (agrees - sum(rivals) / len(rivals)) * self.step * arrival.capacity
        return min(moved, max(worth, arrival.number + self.most_credit * arrival.capacity))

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
