"""What a column of written cells means: numbers, dates, times, booleans, tags or text."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacl.reading import columns, dates, numbers, vectors
from dacl.reading.columns import Column
from dacl.reading.rules import Rules

# These are missing among numbers and dates only: in a column of text, NA may be Namibia.
BLANK_WORDS = frozenset(
    {"", "?", "-", "--", "---", "–", "—", ".", "..", "...", "na", "n/a", "n.a.", "<na>", "nan"}
    | {"-nan", "nat", "null", "none", "nil", "missing", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
FORMULA_STARTS = ("=", "+", "-", "@")
_SPACES = dict.fromkeys([0xA0, 0x2007, 0x2009, 0x202F], " ") | {0x200B: "", 0xFEFF: ""}
_LIMIT = re.compile(r"[<>≤≥~]=? ?-?[0-9]*[.,][0-9]+")  # A measurement such as <0.1 is no category.
_SPACED_INTEGERS = re.compile(r"\[[-0-9\s]+\]")  # This is how numpy prints them.
_SAMPLE = 1_000


class Sort(NamedTuple):
    """`split` recognises one cell; `read` then values all of them under one convention."""

    name: str
    split: Callable[[str], Any]
    read: Callable[[list[Any], Rules], list[Any]] = lambda parts, _: parts
    are_names: Callable[[Sequence[str]], bool] = lambda _: False


def _json_tags(cell: str) -> list[Any] | None:
    cell = f"[{','.join(cell[1:-1].split())}]" if _SPACED_INTEGERS.fullmatch(cell) else cell
    with suppress(ValueError, RecursionError):
        if cell[:1] == "[" and not {list, dict} & set(map(type, tags := json.loads(cell))):
            return [tag for tag in tags if tag is not None]
    return None


def _any_tags(cell: str) -> list[Any]:
    tags = _json_tags(cell)
    return [tag.strip() for tag in cell.split(",") if tag.strip()] if tags is None else tags


_NUMBERS = Sort("numbers", numbers.split, numbers.read, numbers.are_identifiers)
VECTORS = Sort("vectors", vectors.split)
_SORTS = (
    _NUMBERS,
    Sort("dates", dates.split, dates.read, dates.are_seasons),
    Sort("times", dates.read_time),
    Sort("durations", dates.read_duration),
    Sort("booleans", lambda cell: {"true": True, "false": False}.get(cell.lower())),
    VECTORS,
    Sort("tags", _json_tags),
)


def tidy(cell: str) -> str:
    """Remove the differences that nobody can see."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_SPACES))
    return cell.strip("\0").strip()


def is_value(cell: str) -> bool:
    """Whether a tidy cell can be read as something other than text."""
    return any(sort.split(cell) is not None for sort in _SORTS)


def is_word(cell: str) -> bool:
    return cell.lower() not in BLANK_WORDS and not is_value(cell)


def unmarked(cell: str) -> str:
    """A tidy cell without the apostrophes that export puts on text which would be misread."""
    if cell.startswith("'") and cell.endswith("'", 1):
        inner = cell[1:-1]
        return inner if not inner or inner != tidy(inner) or inner.endswith("'") else cell
    rest = cell.lstrip("'")
    return cell[1:] if rest != cell and (rest[:1] in FORMULA_STARTS or is_value(rest)) else cell


def read_cells(cells: Sequence[str | None], rules: Rules) -> Column:
    """Read a column, looking at each distinct cell once."""
    position = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    rows = np.fromiter(map(position.__getitem__, cells), np.intp, len(cells))
    return read_distinct([cell or "" for cell in position], rows, rules)


def read_distinct(written: list[str], rows: NDArray[np.integer], rules: Rules) -> Column:
    """Read a column that is given as its distinct cells, and the place of each row's among them."""
    distinct = ["" if cell in rules.missing else cell for cell in map(tidy, written)]
    column: Column | None = None
    if rules.kind == "tags":
        column = [_any_tags(unmarked(cell)) if cell else None for cell in distinct]
    elif rules.kind == "nominal":
        column = _labels(distinct, rows, rules)
    elif rules.kind != "text":
        column = _typed(distinct, rows, rules)
    if column is None:
        column = [cell or None for cell in distinct]
        marked = {i: written[i].strip() for i, cell in enumerate(distinct) if cell.startswith("'")}
        texts = {i: text for i, cell in marked.items() if (text := unmarked(cell)) != cell}
        # A mark is part of the text where the same text is also there without one.
        if texts and not any(t[:1] != "'" for t in set(texts.values()).intersection(column)):
            column = [texts.get(i, cell) for i, cell in enumerate(column)]
    return columns.take(column, rows)


def _labels(distinct: list[str], rows: NDArray[np.integer], rules: Rules) -> Column | None:
    """The values of the cells, if each of them prints just as its cell was written."""
    with suppress(ValueError):
        column = _typed(distinct, rows, replace(rules, kind=None, found={}, doubts=[]))
        pairs = zip(distinct, [] if column is None else columns.listed(column), strict=False)
        if all(v is None or type(v) is bool or _prints_as(v, cell) for cell, v in pairs):
            return column
    return None


def _prints_as(value: Any, cell: str) -> bool:
    return not isinstance(value, np.ndarray) and str(value) == cell.replace("T", " ")


def sort_of(cells: Sequence[str]) -> Sort | None:
    """What at least half of some distinct cells are, unless that is text or a kind of name."""
    sample = cells[:: len(cells) // _SAMPLE + 1]
    votes = Counter[Sort]()
    for sort in _SORTS:
        votes[sort] = sum(sort.split(c) is not None for c in sample)
        if votes[sort] == len(sample):
            break  # No later sort can beat this one.
    votes[_NUMBERS] += sum(map(bool, map(_LIMIT.match, sample))) if votes[_NUMBERS] else 0
    sort, fitting = votes.most_common(1)[0]
    return sort if fitting and fitting * 2 >= len(sample) and not sort.are_names(cells) else None


def _typed(distinct: list[str], rows: NDArray[np.integer], rules: Rules) -> Column | None:
    """The values of the distinct cells, or None if they are text."""

    def locate(cell: str) -> str:
        return f"{cell!r} in data row {np.argmax(rows == distinct.index(cell)) + 1}"

    cells = [cell for cell in distinct if cell.lower() not in BLANK_WORDS]
    sort = VECTORS if rules.kind in vectors.KINDS else sort_of(cells)
    if sort is VECTORS and rules.kind in (None, *vectors.KINDS):
        present = [None if cell.lower() in BLANK_WORDS else cell for cell in distinct]
        return vectors.read(present, rules, lambda i: int(np.argmax(rows == i)) + 1)
    if sort is VECTORS or (sort is None and rules.kind is not None):
        others = (s for s in _SORTS if s is not VECTORS)
        sort = next((s for s in others if any(s.split(c) is not None for c in cells)), _NUMBERS)
    if sort is None:
        return None
    parts = list(map(sort.split, cells))
    if strays := dict.fromkeys(c for c, part in zip(cells, parts, strict=True) if part is None):
        stray_rows = np.array([cell in strays for cell in distinct])[rows].sum()
        problem = f"it holds {sort.name}, except for {locate(next(iter(strays)))}: "
        problem += "pass header= and skip= for names or units, " * (distinct[rows[0]] in strays)
        problem += "correct the cell, or list it in missing="
        # Categories such as 2, 3, 4 and 5more are few, and they come again.
        is_slip = len(cells) - len(strays) >= 10 or (stray_rows == 1 and len(rows) >= 4)
        if rules.kind is not None or is_slip or any(map(_LIMIT.match, strays)):
            raise ValueError(problem)
        rules.doubts.append(f"{problem}; for now it is read as text, which text= confirms")
        return None
    if None in (values := sort.read(parts, rules)):
        cell = locate(cells[values.index(None)])
        option = "decimal=" if sort is _NUMBERS else "dayfirst="
        raise ValueError(f"{cell} contradicts {option} or the cells above it: correct it")
    values = list(map(dict(zip(cells, values, strict=True)).get, distinct))
    return columns.narrowed(numbers.without_codes(columns.pack(values), rules.missing))
