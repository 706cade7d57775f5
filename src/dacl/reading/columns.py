"""The arrays and lists that a table is made of."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Column: TypeAlias = NDArray[Any] | list[Any]

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def masked(values: NDArray[Any], absent: NDArray[np.bool_]) -> NDArray[Any]:
    """`values` with a mask only if something is absent or NaN."""
    if values.dtype.kind in "fM":
        absent = absent | np.isnan(values)
    if not absent.any():
        return values
    return np.ma.MaskedArray(np.where(absent, np.zeros((), values.dtype), values), absent)


def narrowed(column: Column) -> Column:
    """Whole numbers as int64 and midnights as dates, since a re-saved file blurs both."""
    if isinstance(column, list):
        return column
    values = np.ma.getdata(column)
    if values.dtype.kind == "f" and ((np.abs(values) < 2**53) & (np.floor(values) == values)).all():
        return column.astype(np.int64)
    if values.dtype.kind == "M" and (values.astype("datetime64[D]") == values).all():
        return column.astype("datetime64[D]")
    return column


def absent_cells(column: Column) -> NDArray[np.bool_]:
    if isinstance(column, list):
        return np.array([value is None for value in column], dtype=bool)
    return np.ma.getmaskarray(column)


def take(column: Column, rows: NDArray[np.intp]) -> Column:
    if isinstance(column, list):
        return list(np.fromiter(column, object, len(column))[rows].tolist())
    return masked(np.ma.getdata(column)[rows], absent_cells(column)[rows])


def pack(values: Sequence[Any]) -> Column | None:
    """Values of one kind as a column, or None if they are of several kinds."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {datetime}:
        zoned = {value.tzinfo is not None for value in values if value is not None}
        if len(zoned) > 1:
            raise ValueError(
                "some of its times have a zone and some have none: "
                "give all a zone, or name the column in text="
            )
        if zoned == {True}:
            return list(values)
        # Five times as fast as numpy's own conversion.
        ticks = [((value or _EPOCH) - _EPOCH) // _MICROSECOND for value in values]
        array = np.array(ticks, dtype="datetime64[us]")
    elif kinds == {date}:
        array = np.array(values, dtype="datetime64[D]")
    elif kinds in ({bool}, {int}, {float}, {int, float}):
        dtype = np.float64 if float in kinds else np.int64 if int in kinds else np.bool_
        try:
            array = np.array([value or 0 for value in values], dtype=dtype)
        except OverflowError:
            return [None if value is None else str(value) for value in values]
    else:
        return list(values) if len(kinds) <= 1 else None
    return masked(array, absent_cells(list(values)))
