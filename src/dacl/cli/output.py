"""Tables for people and JSON for programs. A cell's text is never markup or a control code."""

import json
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from shutil import get_terminal_size
from typing import Any

import numpy as np

from dacl.results.as_json import plain
from dacl.results.display import printable
from dacl.results.lines import brief


def say(text: str = "", style: str = "") -> None:
    if not sys.stdout.isatty():
        print(printable(text))
        return
    from rich.console import Console
    from rich.text import Text

    Console().print(Text(printable(text), style), soft_wrap=True)


def note(text: str) -> None:
    """One line on standard error, which leaves the results fit for a pipe."""
    print(f"dacl: {printable(text)}", file=sys.stderr)


def show_table(columns: Mapping[Hashable, Sequence[Any]], shorten: bool = True) -> None:
    """Columns that do not fit a terminal continue below, beside the first one again.

    rich's own tables cut such columns short, and take a millisecond a row.
    """
    from rich.cells import cell_len

    def padded(name: Hashable) -> list[str]:
        values = [name, *columns[name]]
        cells = [brief(v) if shorten or not isinstance(v, str) else printable(v) for v in values]
        lengths = list(map(cell_len, cells))
        width, words = max(lengths), any(isinstance(value, str) for value in columns[name])
        gaps = (" " * (width - length) for length in lengths)
        return [c + gap if words else gap + c for c, gap in zip(cells, gaps, strict=True)]

    def head(block: list[list[str]]) -> str:
        return "  ".join(column[0] for column in block)

    room = get_terminal_size().columns if sys.stdout.isatty() else np.inf
    first, *others = map(padded, columns)
    blocks = [[first]]
    for column in others:
        if len(blocks[-1]) > 1 and cell_len(head([*blocks[-1], column])) > room:
            blocks.append([first])
        blocks[-1].append(column)
    rule = "─" if (sys.stdout.encoding or "").lower().startswith("utf") else "-"
    for block in blocks:
        if block is not blocks[0]:
            say()
        say(head(block).rstrip(), "bold")
        say(rule * cell_len(head(block)), "dim")
        print("\n".join("  ".join(row).rstrip() for row in list(zip(*block, strict=True))[1:]))


def show_json(value: Any) -> None:
    print(json.dumps(plain(value)))


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """A moving bar with the time so far, on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        bar.add_task(printable(doing), total=None)
        yield
