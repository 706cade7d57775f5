"""Times of whole commands from start to exit, and of `import dacl` on top of numpy."""

from __future__ import annotations

import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bench.harness.datasets import parser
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


def timed(runs: int, *arguments: object) -> str:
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


def generated(folder: Path, rows: int) -> None:
    small, large = write_cars(folder / "small.csv", 50_000), write_cars(folder / "large.csv", rows)
    imports = median(float(python("-c", IMPORT)) for _ in range(9))
    lines = [["`import dacl`, after numpy", "", duration(imports)]]
    for table, size in ((small, 50_000), (large, rows)):
        library, runs = table.with_suffix(".dacl"), 9 if table is small else 3
        commands = {
            "`dacl build`": ("build", table, "--target", "price", "-o", library, "--force"),
            "`dacl query --explain` on the library": ("query", library, *QUERY, "--explain"),
            "`dacl query` on the CSV": ("query", table, *QUERY),
        }
        lines += [[name, f"{size:,}", timed(runs, *each)] for name, each in commands.items()]
    print_table(["Command", "Cases", "Median time"], lines)


def public(folder: Path, data: Path) -> None:
    once, library, lines = partial(timed, 1), folder / "public.dacl", []
    for path in sorted(data.glob("*.csv*")):
        *names, target = (first := pd.read_csv(path, nrows=1, dtype=str).iloc[0]).index
        pairs = [f"{name}={first[name]}" for name in names if pd.notna(first[name])]
        built = once("build", path, "--target", target, "-o", library, "--force")
        lines.append([path.name, built, once("query", library, *pairs), once("evaluate", library)])
    print_table(["Table", "build", "query", "evaluate"], lines)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rows", type=int, default=1_000_000, help="of the large table")
    given = options.parse_args()
    with TemporaryDirectory() as folder:
        if given.data:
            public(Path(folder), given.data)
        else:
            generated(Path(folder), given.rows)


if __name__ == "__main__":
    main()
