"""Files and threads: write-through, saving and loading, the lock, two threads, and kills."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.settings import ROOT
from bench.harness.timing import (
    best_in_turns,
    best_of,
    duration,
    latencies,
    percentiles,
    print_table,
)

RNG = np.random.default_rng(0)


def table(size: int, mixed: bool = False) -> dict[str, np.ndarray]:
    """Ten attributes and a class. Mixed, three of the attributes are words."""
    columns = {f"x{i}": RNG.random(size) for i in range(10)}
    words = np.array([f"word{i}" for i in range(50)], object)
    columns |= {f"x{i}": RNG.choice(words, size) for i in range(3 * mixed)}
    return columns | {"y": RNG.choice(words[:4], size)}


def rows(columns: dict[str, np.ndarray]) -> list[dict]:
    listed = [column.tolist() for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*listed, strict=True)]


def write_through(folder: Path, shrink: int) -> None:
    def timed(name, library, items, sync=False):
        library.save(folder / "open")
        with dacl.open(folder / "open", sync=sync) as opened:
            times = latencies(getattr(opened, "retain", None) or opened.add, items)
        return name, *map(duration, (*percentiles(times), times.mean(), times.max()))

    def flat(size, mixed=False):
        return dacl.CaseLibrary(table(size, mixed), target="y")

    sizes = (1_000, 5_000, 10_000, 100_000, 1_000_000)
    synced, limit, small, calls, large = (size // shrink for size in sizes)
    plain, mixed = rows(table(calls)), rows(table(calls, True))
    stream = dacl.DACL(table(limit), target="y", max_cases=limit)
    tree = dacl.KDTree(RNG.random((small, 10)))
    print_table(
        [f"Write-through, {calls:,} calls", "p50", "p99", "Mean", "Worst"],
        [
            timed(f"KDTree of {small:,}", tree, RNG.random((calls, 10))),
            timed(f"CaseLibrary of {small:,}", flat(small), plain),
            timed(f"CaseLibrary of {small:,}, mixed", flat(small, True), mixed),
            timed(f"CaseLibrary of {large:,}", flat(large), plain),
            timed(f"MCL of {small:,}", dacl.MCL(table(small), target="y"), plain),
            timed(f"DACL at its limit of {limit:,}", stream, plain),
            timed(f"CaseLibrary, `sync=True`, {synced:,} calls", flat(small), plain[:synced], True),
        ],
    )


def loading(folder: Path, shrink: int) -> None:
    size = 1_000_000 // shrink
    makers = {
        "KDTree": lambda: dacl.KDTree(RNG.random((size, 10))),
        "CaseLibrary": lambda: dacl.CaseLibrary(table(size), target="y"),
        "CaseLibrary, mixed": lambda: dacl.CaseLibrary(table(size, True), target="y"),
        "CaseLibrary, with text ids": lambda: dacl.CaseLibrary(
            table(size) | {"key": [f"case{i}" for i in range(size)]}, target="y", id="key"
        ),
        "MCL": lambda: dacl.MCL(table(size), target="y"),
        "DACL": lambda: dacl.DACL(table(size), target="y", drift=False),
    }
    lines, path = [], folder / "snapshot"
    for name, make in makers.items():
        saving = best_of(partial(make().save, path), 2)
        load = best_of(partial(dacl.load, path), 3)
        lines.append((name, duration(saving), duration(load), path.stat().st_size / 1e6))
    print_table([f"{size:,} x 10", "Save", "Load", "MB"], lines)


def threads(_: Path, shrink: int) -> None:
    size = 100_000 // shrink
    points, queries = RNG.random((size, 10)), RNG.random((size, 10))
    tree, library = dacl.KDTree(points), dacl.CaseLibrary(points)
    # `len` takes the lock and reads one number, so its excess over a list's bounds the lock's cost.
    locked, bare = (best_of("len(it)", number=1_000_000, names={"it": it}) for it in (tree, []))
    print(f"Taking and releasing the lock: at most {duration(locked - bare)}\n")
    lines = []
    with ThreadPoolExecutor(2) as pool:
        for name, batch in (("KDTree", tree.query), ("CaseLibrary", library.retrieve_many)):
            ways = [
                partial(batch, queries, 5),
                partial(batch, queries, 5, workers=2),
                lambda batch=batch: list(pool.map(batch, np.split(queries, 2), (5, 5))),
            ]
            one, workers, own = best_in_turns(ways, 4)
            lines.append((name, duration(one), f"{one / workers:.2f}x", f"{one / own:.2f}x"))
    print_table(
        [f"{size:,} queries on {size:,} x 10", "One thread", "`workers=2`", "Two callers"], lines
    )


def kills(_: Path, shrink: int) -> None:
    script = ROOT / "tests/support/kills.py"
    subprocess.run([sys.executable, script, str(200 // shrink)], check=True)


PARTS = {part.__name__: part for part in (write_through, loading, threads, kills)}


def main() -> None:
    command = parser(__doc__)
    command.add_argument("--only", choices=PARTS)
    arguments = parse(command, shrink=100)
    with tempfile.TemporaryDirectory() as scratch:
        for name in [arguments.only] if arguments.only else PARTS:
            PARTS[name](Path(scratch), arguments.shrink)


if __name__ == "__main__":
    main()
