"""Writing xlsx. Text is typed as text, so it is never a formula."""

import io
import json
import math
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from dacl.cli.cells import marked, sort_of, sorts_of, spelled
from dacl.cli.output import note
from dacl.extras import require
from dacl.reading.cells import tidy, unmarked
from dacl.results.lines import count

ROWS, COLUMNS, CELL = 1_048_575, 16_384, 32_767  # These are the limits of a sheet, less a header.
FIRST_DAY = date(1900, 3, 1)  # Spreadsheets disagree about the days before it.
# XML cannot hold these characters, so xlsx spells them as _x000D_, and guards that spelling too.
ESCAPED = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_workbook(columns: dict[str, list[Any]], path: Path) -> None:
    openpyxl = require("openpyxl", "cli")
    if max(map(len, columns.values()), default=0) > ROWS or len(columns) > COLUMNS:
        raise ValueError(f"a sheet holds {ROWS:,} cases of {COLUMNS:,} columns: write Parquet")
    names = [
        marked(name, False) if not name or unmarked(name) != name else name for name in columns
    ]
    rows = [[held(name, name) for name in names]]
    rows += map(list, zip(*map(held_column, columns, columns.values()), strict=True))
    book = openpyxl.Workbook(write_only=True)
    for name, values in columns.items():
        key = json.dumps(" ".join(tidy(name).split()))
        book.custom_doc_props.append(openpyxl.packaging.custom.StringProperty(key, kind_of(values)))
    sheet = book.create_sheet("dacl cases")

    def cell(value: Any) -> Any:
        if not isinstance(value, str | float):
            return value
        # openpyxl would take = for a formula, and round a float to 16 digits.
        made = openpyxl.cell.WriteOnlyCell(sheet, str(value))
        made.data_type = "s" if isinstance(value, str) else "n"
        return made

    try:
        for row in rows:
            sheet.append(list(map(cell, row)))
        sheet.close()
    except BaseException:
        # A sheet that is left open prints tracebacks of its own as Python exits.
        with suppress(Exception):
            sheet.close()
        raise
    file = io.BytesIO()
    book.save(file)
    path.write_bytes(file.getvalue())
    if blank := sum(all(v is None or not tidy(str(v)) for v in row) for row in rows):
        note(f"reading will skip {count(blank, 'row')} with no values; --ids gives each one")


def kind_of(values: list[Any]) -> str:
    """The kind under which the reader turns the cells back into these values."""
    sorts = sorts_of(values)
    if sorts in (set(), {"text"}, {"tags"}, {"vector"}):
        return min(sorts, default="text")
    return "decimal" if Decimal in map(type, values) else "numeric"


def held_column(name: str, values: list[Any]) -> list[Any]:
    if all(value is None or is_held_time(value) for value in values):
        return values
    return [held(value, name) for value in values]


def held(value: Any, name: str) -> Any:
    """A boolean or a number as it is, if the sheet holds it exactly, and all else as text."""
    if value is None or type(value) is bool:
        return value
    # A spreadsheet keeps all the digits of a float, and 15 of any other number.
    is_long = isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) > 15
    if sort_of(value) == "number" and not is_long and math.isfinite(value):
        return value if isinstance(value, int) else float(value)
    text = ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", spelled(value))
    if len(text.encode("utf-16-le")) > 2 * CELL:
        raise ValueError(
            f"column {name!r}: {text[:20]!r}... is too long for a sheet: write Parquet"
        )
    return text


def is_held_time(value: Any) -> bool:
    """A sheet has no zones, and counts in milliseconds."""
    if type(value) is timedelta:
        return timedelta() <= value < timedelta(days=10**5) and not value.microseconds % 1000
    if type(value) in (datetime, time) and (value.tzinfo or value.microsecond % 1000):
        return False
    if type(value) in (date, datetime):
        return bool(value.toordinal() >= FIRST_DAY.toordinal())
    return type(value) is time
