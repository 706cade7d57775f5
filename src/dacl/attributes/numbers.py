"""Measures on numbers, dates and times."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, TypeAlias

from dacl._core.encoding.cells import domain_of, number_of
from dacl.attributes.measure import Attribute, Measure, distinct_levels
from dacl.checks import choice

Amount: TypeAlias = float | timedelta
# One amount, or a pair: for cases below the query, and for cases above it.
Sided: TypeAlias = Amount | tuple[Amount, Amount]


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

    free: Literal["below", "above"] | None = field(default=None, kw_only=True)

    def _check(self) -> None:
        if self.free is not None:
            choice("side", self.free, ("below", "above"))
        self.measure()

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
        return Measure("shaped", curve=curve, tolerances=(below, above), spans=spans)


@dataclass(frozen=True)
class Numeric(Shaped):
    """Similarity falls in a line, from 1 at a gap of `tolerance` to 0 at a gap of `span`.

    Without a span it is the range of the stored cases, the query and any `bounds`.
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
        if not any(measure.tolerances) and spans[0] == spans[1]:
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
    """Similarity is 1 up to a gap of `within`, and 0 beyond."""

    within: Sided

    def measure(self) -> Measure:
        return self._shape("step", self._sides("within", zero=True), (1, 1))


@dataclass(frozen=True)
class Exponential(Shaped):
    """Similarity is exp(-gap / scale), counting only the gap beyond `tolerance`."""

    scale: Sided
    tolerance: Sided = 0

    def measure(self) -> Measure:
        return self._shape("exponential", self._sides("tolerance", zero=True), self._sides("scale"))


@dataclass(frozen=True)
class Sigmoid(Shaped):
    """Similarity is 1 / (1 + exp((gap - midpoint) / scale))."""

    midpoint: Sided
    scale: Sided = 1

    def measure(self) -> Measure:
        return self._shape("sigmoid", self._sides("midpoint", zero=True), self._sides("scale"))


@dataclass(frozen=True)
class Cyclic(Attribute):
    """Values on a circle: numbers with a `period`, or `levels` such as the days of the week."""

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
