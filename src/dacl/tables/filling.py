"""Finding the blanks of a table, and copying it with values in them, as the kind that it is."""

from collections.abc import Hashable, Mapping, Sequence
from datetime import date, datetime
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.cells import is_missing
from dacl._core.encoding.whole_column import Cells
from dacl.tables.frames import make_column
from dacl.tables.series import Values


class Fill(NamedTuple):
    """The values for some rows of one column.

    Attributes:
        rows: Their positions, rising.
        values: One for each.
        is_whole: Whether they estimate integers, for a column that does not show what it holds.
    """

    rows: list[int]
    values: list[Any]
    is_whole: bool = False

    def rounded(self) -> list[Any]:
        """The greatest 64-bit integers become floats just past their type, and are brought back."""
        return [round(v) - (v in (2**63, 2**64)) if type(v) is float else v for v in self.values]


def known_in(values: Values) -> NDArray[np.bool_]:
    if isinstance(values, Cells):
        return values.present()
    return np.array([value is not ... and not is_missing(value) for value in values], bool)


def rows_by_blanks(known: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """The rows that have each pattern of blanks."""
    if (known == known[0]).all():
        return [np.arange(len(known))]
    packed = np.packbits(known, axis=1)
    order = np.lexsort(packed.T)
    return np.split(order, 1 + np.flatnonzero(np.diff(packed[order], axis=0).any(axis=1)))


def taken(values: Values, rows: NDArray[np.intp]) -> Values:
    return values[rows] if isinstance(values, Cells) else [values[row] for row in rows.tolist()]


def filled(table: Any, columns: Mapping[Hashable, Values], fills: Mapping[Any, Fill]) -> Any:
    """A copy of a table, which `read` gave as these columns, with some of its cells replaced."""
    names = list(columns)
    if isinstance(table, Mapping):
        return {name: fill_column(table[name], columns[name], fills.get(name)) for name in table}
    if isinstance(table, np.ndarray) and (table.dtype.names or table.ndim == 2):
        return fill_matrix(table, names, fills)
    if not hasattr(table, "columns"):
        return fill_rows(table, columns, fills)
    is_pandas = hasattr(table, "isetitem")
    if not (is_pandas or hasattr(table, "get_columns") or hasattr(table, "set_column")):
        raise TypeError(
            f"a {type(table).__name__} cannot be filled; convert it to pandas, polars or Arrow"
        )
    table = table.copy() if is_pandas else table[:]
    for name, fill in fills.items():
        place = names.index(name)
        if is_pandas:
            table.isetitem(place, fill_pandas(table.iloc[:, place], fill))
        elif hasattr(table, "get_columns"):
            table = table.with_columns(fill_polars(table[name], fill))
        else:
            column = fill_arrow(table.column(place), fill)
            table = table.set_column(place, table.field(place).with_type(column.type), column)
    return table


def fill_column(given: Any, values: Values, fill: Fill | None) -> Any:
    if isinstance(given, np.ndarray):
        return given.copy() if fill is None else fill_array(given, fill)
    if hasattr(given, "iloc"):
        return given.copy() if fill is None else fill_pandas(given, fill)
    if hasattr(given, "to_physical"):
        return given.clone() if fill is None else fill_polars(given, fill)
    if hasattr(given, "to_pylist"):
        return given if fill is None else fill_arrow(given, fill)
    return list(values) if fill is None else placed(list(values), fill.rows, like(values, fill))


def placed(column: list[Any], rows: list[int], values: list[Any]) -> list[Any]:
    for row, value in zip(rows, values, strict=True):
        column[row] = value
    return column


def like(values: Values, fill: Fill) -> list[Any]:
    """Where no type says what a column holds, it gets integers if it has only those."""
    kinds = set(map(type, taken(values, np.flatnonzero(known_in(values)))))
    is_whole = all(issubclass(kind, Integral) for kind in kinds) if kinds else fill.is_whole
    return fill.rounded() if is_whole else fill.values


def fill_rows(
    rows: Sequence[Any], columns: Mapping[Hashable, Values], fills: Mapping[Any, Fill]
) -> list[Any]:
    names = list(columns)
    copies: list[Any] = [dict(row) if hasattr(row, "keys") else list(row) for row in rows]
    for name, fill in fills.items():
        for row, value in zip(fill.rows, like(columns[name], fill), strict=True):
            copies[row][name if isinstance(copies[row], dict) else names.index(name)] = value
    return [
        getattr(row, "_make", tuple)(copy) if isinstance(row, tuple) else copy
        for row, copy in zip(rows, copies, strict=True)
    ]


def are_numbers(values: list[Any]) -> bool:
    return all(issubclass(kind, Real) for kind in set(map(type, values)))


def fill_array(array: NDArray[Any], fill: Fill) -> NDArray[Any]:
    """The array keeps its type if that can hold the values, and otherwise holds objects."""
    kind, values = array.dtype.kind, fill.rounded() if array.dtype.kind in "iu" else fill.values
    if kind == "O" or (kind in "fiub" and array.ndim == 1 and not are_numbers(values)):
        copy = array.astype(object)
        for row, value in zip(fill.rows, like(array.tolist(), fill), strict=True):
            copy[row] = value
        return copy
    copy = array.astype(np.result_type(array, np.array(values))) if kind in "US" else array.copy()
    copy[fill.rows] = values
    return copy


def fill_matrix(table: NDArray[Any], names: list[Any], fills: Mapping[Any, Fill]) -> NDArray[Any]:
    fields = table.dtype.names
    keys: dict[Any, Any] = {n: n if fields else np.s_[:, i] for i, n in enumerate(names)}
    made = {name: fill_array(table[keys[name]], fill) for name, fill in fills.items()}
    if fields:
        types = [(n, made.get(n, table[n]).dtype, table.dtype[n].shape) for n in fields]
        copy = table.astype(types)
    else:
        copy = table.astype(np.result_type(table, *{each.dtype for each in made.values()}))
    for name, column in made.items():
        copy[keys[name]] = column
    return copy


def fill_pandas(series: Any, fill: Fill) -> Any:
    import pandas as pd

    dtype, values = series.dtype, fill.values
    if isinstance(dtype, np.dtype) and dtype.kind not in "mM":
        array = fill_array(series.to_numpy(), fill)
        return pd.Series(array, series.index, array.dtype, series.name)
    if isinstance(dtype, pd.CategoricalDtype):
        values = fill.rounded() if dtype.categories.dtype.kind in "iu" else values
        series = series.cat.add_categories(
            [each for each in dict.fromkeys(values) if each not in dtype.categories]
        )
    elif isinstance(dtype, pd.ArrowDtype):
        array = pd.arrays.ArrowExtensionArray(fill_arrow(series.array.__arrow_array__(), fill))
        return pd.Series(array, series.index, name=series.name)
    copy = series.copy()
    values = fill.rounded() if dtype.kind in "iu" else values
    copy.iloc[fill.rows] = pd.Series(values).astype(copy.dtype).array
    return copy


def order_of(size: int, fill: Fill) -> NDArray[np.intp]:
    """Where each row is to be found, once the new values are put after the column."""
    order = np.arange(size)
    order[fill.rows] = size + np.arange(len(fill.rows))
    return order


def typed(fill: Fill, is_integer: bool, is_unknown: bool, is_date: bool) -> list[Any]:
    if is_date:
        return [date(v.year, v.month, v.day) if isinstance(v, datetime) else v for v in fill.values]
    return fill.rounded() if is_integer or (is_unknown and fill.is_whole) else fill.values


def fill_polars(series: Any, fill: Fill) -> Any:
    import polars as pl

    dtype = series.dtype
    values = typed(fill, dtype.is_integer(), dtype == pl.Null, dtype == pl.Date)
    new = make_column(values, pl)
    if dtype == pl.Null or (dtype.is_float() and not are_numbers(values)):
        series = pl.Series(series.name, [None] * len(series), new.dtype)
    elif dtype == pl.Enum:
        levels = dict.fromkeys([*dtype.categories, *values])
        series = series.cast(pl.String).cast(pl.Enum(list(levels)))
    return pl.concat([series, new.cast(series.dtype)]).gather(order_of(len(series), fill))


def fill_arrow(array: Any, fill: Fill) -> Any:
    import pyarrow as pa

    kind, types = array.type, pa.types
    whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    # An extension type, such as pandas' periods, may have been read as the integers that it stores.
    if isinstance(kind, pa.BaseExtensionType) and are_numbers(fill.values):
        return pa.ExtensionArray.from_storage(kind, fill_arrow(whole.storage, fill))
    values = typed(fill, types.is_integer(kind), types.is_null(kind), types.is_date(kind))
    # Left to itself, Arrow takes every integer for a signed one.
    is_unsigned = types.is_unsigned_integer(kind) and are_numbers(values)
    new = pa.array(values, kind) if is_unsigned else make_column(values, pa)
    if types.is_null(kind) or (types.is_floating(kind) and not are_numbers(values)):
        whole = pa.nulls(len(array), new.type)
    elif types.is_dictionary(kind):
        new = new.cast(kind.value_type).dictionary_encode()
    joined = pa.concat_arrays([whole, new.cast(whole.type, safe=not types.is_temporal(kind))])
    return joined.take(order_of(len(array), fill))
