"""Places that a model joins from a column of latitudes and one of longitudes."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TypeAlias

from dacl.reading.columns import listed
from dacl.tables import is_missing
from dacl.tables.spelling import alike, column_named

# For each place, this has the names of its latitude and its longitude.
Joins: TypeAlias = Mapping[str, list[str]]
KEY = "dacl.joins"  # This is where a library's metadata has them.


def parts_of(joins: Joins) -> list[str]:
    return [part for parts in joins.values() for part in parts]


def joined_table(table: Mapping[Any, Any], joins: Joins) -> dict[Any, Any]:
    """The table with each place where its parts were. One that has neither part stays as it is."""
    table = dict(table)
    for name, parts in joins.items():
        if not any(alike(part, table) in table for part in parts):
            continue
        north, east = (column_named(part, table) for part in parts)
        if alike(name, table) in table.keys() - {north, east}:
            raise ValueError(f"{name!r} is given both by itself and as {north!r} and {east!r}")
        pairs = zip(listed(table[north]), listed(table.pop(east)), strict=True)
        places = [place(pair, (north, east), row) for row, pair in enumerate(pairs)]
        table = dict((name, places) if key == north else (key, table[key]) for key in table)
    return table


def joined_case(case: Mapping[Any, Any], joins: Joins) -> dict[Any, Any]:
    """As `joined_table`, for one case or query."""
    table = {name: [value] for name, value in case.items()}
    for parts in joins.values():
        if len(lacking := [part for part in parts if alike(part, case) not in case]) == 1:
            table[lacking[0]] = [None]
    try:
        table = joined_table(table, joins)
    except ValueError as error:
        raise ValueError(str(error).removeprefix("row 0, ")) from None
    return {name: value for name, (value,) in table.items()}


def place(pair: tuple[Any, Any], names: tuple[str, str], row: int) -> tuple[float, ...] | None:
    if all(map(is_missing, pair)):
        return None
    for name, degrees, (low, high) in zip(names, pair, [(-90, 90), (-180, 360)], strict=True):
        if is_missing(degrees):
            raise ValueError(
                f"row {row}, column {name!r}: it is missing, so the place is only half given"
            )
        if type(degrees) not in (int, float, Decimal) or not low <= degrees <= high:
            problem = f"{degrees!r} is not a number of degrees from {low} to {high}"
            raise ValueError(f"row {row}, column {name!r}: {problem}")
    return tuple(map(float, pair))
