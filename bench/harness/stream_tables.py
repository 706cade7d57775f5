"""The tables of the stream studies: public ones if a folder has them, or else generated ones."""

from __future__ import annotations

from argparse import Namespace

import numpy as np
import pandas as pd

import dacl
from bench.harness.datasets import load_each

UCI = [
    "iris",
    "glass",
    "balance",
    "pima",
    "ionosphere",
    "abalone",
    "car",
    "ecoli",
    "waveform",
    "letter",
]


def blobs(size: int, width: int, classes: int, seed: int = 0, apart: float = 1.5) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=size)
    points = rng.normal(size=(classes, width))[labels] * apart + rng.normal(size=(size, width))
    return pd.DataFrame(points).add_prefix("x").assign(y=labels)


def typical_distance(frame: pd.DataFrame) -> float:
    """The median distance between two cases, from which the thesis's thresholds are set."""
    sample = frame.sample(min(len(frame), 200), random_state=0)
    library = dacl.CaseLibrary(sample, target="y")
    return float(np.median(library.retrieve_many(sample, len(sample))[0]))


def tables(names: list[str], arguments: Namespace) -> dict[str, pd.DataFrame]:
    """Each table with its class as text, in a last column "y"."""
    found, size = load_each(names, arguments), 20_000 // arguments.shrink
    found = found or {"blobs 8": blobs(size, 8, 4), "blobs 16": blobs(size, 16, 12)}
    return {
        name: frame.iloc[:, :-1].assign(y=frame.iloc[:, -1].astype(str))
        for name, frame in found.items()
    }
