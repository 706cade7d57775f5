"""Any table as columns that the core can read: lists of values, or Cells for arrays."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl._core.cells import Form
from dacl._core.coded import Cells
from dacl._core.records import transpose
from dacl.attributes import Attribute, Nominal, Ordinal

Values: TypeAlias = list[Any] | Cells
NUMBER_FORMS = {"f": Form.FLOAT, "i": Form.INTEGER, "u": Form.INTEGER, "b": Form.BOOLEAN}


class Read(NamedTuple):
    size: int
    columns: dict[Hashable, Values]
    hints: dict[Hashable, Attribute]  # the attributes that a frame's own types ask for


def read(table: Any, names_for: Callable[[int], Sequence[Hashable]]) -> Read:
    """`names_for(count)` names the columns of a table that has no names."""
    if isinstance(table, Mapping):
        return from_columns(table)
    if isinstance(table, np.ndarray) and table.dtype.names:
        return from_columns({name: table[name] for name in table.dtype.names})
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return from_columns(dict(zip(names_for(table.shape[1]), table.T, strict=True)))
    if hasattr(table, "collect") or hasattr(table, "columns"):
        return from_frame(table)
    if isinstance(table, str | bytes) or not isinstance(table, Iterable):
        raise TypeError(
            "a table is a data frame, a list of dicts, a dict of columns or a 2-D array, "
            f"not a {type(table).__name__}; dacl.read_table reads a file"
        )
    rows = list(table)
    return Read(len(rows), transpose(rows, names_for), {})


def from_frame(table: Any) -> Read:
    import narwhals.stable.v2 as nw

    if type(table).__name__ == "RecordBatch":
        table = nw.from_arrow(table, backend="pyarrow")
    frame = nw.from_native(table)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    found = from_columns({series.name: series for series in frame.iter_columns()})
    return found._replace(size=len(frame))


def from_columns(table: Mapping[Any, Any]) -> Read:
    size, columns, hints = Read(0, {}, {})
    for name, given in table.items():
        if isinstance(given, Cells):
            values: Values = given
        elif isinstance(given, np.ndarray):
            values = from_array(given)
        elif hasattr(given, "to_numpy"):
            values, hint = from_series(given)
            if hint is not None:
                hints[name] = hint
        elif isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | set):
            values = list(given)
        else:
            raise TypeError(
                f"column {name!r} must be a sequence of values, not {given!r}; "
                "a table of one case is [case]"
            )
        length = len(values.forms if isinstance(values, Cells) else values)
        if columns and length != size:
            raise ValueError(f"column {name!r} has {length} rows, but those before it have {size}")
        columns[name], size = values, length
    return Read(size, columns, hints)


def from_series(given: Any) -> tuple[Values, Attribute | None]:
    import narwhals.stable.v2 as nw

    series = nw.from_native(given, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return given.to_pylist() if hasattr(given, "to_pylist") else list(given), None
    native_type = getattr(series.to_native(), "dtype", None)
    if isinstance(native_type, np.dtype):
        return from_array(series.to_numpy()), None
    dtype = series.dtype
    if dtype.is_float() or dtype.is_integer() or dtype == nw.Boolean:
        if not series.null_count():
            return from_array(series.to_numpy()), None
        filled = series.fill_null(False if dtype == nw.Boolean else 0).to_numpy()
        return from_array(filled, series.is_null().to_numpy()), None
    naive = isinstance(dtype, nw.Datetime) and dtype.time_zone is None
    if naive or dtype == nw.Duration:
        return from_array(series.to_numpy()), None
    hint: Attribute | None = None
    if isinstance(dtype, nw.Enum) and len(dtype.categories):
        hint = Ordinal(dtype.categories)
    elif dtype == nw.Categorical:
        hint = Nominal()
        # Only Arrow's own dictionary still has the levels that no row uses.
        if series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
            hint = Ordinal(series.to_native().combine_chunks().dictionary.to_pylist())
    return series.to_list(), hint


def from_array(array: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Values:
    if hasattr(array, "mask"):
        array, missing = np.asarray(array), np.ma.getmaskarray(array)
    kind = array.dtype.kind
    if array.ndim == 1 and kind in "mM":
        missing = np.isnat(array) if missing is None else missing | np.isnat(array)
        cells = time_cells(array, missing)
    elif array.ndim == 1 and kind in NUMBER_FORMS:
        cells = number_cells(array)
    else:
        cells = None
    if cells is not None:
        if missing is not None:
            cells.forms[missing] = Form.NONE
        return cells
    # `tolist` would turn nanoseconds into plain integers.
    listed: list[Any] = list(array) if array.dtype.str.endswith("[ns]") else array.tolist()
    for row in () if missing is None else np.flatnonzero(missing):
        listed[row] = None
    return listed


def number_cells(array: NDArray[Any]) -> Cells | None:
    values = np.require(array, np.float64, "A")
    forms = np.full(len(array), NUMBER_FORMS[array.dtype.kind], np.uint8)
    if array.dtype.kind == "f":
        forms[np.isnan(values)] = Form.NOT_A_NUMBER
    elif array.itemsize == 8 and np.abs(values).max(initial=0) >= 2**53:
        return None
    return Cells(values, forms, [], {})


def time_cells(array: NDArray[Any], missing: NDArray[np.bool_]) -> Cells | None:
    """Times as seconds, unless float64 would lose some of their digits."""
    microseconds = array.astype(f"{array.dtype.kind}8[us]")
    values = np.where(missing, 0, microseconds.astype(np.int64)) / 1e6
    if np.abs(values).max(initial=0) >= 2**32 or not ((microseconds == array) | missing).all():
        return None
    form = Form.DATE if array.dtype.str.endswith("[D]") else Form.DATETIME
    forms = np.full(len(array), Form.TIMEDELTA if array.dtype.kind == "m" else form, np.uint8)
    return Cells(values, forms, [], {})
