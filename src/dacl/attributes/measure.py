"""The base of all attributes, and the measure that each hands to the core as data."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from dacl._core.encoding.cells import domain_of, is_missing
from dacl.checks import checked_weight


class FreeWeight(float):
    """A weight that the user did not choose: the default, or one that was learned."""


UNSET_WEIGHT = FreeWeight(1.0)


class WordCounts(NamedTuple):
    """What BM25 needs to know of some cases.

    Attributes:
        texts: How many of them have a text.
        length: How many words those have in all.
        having: For each word, how many of the texts have it.
    """

    texts: int
    length: int
    having: Mapping[str, int]


class Measure(NamedTuple):
    """What the core needs to know of an attribute, as data.

    Attributes:
        kind: Which of the core's formulas gives the local distance: a `Kind` of
            src/_core/search/distances.pxd, in lower case.
        holds: The kind of column, as `COLUMN_TYPES` names it, or None for numbers and times.
        scale: What a difference is divided by, or 0 for the range. For "cyclic" it is the period.
            For "vector", 0 means the cosine.
        bounds: The range covers at least these.
        curve: For "shaped" and "place", how the distance rises with the gap beyond the tolerance:
            a `Curve` of the same file.
        tolerances: What is taken off the gap, for cases below and above the query.
        spans: For the same two sides, the scale of the curve. For a ramp it is the gap at which the
            distance reaches 1, or 0 for the range.
        levels: Categories whose codes are their positions.
        closed: Whether any other category is refused.
        function: For "table", gives the distances from the level at a position to every level. For
            "function" and "text", gives the similarity of two values. For "words", splits a text.
        method: For "text", the number of the edit distance.
        ignore_case: For "text", whether texts are compared without letter case.
        bm25: For "words", k1 and b.
        relative: For "shaped", whether the tolerances and spans are shares of the query's value.
        bounds_only: Whether the stored cases do not count toward the range.
        corners: For "place", the least and the greatest (x, y, z) that the range covers at least.
        word_counts: For "words", counts to use in place of the library's own.
        frequencies: For a target, how many cases have each level, in place of the library's own.
    """

    kind: str
    holds: str | None = None
    scale: float = 0.0
    bounds: tuple[float, float] = (math.inf, -math.inf)
    curve: str = "ramp"
    tolerances: tuple[float, float] = (0.0, 0.0)
    spans: tuple[float, float] = (0.0, 0.0)
    levels: tuple[Hashable, ...] = ()
    closed: bool = False
    function: Callable[..., Any] | None = None
    method: int = 0
    ignore_case: bool = False
    bm25: tuple[float, float] = (0.0, 0.0)
    relative: bool = False
    # With these, a library of some cases measures as the library of them all does.
    bounds_only: bool = False
    corners: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    word_counts: WordCounts | None = None
    frequencies: tuple[int, ...] = ()


@dataclass(frozen=True)
class Attribute(ABC):
    """How one column is compared. This is the base of every measure.

    Args:
        weight: How much the column counts beside the others, where 0 leaves it out. By default it
            is 1 and `tune` may change it. A weight that you give stays as it is.
        unknown: The local distance of a case whose cell is missing, from 0 to 1.

    Example:
        >>> table = {"year": [2010, 2020], "fuel": ["oil", "gas"]}
        >>> cars = dacl.CaseLibrary(table, attributes={"year": dacl.Numeric(weight=3)})
        >>> cars.retrieve({"year": 2010, "fuel": "gas"}).similarities
        array([0.75, 0.25])
    """

    weight: float = field(default=UNSET_WEIGHT, kw_only=True)
    unknown: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.weight, FreeWeight):
            self._set("weight", checked_weight(self.weight))
        if domain_of(self.unknown) != "number" or not 0 <= self.unknown <= 1:
            raise ValueError(f"unknown must be a distance from 0 to 1, not {self.unknown!r}")
        self._set("unknown", float(self.unknown))
        self._check()

    @property
    def weight_is_fixed(self) -> bool:
        """Whether the user chose the weight, so that learning must leave it alone."""
        return not isinstance(self.weight, FreeWeight)

    def amounts(self) -> Iterator[tuple[str, Any]]:
        """Give the name and the value of each parameter that is a gap in the column's own unit.

        On dates and times these must be timedeltas, since a span of 30 could mean days or seconds.
        By default they are all the numbers and durations, but for those of this class and `bounds`.
        """
        for parameter in fields(self):
            given = getattr(self, parameter.name)
            if parameter.name not in ("weight", "unknown", "bounds"):
                for amount in given if isinstance(given, tuple) else (given,):
                    if domain_of(amount) in ("number", "duration") and not isinstance(amount, bool):
                        yield parameter.name, amount

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check(self) -> None:  # noqa: B027
        """Refuse invalid parameters, and bring the others into one form."""

    @abstractmethod
    def measure(self) -> Measure:
        """Describe the comparison as data, from which the core works out distances and bounds.

        A measure of your own overrides this, most simply with that of a built-in one.

        Example:
            >>> class Roughly(dacl.Attribute):
            ...     def measure(self):
            ...         return dacl.Threshold(within=2).measure()
            >>> library = dacl.CaseLibrary({"x": [1, 5]}, attributes={"x": Roughly()})
            >>> library.retrieve({"x": 0}).similarities
            array([1., 0.])
        """


@dataclass(frozen=True)
class Pinned(Attribute):
    """A measure that takes nothing from the stored cases, so that some are measured as all are.

    Args:
        attribute: A measure that depends on a range or on word counts.
        pins: What it would take from all the cases, as fields of `Measure`: `bounds`, `corners` or
            `word_counts`.
        weight, unknown: As for `Attribute`.
    """

    attribute: Attribute
    pins: Mapping[str, Any] = field(repr=False, hash=False)

    @classmethod
    def of(cls, attribute: Attribute, **pins: Any) -> Self:
        """Pin a measure, and keep its weight and its distance for missing cells.

        Args:
            attribute, **pins: As for the class.
        """
        return cls(attribute, pins, weight=attribute.weight, unknown=attribute.unknown)

    def measure(self) -> Measure:
        return self.attribute.measure()._replace(**self.pins, bounds_only=True)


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
