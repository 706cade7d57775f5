"""Clocks and Markdown tables. All times are in seconds, of wall time unless `clock` differs."""

from __future__ import annotations

import timeit
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from time import perf_counter, process_time, thread_time
from typing import Any

import numpy as np

Clock = Callable[[], float]
WALL, PROCESS_CPU, THREAD_CPU = perf_counter, process_time, thread_time


def timed(call: Callable[..., Any], *arguments: Any, clock: Clock = WALL) -> tuple[float, Any]:
    """The time and the result of one call. The garbage collector is left as it is."""
    start = clock()
    result = call(*arguments)
    return clock() - start, result


def best_of(
    work: Callable[[], object] | str,
    repeat: int = 5,
    number: int = 1,
    *,
    clock: Clock = WALL,
    names: dict[str, Any] | None = None,
) -> float:
    """The time of `work` once, in the fastest of `repeat` rounds of `number`, with no collector.

    Work so short that a call would hide it may be a statement, which sees `names`.
    """
    rounds = timeit.repeat(work, timer=clock, repeat=repeat, number=number, globals=names)
    return min(rounds) / number


def best_in_turns(
    works: Sequence[Callable[[], object] | str], rounds: int, **options: Any
) -> np.ndarray:
    """`best_of` for each of several works, which take turns so that noise reaches all alike."""
    return np.min([[best_of(work, 1, **options) for work in works] for _ in range(rounds)], axis=0)


def time_each(
    calls: Sequence[Callable[[Any], object]], items: Sequence[Any], rounds: int = 2
) -> np.ndarray:
    """The mean time of each of several calls on some items, in its best pass over them.

    Each turn has two passes, since the first finds the caches full of the last call's data.
    """
    works = [lambda call=call: deque(map(call, items), maxlen=0) for call in calls]
    turns = [[best_of(work, 2) for work in works] for _ in range(rounds)]
    return np.min(turns, axis=0) / len(items)


def latencies(
    call: Callable[[Any], object], items: Iterable[Any], *, clock: Clock = WALL
) -> np.ndarray:
    """The time of `call(item)` for each item, one reading of the clock included."""
    times = []
    for item in items:
        start = clock()
        call(item)
        times.append(clock() - start)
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
