"""What `upsert`, `alter` and `describe` take on a large library, in memory and open on a file."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.timing import PROCESS_CPU, best_of, duration, print_table

SINGLES = 1_000


def items(rng: np.random.Generator, ids: np.ndarray) -> dict[str, np.ndarray]:
    numbers = {f"x{i}": rng.normal(size=len(ids)) for i in range(6)}
    brands = rng.choice([f"b{i}" for i in range(2_000)], len(ids))
    return {"sku": ids, **numbers, "brand": brands, "y": rng.choice(list("abcd"), len(ids))}


def timings(library: dacl.CaseLibrary) -> list[str]:
    rng, size = np.random.default_rng(1), len(library)
    seconds = partial(best_of, repeat=1, clock=PROCESS_CPU)
    rows = [library[sku] | {"x0": 0.5} for sku in rng.integers(size, size=SINGLES).tolist()]
    table = items(rng, rng.choice(size, size // 10, replace=False))
    times = [
        seconds(lambda: [library.upsert([row]) for row in rows]) / SINGLES,
        seconds(lambda: library.upsert(table)),
        seconds(lambda: library.alter(attributes={"x1": dacl.Numeric(span=2)}, drop=["x2"])),
        seconds(library.describe),
    ]
    return list(map(duration, times))


def main() -> None:
    size = 1_000_000 // parse(parser(__doc__)).shrink
    table, rows = items(np.random.default_rng(0), np.arange(size)), []
    for kind in (dacl.CaseLibrary, dacl.MCL, dacl.DACL):
        rows.append([f"`{kind.__name__}`", *timings(kind(table, id="sku", target="y"))])
    with tempfile.TemporaryDirectory() as folder:
        create = partial(dacl.CaseLibrary, table, id="sku", target="y")
        with dacl.open(Path(folder, "items.dacl"), create=create) as library:
            rows.append(["`CaseLibrary` on a file", *timings(library)])
    verbs = ["`upsert` of 1 row", f"`upsert` of {size // 10:,}", "`alter`", "`describe`"]
    print_table(["Library", *verbs], rows)


if __name__ == "__main__":
    main()
