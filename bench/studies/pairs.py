"""All pairs within a radius, on one thread, beside scipy's `cKDTree.query_pairs`.

scipy gives ids alone, in no order. dacl also gives the distances, and sorts by them.
"""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.timing import THREAD_CPU, best_in_turns, best_of, print_table

# The points, their coordinates, and about how many others lie within the radius of each.
SHAPES = [
    (1_000_000, 2, 0.2),
    (200_000, 2, 10),
    (50_000, 2, 200),
    (200_000, 3, 0.2),
    (200_000, 3, 10),
    (50_000, 3, 200),
    (50_000, 8, 0.2),
    (20_000, 8, 100),
    (10_000, 16, 2),
    (5_000, 64, 2),
]


def radius_for(points: np.ndarray, partners: float) -> float:
    """A radius within which the mean point has about so many others."""
    k = min(len(points), int(4 * partners) + 8)
    distances = dacl.KDTree(points).query(points[:500], k)[0][:, 1:]
    return float(np.quantile(distances, min(1, partners / (k - 1))))


def race(size: int, width: int, partners: float) -> list[object]:
    points = np.random.default_rng(0).random((size, width))
    radius = radius_for(points, partners)
    spans = dict.fromkeys(range(width), dacl.Numeric(span=100))
    library = dacl.CaseLibrary(points, metric="euclidean", attributes=spans)
    peer = partial(cKDTree(points).query_pairs, radius, output_type="ndarray")
    ours = partial(dacl.KDTree(points).pairs, radius)
    cases = partial(library.pairs, radius / 100 / width**0.5)
    count = len(peer())
    assert abs(len(ours()[0]) - count) <= 2
    assert abs(len(cases()[0]) - count) <= 2
    scipy, tree, table = 1e3 * best_in_turns([peer, ours, cases], 3, clock=THREAD_CPU)
    return [f"{size:,} x {width}", f"{count:,}", scipy, tree, scipy / tree, table, scipy / table]


def near_duplicates(size: int) -> None:
    """One record in fifty comes twice. Blanks and other measures make cases search one by one."""
    rng = np.random.default_rng(0)
    rows = np.r_[np.arange(size), : size // 50]
    table = {f"x{i}": rng.random(size)[rows] + rng.normal(0, 1e-3, len(rows)) for i in range(5)}
    table["make"] = rng.integers(40, size=size).astype(str)[rows]
    blanks = {"x0": np.where(rng.random(len(rows)) < 0.1, np.nan, table["x0"])}
    libraries = {
        "Five numbers and a category": dacl.CaseLibrary(table),
        "A blank in one case in ten": dacl.CaseLibrary(table | blanks),
        "One number is `Cyclic`": dacl.CaseLibrary(table, attributes={"x0": dacl.Cyclic(1)}),
    }
    report = []
    for name, library in libraries.items():
        seconds = best_of(partial(library.pairs, 0.005), 3, clock=THREAD_CPU)
        report.append([name, f"{len(library.pairs(0.005)[0]):,}", 1e3 * seconds])
    print_table([f"{len(rows):,} records", "Pairs", "ms"], report)


def refusal() -> None:
    library = dacl.CaseLibrary({"x": np.zeros(100_000)})

    def ask() -> None:
        with suppress(ValueError):
            library.pairs(0)

    print(f"Refusing 100,000 identical cases: {best_of(ask, 1, clock=THREAD_CPU):.2f} s")


def main() -> None:
    shrink = parse(parser(__doc__)).shrink
    header = ["Points", "Pairs", "scipy ms", "`KDTree` ms", "Ratio", "`CaseLibrary` ms", "Ratio"]
    print_table(header, [race(size // shrink, *rest) for size, *rest in SHAPES])
    near_duplicates(200_000 // shrink)
    refusal()


if __name__ == "__main__":
    main()
