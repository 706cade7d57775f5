"""What a column of written cells means: numbers, dates, times, booleans or text."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dacl.reading import columns, dates, numbers
from dacl.reading.columns import Column
from dacl.reading.conventions import Conventions, DecimalMark
from dacl.reading.rules import Codes, Rules, as_codes, without_codes

# Missing among numbers and dates only: in a column of text, NA may be Namibia.
BLANK_WORDS = frozenset(
    {"?", "-", "--", "---", "–", "—", ".", "..", "...", "na", "n/a", "n.a.", "<na>", "nan", "-nan"}
    | {"nat", "null", "none", "nil", "missing", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_SPACES = dict.fromkeys([0xA0, 0x2007, 0x2009, 0x202F], " ") | {0x200B: "", 0xFEFF: ""}
_SAMPLE = 1_000


@dataclass(frozen=True)
class Kind:
    """`split` recognises one cell; `read` then values all of them under one convention."""

    name: str
    split: Callable[[str], Any]
    read: Callable[[list[Any], Conventions], list[Any]] = lambda parts, _: parts
    clash: str = ""


_NUMBERS = Kind(
    "numbers",
    numbers.split,
    numbers.read,
    "has another decimal mark than decimal= or the cells above it",
)
_KINDS = (
    _NUMBERS,
    Kind(
        "dates",
        dates.split,
        dates.read,
        "has day and month in another order than dayfirst= or the cells above it",
    ),
    Kind("times", dates.read_time),
    Kind("booleans", lambda cell: {"true": True, "false": False}.get(cell.lower())),
)


def tidy(cell: str) -> str:
    """Remove the differences that nobody can see."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_SPACES))
    return cell.strip("\0").strip()


def is_value(cell: str) -> bool:
    """Whether a tidy cell is a number, a date, a time or a boolean."""
    return any(kind.split(cell) is not None for kind in _KINDS)


def read_cells(cells: Sequence[str | None], rules: Rules) -> Column:
    """Read a column, looking at each distinct cell once."""
    position = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    rows = np.fromiter(map(position.__getitem__, cells), np.intp, len(cells))
    distinct = [tidy(cell) if cell else "" for cell in position]
    if rules.missing:
        distinct = ["" if cell in rules.missing else cell for cell in distinct]

    def locate(cell: str) -> str:
        return f"{cell!r} in data row {np.argmax(rows == distinct.index(cell)) + 1}"

    column = None if rules.text else _typed(distinct, np.bincount(rows).tolist(), rules, locate)
    return columns.take([cell or None for cell in distinct] if column is None else column, rows)


def _typed(
    distinct: list[str], counts: list[int], rules: Rules, locate: Callable[[str], str]
) -> Column | None:
    """The values of the distinct cells, or None if they are text."""
    cells = [cell for cell in distinct if cell and cell.lower() not in BLANK_WORDS]
    sample = cells[:: len(cells) // _SAMPLE + 1]
    votes = Counter({kind: sum(kind.split(cell) is not None for cell in sample) for kind in _KINDS})
    kind, fitting = votes.most_common(1)[0]
    if not fitting or fitting * 2 < len(sample):
        return None
    if kind is _NUMBERS and numbers.are_identifiers(cells):
        return None

    parts = list(map(kind.split, cells))
    if strays := dict.fromkeys(c for c, part in zip(cells, parts, strict=True) if part is None):
        stray_rows = sum(n for cell, n in zip(distinct, counts, strict=True) if cell in strays)
        rows = sum(n for cell, n in zip(distinct, counts, strict=True) if cell)
        if not _are_slips(len(strays), stray_rows, len(cells), rows):
            return None
        raise ValueError(
            f"it holds {kind.name}, except for {locate(next(iter(strays)))}: "
            "correct the cell, list it in missing=, or name the column in text="
        )

    values = kind.read(parts, rules.conventions)
    if None in values:
        raise ValueError(
            f"{locate(cells[values.index(None)])} {kind.clash}: "
            "correct it, or name the column in text="
        )
    if len(cells) < len(distinct):
        values = list(map(dict(zip(cells, values, strict=True)).get, distinct))
    column = columns.pack(values)
    return None if column is None else columns.narrowed(without_codes(column, rules.missing))


def _are_slips(strays: int, stray_rows: int, distinct: int, rows: int) -> bool:
    """Tell a few words among measurements from categories such as 2, 3, 4, 5more."""
    if distinct - strays >= 10:
        return strays <= 3 or stray_rows * 10 <= rows
    return stray_rows == 1 and rows >= 4


def parse_value(
    text: str,
    *,
    missing: Codes = (),
    decimal: DecimalMark | None = None,
    dayfirst: bool | None = None,
) -> Any:
    """Read one typed value as `read_table` would a column that holds nothing else.

    Args:
        text: The value as it was written.
        missing: Codes that mean missing, such as -999.
        decimal, dayfirst: As for `read_table`.

    Returns:
        An int, float, bool, date, datetime, time or str, or None for a blank or a missing code.

    Example:
        >>> from dacl.reading import parse_value
        >>> parse_value("1.234,5"), parse_value("007"), parse_value("1/2/2024", dayfirst=True)
        (1234.5, '007', datetime.date(2024, 2, 1))
    """
    conventions = Conventions.given(decimal, dayfirst)
    conventions.close()
    column = read_cells([text], Rules(conventions, as_codes(missing)))
    return (column if isinstance(column, list) else column.tolist())[0]
