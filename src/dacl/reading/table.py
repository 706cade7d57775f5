"""`read_table`, from a path to a dict of columns, and `parse_value` for one cell."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from dacl.checks import choice
from dacl.reading import rules, source
from dacl.reading.categories import respelled
from dacl.reading.cells import read_cells
from dacl.reading.columns import Column, listed
from dacl.reading.delimited import delimited_readers
from dacl.reading.json_records import STARTS_AS_JSON, Orient, json_readers
from dacl.reading.layout import Layout
from dacl.reading.parquet import parquet_readers
from dacl.reading.rules import (
    Codes,
    Conventions,
    DecimalMark,
    Kind,
    Kinds,
    Missing,
    Precedents,
    Text,
)
from dacl.reading.workbook import workbook_readers


class TableWarning(UserWarning):
    """A table was read in the likeliest way, which may be wrong. The message names the option."""


def read_table(
    path: str | os.PathLike[str],
    *,
    missing: Missing = (),
    text: Text = (),
    kinds: Kinds | None = None,
    decimal: DecimalMark | None = None,
    dayfirst: bool | None = None,
    first_year: int | None = None,
    merge_spellings: bool = False,
    precedents: Precedents | None = None,
    header: bool | int | None = None,
    skip: int = 0,
    footer: int | None = None,
    names: Sequence[str] | None = None,
    comment: str | None = None,
    separator: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    records: str | None = None,
    orient: Orient | None = None,
) -> dict[str, Column]:
    """Read a CSV, TSV, JSON, Parquet or xlsx file, gzipped or not, as a dict of columns.

    This needs the `cli` extra. What the options leave open is worked out from the file. A bad or
    ambiguous file raises a ValueError that says what settles it.

    `1.234` and `01/02/2024` are settled by the other cells of their column, and then by the other
    columns. Failing that, `1.234` is a decimal except in a semicolon-separated file, and `"1,234"`
    is over a thousand in a comma-separated one. A cell may leave out its column's unit, unless that
    is `%`. Words among numbers or dates are an error, except that a few repeated values such as
    `2`, `4` and `more` are read as text, with a warning. In text, `NA` is not missing, since it may
    be Namibia. Text is trimmed, and put in Unicode's composed form.

    A first row of words is the header, unless most of those words come again below. Columns without
    a name are `column_1` and so on, and a second `flag` is `flag_2`. A row with too many or too few
    cells is an error. Names in the options may differ from the file's in letter case and spacing.

    Under `kinds`, "numeric" converts even `001`, and takes `(12)` and `12-` to be negative.
    "decimal" gives Decimals. "nominal" converts cells only if all print as they were written.
    "tags" parts a cell at its commas, and "vector" and "location" need no brackets.

    JSON may be a list of objects, one object to a line, an object of columns, or GeoJSON. In
    Parquet, a period of pandas is read as its start. In a sheet, merged cells below the header all
    get the value, and a formula that was saved without its result is an error.

    Args:
        path: The file.
        missing: Codes that mean missing, such as -999; a dict of them by column, with None as
            the key for all columns; or a function from a column's name to its codes.
        text: Columns to keep as written, whatever they look like, or a test of a column's name.
        kinds: "numeric", "decimal", "nominal", "tags", "text", "vector" or "location" by column,
            as a dict or a function.
        decimal: The decimal mark, "." or ",".
        dayfirst: Whether 01/02/2024 is in February.
        first_year: The earliest year that two digits stand for: with 1950, 49 is 2049.
        merge_spellings: Whether `Manual` and `manual` are one category.
        precedents: A dict, at first empty, to pass with each file of a series. It gathers each
            column's decimal mark, order of day and month, and unit, for reading the later files.
        header: The line number of the column names, from 1, or whether there are any.
        skip: How many first lines hold no data. `header` may name one of them.
        footer: How many lines to leave out at the end, not counting empty ones.
        names: A name for each column, in place of those in the header.
        comment: What starts a line that is to be left out, or "" if nothing does.
        separator: The character between cells. A space stands for any run of spaces and tabs.
        quote: The character around a cell, or "" if quotes are ordinary text.
        escape: The character before a quote or a separator that is part of its cell.
        encoding: Needed for text that is not UTF-8, UTF-16 or Windows-1252.
        sheet: The name of the workbook's sheet.
        records: The key of the table inside a JSON object, such as "data.results".
        orient: Whether the keys of that table name its "columns" or its "rows".

    Returns:
        The columns by name, which any library takes as a table. Numbers, booleans and dates come as
        arrays, masked where cells are missing. All else comes as lists, with None for those,
        except that Parquet's ordered categories stay an Arrow array.

    Example:
        >>> with open("cars.csv", "w") as file:
        ...     for line in ["make;price", "ford;9.437,50", "audi;n/a"]:
        ...         print(line, file=file)
        >>> table = dacl.read_table("cars.csv")
        >>> table["make"], table["price"].tolist()
        (['ford', 'audi'], [9437.5, None])
    """
    conventions = Conventions(decimal, dayfirst, first_year)
    conventions.precedents.update(precedents or {})
    layout = Layout(header, skip, footer, names, comment, separator, quote, escape)
    choice("orient", orient or "rows", get_args(Orient))
    path, doubts = Path(path), layout.doubts
    try:
        data = source.read_bytes(path)
        if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:100]):
            readers = parquet_readers(data)
        elif data.startswith(b"PK\x03\x04"):
            readers = workbook_readers(data, sheet, layout)
        elif data.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("this is an xls or a password-protected workbook: save it as xlsx")
        else:
            content = source.decode(data, encoding, doubts)
            suffix = Path(path.name.lower().removesuffix(".gz")).suffix
            if suffix.endswith(("json", "jsonl")) or STARTS_AS_JSON.match(content):
                readers = json_readers(content, suffix in (".jsonl", ".ndjson"), records, orient)
            else:
                readers = delimited_readers(content, layout, conventions)
        if not readers:
            raise ValueError("the file holds no table")
        if names and (isinstance(names, str) or len(names) != len(readers)):
            raise ValueError(f"names= must list {len(readers)} names, one for each column")
        names = names or [name for name, _ in readers]
        by_name = rules.rules_for(names, conventions, missing, text, kinds)
        table = rules.read_columns(readers, by_name)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None
    table = {name: respelled(table[name], by_name[name], merge_spellings) for name in by_name}
    doubts += [f"column {name!r}: {doubt}" for name in table for doubt in by_name[name].doubts]
    for doubt in dict.fromkeys(doubts):
        warnings.warn(f"{path}: {doubt}", TableWarning, stacklevel=2)
    if precedents is not None:
        precedents.update(conventions.precedents)
    return table


def parse_value(
    text: str,
    *,
    missing: Codes = (),
    kind: Kind | None = None,
    decimal: DecimalMark | None = None,
    dayfirst: bool | None = None,
    first_year: int | None = None,
    precedents: Precedents | None = None,
    column: str = "",
) -> Any:
    """Read one typed value as `read_table` would a column that holds nothing else.

    Args:
        text: The value as it was written.
        missing: Codes that mean missing, such as -999.
        kind: What it must be, as in `kinds`.
        decimal, dayfirst, first_year, precedents: As for `read_table`.
        column: The name of the value's column among the precedents. A bare number is in its unit.

    Returns:
        A number, boolean, date, time, duration, list, vector, place or text; None for a blank or a
        missing code.

    Example:
        >>> from dacl.reading import parse_value
        >>> parse_value("1.234,5"), parse_value("007"), parse_value("1/2/2024", dayfirst=True)
        (1234.5, '007', datetime.date(2024, 2, 1))
    """
    conventions = Conventions(decimal, dayfirst, first_year)
    conventions.all_seen = conventions.point_is_usual = True
    conventions.precedents = {} if precedents is None else precedents
    (its_rules,) = rules.rules_for([column], conventions, missing, (), lambda _: kind).values()
    value = listed(read_cells([text], its_rules))[0]
    its_rules.set_precedent()
    for doubt in its_rules.doubts:
        warnings.warn(f"column {column!r}: {doubt}", TableWarning, stacklevel=2)
    return value
