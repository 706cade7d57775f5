"""What typed memoryviews cost beside pointers: to take a query, and to reach a leaf.

The loops are in memoryview_loops.pyx, which is compiled for each run and needs a C compiler.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import Cython
import numpy as np

from bench.harness.arguments import parse, parser
from bench.harness.compiling import compiled
from bench.harness.timing import best_in_turns, print_table

SOURCE = Path(__file__).with_name("memoryview_loops.pyx")
# So few leaves stay in cache, where waiting for memory cannot hide the cost of reaching them.
LEAVES, COLUMNS = 64, 4
CALLS = 100_000


def queries(loops: ModuleType, rounds: int) -> None:
    ways = {
        "Not read: the call alone": "take_nothing(query)",
        "Checked pointer, from numpy's C API": "take_pointer(query)",
        "`const double[::1]`": "take_view(query)",
    }
    query = np.array([1.0, 2.0, 4.0])
    if not loops.take_pointer(query) == loops.take_view(query) == query.sum():
        raise AssertionError("a query was misread")
    names = {**vars(loops), "query": query}
    times = 1e9 * best_in_turns(list(ways.values()), rounds, number=CALLS, names=names)
    print_table(["A query of 3 float64", "ns a call"], zip(ways, times, strict=True))


def time_scans(
    loops: ModuleType, scans: list[Callable], rounds: int, *, cases: int, threads: int
) -> np.ndarray:
    """The nanoseconds a leaf of each scan, while every thread makes the same visits."""
    rng = np.random.default_rng(0)
    values = rng.random((LEAVES, COLUMNS, cases), np.float32)
    query = rng.random(COLUMNS, np.float32)
    visits = rng.integers(LEAVES, size=CALLS, dtype=np.intp)
    stored = loops.Leaves(values)
    # All scans write to the same sums, so that none gains from a better alignment.
    # The padding keeps each thread's sums out of the other's cache lines.
    sums = np.zeros((threads, cases + 1_024), np.float32)[:, :cases]
    expected = np.bincount(visits) @ np.square(values - query[:, None]).sum(axis=1)
    with ThreadPoolExecutor(threads) as pool:

        def run(scan: Callable) -> None:
            list(pool.map(partial(scan, visits, query), sums))

        bound = [partial(scan, stored) for scan in scans]
        for scan in bound:
            sums[:] = 0
            run(scan)
            np.testing.assert_allclose(sums[-1], expected, rtol=1e-2)
        return 1e9 * best_in_turns([partial(run, scan) for scan in bound], rounds) / CALLS


def leaves(loops: ModuleType, rounds: int) -> None:
    ways = {
        "Pointer": loops.Leaves.scan_pointers,
        "Slice of an attribute, made in the call": loops.Leaves.scan_slices,
        "Slice, kept in a variable": loops.Leaves.scan_named_slices,
        "Slice of a local view, made in the call": loops.Leaves.scan_local_slices,
        "Whole view and an index": loops.Leaves.scan_whole,
    }
    scans = list(ways.values())
    columns = {
        "16 cases": time_scans(loops, scans, rounds, cases=16, threads=1),
        "128 cases": time_scans(loops, scans, rounds, cases=128, threads=1),
        "128 cases, two threads": time_scans(loops, scans, rounds, cases=128, threads=2),
    }
    header = [f"ns a leaf of {COLUMNS} float32 columns", *columns]
    print_table(header, zip(ways, *columns.values(), strict=True))


def main() -> None:
    rounds = 100 // parse(parser(__doc__)).shrink
    # Windows cannot delete a module that is loaded.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        loops = compiled(SOURCE, Path(folder))
        print(f"Cython {Cython.__version__}, numpy {np.__version__}, best of {rounds:,} rounds\n")
        queries(loops, rounds)
        leaves(loops, rounds)


if __name__ == "__main__":
    main()
