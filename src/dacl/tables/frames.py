"""Columns as a pandas, polars or Arrow table."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from datetime import datetime, timedelta
from importlib import import_module
from numbers import Integral, Real
from typing import Any

import numpy as np

from dacl._core.encoding.cells import Form, is_missing
from dacl._core.encoding.whole_column import Cells
from dacl.checks import choice
from dacl.options import BACKENDS
from dacl.tables.series import FEW_NUMBERS

COLLECTIONS = {set, frozenset, list, tuple, np.ndarray}
TIMES = {Form.DATETIME: "M8[us]", Form.TIMEDELTA: "m8[us]"}
FLOATS = {Form.FLOAT: np.float64, Form.FLOAT32: np.float32, Form.FLOAT16: np.float32}
WHOLE = {Form.INTEGER: np.int64, Form.BOOLEAN: np.bool_}


def make_frame(columns: Mapping[Hashable, Any], backend: str, *, as_stored: bool = True) -> Any:
    """Each column is a list, Cells, or an array that the frame may keep.

    A list that no typed column can hold `as_stored` is refused, or else shown as text.
    """
    choice("backend", backend, BACKENDS)
    module = import_module(backend)
    made = {}
    for name, values in columns.items():
        try:
            made[name] = make_column(values, module)
        except (TypeError, ValueError, OverflowError) as error:
            if as_stored:
                raise ValueError(f"column {name!r} does not fit {backend}: {error}") from None
            made[name] = make_column([None if is_missing(v) else str(v) for v in values], module)
    if backend == "pandas":
        return module.DataFrame(made, copy=False)
    named = {str(name): values for name, values in made.items()}
    if len(named) < len(made):
        twice = Counter(map(str, made)).most_common(1)[0][0]
        raise ValueError(f"{backend} names columns by text, and two would be named {twice!r}")
    return module.DataFrame(named) if backend == "polars" else module.table(named)


def make_column(values: Any, module: Any) -> Any:
    if isinstance(values, Cells):
        return from_cells(values, module)
    if module.__name__ == "pandas":
        return for_pandas(values, module) if type(values) is list else values
    if isinstance(values, list) or values.dtype == object:
        listed = [None if is_missing(value) else value for value in values]
        if are_vectors([value for value in listed if value is not None]):
            return vector_column(listed, module)
        return typed_column(one_type(listed), module)
    if module.__name__ == "polars":
        return module.Series(values, nan_to_null=True)
    return module.array(values, from_pandas=True)


def are_vectors(values: list[Any]) -> bool:
    if not values or not all(type(it) is np.ndarray and it.dtype.kind == "f" for it in values):
        return False
    return len({it.shape for it in values}) == 1 and values[0].ndim == 1 and len(values[0]) > 0


def vector_column(vectors: list[Any], module: Any) -> Any:
    """Arrays of one length as a column of that width, without a Python float for each number."""
    matrix = np.array([vector for vector in vectors if vector is not None])
    rows = iter(range(len(matrix)))
    places = [None if vector is None else next(rows) for vector in vectors]
    if module.__name__ == "polars":
        return module.Series(matrix).gather(module.Series(places))
    return module.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1]).take(places)


def typed_column(values: list[Any], module: Any) -> Any:
    """polars and Arrow take times to the microsecond, unless they come as an array."""
    present = [value for value in values if value is not None]
    first: Any = present[0] if present else None
    polars = module.__name__ == "polars"
    if isinstance(first, np.datetime64 | np.timedelta64):
        return make_column(np.array(values, np.array(present).dtype), module)
    if not hasattr(first, "asm8") or not any(map(has_nanoseconds, values)):
        return module.Series(values) if polars else module.array(values)
    times = [None if value is None else value.asm8 for value in values]
    column = make_column(np.array(times, first.asm8.dtype.kind + "8[ns]"), module)
    zone = getattr(first, "tzinfo", None)
    if zone is None:
        return column
    if polars:
        return column.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
    return column.cast(module.timestamp("ns", zone))


def has_nanoseconds(value: Any) -> bool:
    """pandas names them in one way for a Timestamp, and in another for a Timedelta."""
    return bool(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0))


def for_pandas(values: list[Any], pandas: Any) -> Any:
    kinds = set(map(type, values))
    if kinds in ({float}, {bool}):
        return np.array(values)  # pandas is slow to find the type of a list
    whole = {kind for kind in kinds if issubclass(kind, Integral)}
    if whole and whole != kinds and any(is_long(value) for value in values):
        return pandas.Series(values, dtype=object)  # beside a blank or a float, it would be rounded
    return values


def is_long(value: Any) -> bool:
    """Whether a value is an integer that float64 may not hold."""
    return isinstance(value, Integral) and abs(int(value)) > 2**53


def from_cells(cells: Cells, module: Any) -> Any:
    """The column that a list of the same values would give, where possible without the list."""
    values, forms = cells.values, cells.forms
    form, blank = Form(forms.max(initial=0)), forms <= Form.NOT_A_NUMBER
    if ((forms == form) | blank).all():
        if form in FLOATS:
            return make_column(np.where(blank, np.nan, values).astype(FLOATS[form]), module)
        if form in TIMES:
            microseconds = np.where(blank, np.nan, np.rint(values * 1e6))
            return make_column(microseconds.astype(TIMES[form]), module)
        if form in WHOLE and not blank.any():
            return make_column(values.astype(WHOLE[form]), module)
        if form == Form.CATEGORY and len(forms) > FEW_NUMBERS:
            # Each kind of missing value counts as one more category.
            keys = np.where(blank, forms, values + Form.FLOAT).astype(np.intp)
            examples = np.full(keys.max() + 1, -1)
            examples[keys] = np.arange(len(keys))
            rows, codes = examples[examples >= 0], (np.cumsum(examples >= 0) - 1)[keys]
            distinct = cells[rows].tolist()
            if module.__name__ == "pandas":
                return module.Series(distinct).take(codes).reset_index(drop=True)
            column = make_column(distinct, module)
            if module.__name__ == "polars":
                return module.Series(column).gather(codes)
            return module.array(column).take(codes)
    return make_column(cells.tolist(), module)


def one_type(values: list[Any]) -> Any:
    """A column of a typed frame: one kind of null, lists for sets, and text for a mixture."""
    values = [None if is_missing(value) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= COLLECTIONS:
        # The items of all the lists share one type too.
        values = [value.tolist() if type(value) is np.ndarray else value for value in values]
        items = iter(one_type([item for value in values if value is not None for item in value]))
        return [None if value is None else [next(items) for _ in value] for value in values]
    if len(kinds) <= 1:
        return values
    convert: Callable[[Any], Any] = str
    if all(issubclass(kind, Integral) for kind in kinds):
        convert = int
    elif all(issubclass(kind, Real) for kind in kinds):
        convert = exact_float
    elif any(all(issubclass(kind, base) for kind in kinds) for base in (datetime, timedelta)):
        convert = max(kinds, key=lambda kind: len(kind.__mro__))  # pandas' types extend Python's
        if not hasattr(convert, "asm8"):
            return values
    elif len({str(value) for value in values}) < len({(type(v), str(v)) for v in values}):
        raise ValueError("it mixes types, and as text some different values would be the same")
    return [None if value is None else convert(value) for value in values]


def exact_float(value: Any) -> float:
    if float(value) != value:
        raise ValueError(f"{value!r} is among floats, and would be rounded")
    return float(value)
