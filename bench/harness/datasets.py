"""Public tables, read from a folder of CSV files that have a header row and the target last."""

from __future__ import annotations

import argparse
from pathlib import Path

import pandas as pd


def load(name: str, folder: str | Path | None) -> pd.DataFrame | None:
    """The table in `name`.csv or `name`.csv.gz, or None if there is no such file or no folder."""
    paths = sorted(Path(folder).glob(f"{name}.csv*")) if folder else []
    # Only an empty cell is missing: "NA" is the code of Namibia.
    return pd.read_csv(paths[0], keep_default_na=False, na_values=[""]) if paths else None


def parser(description: str | None = None) -> argparse.ArgumentParser:
    """A command line that has the `--data FOLDER` option."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument(
        "--data",
        type=_folder,
        metavar="FOLDER",
        help="a folder of public tables; without it, tables are generated",
    )
    return result


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder")
    return Path(text).resolve()
