"""Writing CSV and TSV. A cell's text is never a formula in a spreadsheet."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import IO, Any

from dacl.cli.cells import is_misread, marked, sorts_of, spelled
from dacl.cli.output import note
from dacl.reading.cells import BLANK_WORDS
from dacl.results.display import printable
from dacl.results.lines import count

# Quotes also keep a cell from passing for a comment, for JSON, or for cells with another separator.
NEEDS_QUOTES = re.compile(r'[",;|\t\n]|^[#`{\[]')
NEEDS_QUOTES_ALONE = re.compile(f"{NEEDS_QUOTES.pattern}| ")


def write_delimited(columns: dict[str, list[Any]], file: IO[str], separator: str = ",") -> None:
    needs_quotes = (NEEDS_QUOTES_ALONE if len(columns) == 1 else NEEDS_QUOTES).search
    on_screen = file.isatty()

    def cell(text: str, always_quoted: bool = False) -> str:
        text = printable(text) if on_screen else text.replace("\r\n", "\n").replace("\r", "\n")
        return '"' + text.replace('"', '""') + '"' if always_quoted or needs_quotes(text) else text

    written = [written_cells(name, values, cell) for name, values in columns.items()]
    # The reader trusts quotes around several lines only if the header has quotes too.
    has_breaks = any("\n" in "".join(cells) for cells in written)
    file.write(separator.join(cell(name, has_breaks) for name in header(columns)) + "\n")
    if len(written) == 1:  # An empty line would be no row.
        written = [[text or '""' for text in written[0]]]
    blank = 0
    for row in zip(*written, strict=True):
        blank += not any(row)
        file.write(separator.join(row) + "\n")
    if blank:
        note(f"reading will skip {count(blank, 'row')} with no values; --ids gives each one")


def header(columns: dict[str, list[Any]]) -> list[str]:
    """The names. A space at the end gets one marked, which keeps it from passing for data."""
    recur = sum(name in texts_in(values) for name, values in columns.items()) * 2 > len(columns)
    return [
        marked(
            f"{name} " if recur or name.lower() in BLANK_WORDS or name[:2] == "# " else name, True
        )
        for name in columns
    ]


def texts_in(values: list[Any]) -> list[str]:
    return [value for value in values[:1000] if isinstance(value, str)]


def written_cells(name: str, values: list[Any], cell: Callable[[str], str]) -> list[str]:
    if sorts_of(values) in ({"tags"}, {"vector"}):
        return ["" if tags is None else cell(spelled(tags)) for tags in values]
    if sorts_of(values) != {"text"}:
        if Decimal in map(type, values) or any(type(v) is int and abs(v) >= 2**63 for v in values):
            note(f"column {name!r} has numbers that only --as '{name}=decimal' reads back exactly")
        return ["" if value is None else spelled(value) for value in values]
    hide_values = is_misread(values)
    marks = {text: marked(text, hide_values) for text in set(values) - {None}}
    if any(text != mark for text, mark in marks.items()):
        note(f"column {name!r}: a ' marks text that would be misread, and dacl takes it off again")
    if any("\r" in text for text in marks):
        note(f"column {name!r}: each carriage return is written as a line feed")
    cells = {text: cell(mark) for text, mark in marks.items()} | {None: ""}
    return [cells[value] for value in values]
