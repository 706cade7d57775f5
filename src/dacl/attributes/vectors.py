"""Measures on values that are several numbers: embeddings and places."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

from dacl._core.encoding.cells import domain_of
from dacl.attributes.measure import Attribute, Measure
from dacl.attributes.numbers import Numeric, Shaped, amount
from dacl.checks import choice

VectorMetric: TypeAlias = Literal["cosine", "euclidean"]


def length(name: str, given: object, *, zero: bool = False) -> float:
    if domain_of(given) != "number":
        raise TypeError(f"{name} must be one number, not {given!r}")
    return amount(name, given, zero=zero)


@dataclass(frozen=True)
class Vector(Attribute):
    """Compare vectors, such as embeddings, by the similarity `(1 + cos) / 2`.

    A cell is a 1-D array or a list, and a column may be a 2-D array. All have one length, of up to
    16,384. Arrays and lists of three or more floats are compared this way by default.

    Under the cosine, a vector of zeros is an error. float32 stays float32. A query reads four bits
    of each number, which rules out most vectors for certain, and measures the rest. From 4,096
    vectors of 256 to 2,048 numbers on, it first reads only the part along their principal axes, if
    that holds 70% of their variance. The axes are found whenever a table more than doubles the
    library. A library that grows case by case pauses once for them, at 4,096 vectors.

    Args:
        metric: "cosine", or "euclidean" for the similarity `1 - gap / span`, which stops at 0.
        span: For "euclidean", the gap at which the similarity reaches 0.
        weight, unknown: As for `Attribute`.

    Example:
        >>> table = {"picture": [[1.0, 0.0], [0.0, 2.0], [-3.0, 0.0]]}
        >>> photos = dacl.CaseLibrary(table, attributes={"picture": dacl.Vector()})
        >>> photos.retrieve({"picture": [5.0, 0.0]}).similarities
        array([1. , 0.5, 0. ])
    """

    metric: VectorMetric = "cosine"
    span: float | None = None

    def _check(self) -> None:
        choice("vector metric", self.metric, get_args(VectorMetric))
        if self.metric == "euclidean" and self.span is None:
            raise ValueError("Vector: give the span, the gap at which the similarity reaches 0")
        if self.metric == "cosine" and self.span is not None:
            raise ValueError('Vector: a span needs metric="euclidean"')
        self.measure()

    def measure(self) -> Measure:
        span = 0.0 if self.span is None else length("Vector: span", self.span)
        return Measure("vector", "vector", span)


@dataclass(frozen=True)
class Location(Attribute):
    """Compare places by a similarity that falls with the kilometres along a great circle.

    A cell is (latitude, longitude) in degrees, and a column may be an array of two columns.

    Longitudes run from -180 to 360, and the radius of the Earth is taken as 6,371.0088 km.

    Args:
        span: The kilometres at which the similarity reaches 0. By default they cover the stored
            places and the query, so they change as those do. Wild places do not count.
        tolerance: The kilometres up to which the similarity is 1.
        curve: In place of those two, a measure of numbers to apply to the kilometres, such as
            `dacl.Exponential(scale=2)`.
        weight, unknown: As for `Attribute`.

    Example:
        >>> table = {"at": [(52.52, 13.40), (52.39, 13.06), (48.14, 11.58)]}
        >>> shops = dacl.CaseLibrary(table, attributes={"at": dacl.Location(span=50)})
        >>> shops.retrieve({"at": (52.52, 13.40)}).similarities.round(2)
        array([1.  , 0.46, 0.  ])
    """

    span: float | None = None
    tolerance: float = 0
    curve: Attribute | None = field(default=None, kw_only=True)

    def _check(self) -> None:
        if self.curve is None:
            tolerance = length("Location: tolerance", self.tolerance, zero=True)
            if self.span is not None and length("Location: span", self.span) <= tolerance:
                raise ValueError(f"Location: span {self.span!r} must exceed tolerance {tolerance}")
            return
        if self.span is not None or self.tolerance:
            raise ValueError("Location: give either a curve, or a span and a tolerance")
        if not isinstance(self.curve, Shaped):
            raise TypeError(
                f"Location: the curve must be such as dacl.Exponential(scale=2), not {self.curve!r}"
            )
        if self.curve.weight_is_fixed or self.curve.unknown != 1:
            raise ValueError("Location: give the weight and unknown= to it, and not to its curve")
        if self.curve.relative:
            raise ValueError("Location: its curve cannot be relative")
        measure = self.curve.measure()
        if len({*measure.tolerances}) > 1 or len({*measure.spans}) > 1:
            raise ValueError("Location: a distance has no sides, so its curve can have none")
        for name, given in self.curve.amounts():
            length(f"Location: the curve's {name}", given, zero=True)

    def measure(self) -> Measure:
        measure = (self.curve or Numeric(self.span, self.tolerance)).measure()
        if measure.kind == "linear":
            measure = measure._replace(spans=(measure.scale, measure.scale), scale=0)
        return measure._replace(kind="place", holds="place")
