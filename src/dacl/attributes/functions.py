"""A measure that calls Python. The other attributes decide which cases are worth the call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dacl.attributes.measure import Attribute, Measure


@dataclass(frozen=True)
class Custom(Attribute):
    """Compare values by a function of your own. A bare function in `attributes` does the same.

    The index cannot bound it, so it is far slower than the other measures. For a few categories,
    use a `Table`.

    Args:
        similarity: Takes the query's value and a case's, and gives a number from 0 to 1. It never
            sees a missing value.
        weight, unknown: As for `Attribute`.

    Example:
        >>> ratio = dacl.Custom(lambda query, case: min(query, case) / max(query, case))
        >>> tanks = dacl.CaseLibrary({"litres": [50, 400]}, attributes={"litres": ratio})
        >>> tanks.retrieve({"litres": 100}).similarities
        array([0.5 , 0.25])
    """

    similarity: Callable[[Any, Any], float]

    def _check(self) -> None:
        if not callable(self.similarity):
            raise TypeError(f"Custom: the similarity must be a function, not {self.similarity!r}")

    def measure(self) -> Measure:
        return Measure("function", "category", 1, function=self.similarity)
