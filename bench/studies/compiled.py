"""One query from a Cython loop without the GIL, on one thread and two, beside one from Python."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.compiling import compiled
from bench.harness.timing import best_in_turns, duration, print_table, time_each


def race(loops: ModuleType, is_table: bool, shape: tuple[int, int], k: int, count: int) -> list:
    rng = np.random.default_rng(0)
    points, queries = rng.random(shape), rng.random((count, shape[1]))
    if is_table:
        library = dacl.CaseLibrary(dict(enumerate(points.T)))
        asked = [dict(enumerate(row)) for row in queries[:5000].tolist()]
        (python,) = time_each([lambda query: library.retrieve(query, k).ids], asked)
    else:
        library = dacl.KDTree(points)
        (python,) = time_each([partial(library.query, k=k)], list(queries[:5000]))
    searchers = [dacl.compiled.Searcher(library, k) for _ in range(2)]
    if loops.ask_each(searchers[0], queries) != k * count:
        raise AssertionError("a query failed")
    with ThreadPoolExecutor(2) as threads:
        works = [
            partial(loops.ask_each, searchers[0], queries),
            lambda: list(threads.map(loops.ask_each, searchers, [queries, queries])),
        ]
        one, two = best_in_turns(works, 9)
    name = f"`{type(library).__name__}`, {shape[0]:,} x {shape[1]}"
    return [name, k, duration(python), duration(one / count), 2 * one / two]


def main() -> None:
    shrink = parse(parser(__doc__)).shrink
    cells = [
        ((1000, 3), 1, 500_000),
        ((1000, 3), 10, 200_000),
        ((100_000 // shrink, 8), 10, 10_000),
    ]
    with TemporaryDirectory() as folder:
        loops = compiled(Path(__file__).with_name("compiled_loops.pyx"), Path(folder))
        print_table(
            ["Library", "k", "From Python", "From Cython", "Two threads over one"],
            [
                race(loops, is_table, shape, k, count // shrink)
                for is_table in (False, True)
                for shape, k, count in cells
            ],
        )


if __name__ == "__main__":
    main()
