"""CSV and TSV: the first rows give the layout, and DuckDB cuts up the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from dacl.reading import layout
from dacl.reading.cells import read_cells, tidy
from dacl.reading.columns import Column
from dacl.reading.database import database, fetch, literal
from dacl.reading.plain import read_plain
from dacl.reading.rules import Reader, Rules, check_width

SAMPLE_ROWS = 5_000
_HEAD_CHARACTERS = 2**21
_MAX_REJECTS = 10_000
_SEPARATORS = "\t;|,"  # a tie goes to the one least likely to be inside a cell
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')


def unwrap(text: str, separator: str | None) -> tuple[str, str]:
    """The text without Excel's `sep=` line, and its separator."""
    if hint := _EXCEL_HINT.match(text):
        text, separator = text[hint.end() - 1 :], separator or hint[1]
    if separator is None:
        return text, max(_SEPARATORS, key=partial(_fit, text))
    if len(separator) != 1 or separator in '"\n\r\0':
        raise ValueError(f"separator must be one character, such as ';', not {separator!r}")
    return text, separator


def _fit(text: str, separator: str) -> tuple[int, bool]:
    """How many of the first rows the separator cuts alike.

    DuckDB's sniffer is not asked: one ragged row makes it skip rows or give up on the separator.
    """
    widths = Counter(map(len, _head(text, separator).values()))
    width, rows = widths.most_common(1)[0] if widths else (0, 0)
    return (rows if width > 1 else 0), width <= 1 and separator == ","


def _head(text: str, separator: str) -> layout.Rows:
    end = text.find("\n", _HEAD_CHARACTERS)
    lines = io.StringIO(text if end < 0 else text[:end])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head: dict[int, Sequence[str]] = {}
    line = 1
    # A cell too long for the csv module ends the head; DuckDB then reads or reports it.
    with suppress(csv.Error):
        for row in reader:
            if any(cells := [tidy(cell) for cell in row]):
                head[line] = cells
            if len(head) == layout.HEAD_ROWS:
                break
            line = reader.line_num + 1
    return head


def _split_last_line(text: str, separator: str) -> tuple[int, list[str]]:
    """Where the last line that is not empty starts, and its cells."""
    end = len(text)
    while end > 0:
        start = text.rfind("\n", 0, end) + 1
        if tidy(text[start:end].replace(separator, "").replace('"', "")):
            return start, [tidy(cell) for cell in text[start:end].replace('"', "").split(separator)]
        end = start - 1
    return 0, []


@contextmanager
def delimited_readers(
    text: str, separator: str, header: bool | int | None, footer: int | None
) -> Iterator[dict[str, Reader]]:
    for _ in range(min(footer or 0, len(text))):
        text = text[: _split_last_line(text, separator)[0]]
    head = _head(text, separator)
    check_width(max(map(len, head.values()), default=0))
    found = layout.find_layout(head, header)
    if footer is None:
        layout.refuse_totals(_split_last_line(text, separator)[1], head)

    # DuckDB forgives empty cells past the width, so trailing separators need not count.
    rows = [row for line, row in head.items() if line >= found.start]
    named = max((i + 1 for i, name in enumerate(found.names) if name), default=0)
    widths = Counter(map(len, rows)).most_common(1)
    width = max(named, min(widths[0][0], len(found.names) or widths[0][0]) if widths else 0)

    body = text.split("\n", found.start - 1)[found.start - 1 :] or [""]
    with database(body.pop().encode()) as (connection, file):
        _load(connection, file, separator, width, found.start)
        sample = connection.execute(f"FROM cells LIMIT {SAMPLE_ROWS}").fetchall()
        samples = list(zip(*sample, strict=True)) or [()] * width
        whole = len(sample) < SAMPLE_ROWS
        filled = [
            any(cell and tidy(cell) for cell in cells)
            or (not whole and fetch(connection, f"coalesce(trim(c{i}) <> '', false)").any())
            for i, cells in enumerate(samples)
        ]
        yield {
            name: partial(read_cells, samples[i])
            if whole
            else partial(_read_long, connection, f"c{i}", samples[i])
            for name, i in layout.name_columns(found.names, filled).items()
        }


def _read_long(connection: Any, name: str, sample: Sequence[str | None], rules: Rules) -> Column:
    column = read_plain(connection, name, sample, rules)
    return read_cells(fetch(connection, name).tolist(), rules) if column is None else column


def _load(connection: Any, file: str, separator: str, width: int, first_line: int) -> None:
    """Fill the table `cells` with text, and refuse any row that is neither whole nor empty."""
    names = [f"c{i}" for i in range(width)]
    spaces = literal(r"[\s\pZ]*")
    connection.execute(f"""
        CREATE TABLE cells AS FROM read_csv(
            {file}, auto_detect = false, header = false, delim = {literal(separator)},
            quote = '"', escape = '"', compression = 'none', hive_partitioning = false,
            columns = {{{", ".join(f"{name}: 'VARCHAR'" for name in names)}}},
            store_rejects = true, rejects_limit = {_MAX_REJECTS}
        ) WHERE {" OR ".join(f"NOT regexp_full_match({name}, {spaces})" for name in names)}
    """)
    query = "SELECT line, error_type, csv_line FROM reject_errors ORDER BY line"
    rejects = connection.execute(query).fetchall()
    for line, fault, row in rejects:
        if tidy(row.replace(separator, "").replace('""', "")):
            problem = {
                "MISSING COLUMNS": f"has fewer than the table's {width} cells",
                "TOO MANY COLUMNS": f"has more than the table's {width} cells",
                "UNQUOTED VALUE": "has a quote that is not closed, or not doubled inside a cell",
            }.get(fault, f"cannot be read ({fault.lower()})")
            raise ValueError(
                f"line {first_line + line - 1} {problem}: {row.strip()[:60]!r}; "
                f"correct it, or pass header=, footer= or a separator= other than {separator!r}"
            )
    if len(rejects) >= _MAX_REJECTS:
        raise ValueError("thousands of lines hold only spaces or separators: remove them")
