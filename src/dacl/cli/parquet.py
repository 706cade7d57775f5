"""Writing Parquet."""

from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from dacl.cli.cells import sorts_of, spelled
from dacl.extras import require


def write_parquet(columns: dict[str, list[Any]], path: Path) -> None:
    pa, arrays = require("pyarrow", "cli"), {}
    for name, values in columns.items():
        try:
            arrays[name] = as_array(pa, values)
        except (ValueError, TypeError, OverflowError, pa.ArrowException) as error:
            raise ValueError(f"Parquet cannot hold column {name!r} ({error}): write JSON") from None
    with path.open("wb") as file:  # Arrow would take some names for URLs.
        require("pyarrow.parquet", "cli").write_table(pa.table(arrays), file)


def as_array(pa: Any, values: list[Any]) -> Any:
    """Arrow infers a type from the first values, and would cut later ones down to it."""
    sorts, types = sorts_of(values), set(map(type, values))
    if sorts == {"vector"}:
        dtype = np.result_type(*{vector.dtype for vector in values if vector is not None})
        vectors = [None if each is None else each.astype(dtype, copy=False) for each in values]
        return pa.array(vectors, pa.list_(pa.from_numpy_dtype(dtype)))
    if sorts == {"number"}:
        limit = 2**63 if types <= {int, type(None)} else 2**53
        if Decimal in types or any(type(v) is int and not -limit <= v < limit for v in values):
            return pa.array(
                [None if value is None else Decimal(spelled(value)) for value in values]
            )
        if np.float32 in types and types & {int, float}:
            return pa.array([None if value is None else float(value) for value in values])
    if sorts == {"time"} and any(value and value.tzinfo for value in values):
        raise ValueError("its times of day have a zone")
    if sorts == {"tags"} and len(sorts_of([tag for tags in values for tag in tags or ()])) > 1:
        raise ValueError("its tags are of several types")
    if sorts == {"date"} and types - {date, type(None)}:
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    if np.datetime64 in types or np.timedelta64 in types:
        return pa.array(values, pa.timestamp("ns") if sorts == {"date"} else pa.duration("ns"))
    if sorts == {"zoned date"} and any(getattr(value, "nanosecond", 0) for value in values):
        return pa.array(values, pa.timestamp("ns", next(filter(None, values)).tzinfo))
    return pa.array(values)
