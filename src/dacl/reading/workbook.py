"""Excel workbooks. Calamine gives the values, but tells nothing of formulas."""

import io
import json
import re
import zlib
from functools import partial
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from dacl.extras import require
from dacl.reading.cells import VECTORS, sort_of, tidy
from dacl.reading.columns import Column
from dacl.reading.layout import SAMPLE_ROWS, Layout, find_header, name_columns
from dacl.reading.rules import Kind, Readers, Rules
from dacl.reading.source import check_size
from dacl.reading.values import read_values

_DAMAGE = BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, SyntaxError


def workbook_readers(data: bytes, name: str | None, layout: Layout) -> Readers:
    calamine = require("python_calamine", "cli")
    try:
        archive = ZipFile(io.BytesIO(data))
        check_size(sum(part.file_size for part in archive.infolist()))
        book = calamine.load_workbook(io.BytesIO(data))
        sheet = _choose(book, name, calamine.SheetVisibleEnum.Visible)
        grid = [list(map(_value, row)) for row in sheet.to_python(False, preserve_errors=True)]
        _refuse_formulas(archive, sheet.name)
        # Export declares the kind of each column, since a sheet has too few types.
        kinds = book.workbook_properties.custom_properties if sheet.name == "dacl cases" else {}
    except (calamine.CalamineError, *_DAMAGE) as error:
        raise ValueError(f"this workbook is damaged or too large, or is none: {error}") from None
    starts = (next(filter(None, map(_written, row)), "") for row in grid[layout.top - 1 :])
    lines = [
        n for n, s in enumerate(starts, layout.top) if s and not s.startswith(layout.comment or " ")
    ]
    lines = lines[: max(0, len(lines) - (layout.footer or 0))]
    ends = lines[:SAMPLE_ROWS], lines[-SAMPLE_ROWS:]
    head, tail = ({line: list(map(_written, grid[line - 1])) for line in end} for end in ends)
    if kinds and layout.header is None:
        layout.header = next((n for n in head if kinds.keys() & map(json.dumps, head[n])), True)
    header, line = find_header(head, tail, layout)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for row in grid[top : bottom + 1] if top >= line and left < len(grid[0]) else ():
            row[left : right + 1] = [grid[top][left]] * len(row[left : right + 1])
    body = [grid[number - 1] for number in lines if number > max(line, layout.skip)]
    cells = list(zip(*body, strict=True)) or [()] * len(grid[0])
    named = name_columns(header, layout, len(cells), cells.__getitem__)
    return [(name, partial(_read, cells[i], kinds.get(json.dumps(name)))) for name, i in named]


def _read(values: tuple[Any, ...], declared: Kind | None, rules: Rules) -> Column:
    rules.kind = (declared or rules.kind) if rules.kind in (None, "nominal") else rules.kind
    cells = [tidy(v) if type(v) is str and not declared else v for v in values]
    if rules.kind is None and sort_of([v for v in cells if type(v) is str]) is VECTORS:
        rules.kind = "vector"  # A sheet has no type for these but text.
    return read_values(cells, rules)


def _value(cell: Any) -> Any:
    if type(cell) is float and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else getattr(cell, "value", cell)  # An error has one, as in #N/A.


def _written(value: Any) -> str:
    return "" if value is None else tidy(str(value))


def _choose(book: Any, name: str | None, visible: Any) -> Any:
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    names = shown if name is None else {name} & set(book.sheet_names)
    sheets = [book.get_sheet_by_name(each, load_merged_cells=True) for each in names]
    # A sheet of notes has one cell to a row.
    tables = [s for s in sheets if sum(len(r) - r.count("") > 1 for r in s.to_python(nrows=99)) > 1]
    if len(chosen := tables or [sheet for sheet in sheets if sheet.start] or sheets[:1]) != 1:
        problem = "several sheets hold data" if chosen else f"no sheet is named {name!r}"
        titles = ", ".join(map(repr, [sheet.name for sheet in chosen] or book.sheet_names))
        raise ValueError(f"{problem}: pass sheet= with one of {titles}")
    return chosen[0]


def _refuse_formulas(archive: ZipFile, name: str) -> None:
    """Programs other than spreadsheets save formulas without results, which read as blanks."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = {each.get("name"): each for each in book.iterfind("{*}sheets/*")}[name]
    link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
    target = {each.get("Id"): each.get("Target", "") for each in links}[link]
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    has_formulas = re.search(rb"<(\w+:)?f[ />]", xml)
    cells = ElementTree.fromstring(xml).findall(".//{*}c[{*}f]") if has_formulas else []
    # XlsxWriter gives each formula the result 0, and asks the spreadsheet to work them all out.
    is_stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    is_stale = is_stale and all(cell.findtext("{*}v", "") in ("", "0") for cell in cells)
    for cell in cells:
        if is_stale or not (cell.findtext("{*}v") or cell.get("t") in ("str", "inlineStr")):
            remedy = "recalculate the file in a spreadsheet program, and save it"
            raise ValueError(f"cell {cell.get('r')} holds a formula without a result: {remedy}")
