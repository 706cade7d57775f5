"""Tables for people and JSON for programs. A cell's text is never markup or a control code."""

import json
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, time, timedelta
from typing import Any

import numpy as np

from dacl._core.cells import is_missing
from dacl.display import cell_text


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(text: str = "", style: str = "") -> None:
    if not sys.stdout.isatty():
        print(printable(text))
        return
    from rich.console import Console
    from rich.text import Text

    Console().print(Text(printable(text), style))


def note(text: str) -> None:
    """One line on standard error, which leaves the results fit for a pipe."""
    print(f"dacl: {printable(text)}", file=sys.stderr)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def show_table(columns: Mapping[Hashable, Sequence[Any]], shorten: bool = True) -> None:
    """Columns that do not fit a terminal continue below, beside the first one again."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def written(value: Any) -> str:
        return printable(value) if isinstance(value, str) and not shorten else cell_text(value)

    cells = {name: list(map(written, [name, *values])) for name, values in columns.items()}
    widths = {name: max(map(cell_len, column)) + 2 for name, column in cells.items()}
    console = Console(width=None if sys.stdout.isatty() else sum(widths.values()) + len(widths))
    first, *others = columns
    blocks = [[first]]
    for name in others:
        if (
            len(blocks[-1]) > 1
            and sum(map(widths.__getitem__, [*blocks[-1], name])) > console.width
        ):
            blocks.append([first])
        blocks[-1].append(name)
    for block in blocks:
        heads = []
        for name in block:
            words = any(isinstance(value, str) for value in columns[name])
            heads.append(Column(Text(cells[name][0]), justify="left" if words else "right"))
        table = Table(
            *heads, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for row in zip(*(cells[name][1:] for name in block), strict=True):
            table.add_row(*map(Text, row))
        if block is not blocks[0]:
            console.print()
        console.print(table)


def plain(value: Any) -> Any:
    """A value as JSON holds it: null if missing, ISO 8601 for times, seconds for durations."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(plain, value))
    if is_missing(value):
        return None
    if isinstance(value, np.number | np.bool_) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value if isinstance(value, int | float) and abs(value) != np.inf else str(value)


def show_json(value: Any) -> None:
    print(json.dumps(plain(value)))


@contextmanager
def progress(doing: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal. Gives the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(doing), total=total)
        yield lambda steps: bar.advance(task, steps)
