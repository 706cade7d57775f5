"""Where the table lies in a sheet of rows: under titles, with or without a header."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from dacl.reading import dates, numbers
from dacl.reading.cells import BLANK_WORDS, is_value

Rows: TypeAlias = Mapping[int, Sequence[str]]  # line number -> tidy cells, without empty rows

HEAD_ROWS = 200
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|gesamt:?|(合|总)计|合計", re.IGNORECASE)
_BRACKETED = re.compile(r"\(.+\)|\[.+\]")
_ASK = "pass header= with the line number of the column names, or header=False if there are none"


@dataclass(frozen=True)
class Layout:
    names: Sequence[str]  # empty without a header
    start: int  # the data begin at or after this line


def find_layout(head: Rows, header: bool | int | None) -> Layout:
    """Find the header among the first rows, unless `header` says where it is."""
    if not head:
        raise ValueError("the file holds no table")
    if header is False:
        return Layout((), min(head))
    if header is None or header is True:
        line = _header_line(head, required=bool(header))
        if line is None:
            return Layout((), min(head))
    elif header in head:
        line = header
    else:
        raise ValueError(f"header={header!r} is not the number of a line with column names")
    below = [number for number in head if number > line]
    if len(below) > 1 and _is_units(head[below[0]]) and not _is_units(head[below[1]]):
        return Layout(head[line], below[1])
    return Layout(head[line], below[0] if below else line + 1)


def _header_line(head: Rows, required: bool) -> int | None:
    top = min(head)
    width = len({i for row in head.values() for i, cell in enumerate(row) if cell})
    # pandas leaves the first cell of a header empty.
    wide = (line for line, row in head.items() if sum(map(bool, row[1:])) * 2 + 2 > width)
    first = next((line for line in wide if width == 1 or any(head[line][1:])), top)
    typed = _typed_columns(list(head.values())[1:])
    if (line := _line_of_labels(head, typed, first)) is not None:
        return line

    row, *below = (row for line, row in head.items() if line >= first)
    if required or _names_periods(row, below):
        return first
    # In two columns of words, the "title" may be the name of one column with commas in it.
    doubtful = not typed and width == 2 and first - 1 in head
    if not doubtful and not _is_data(row, below):
        return first
    if first != top and _is_word(next(filter(None, head[top]))):
        raise ValueError(f"line {top} may be a title or data: {_ASK}")
    return None


def _line_of_labels(head: Rows, typed: set[int], first: int) -> int | None:
    """The wordiest row above the data that has words where the data have values."""
    words: dict[int, int] = {}
    top, fullest = min(head), max(sum(map(bool, row)) for row in head.values())
    in_data = False
    for above, (line, row) in enumerate(head.items()):
        labels = [_is_word(cell) for i, cell in enumerate(row) if i in typed and cell]
        if not any(labels):
            # Export details can pass for data, but an empty line then sets the table apart.
            in_data = in_data or sum(map(bool, row)) == fullest
        elif in_data and (
            line - 1 in head or above * 2 >= len(head) or max(words, default=0) >= first
        ):
            continue
        elif line == top or (all(labels) and line >= first):
            words[line] = len(set(filter(_is_word, row)))
    best = max(words, key=words.__getitem__, default=0)
    return best if best >= first else None


def _is_word(cell: str) -> bool:
    return bool(cell) and cell.lower() not in BLANK_WORDS and not is_value(cell)


def _typed_columns(rows: Sequence[Sequence[str]]) -> set[int]:
    """The columns that hold mostly values, judged by the last rows, far from any title."""
    lead: Counter[int] = Counter()
    for row in rows[len(rows) // 2 :][-20:]:
        for i, cell in enumerate(row):
            if cell and cell.lower() not in BLANK_WORDS:
                lead[i] += 1 if is_value(cell) else -1
    return {i for i, margin in lead.items() if margin > 0}


def _is_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a first row holds values, or words that come again further down."""
    recurring = {
        i
        for other in below
        if other != row
        for i, (cell, again) in enumerate(zip(row, other, strict=False))
        if cell and cell == again
    }
    return any(map(is_value, row)) or len(recurring) * 2 > sum(map(bool, row))


def _names_periods(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row of values names columns, as in `country,2019,2020` or pandas' `0,1,2`."""
    series = _series(row)
    if not series or not below:
        return False
    following = _series(below[0])
    if _are_years(series) and not _are_years(following):
        return True
    if series == list(range(len(row))) and not all(cell.isdigit() for cell in below[0]):
        return True
    if len(series) > 3 and not following:
        raise ValueError(f"the first row, {', '.join(row[:4])}..., may be names or data: {_ASK}")
    return False


def _are_years(series: list[float]) -> bool:
    return bool(series) and all(1900 <= year <= 2100 for year in series)


def _series(row: Sequence[str]) -> list[float]:
    """The values of a row, if they rise in even steps, or their years if all are dates."""
    values = list(filter(is_value, row))
    if all(cell.isascii() and cell.isdigit() and len(cell) < 10 for cell in values):
        series = [float(cell) for cell in values]
        steps = {after - before for before, after in pairwise(series)}
        return series if len(steps) == 1 and min(steps) > 0 else []
    moments = [parts[0] or parts[1] for parts in map(dates.split, values) if parts]
    if len(moments) == len(values) > 3:
        return [float(moment.year) for moment in moments if moment]
    return []


def _is_units(row: Sequence[str]) -> bool:
    cells = [cell for cell in row if cell and cell != "-"]
    return any(row) and all(
        numbers.UNIT.fullmatch(f" {cell}", 1) or (_BRACKETED.fullmatch(cell) and not is_value(cell))
        for cell in cells
    )


def refuse_totals(last: Sequence[str], head: Rows) -> None:
    """A row of totals would pass for a case, and stretch every range."""
    words = list(filter(_is_word, last))
    if len(words) != 1 or not _TOTAL.fullmatch(words[0]) or not any(map(is_value, last)):
        return
    if not any(words[0] in row for row in list(head.values())[1:] if row != last):
        raise ValueError(
            f"the last row, {words[0]!r}, looks like totals: "
            "pass footer=1 to leave it out or footer=0 to keep it"
        )


def name_columns(names: Sequence[str], filled: Sequence[bool]) -> dict[str, int]:
    """Name -> position, leaving out the columns that have neither a name nor a value."""
    positions: dict[str, int] = {}
    for i, has_values in enumerate(filled):
        name = " ".join(names[i].split()) if i < len(names) else ""
        if name in positions:
            raise ValueError(f"two columns are named {name!r}: rename one, or {_ASK}")
        if name or has_values:
            positions[name or f"column_{len(positions) + 1}"] = i
    return positions
