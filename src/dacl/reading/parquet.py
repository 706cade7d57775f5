"""Parquet, whose declared types are trusted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.reading import columns
from dacl.reading.cells import read_cells
from dacl.reading.columns import Column
from dacl.reading.database import database, fetch
from dacl.reading.rules import Reader, Rules, without_codes
from dacl.reading.values import read_values

_INTEGERS = {"tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger"}


@contextmanager
def parquet_readers(data: bytes) -> Iterator[dict[str, Reader]]:
    with database(data) as (connection, file):
        connection.execute(f"CREATE VIEW cells AS FROM read_parquet({file}, hive_partitioning=0)")
        view = connection.sql("FROM cells")
        yield dict(_readers(connection, list(zip(view.columns, view.types, strict=True)), ()))


def _readers(
    connection: Any, fields: list[tuple[str, Any]], parents: tuple[str, ...]
) -> Iterator[tuple[str, Reader]]:
    for name, kind in fields:
        path = (*parents, name)
        if kind.id == "struct":
            yield from _readers(connection, kind.children, path)
        elif not (name == "__index_level_0__" and kind.id in _INTEGERS):  # pandas' row numbers
            quoted = ".".join('"' + part.replace('"', '""') + '"' for part in path)
            yield ".".join(path), partial(_read, connection, f"cells.{quoted}", kind)


def _read(connection: Any, name: str, kind: Any, rules: Rules) -> Column:
    def array(expression: str) -> NDArray[Any]:
        values = fetch(connection, expression)
        return columns.masked(np.ma.getdata(values), np.ma.getmaskarray(values))

    if kind.id in ("list", "array") and not rules.text:
        rows = connection.execute(f"SELECT {name} FROM cells").fetchall()
        return read_values([value for (value,) in rows], rules)
    if kind.id in ("varchar", "uuid", "enum", "null") or rules.text:
        cells = fetch(connection, f"{name}::VARCHAR").tolist()
        return read_cells(cells, replace(rules, text=True))
    # These integers may not fit in int64, and the cell rules know what to do then.
    wide = kind.id == "ubigint" or (kind.id == "decimal" and dict(kind.children)["scale"] == 0)
    if wide:
        return read_cells(fetch(connection, f"{name}::VARCHAR").tolist(), rules)
    if kind.id in ("time", "time_ns", "time with time zone"):
        # Older versions of DuckDB give Arrow's plain times a zone.
        return read_cells(fetch(connection, f"{name}::TIME::VARCHAR").tolist(), rules)
    if kind.id in _INTEGERS:
        return without_codes(array(f"{name}::BIGINT"), rules.missing)
    if kind.id in ("float", "double", "decimal"):
        return without_codes(array(f"{name}::DOUBLE"), rules.missing)
    if kind.id == "boolean":
        return array(name)
    if kind.id == "interval":
        return without_codes(array(f"epoch({name})"), rules.missing)
    if kind.id == "timestamp with time zone":
        moments = array(f"make_timestamp(epoch_us({name}))").tolist()
        return [moment and moment.replace(tzinfo=UTC) for moment in moments]
    if kind.id == "date" or kind.id.startswith("timestamp"):
        unit = "datetime64[D]" if kind.id == "date" else "datetime64[us]"
        return array(f"{name}::TIMESTAMP").astype(unit)
    raise ValueError(f"its type, {kind}, cannot be compared: name the column in text=")
