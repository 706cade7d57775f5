"""What the caller has said about columns, and the order in which columns are read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeAlias

import numpy as np

from dacl.reading import columns, numbers
from dacl.reading.columns import Column
from dacl.reading.conventions import AmbiguousError, Conventions

Codes: TypeAlias = str | float | Iterable[str | float]
Missing: TypeAlias = Codes | Mapping[str, Codes]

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
    readers: Mapping[str, Reader], conventions: Conventions, missing: Missing, text: Iterable[str]
) -> dict[str, Column]:
    """Read every column, returning to the ambiguous ones once the others have had their say."""
    check_width(len(readers))
    if isinstance(missing, Mapping):
        _check_names("missing", missing, readers)
        codes = {name: as_codes(missing.get(name, ())) for name in readers}
    else:
        codes = dict.fromkeys(readers, as_codes(missing))
    text = {text} if isinstance(text, str) else set(text)
    _check_names("text", text, readers)

    table: dict[str, Column] = {}
    for last_chance in (False, True):
        for name in [name for name in readers if name not in table]:
            try:
                table[name] = readers[name](Rules(conventions, codes[name], name in text))
            except ValueError as error:
                if last_chance or not isinstance(error, AmbiguousError):
                    raise ValueError(f"column {name!r}: {error}") from None
        conventions.close()
    return {name: table[name] for name in readers}


def _check_names(option: str, names: Iterable[str], known: Mapping[str, Reader]) -> None:
    for name in names:
        if name not in known:
            closest = get_close_matches(str(name), known, n=1, cutoff=0)
            hint = f"; the closest is {closest[0]!r}" if closest else ""
            raise ValueError(f"{option}= names {name!r}, which is not a column{hint}")
