"""CSV and TSV. Rows that are not plain are checked and rewritten here, and Arrow cuts up all."""

import re
from collections import Counter
from functools import partial
from itertools import islice

from dacl.extras import require
from dacl.reading.arrow import as_source, read_written
from dacl.reading.cells import is_value, is_word, tidy
from dacl.reading.dialect import Dialect
from dacl.reading.layout import SAMPLE_ROWS, Layout, Rows, find_header, name_columns
from dacl.reading.rules import Conventions, Readers

_SAMPLE_CHARACTERS, _LONGEST_ROW = 2**18, 2**24


def delimited_readers(text: str, layout: Layout, conventions: Conventions) -> Readers:
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel takes its separator from such a line.
        text, layout.separator = text[hint.end() - 1 :], layout.separator or hint[1]
    lines = Lines(text, layout)
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    conventions.point_is_usual = lines.dialect.separator != ";"
    if lines.dialect.separator == ",":
        conventions.shown["decimal"].add(".")
    head, ends = lines.head()
    header, line = find_header(head, lines.tail(), layout)
    widths = Counter(len(row) for number, row in head.items() if number > max(line, layout.skip))
    usual = max(widths, key=widths.__getitem__, default=0)
    named = len(layout.names or ()) or max((i + 1 for i, n in enumerate(header) if n), default=0)
    width = max(named, min(usual, len(header) or usual))
    start = max(ends.get(line, 0), lines.start_of(layout.skip + 1))
    pa, csv = require("pyarrow", "cli"), require("pyarrow.csv", "cli")
    types = {str(i): pa.large_string() for i in range(width)}
    table = csv.read_csv(
        as_source("".join(lines.body(start, named or width, width)).encode()),
        csv.ReadOptions(column_names=list(types), block_size=_LONGEST_ROW),
        csv.ParseOptions(delimiter=lines.joiner, newlines_in_values=True),
        csv.ConvertOptions(column_types=types),
    )
    positions = name_columns(header, layout, width, lambda i: table[i].to_pylist())
    return [(name, partial(read_written, table[i])) for name, i in positions]


class Lines:
    """A text without its footer. A line feed comes before and after each line."""

    def __init__(self, text: str, layout: Layout) -> None:
        self.text, self.layout = f"\n{text}\n", layout
        self.top = self.start_of(layout.top)
        self.dialect = Dialect(self.text[self.top : self.top + _SAMPLE_CHARACTERS], layout)
        self.joiner = self.dialect.separator if self.dialect.separator in ";|\t" else ","
        end, footer = len(self.text) - 1, layout.footer
        while footer and end:
            start = self.text.rfind("\n", 0, end)
            line, end = self.text[start + 1 : end].replace('"', ""), start
            if not re.match(self.dialect.comment, line):
                footer -= any(map(tidy, self.dialect.split(line)))
        self.text = self.text[: end + 1]

    def start_of(self, line: int) -> int:
        ends = (match.end() for match in re.finditer("\n", self.text))
        return next(islice(ends, line - 1, None), len(self.text))

    def refusal(self, start: int, problem: str, remedy: str) -> ValueError:
        line, shown = self.text.count("\n", 0, start), self.text[start : start + 60].split("\n")[0]
        return ValueError(f"line {line} {problem}: {shown!r}; correct it, or pass {remedy}")

    def row(self, start: int) -> tuple[list[str], int]:
        """The cells at `start`, of which a comment has none, and where they end."""
        (cells, end), comment = self.dialect.row(self.text, start), self.layout.comment
        is_comment = comment != "" and self.text.startswith(comment or "#", start)
        if is_comment and comment is None and cells is not None:
            # A line such as `#1,red` may be a row, and so may any that has a row's cells.
            is_marked = len(cells) == 1 or re.match(self.dialect.comment, cells[0])
            is_comment = bool(is_marked) and len(cells) != self.dialect.width
        if is_comment:
            return [], self.text.index("\n", start) + 1
        if cells is None:
            remedy = 'quote="" if quotes are plain text, or escape="\\\\" if that hides them'
            raise self.refusal(start, "has a quote that is not closed or not doubled", remedy)
        return cells, end

    def head(self) -> tuple[Rows, dict[int, int]]:
        """The first rows, and where each of them ends."""
        head: dict[int, list[str]] = {}
        ends, line, start = {}, self.layout.top, self.top
        while start < len(self.text) and len(head) < SAMPLE_ROWS:
            cells, ends[line] = self.row(start)
            if any(row := list(map(tidy, cells))):
                head[line] = row
            line, start = line + self.text.count("\n", start, ends[line]), ends[line]
        return head, ends

    def tail(self) -> Rows:
        """The last lines, with a row that is no note in place of those that a cell runs over."""
        lines = self.text[max(self.top, len(self.text) - _SAMPLE_CHARACTERS) :].split("\n")
        comment, quote = self.dialect.comment, self.dialect.quote
        lines = [line for line in lines[-50:] if not re.match(comment, line)]
        rows = (["0"] if n.count(quote) % 2 else self.dialect.row(f"{n}\n", 0)[0] for n in lines)
        return {i: list(map(tidy, row)) for i, row in enumerate(rows) if row and tidy("".join(row))}

    def is_regular(self, rows: str, width: int) -> bool:
        """Whether rows, each after a line feed, are all full and unquoted, by a quick test."""
        dialect, joiner = self.dialect, self.joiner
        if joiner != dialect.separator or any(
            m in rows for m in ('"', dialect.quote, dialect.escape)
        ):
            return False
        if re.search(rf"\n(?:[\s{re.escape(joiner)}]*?(?:\n|\Z)|{dialect.comment})", rows):
            return False
        outline = rows.encode().translate(
            None, bytes(set(range(256)) - set(f"\n{joiner}".encode()))
        )
        return outline == f"\n{joiner * (width - 1)}".encode() * (len(outline) // width)

    def body(self, start: int, least: int, width: int) -> list[str]:
        """The rows from `start` on, each with `width` cells and quoted as Arrow expects."""
        text, dialect, s = self.text, self.dialect, re.escape(self.joiner)
        if (rows := text[start - 1 :].rstrip("\n")) and self.is_regular(rows, width):
            return [rows]
        marks = re.escape(dialect.quote + dialect.escape)
        cell = rf'[^{s}"{marks}\n]*+' + rf'|(?:"[^{marks}\n]*+")+' * (dialect.quote == '"')
        plain = rf'(?![\s{s}"]*?\n|{dialect.comment})(?:(?:{cell}){s}){{{width - 1}}}(?:{cell})\n'
        before_odd = re.compile(rf"\n(?!{plain})" if self.joiner == dialect.separator else r"\n")
        parts = ["\n"]  # Arrow refuses an empty text.
        while (found := before_odd.search(text, start - 1)) and found.end() < len(text):
            parts.append(text[start : found.end()])
            cells, start = self.row(found.end())
            # In a table of one column, quotes are how programs tell a missing cell from no row.
            is_lone_cell = width == len(cells) == 1 and dialect.quote in text[found.end() : start]
            if is_lone_cell or tidy("".join(cells)):
                self.check(found.end(), start, cells, least, width)
                joined = f'"{self.joiner}"'.join(c.replace('"', '""') for c in cells[:width])
                parts.append(f'"{joined}"{self.joiner * (width - len(cells))}\n')
        return [*parts, text[start:]]

    def check(self, start: int, end: int, cells: list[str], least: int, width: int) -> None:
        if len(cells) < least or tidy("".join(cells[width:])):
            remedy = "the right header=, skip=, footer=, names=, comment=, separator= or escape="
            raise self.refusal(start, f"has {len(cells)} cells, and the table {least}", remedy)
        if self.layout.comment is None and self.text.startswith("# ", start):
            raise self.refusal(start, "may be a comment or a row", 'comment="#" or comment=""')
        lines = self.text[start : end - 1].split("\n")
        # A program that quotes its header is trusted to have quoted the rest.
        if len(lines) > 1 and self.layout.quote is None and self.text[self.top] != '"':
            alone = [list(map(tidy, self.dialect.split(lines[i]))) for i in (0, -1)]
            typed = [i for i, cell in enumerate(cells[:least]) if is_value(cell)]
            fit = all(least <= len(row) <= max(width, len(cells)) for row in alone)
            if fit and not any(is_word(row[i]) for row in alone for i in typed):
                remedy = 'quote="" if each line is a row, or quote=\'"\' if they are one'
                raise self.refusal(start, f"has a quote that joins {len(lines)} lines", remedy)
