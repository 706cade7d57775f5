"""`read_table`: from a path to a dict of columns."""

import os
import warnings
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from dacl.reading import source
from dacl.reading.columns import Column
from dacl.reading.conventions import Conventions, DecimalMark
from dacl.reading.delimited import delimited_readers, unwrap
from dacl.reading.json_lines import STARTS_AS_JSON, json_readers
from dacl.reading.parquet import parquet_readers
from dacl.reading.rules import Missing, Reader, Text, read_columns
from dacl.reading.workbook import workbook_readers

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}


class TableWarning(UserWarning):
    """A table was read in the likeliest way, which may be wrong. The message names the option."""


def read_table(
    path: str | os.PathLike[str],
    *,
    missing: Missing = (),
    text: Text = (),
    decimal: DecimalMark | None = None,
    dayfirst: bool | None = None,
    header: bool | int | None = None,
    footer: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> dict[str, Column]:
    """Read a CSV, TSV, JSON Lines, Parquet or xlsx file, gzipped or not, as a dict of columns.

    This needs the `cli` extra. What the options leave open is worked out from the file. A bad or
    ambiguous file raises a ValueError that says what settles it.

    Args:
        path: The file.
        missing: Codes that mean missing, such as -999, or a dict of them by column, with None
            as the key for all columns.
        text: Columns to keep as written, whatever they look like, or a test of a column's name.
        decimal: The decimal mark, "." or ",".
        dayfirst: Whether 01/02/2024 is in February.
        header: The line number of the column names, from 1, or whether there are any.
        footer: How many rows to leave out at the end, not counting empty ones.
        separator: The character between cells.
        encoding: Needed for text that is not UTF-8, UTF-16 or Windows-1252.
        sheet: The name of the workbook's sheet.

    Returns:
        The columns by name, which any library takes as a table. Numbers, booleans and dates come as
        arrays, masked where cells are missing. All else comes as lists, with None for those.

    Example:
        >>> with open("cars.csv", "w") as file:
        ...     for line in ["make;price", "ford;9.437,50", "audi;n/a"]:
        ...         print(line, file=file)
        >>> table = dacl.read_table("cars.csv")
        >>> table["make"], table["price"].tolist()
        (['ford', 'audi'], [9437.5, None])
    """
    conventions = Conventions.given(decimal, dayfirst)
    if footer is not None and (not isinstance(footer, int) or footer < 0):
        raise ValueError(f"footer must be a number of rows, not {footer!r}")
    path = Path(path)
    opened: AbstractContextManager[dict[str, Reader]]
    doubts: list[str] = []
    try:
        data = source.read_bytes(path)
        if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:100]):
            opened = parquet_readers(data)
        elif data.startswith(b"PK\x03\x04"):
            opened = nullcontext(workbook_readers(data, sheet, header, footer))
        elif data.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("this is an xls or a password-protected workbook: save it as xlsx")
        else:
            content = source.decode(data, encoding, doubts)
            if path.suffix.lower() in _JSON_SUFFIXES or STARTS_AS_JSON.match(content):
                opened = nullcontext(json_readers(content))
            else:
                content, separator = unwrap(content, separator)
                # Semicolons are what spreadsheets write where the comma is the decimal mark.
                conventions.point_is_usual = separator != ";"
                if separator == ",":
                    conventions.decimal.proven.add(".")
                opened = delimited_readers(content, separator, header, footer)
            del content
        del data
        with opened as readers:
            table = read_columns(readers, conventions, missing, text, doubts)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for doubt in doubts:
        warnings.warn(f"{path}: {doubt}", TableWarning, stacklevel=2)
    return _without_row_numbers(table)


def _without_row_numbers(table: dict[str, Column]) -> dict[str, Column]:
    """Drop the unnamed index that pandas and R write, which would pass for an attribute."""
    first = table.get("column_1")
    if not isinstance(first, np.ndarray) or len(table) == 1 or "column_2" in table:
        return table
    if first.dtype.kind == "i" and first[0] in (0, 1) and (np.diff(first) == 1).all():
        del table["column_1"]
    return table
