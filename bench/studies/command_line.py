"""Times of whole commands from start to exit, and of `import dacl` on top of numpy."""

from __future__ import annotations

import subprocess
import sys
from argparse import Namespace
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bench.harness.arguments import parse, parser
from bench.harness.timing import duration, latencies, print_table
from dacl.cli.demo import used_cars

QUERY = ("year=2018", "fuel=diesel", "miles=60000")
IMPORT = (
    "import numpy, time; start = time.perf_counter(); import dacl; "
    "print(time.perf_counter() - start)"
)


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def median_time(runs: int, *arguments: object) -> str:
    times = latencies(lambda _: python("-m", "dacl", *arguments), range(runs))
    return duration(median(times))


def write_cars(path: Path, rows: int) -> Path:
    """Ten columns: three of text, four of whole numbers, two of decimals and one of dates."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(used_cars(rows, random))
    frame["latitude"], frame["longitude"] = random.uniform(-90, 90, (2, rows)).round(5)
    frame["sold"] = np.datetime64("2020-01-01") + random.integers(2_000, size=rows)
    frame.to_csv(path, index=False)
    return path


def generated(folder: Path, arguments: Namespace) -> None:
    few, many = 50_000 // arguments.shrink, arguments.rows
    small, large = write_cars(folder / "small.csv", few), write_cars(folder / "large.csv", many)
    small_runs, large_runs = (1, 1) if arguments.quick else (9, 3)
    imports = median(float(python("-c", IMPORT)) for _ in range(small_runs))
    times = defaultdict(list)
    for table, runs in ((small, small_runs), (large, large_runs)):
        library = table.with_suffix(".dacl")
        build = ("build", table, "--target", "price", "-o", library, "--force")
        commands = {
            "`dacl build` from CSV": build,
            "`dacl query --explain` on the saved library": ("query", library, *QUERY, "--explain"),
            "`dacl query` on the CSV": ("query", table, *QUERY),
        }
        for name, each in commands.items():
            times[name].append(median_time(runs, *each))
    header = ["Command", f"{few:,} cases", f"{many:,} cases"]
    print_table(header, [[name, *each] for name, each in times.items()])
    print(f"These are medians. After numpy, `import dacl` takes {duration(imports)}.\n")


def public(folder: Path, paths: list[Path]) -> None:
    once, library, lines = partial(median_time, 1), folder / "public.dacl", []
    for path in paths:
        *names, target = (first := pd.read_csv(path, nrows=1, dtype=str).iloc[0]).index
        pairs = [f"{name}={first[name]}" for name in names if pd.notna(first[name])]
        built = once("build", path, "--target", target, "-o", library, "--force")
        lines.append([path.name, built, once("query", library, *pairs), once("evaluate", library)])
    print_table(["Table", "build", "query", "evaluate"], lines)


def main() -> None:
    command = parser(__doc__, data=True)
    command.add_argument("--rows", type=int, default=1_000_000, help="of the large table")
    arguments = parse(command, rows=2_000)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if arguments.data:
            paths = sorted(arguments.data.glob("*.csv*"))
            public(folder, paths[:1] if arguments.quick else paths)
            return
        generated(folder, arguments)
        if arguments.quick:
            # A generated table stands in for the public ones, so that their part is run too.
            public(folder, [write_cars(folder / "cars.csv", 300)])


if __name__ == "__main__":
    main()
