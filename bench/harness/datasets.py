"""Public tables, read from a folder of CSV files that have a header row and the target last."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

QUICK_ROWS = 300


def load(name: str, folder: str | Path | None) -> pd.DataFrame | None:
    """The table in `name`.csv or `name`.csv.gz, or None if there is no such file or no folder."""
    paths = sorted(Path(folder).glob(f"{name}.csv*")) if folder else []
    # Only an empty cell is missing: "NA" is the code of Namibia.
    return pd.read_csv(paths[0], keep_default_na=False, na_values=[""]) if paths else None


def load_each(names: Iterable[str], arguments: Namespace) -> dict[str, pd.DataFrame]:
    """Those of the tables that `--data` holds, cut to a sample under `--quick`."""
    found = {name: frame for name in names if (frame := load(name, arguments.data)) is not None}
    if arguments.quick:
        return {
            name: frame.sample(min(len(frame), QUICK_ROWS), random_state=0).sort_index()
            for name, frame in found.items()
        }
    return found


def generated(task: str, size: int, seed: int = 0) -> pd.DataFrame:
    """Ten numeric columns, of which about half matter, and a "target"."""
    from sklearn import datasets

    if task == "regression":
        points, target = datasets.make_friedman1(size, noise=1, random_state=seed)
    else:
        points, target = datasets.make_classification(size, 10, n_informative=4, random_state=seed)
    return pd.DataFrame(points).assign(target=target)
