"""Where the table lies among rows: under titles, with or without a header, above notes."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from dacl.reading import dates
from dacl.reading.cells import is_value, is_word, unmarked
from dacl.tables.spelling import loose

Row: TypeAlias = Sequence[str]  # Its cells are tidy.
Rows: TypeAlias = Mapping[int, Row]  # They go by line number, and none is empty.

SAMPLE_ROWS, MAX_COLUMNS = 200, 20_000
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計):?", re.IGNORECASE)
_NOTE = re.compile(r"(sources?|notes?)\s?:|[*©†]", re.IGNORECASE)
_ASK = "pass header= with the line of the names or header=False, and names= if some are lacking"


@dataclass
class Layout:
    """What the caller has said about the lines of a file, and the doubts that they left."""

    header: bool | int | None
    skip: int
    footer: int | None
    names: Sequence[str] | None
    comment: str | None
    separator: str | None
    quote: str | None
    escape: str | None
    doubts: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for option, value in vars(self).items():
            is_count = value is None or (isinstance(value, int) and value >= 0)
            if option in ("header", "skip", "footer") and not is_count:
                raise ValueError(f"{option} must be a number of lines, not {value!r}")
            if option in ("separator", "quote", "escape") and not re.fullmatch(".?", value or ""):
                raise ValueError(f"{option} must be one character, not {value!r}")
        if self.separator and self.separator in (self.quote or '"', self.escape):
            raise ValueError("separator must be neither the quote nor the escape")
        self.top = self.header if type(self.header) is int and self.header else self.skip + 1


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(f"the table has {width:,} columns, and the limit is {MAX_COLUMNS:,}")


def find_header(head: Rows, tail: Rows, layout: Layout) -> tuple[Row, int]:
    """The header's cells, and its line or else 0."""
    header = layout.header
    if not head or (type(header) is int and header not in (0, *head)):
        raise ValueError(f"the file holds no table at line {layout.top}: check header= and skip=")
    check_width(max(map(len, head.values())))
    if layout.footer is None:
        _refuse_footer(tail, head)
    if header == 0 or (header is None and layout.names and layout.skip):
        return (), 0
    if type(header) is int:
        return head[header], header
    typed = _typed_columns(list(head.values())[1:])
    line = _below_titles(head, typed)
    above = [number for number in head if number < line and not head[number][0].startswith("#")]
    row, *below = (row for number, row in head.items() if number >= line)
    is_header = header or _is_header(row, below, typed, layout.names)
    if is_header is None or (above and not (is_header and (typed or line - 1 not in head))):
        raise ValueError(f"line {min([*above, line])} may be a title, the header or data: {_ASK}")
    if not is_header and not layout.names:
        layout.doubts.append(f"line {line} is read as data: pass header={line} if it has names")
    if any(len(_filled(head[number])) > 1 for number in above):
        layout.doubts.append(f"all above line {line} is left out: pass header= if that is wrong")
    return (row, line) if is_header else ((), 0)


def _filled(row: Row) -> list[int]:
    return [i for i, cell in enumerate(row) if cell]


def _typed_columns(rows: Sequence[Row]) -> set[int]:
    """The columns that hold mostly values, judged by the last rows, far from any title."""
    lead: Counter[int] = Counter()
    for row in rows[len(rows) // 2 :][-20:]:
        lead.update(i for i, cell in enumerate(row) if is_value(cell))
        lead.subtract(i for i, cell in enumerate(row) if is_word(cell))
    return set(+lead)


def _below_titles(head: Rows, typed: set[int]) -> int:
    """The first line that fills most of the table's width, and is no comment on a header."""
    used = {i for row in list(head.values())[len(head) // 2 :] for i in _filled(row)}
    wide = []
    for line, row in head.items():
        filled = {min(used), *_filled(row)}  # pandas leaves the first cell of a header empty.
        if len(filled) * 2 > len(used) and (len(filled) > 2 or max(filled) >= max(used)):
            wide.append(line)
    line = next((line for line in wide if not head[line][0].startswith("# ")), 0)
    has_names = any(is_word(cell) for i, cell in enumerate(head.get(line, ())) if i in typed)
    return line if has_names else min(wide or head)


def _is_header(row: Row, below: list[Row], typed: set[int], names: Row | None) -> bool | None:
    """Whether a first row holds names and not data, or None if that cannot be told."""
    values = [i for i, cell in enumerate(row) if is_value(cell)]
    are_periods = all(_shape(row[i]) == "period" for i in values)
    if any(is_word(cell) for i, cell in enumerate(row) if i in typed):
        return are_periods or None
    # Values may be names, as in `country,2019,2020` and pandas' `0,1,2`, if none below is alike.
    differ = [_shape(row[i]) != _shape("".join(r[i : i + 1])) for r in below[:1] for i in values]
    if len(differ) > 1 and any(differ) and list(row) == list(map(str, range(len(row)))):
        return True
    if len(differ) > 1 and all(differ):
        return are_periods or None
    if values:
        has_names = (all(is_word("".join(r[i : i + 1])) for i in typed) for r in below[:20])
        return None if typed and any(has_names) else False
    if names:
        return bool(set(map(loose, names)) & set(map(loose, row))) or None
    if any(i or row[0] for i in typed) or row[0].startswith("# "):
        return None
    again = {pair for other in below if other != row for pair in enumerate(other) if pair[1]}
    return len(again.intersection(enumerate(row))) * 2 <= len(_filled(row))


def _shape(cell: str) -> str:
    is_period = re.fullmatch(r"(19|20)\d\d", cell) or dates.split(cell)
    return "period" if is_period else "whole" if cell.lstrip("-").isdigit() else "other"


def _refuse_footer(tail: Rows, head: Rows) -> None:
    """Notes below a table would pass for cases, and totals would also stretch every range."""
    is_wide, found = any(len(_filled(row)) > 1 for row in head.values()), None
    for count, (line, row) in enumerate(reversed(list(tail.items())[1:]), 1):
        words = list(filter(is_word, row))
        if len(words) == 1 and _TOTAL.fullmatch(words[0]) and any(map(is_value, row)):
            if not any(words[0] in other for other in list(head.values())[1:] if other != row):
                found = count, f"{words[0]!r} looks like totals"
        elif not (is_wide and len(_filled(row)) == len(words) == 1):
            break
        elif line - 1 not in tail or _NOTE.match(words[0]):
            found = count, f"{words[0][:40]!r} looks like a note"
    if found:
        raise ValueError(f"{found[1]}: pass footer={found[0]} to leave it out, or else footer=0")


def name_columns(
    header: Row, layout: Layout, width: int, cells: Callable[[int], Sequence[Any]]
) -> list[tuple[str, int]]:
    """Each name with its position, but for unnamed columns that are empty or number the rows."""
    named: list[tuple[str, int]] = []
    for i in range(width):
        name = " ".join(unmarked(header[i]).split()) if i < len(header) else ""
        if not name and len(layout.names or ()) != width:
            written = [str(cell).strip() for cell in cells(i) if cell is not None]
            numbers = list(map(str, range(len(written) + 1)))
            is_index = header and not named and written in (numbers[:-1], numbers[1:])
            if is_index or not any(written):
                continue
        named.append((name or f"column_{len(named) + 1}", i))
    return named
