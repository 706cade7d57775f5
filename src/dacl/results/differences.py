"""How far a case's value lies above the query's, in the column's own units."""

import math
from datetime import timedelta
from decimal import Decimal
from numbers import Integral
from typing import Any

PLAIN = (int, float)


def difference(asked: Any, value: Any, unit: str | None, gap: float) -> Any:
    """The gap between two cells, as the kind of value that the difference of theirs would be.

    `unit` and `gap` are those of `Found._gaps`.
    """
    if unit is None or math.isnan(gap):
        return None
    if unit == "steps":
        return int(gap)
    if unit == "seconds":
        return timedelta(seconds=gap) if abs(gap) < timedelta.max.total_seconds() else None
    # These are the usual types, and testing for `Integral` is slow.
    if unit == "number" and type(asked) in PLAIN and type(value) in PLAIN:
        return value - asked if type(asked) is type(value) is int else gap
    are_whole = isinstance(asked, Integral) and isinstance(value, Integral)
    if unit != "number":
        return int(gap) if are_whole and gap.is_integer() else gap
    # Cells have rounded these, and their own arithmetic does not.
    if are_whole:
        return int(value) - int(asked)
    if isinstance(asked, Decimal | int) and isinstance(value, Decimal | int):
        return value - asked
    return gap
