"""Any table as columns that the core can read: lists of values, or Cells for arrays."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dacl._core.encoding.records import transpose
from dacl._core.encoding.whole_column import Cells
from dacl.attributes import Attribute
from dacl.tables.series import Values as Values
from dacl.tables.series import from_array, from_series


class Read(NamedTuple):
    size: int
    columns: dict[Hashable, Values]
    hints: dict[Hashable, Attribute]  # the attributes that a frame's own types ask for


def read(table: Any, names_for: Callable[[int], Sequence[Hashable]]) -> Read:
    """`names_for(count)` names the columns of a table that has no names."""
    if type(table) is Read:
        return table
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


def from_frame(frame: Any) -> Read:
    if hasattr(frame, "_iter_column_arrays"):
        # The public ways make a Series of each pandas column, which takes ten times as long.
        names, parts = frame.columns.tolist(), frame._iter_column_arrays()
    elif hasattr(frame, "get_columns"):
        names, parts = frame.columns, frame.get_columns()
    elif hasattr(frame, "column_names"):
        names, parts = frame.column_names, frame.columns
    else:
        import narwhals.stable.v2 as nw

        frame = nw.from_native(frame)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        names, parts = frame.columns, [series.to_native() for series in frame.iter_columns()]
    table = dict(zip(names, parts, strict=True))
    if len(table) < len(names):
        raise ValueError(f"the table has two columns named {Counter(names).most_common(1)[0][0]!r}")
    return Read(len(frame), *from_columns(table)[1:])


def from_columns(table: Mapping[Any, Any]) -> Read:
    size, columns, hints = Read(0, {}, {})
    for name, given in table.items():
        if isinstance(given, np.ndarray):
            values = from_array(given)
        elif isinstance(given, Cells):
            values = given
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
        length = len(values)
        if columns and length != size:
            raise ValueError(f"column {name!r} has {length} rows, but those before it have {size}")
        columns[name], size = values, length
    return Read(size, columns, hints)


def as_cases(size: int, columns: Mapping[Hashable, Values]) -> Iterator[dict[Any, Any]]:
    """Each row as a dict, without the keys that it was not given."""
    lists = [each if isinstance(each, list) else each.tolist(...) for each in columns.values()]
    for row in range(size):
        yield {n: v[row] for n, v in zip(columns, lists, strict=True) if v[row] is not ...}
