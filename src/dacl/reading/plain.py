"""A short cut for long columns of plainly written numbers and dates: DuckDB converts them.

It accepts only spellings on which DuckDB and `cells` agree, and leaves all else to `cells`.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from dacl.reading import columns, numbers
from dacl.reading.cells import BLANK_WORDS, tidy
from dacl.reading.columns import Column
from dacl.reading.database import fetch, literal
from dacl.reading.rules import Rules, without_codes

_INTEGER = r" *-?(0|[1-9][0-9]{0,17}) *"
_DECIMAL = r" *-?(0|[1-9][0-9]{0,14})([MARK][0-9]+)?([eE][-+]?[0-9]{1,2})? *"
_MOMENT = r"[1-9][0-9]{3}-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d:[0-5]\d(\.\d{1,6})?)?"


def read_plain(
    connection: Any, name: str, sample: Sequence[str | None], rules: Rules
) -> Column | None:
    """The whole column, or None if some cell needs the full rules."""
    blanks = BLANK_WORDS | rules.missing | {""}
    cells = {tidy(cell) for cell in sample if cell} - rules.missing
    cells = {cell for cell in cells if cell.lower() not in blanks}
    if rules.text or not cells:
        return None

    def fits(pattern: str) -> bool:
        return all(re.fullmatch(pattern, cell) for cell in cells)

    def convert(pattern: str, source: str, kind: str) -> Any:
        fitting = f"regexp_full_match({name}, {literal(pattern)})"
        values = fetch(connection, f"CASE WHEN {fitting} THEN TRY_CAST({source} AS {kind}) END")
        if np.ma.is_masked(values):
            unread = f"NOT {fitting} OR TRY_CAST({source} AS {kind}) IS NULL"
            query = f"SELECT DISTINCT {name} FROM cells WHERE {name} <> '' AND ({unread}) LIMIT 99"
            rest = [tidy(cell) for (cell,) in connection.execute(query).fetchall()]
            if len(rest) == 99 or any(
                c not in blanks and c.lower() not in BLANK_WORDS for c in rest
            ):
                return None
        return values

    values = None
    if fits(_MOMENT) and not rules.missing:
        values = convert(_MOMENT, name, "TIMESTAMP")
    elif fits(_INTEGER):
        values = convert(_INTEGER, name, "BIGINT")
    else:
        for mark, source in ((".", name), (",", f"replace({name}, ',', '.')")):
            if fits(pattern := _DECIMAL.replace("MARK", mark)):
                if _is_decimal_mark(connection, name, mark, cells, rules):
                    values = convert(pattern, source, "DOUBLE")
                break
    if values is None:
        return None
    column = columns.masked(np.ma.getdata(values), np.ma.getmaskarray(values))
    return columns.narrowed(without_codes(column, rules.missing))


def _is_decimal_mark(connection: Any, name: str, mark: str, cells: set[str], rules: Rules) -> bool:
    """Whether `mark` is the column's, going by the sample and any telling cell beyond it."""
    doubtful = literal(r" *-?[1-9][0-9]{0,2}[.,][0-9]{3} *")
    telling = (
        f"regexp_matches({name}, '[0-9][.,][0-9]') AND NOT regexp_full_match({name}, {doubtful})"
    )
    found = connection.execute(f"SELECT {name} FROM cells WHERE {telling} LIMIT 1").fetchall()
    parts = map(numbers.split, [*(tidy(cell) for (cell,) in found), *sorted(cells)])
    return numbers.decimal_mark(filter(None, parts), rules.conventions) == mark
