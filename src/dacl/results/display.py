"""Results as text, as HTML and as data frames. A cell's text stays text in each."""

from collections.abc import Container, Hashable, Mapping
from datetime import timedelta
from typing import Any

from dacl._core.encoding.cells import is_missing
from dacl.options import Backend
from dacl.tables.frames import make_frame

MOST_ROWS = 60
WIDEST_CELL = 40


class Tabular:
    """Anything that has columns prints as a table and converts to a frame."""

    __slots__ = ()
    _widest_cell = WIDEST_CELL

    def to_columns(self) -> Mapping[Hashable, list[Any]]:
        """Give the table as a dict of lists."""
        raise NotImplementedError

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """Give the table as a data frame.

        Args:
            backend: "pandas", "polars" or "pyarrow".
        """
        return make_frame(self.to_columns(), backend, as_stored=False)

    def __repr__(self) -> str:
        columns, more = shown(self.to_columns(), self._widest_cell)
        widths = [max(map(len, column)) for column in columns]
        # A column of sentences reads from the left.
        layout = [f"{'<' if width > WIDEST_CELL else '>'}{width}" for width in widths]
        lines = ["  ".join(map(format, row, layout)).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join(lines + more)

    def _repr_html_(self) -> str:
        from html import escape

        columns, more = shown(self.to_columns(), self._widest_cell)
        body = ""
        for number, row in enumerate(zip(*columns, strict=True)):
            tag = "th" if number == 0 else "td"
            cells = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
            body += f"<tr>{cells}</tr>"
        # The classes keep notebooks from reading dollar signs as mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>{"".join(more)}'


def shown(columns: Mapping[Hashable, list[Any]], widest: int) -> tuple[list[list[str]], list[str]]:
    """The text of each column under its name, and a last line if rows were left out."""
    hidden = max(map(len, columns.values()), default=0) - MOST_ROWS
    cells = [
        [cell_text(cell, widest) for cell in [name, *values[:MOST_ROWS]]]
        for name, values in columns.items()
    ]
    return cells, [f"... and {hidden:,} more rows"] if hidden > 0 else []


def cell_text(value: Any, widest: int = WIDEST_CELL) -> str:
    """One short line, with control characters spelled out so that no terminal obeys them."""
    if is_missing(value):
        return ""
    if isinstance(value, float):
        return (
            f"{value:.4f}".rstrip("0").rstrip(".") if 0.01 <= abs(value) < 1e12 else f"{value:.3g}"
        )
    text = str(value)
    if isinstance(value, timedelta) and value < timedelta(0):  # Python writes "-1 day, 23:00:00"
        text = f"-{-value}"
    if isinstance(value, set | frozenset) and value:  # Python's own order differs from run to run
        text = "{" + ", ".join(sorted(map(repr, value))) + "}"
    text = text if len(text) <= widest else text[: widest - 3] + "..."
    return printable(text)


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def unused_name(name: str, taken: Container[Hashable]) -> Hashable:
    while name in taken:
        name += "_"
    return name
