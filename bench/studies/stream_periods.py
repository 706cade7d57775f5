"""The periods of the day that Stochastic routing finds in hourly air readings, and two controls.

The routing cuts any series that wanders into periods. So each day is set beside a walk that takes
the same hourly steps, in random order and direction, and knows nothing of the time of day. Whether
periods keep to the clock is judged against days of the same readings that begin at a random hour.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.datasets import load
from bench.harness.timing import print_table

HOURS = 24


def generated(days: int = 100) -> pd.DataFrame:
    rng, hours = np.random.default_rng(0), np.arange(HOURS * days)
    wave = np.sin(2 * np.pi * hours / HOURS)
    times = pd.date_range("2020-01-01", periods=len(hours), freq="h")
    noise = rng.normal(size=(2, len(hours)))
    return pd.DataFrame(
        {
            "timestamp": times,
            "temperature": 5 * wave + noise[0],
            "pm25": 60 - 20 * wave + 9 * noise[1],
        }
    )


def readings(day: pd.DataFrame) -> np.ndarray:
    """The columns that have a number for every hour, and change."""
    numbers = day.select_dtypes("number").dropna(axis=1).to_numpy(float)
    return numbers[:, np.ptp(numbers, axis=0) > 0]


def random_walk(day: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    steps = rng.permutation(np.diff(day, axis=0)) * rng.choice([-1, 1], size=(len(day) - 1, 1))
    return np.cumsum([day[0], *steps], axis=0)


def shifted_days(frame: pd.DataFrame, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    return [readings(frame[i : i + HOURS]) for i in rng.integers(len(frame) - HOURS, size=count)]


def starts(day: np.ndarray, gamma: float) -> np.ndarray:
    """Whether a meta-case opens at each hour. Each attribute is scaled to the day's range."""
    attributes = {i: dacl.Numeric(span=span) for i, span in enumerate(np.ptp(day, axis=0).tolist())}
    routing = dacl.policies.Stochastic(gamma, HOURS)
    library = dacl.DACL(dict(enumerate(day.T)), attributes=attributes, routing=routing)
    return np.isin(np.arange(HOURS), [meta.first_arrival for meta in library.meta_cases])


def typical_hours(found: np.ndarray) -> str:
    """The median hour of each start, on the days that have the median number of them."""
    counts = found.sum(axis=1)
    usual = found[counts == np.sort(counts)[len(counts) // 2]]
    return ", ".join(
        f"{hour:.0f}" for hour in np.median([np.flatnonzero(d) for d in usual], axis=0)
    )


def greatest_excess(found: np.ndarray, control: np.ndarray) -> tuple[int, float]:
    """The hour at which periods most often start beyond the control's, and by what % of days."""
    excess = 100 * (found.mean(axis=0) - control.mean(axis=0))
    return int(excess.argmax()), float(excess.max())


def main() -> None:
    arguments = parse(parser(__doc__, data=True))
    frame = load("beijing_pm25", arguments.data)
    frame = generated() if frame is None else frame
    days = [readings(day) for _, day in frame.groupby(pd.to_datetime(frame["timestamp"]).dt.date)]
    days, rng = days[:5] if arguments.quick else days, np.random.default_rng(0)
    series = [days, [random_walk(day, rng) for day in days]]
    series += [shifted_days(frame, len(days), rng) for _ in range(2)]
    rows = []
    for gamma in (0.05, 0.1, 0.15, 0.2, 0.3):
        air, walks, shifted, others = (
            np.array([starts(day, gamma) for day in each]) for each in series
        )
        counts = [found.sum(axis=1).mean() for found in (air, walks)]
        hour, excess = greatest_excess(air, shifted)
        chance = greatest_excess(others, shifted)[1]
        hours = [typical_hours(found) for found in (air, walks)]
        rows.append([gamma, *counts, *hours, f"{excess:.1f} at {hour}:00", f"{chance:.1f}"])
    header = ["Gamma", "Periods a day", "In walks", "Typical starting hours", "In walks"]
    print_table([*header, "Excess over shifted days", "By chance"], rows)


if __name__ == "__main__":
    main()
