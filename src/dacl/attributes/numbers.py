"""Measures on numbers, dates and times."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, TypeAlias, get_args

from dacl._core.encoding.cells import domain_of, number_of
from dacl.attributes.measure import Attribute, Measure, distinct_levels
from dacl.checks import choice

Amount: TypeAlias = float | timedelta
# One amount, or a pair: for cases below the query, and for cases above it.
Sided: TypeAlias = Amount | tuple[Amount, Amount]
Side: TypeAlias = Literal["below", "above"]


def amount(name: str, given: Any, *, zero: bool = False) -> float:
    """A difference as a number, durations in seconds."""
    if domain_of(given) not in ("number", "duration"):
        raise TypeError(f"{name} must be a number or a timedelta, not {given!r}")
    value = number_of(given)
    if not (math.isfinite(value) and (value > 0 or (zero and value == 0))):
        raise ValueError(
            f"{name} must be finite and {'0 or more' if zero else 'above 0'}: {given!r}"
        )
    return value


@dataclass(frozen=True)
class Shaped(Attribute):
    """A measure of the gap to the query. Cases on the `free` side match fully."""

    free: Side | None = field(default=None, kw_only=True)
    relative: bool = field(default=False, kw_only=True)

    def _check(self) -> None:
        if self.free is not None:
            choice("side", self.free, get_args(Side))
        self.measure()
        if self.relative and any(domain_of(given) != "number" for _, given in self.amounts()):
            raise ValueError(
                f"{type(self).__name__}: relative amounts are plain numbers, such as 0.2"
            )

    def _sides(self, name: str, *, zero: bool = False) -> tuple[float, float]:
        given = getattr(self, name)
        label = f"{type(self).__name__}: {name}"
        if not isinstance(given, tuple | list):
            given = (given, given)
        elif len(given) != 2:
            raise ValueError(f"{label} must be one amount or a pair (below, above), not {given!r}")
        else:
            self._set(name, tuple(given))
        return amount(label, given[0], zero=zero), amount(label, given[1], zero=zero)

    def _shape(
        self, curve: str, tolerances: tuple[float, float], spans: tuple[float, float]
    ) -> Measure:
        below = math.inf if self.free == "below" else tolerances[0]
        above = math.inf if self.free == "above" else tolerances[1]
        measure = Measure("shaped", curve=curve, tolerances=(below, above), spans=spans)
        return measure._replace(relative=bool(self.relative))


@dataclass(frozen=True)
class Numeric(Shaped):
    """Compare numbers or times by a similarity that falls in a line as the gap grows.

    Each amount is a number, or a timedelta for dates and times. A pair (below, above) gives one
    amount for cases below the query and another for cases above it.

    A gap that equals a tolerance as you typed them is within it, whatever float64 makes of the two.

    In a column of 20 or more values, one is wild if it lies beyond the first or ninth decile by
    over five times the gap between them. If there is no such gap, but ten or more values differ
    from the usual one, it is wild if it lies over 1,000 times as far from that as their median
    does. These fences are set from a sample, and again whenever the changes reach a quarter of the
    library, or sooner while wild values arrive. So a column that shifts is followed once a tenth of
    the cases have shifted.

    Args:
        span: The gap at which the similarity reaches 0. By default it is the range of the stored
            cases and the query, so it changes as they do. Wild values do not count toward it.
        tolerance: The gap up to which the similarity is 1.
        bounds: A (low, high) that the range covers at least. It has no effect beside a `span`.
        free: "below" or "above" lets every case on that side of the query match fully.
        relative: Whether the amounts are shares of the query's value, such as 0.2 for 20%.
        weight, unknown: As for `Attribute`.

    Example:
        >>> year = dacl.Numeric(span=8, free="above")
        >>> cars = dacl.CaseLibrary({"year": [2020, 2012, 2008]}, attributes={"year": year})
        >>> cars.retrieve({"year": 2014}).similarities
        array([1.  , 0.75, 0.25])
    """

    span: Sided | None = None
    tolerance: Sided = 0
    bounds: tuple[Any, Any] | None = field(default=None, kw_only=True)

    def measure(self) -> Measure:
        spans = (0.0, 0.0) if self.span is None else self._sides("span")
        tolerances = self._sides("tolerance", zero=True)
        if any(0 < span <= tolerance for span, tolerance in zip(spans, tolerances, strict=True)):
            raise ValueError(
                f"Numeric: span {self.span!r} must exceed tolerance {self.tolerance!r}"
            )
        measure = self._shape("ramp", tolerances, spans)
        if self.relative and self.span is None:
            raise ValueError("Numeric: a relative measure needs a span, such as 0.2 for 20%")
        if not any(measure.tolerances) and spans[0] == spans[1] and not self.relative:
            measure = Measure("linear", scale=spans[0])
        if self.bounds is None:
            return measure
        ends = [number_of(end) for end in self.bounds] if isinstance(self.bounds, Iterable) else []
        if len(ends) != 2 or not -math.inf < ends[0] <= ends[1] < math.inf:
            raise ValueError(f"Numeric: bounds must be a finite (low, high), not {self.bounds!r}")
        self._set("bounds", tuple(self.bounds))
        return measure._replace(bounds=(ends[0], ends[1]))


@dataclass(frozen=True)
class Threshold(Shaped):
    """Compare numbers or times by whether they are near enough: the similarity is 1 or 0.

    Amounts are as for `Numeric`: numbers, timedeltas, or pairs (below, above) of them.

    Args:
        within: The greatest gap at which the similarity is 1.
        free: "below" or "above" lets every case on that side of the query match fully.
        relative: Whether the amounts are shares of the query's value, such as 0.2 for 20%.
        weight, unknown: As for `Attribute`.

    Example:
        >>> size = dacl.Threshold(within=1)
        >>> shoes = dacl.CaseLibrary({"size": [41, 43, 44]}, attributes={"size": size})
        >>> shoes.retrieve({"size": 42}).similarities
        array([1., 1., 0.])
    """

    within: Sided

    def measure(self) -> Measure:
        return self._shape("step", self._sides("within", zero=True), (1, 1))


@dataclass(frozen=True)
class Exponential(Shaped):
    """Compare numbers or times by the similarity `exp(-(gap - tolerance) / scale)`.

    Amounts are as for `Numeric`: numbers, timedeltas, or pairs (below, above) of them.

    Args:
        scale: Each further gap of this size divides the similarity by e.
        tolerance: The gap up to which the similarity is 1.
        free: "below" or "above" lets every case on that side of the query match fully.
        relative: Whether the amounts are shares of the query's value, such as 0.2 for 20%.
        weight, unknown: As for `Attribute`.

    Example:
        >>> km = dacl.Exponential(scale=10)
        >>> shops = dacl.CaseLibrary({"km": [0, 10, 20]}, attributes={"km": km})
        >>> shops.retrieve({"km": 0}).similarities.round(2)
        array([1.  , 0.37, 0.14])
    """

    scale: Sided
    tolerance: Sided = 0

    def measure(self) -> Measure:
        return self._shape("exponential", self._sides("tolerance", zero=True), self._sides("scale"))


@dataclass(frozen=True)
class Sigmoid(Shaped):
    """Compare numbers or times by the similarity `1 / (1 + exp((gap - midpoint) / scale))`.

    Without `free`, even equal values have a similarity below 1.
    Amounts are as for `Numeric`: numbers, timedeltas, or pairs (below, above) of them.

    Args:
        midpoint: The gap at which the similarity is one half.
        scale: How gradually the similarity falls around the midpoint.
        free: "below" or "above" lets every case on that side of the query match fully.
        relative: Whether the amounts are shares of the query's value, such as 0.2 for 20%.
        weight, unknown: As for `Attribute`.

    Example:
        >>> age = dacl.Sigmoid(midpoint=5, scale=2)
        >>> people = dacl.CaseLibrary({"age": [30, 35, 40]}, attributes={"age": age})
        >>> people.retrieve({"age": 30}).similarities.round(2)
        array([0.92, 0.5 , 0.08])
    """

    midpoint: Sided
    scale: Sided = 1

    def measure(self) -> Measure:
        return self._shape("sigmoid", self._sides("midpoint", zero=True), self._sides("scale"))


@dataclass(frozen=True)
class Cyclic(Attribute):
    """Compare values on a circle by the shorter way round. Opposite ones have a similarity of 0.

    Give either a period or levels.

    Args:
        period: The length of the circle, such as 24 for hours. For times it is a timedelta.
        levels: The categories in their order round the circle. Any other value is an error.
        weight, unknown: As for `Attribute`.

    Example:
        >>> hour = dacl.Cyclic(period=24)
        >>> calls = dacl.CaseLibrary({"hour": [2, 17, 11]}, attributes={"hour": hour})
        >>> calls.retrieve({"hour": 23}).similarities
        array([0.75, 0.5 , 0.  ])
    """

    period: Amount | None = None
    levels: Sequence[Hashable] | None = None

    def _check(self) -> None:
        if (self.period is None) == (self.levels is None):
            raise ValueError("Cyclic: give either a period or levels")
        if self.levels is not None:
            self._set("levels", distinct_levels("Cyclic", self.levels))
        self.measure()

    def measure(self) -> Measure:
        if self.levels is None:
            return Measure("cyclic", scale=amount("Cyclic: period", self.period))
        return Measure("cyclic", "category", len(self.levels), levels=(*self.levels,), closed=True)
