"""Clocks and Markdown tables. All times are in seconds."""

from __future__ import annotations

import timeit
from collections.abc import Callable, Iterable, Sequence
from time import perf_counter
from typing import Any

import numpy as np


def best_of(work: Callable[[], object], repeat: int = 5, number: int = 1) -> float:
    """The time of one call of `work`, in the fastest of `repeat` rounds of `number` calls."""
    return min(timeit.repeat(work, repeat=repeat, number=number)) / number


def latencies(call: Callable[[Any], object], items: Iterable[Any]) -> np.ndarray:
    """The time of `call(item)` for each item, one reading of the clock included."""
    times = []
    for item in items:
        start = perf_counter()
        call(item)
        times.append(perf_counter() - start)
    return np.array(times)


def percentiles(times: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """p50 and p99."""
    p50, p99 = np.percentile(times, [50, 99])
    return float(p50), float(p99)


def figure(number: float) -> str:
    """Three significant digits, and never an exponent for a large number."""
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def duration(seconds: float) -> str:
    """A time in the unit that suits it, such as "1.25 µs"."""
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds / 1e-9)} ns"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table and a blank line. Floats get three significant digits."""
    for row in (header, ["---"] * len(header), *rows):
        cells = (figure(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|")
    print(flush=True)
