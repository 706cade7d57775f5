"""Cases with a name, a description and its embedding: Debian's packages, or generated ones."""

from __future__ import annotations

from argparse import Namespace

import numpy as np
import pandas as pd

from bench.harness.datasets import load

SIZE = 63_615


def packages(arguments: Namespace) -> pd.DataFrame:
    """`raw/debian_packages` of `--data`, or a table of its shape."""
    frame = load("raw/debian_packages", arguments.data)
    if frame is None:
        rng, size = np.random.default_rng(0), SIZE // arguments.shrink
        words = np.array(["".join(rng.choice(list("aeioulnrstdmpk"), 6)) for _ in range(20_000)])
        drawn = words[rng.zipf(1.2, (size, 9)) % len(words)]
        frame = pd.DataFrame(
            {
                "package": ["-".join(row[:2]) for row in drawn],
                "description": [" ".join(row[2:]) for row in drawn],
                "installed_kb": rng.lognormal(5, 2, size).round(),
                "section": words[rng.zipf(1.3, size) % 50],
            }
        )
    return frame[: SIZE // arguments.shrink]


def unit(vectors: np.ndarray) -> np.ndarray:
    """float32 rows of length 1."""
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def embeddings(arguments: Namespace, size: int) -> np.ndarray:
    """The first rows of `--embeddings`, or 384 numbers that scatter around some topics."""
    if arguments.embeddings:
        return unit(np.load(arguments.embeddings)[:size])
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(size // 30, 384))
    return unit(topics[rng.integers(len(topics), size=size)] + rng.normal(size=(size, 384)))


def held_out(size: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to store, in their order, and `count` others to ask."""
    rows = np.random.default_rng(0).permutation(size)
    return np.sort(rows[count:]), rows[:count]
