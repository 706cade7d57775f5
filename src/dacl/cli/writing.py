"""Tables as files. A cell's text is never a formula in a spreadsheet."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, time
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeAlias

from dacl.cli.output import count, note, plain, printable, progress
from dacl.cli.sources import replacing
from dacl.extras import require

Columns: TypeAlias = dict[str, list[Any]]

SHEET_ROWS, SHEET_CELL = 1_048_575, 32_767  # These are the limits of xlsx, less a header row.
SQL_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", date: "DATE", time: "TIME"}


def rows_of(columns: Columns, convert: Callable[[Any], Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*(map(convert, values) for values in columns.values()), strict=True)


def scalar(value: Any) -> Any:
    """Tags share a cell, with commas between them."""
    value = plain(value)
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def write_delimited(columns: Columns, file: IO[str], separator: str = ",") -> None:
    guarded, on_screen = 0, file.isatty()

    def cell(value: Any) -> Any:
        nonlocal guarded
        if type(value) is float and value == value:
            return value
        if not isinstance(value := scalar(value), str):
            return value
        if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")):
            guarded, value = guarded + 1, f"'{value}"
        # The csv module would leave a lone carriage return unquoted, and it would start a new row.
        return printable(value) if on_screen else value.replace("\r\n", "\n").replace("\r", "\n")

    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerows(chain([list(map(cell, columns))], rows_of(columns, cell)))
    if guarded:
        note(
            f"put ' before {count(guarded, 'cell')} that a spreadsheet would take for a formula; "
            "the other formats keep text as it is"
        )


def json_lines(columns: Columns) -> Iterable[str]:
    return (json.dumps(dict(zip(columns, row, strict=True))) for row in rows_of(columns, plain))


def write_json_lines(columns: Columns, file: IO[str]) -> None:
    file.writelines(f"{line}\n" for line in json_lines(columns))


def write_json(columns: Columns, file: IO[str]) -> None:
    file.write("[" + ",\n".join(json_lines(columns)) + "]\n")


def write_workbook(columns: Columns, path: Path) -> None:
    openpyxl = require("openpyxl", "cli")
    if max(map(len, columns.values()), default=0) > SHEET_ROWS:
        raise ValueError(f"a sheet holds {SHEET_ROWS:,} cases: write CSV or Parquet")
    illegal = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE

    def held(value: Any) -> Any:
        if isinstance(value, date | time) and getattr(value, "tzinfo", None) is None:
            return value
        value = scalar(value)
        if type(value) is int and abs(value) >= 10**15:  # A spreadsheet keeps only 15 digits.
            return str(value)
        if not isinstance(value, str):
            return value
        if len(value := illegal.sub(lambda match: printable(match[0]), value)) > SHEET_CELL:
            raise ValueError(f"{value[:20]!r}... is too long for a sheet: write CSV or Parquet")
        return value

    rows = [tuple(map(held, columns)), *rows_of(columns, held)]
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("cases")

    def text(value: str) -> Any:
        cell = openpyxl.cell.WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        return cell

    for row in rows:
        sheet.append([text(value) if isinstance(value, str) else value for value in row])
    book.save(path)


def sql_type(values: list[Any]) -> str:
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {set, frozenset, list, tuple}:
        return "VARCHAR[]"
    if datetime in kinds and kinds <= {date, datetime}:
        return "TIMESTAMPTZ" if any(getattr(v, "tzinfo", None) for v in values) else "TIMESTAMP"
    if kinds == {int, float}:
        return "DOUBLE"
    return SQL_TYPES.get(kinds.pop(), "VARCHAR") if len(kinds) == 1 else "VARCHAR"


def write_parquet(columns: Columns, path: Path) -> None:
    from dacl.reading.database import database, literal

    numbered = {f"c{i}": values for i, values in enumerate(columns.values())}
    types = ", ".join(f"{key}: '{sql_type(values)}'" for key, values in numbered.items())
    names = ", ".join(
        f'{key} AS "{name.replace(chr(34), chr(34) * 2)}"'
        for key, name in zip(numbered, columns, strict=True)
    )
    with database("\n".join(json_lines(numbered)).encode()) as (connection, file):
        rows = f"read_json({file}, format = 'newline_delimited', columns = {{{types}}})"
        connection.execute(
            f"COPY (SELECT {names} FROM {rows}) TO {literal(str(path))} (FORMAT parquet)"
        )


TEXT_WRITERS: dict[str, Callable[[Columns, IO[str]], None]] = {
    ".csv": write_delimited,
    ".tsv": lambda columns, file: write_delimited(columns, file, "\t"),
    ".jsonl": write_json_lines,
    ".json": write_json,
}
FILE_WRITERS = {".parquet": write_parquet, ".xlsx": write_workbook}


def check_format(path: Path) -> str:
    """The suffix that gives a file's format."""
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in TEXT_WRITERS and not (suffix in FILE_WRITERS and name.endswith(suffix)):
        raise ValueError(f"{path}: end the name in {', '.join([*TEXT_WRITERS, *FILE_WRITERS])}")
    return suffix


def write_table(table: Mapping[Any, Any], path: Path | None, as_json: bool) -> None:
    """To a file in the format that its name gives, or else to standard output."""
    import gzip

    columns = {str(n): v if isinstance(v, list) else v.tolist() for n, v in table.items()}
    if path is None:
        (write_json if as_json else write_delimited)(columns, sys.stdout)
        return
    suffix = check_format(path)
    with replacing(path) as draft, progress(f"Writing {path.name}"):
        if suffix in FILE_WRITERS:
            FILE_WRITERS[suffix](columns, draft)
        else:
            start: Any = gzip.open if path.suffix.lower() == ".gz" else open
            with start(draft, "wt", encoding="utf-8", newline="") as file:
                TEXT_WRITERS[suffix](columns, file)
    note(f"wrote {count(max(map(len, columns.values()), default=0), 'row')} to {path}")
