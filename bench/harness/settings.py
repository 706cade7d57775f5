"""The checkout, and the options that `python -m bench` hands to pytest in the environment."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = os.environ.get("BENCH_DATA") or None
QUICK = bool(os.environ.get("BENCH_QUICK"))
ALONE = bool(os.environ.get("BENCH_ALONE"))


def size(count):
    """`count`, or a few hundred in a quick run."""
    return min(count, 300 + count // 5_000) if QUICK else count
