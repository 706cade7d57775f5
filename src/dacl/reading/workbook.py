"""Excel workbooks."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from itertools import chain, islice
from typing import Any

from dacl.extras import require
from dacl.reading import layout
from dacl.reading.cells import tidy
from dacl.reading.rules import Reader
from dacl.reading.source import check_size
from dacl.reading.values import read_values

MAX_CELLS = 50_000_000
_PADDED = re.compile("00+")  # the number format that shows 2134 as the postcode 02134

Sheet = dict[int, list[Any]]  # row number -> values, without empty rows


def workbook_readers(
    data: bytes, sheet: str | None, header: bool | int | None, footer: int | None
) -> dict[str, Reader]:
    rows = _read_sheet(data, sheet)
    rows = dict(islice(rows.items(), max(0, len(rows) - (footer or 0))))
    head = {line: _written(row) for line, row in islice(rows.items(), layout.HEAD_ROWS)}
    found = layout.find_layout(head, header)
    if footer is None:
        layout.refuse_totals(_written(rows[max(rows)]), head)
    body = [row for line, row in rows.items() if line >= found.start]
    width = max(map(len, rows.values()))
    _check_cells(width * len(body))
    values = [[row[i] if i < len(row) else None for row in body] for i in range(width)]
    filled = [any(value is not None for value in column) for column in values]
    positions = layout.name_columns(found.names, filled)
    return {name: partial(read_values, values[i]) for name, i in positions.items()}


def _written(row: list[Any]) -> list[str]:
    return ["" if value is None else str(value).removesuffix(" 00:00:00") for value in row]


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise ValueError(f"the sheet spans more than the limit of {MAX_CELLS:,} cells")


def _read_sheet(data: bytes, name: str | None) -> Sheet:
    openpyxl = require("openpyxl", "cli")
    try:
        check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings():
            # They concern styles and extensions that would be lost on saving.
            warnings.filterwarnings("ignore", module="openpyxl")
            load = partial(openpyxl.load_workbook, read_only=True)
            sheet = _choose(load(io.BytesIO(data), data_only=True).worksheets, name)
            unvalued: set[tuple[int, int]] = set()
            rows = dict(_rows(sheet, unvalued))
            if unvalued:
                _refuse_formulas(load(io.BytesIO(data))[sheet.title], unvalued)
            return rows
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError) as error:
        raise ValueError(f"this is a damaged workbook, or another kind of zip: {error}") from None


def _choose(sheets: list[Any], name: str | None) -> Any:
    if name is None:
        shown = [sheet for sheet in sheets if sheet.sheet_state == "visible" and any(_rows(sheet))]
        chosen = list(filter(_holds_table, shown)) or shown or sheets[:1]
    else:
        chosen = [sheet for sheet in sheets if sheet.title == name]
    if len(chosen) != 1:
        problem = "several sheets hold data" if chosen else f"no sheet is named {name!r}"
        titles = ", ".join(repr(sheet.title) for sheet in chosen or sheets)
        raise ValueError(f"{problem}: pass sheet= with one of {titles}")
    return chosen[0]


def _holds_table(sheet: Any) -> bool:
    """A sheet of notes has one cell to a row."""
    head = islice(_rows(sheet), layout.HEAD_ROWS)
    return sum(len(row) - row.count(None) > 1 for _, row in head) > 1


def _refuse_formulas(sheet: Any, unvalued: set[tuple[int, int]]) -> None:
    """Programs other than spreadsheets save formulas without results, which read as blanks."""
    sheet.reset_dimensions()
    for cell in chain.from_iterable(sheet.iter_rows()):
        if cell.data_type == "f" and (cell.row, cell.column) in unvalued:
            raise ValueError(
                f"cell {cell.coordinate} holds a formula without a result: "
                "open the file in a spreadsheet program and save it"
            )


def _rows(
    sheet: Any, unvalued: set[tuple[int, int]] | None = None
) -> Iterator[tuple[int, list[Any]]]:
    """The rows that are not empty. Cells that are recorded without a value go in `unvalued`."""
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    cells = 0
    for line, row in enumerate(sheet.iter_rows(), 1):
        cells += len(row) or 1
        _check_cells(cells)
        values = list(map(_value, row))
        if unvalued is not None and None in values:
            blanks = (cell for cell in row if cell.value is None and cell.data_type == "n")
            unvalued.update((line, cell.column) for cell in blanks if hasattr(cell, "column"))
        while values and values[-1] is None:
            values.pop()
        if values:
            yield line, values


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return tidy(value) or None
    if type(value) is int and _PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value.total_seconds() if isinstance(value, timedelta) else value
