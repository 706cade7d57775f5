"""What the caller has said about columns, and the order in which columns are read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from dacl.reading import columns, numbers
from dacl.reading.categories import respelled
from dacl.reading.columns import Column
from dacl.reading.conventions import AmbiguousError, Conventions
from dacl.tables.spelling import column_named

Codes: TypeAlias = str | float | Iterable[str | float]
Missing: TypeAlias = Codes | Mapping[str, Codes] | Mapping[str | None, Codes]
Text: TypeAlias = Iterable[str] | Callable[[str], bool]

MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class Rules:
    """How to read one column."""

    conventions: Conventions
    missing: frozenset[str] = frozenset()
    text: bool = False


Reader: TypeAlias = Callable[[Rules], Column]


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(f"the table has {width:,} columns, and the limit is {MAX_COLUMNS:,}")


def as_codes(codes: Codes) -> frozenset[str]:
    listed = codes if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    return frozenset(str(code).strip() for code in listed)


def without_codes(column: Column, codes: frozenset[str]) -> Column:
    """Mask numeric codes by value, so that -999 also finds -999.0."""
    if not codes or isinstance(column, list) or column.dtype.kind not in "if":
        return column
    values, absent = np.ma.getdata(column), columns.absent_cells(column)
    for parts in filter(None, map(numbers.split, codes)):
        for code in numbers.read([parts], Conventions.given(".", None)):
            absent = absent | (values == code)
    return columns.masked(values, absent)


def read_columns(
    readers: Mapping[str, Reader],
    conventions: Conventions,
    missing: Missing,
    text: Text,
    doubts: list[str],
) -> dict[str, Column]:
    """Read every column, returning to the ambiguous ones once the others have had their say."""
    check_width(len(readers))
    codes = dict.fromkeys(readers, frozenset[str]())
    for key, given in missing.items() if isinstance(missing, Mapping) else [(None, missing)]:
        for name in readers if key is None else [_named("missing", key, readers)]:
            codes[name] |= as_codes(given)
    if callable(text):
        text = filter(text, readers)
    text = {_named("text", name, readers) for name in ([text] if isinstance(text, str) else text)}

    table: dict[str, Column] = {}
    for last_chance in (False, True):
        for name in [name for name in readers if name not in table]:
            try:
                table[name] = readers[name](Rules(conventions, codes[name], name in text))
            except ValueError as error:
                if last_chance or not isinstance(error, AmbiguousError):
                    raise ValueError(f"column {name!r}: {error}") from None
        conventions.close()

    def doubt(name: str, problem: str) -> None:
        doubts.append(f"column {name!r}: {problem}")

    return {
        name: table[name] if name in text else respelled(table[name], partial(doubt, name))
        for name in readers
    }


def _named(option: str, name: str, known: Mapping[str, Reader]) -> str:
    try:
        return str(column_named(name, known))
    except ValueError as error:
        raise ValueError(f"{option}= names an {error}") from None
