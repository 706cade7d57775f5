"""The base of all attributes, and the measure that each hands to the core as data."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from dacl._core.encoding.cells import domain_of, is_missing
from dacl.checks import checked_weight


class FreeWeight(float):
    """A weight that the user did not choose: the default, or one that was learned."""


UNSET_WEIGHT = FreeWeight(1.0)


class Measure(NamedTuple):
    """What the core needs to know of an attribute, as data."""

    kind: str  # a Kind of src/_core/search/distances.pxd, in lower case
    holds: str | None = None  # "category" or "tags"; None for numbers and times
    scale: float = 0.0  # what a difference is divided by; 0 for the range
    bounds: tuple[float, float] = (math.inf, -math.inf)  # the range covers at least these
    curve: str = "ramp"  # a Curve of the same file
    tolerances: tuple[float, float] = (0.0, 0.0)  # for cases below and above the query
    spans: tuple[float, float] = (0.0, 0.0)
    levels: tuple[Hashable, ...] = ()  # categories whose codes are their positions
    closed: bool = False  # no other category is allowed
    text: bool = False  # only strings are allowed
    # For a table, from a level's position to its distances; for a function, the similarity.
    function: Callable[..., Any] | None = None
    # The same similarity from one value to a list of them, where that is quicker than one by one.
    compare_all: Callable[[Any, list[Any]], Any] | None = None


@dataclass(frozen=True)
class Attribute(ABC):
    """How one column is compared. `weight` is its importance beside the others."""

    # A weight that was not given is 1, and `tune` may change it.
    weight: float = field(default=UNSET_WEIGHT, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.weight, FreeWeight):
            self._set("weight", checked_weight(self.weight))
        self._check()

    @property
    def weight_is_fixed(self) -> bool:
        """Whether the user chose the weight, so that learning must leave it alone."""
        return not isinstance(self.weight, FreeWeight)

    def require_durations(self, column: Hashable) -> None:
        """Between dates, a span of 30 could mean days or seconds."""
        for parameter in fields(self):
            given = getattr(self, parameter.name)
            amounts = given if isinstance(given, tuple) else (given,)
            if parameter.name in ("weight", "bounds"):
                continue
            if any(domain_of(amount) == "number" and amount for amount in amounts):
                raise ValueError(
                    f"column {column!r} holds dates or times, so its {parameter.name} must be a "
                    f"timedelta, not {given!r}"
                )

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check(self) -> None:  # noqa: B027
        """Refuse invalid parameters, and bring the others into one form."""

    @abstractmethod
    def measure(self) -> Measure: ...


def distinct_levels(owner: str, levels: Iterable[Hashable]) -> tuple[Hashable, ...]:
    if isinstance(levels, str | bytes | Set | Mapping) or not isinstance(levels, Iterable):
        raise TypeError(f"{owner}: levels must be a list in order, not {levels!r}")
    listed = tuple(levels.tolist() if hasattr(levels, "tolist") else levels)
    if not listed:
        raise ValueError(f"{owner}: there must be at least one level")
    for level in listed:
        if not isinstance(level, Hashable):
            raise TypeError(f"{owner}: {level!r} cannot be a level")
    for level, count in Counter(listed).items():
        if count > 1 or is_missing(level):
            problem = "is listed twice" if count > 1 else "means missing"
            raise ValueError(f"{owner}: the level {level!r} {problem}")
    return listed
