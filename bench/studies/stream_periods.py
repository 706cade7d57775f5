"""The periods of the day that Stochastic routing finds in hourly air readings, as gamma varies."""

from __future__ import annotations

import numpy as np
import pandas as pd

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.datasets import load
from bench.harness.timing import print_table


def generated(days: int = 100) -> pd.DataFrame:
    rng, hours = np.random.default_rng(0), np.arange(24 * days)
    wave = np.sin(2 * np.pi * hours / 24)
    times = pd.date_range("2020-01-01", periods=len(hours), freq="h")
    noise = rng.normal(size=(2, len(hours)))
    return pd.DataFrame(
        {
            "timestamp": times,
            "temperature": 5 * wave + noise[0],
            "pm25": 60 - 20 * wave + 9 * noise[1],
        }
    )


def periods(day: pd.DataFrame, gamma: float) -> list[tuple[int, int]]:
    """The first and last hour of each meta-case. Each attribute is scaled to the day's range."""
    numbers = day.select_dtypes("number").dropna(axis=1)
    changing = numbers.loc[:, numbers.max() > numbers.min()]
    attributes = {name: dacl.Numeric(span=float(np.ptp(changing[name]))) for name in changing}
    library = dacl.DACL(
        changing, attributes=attributes, routing=dacl.policies.Stochastic(gamma, 24)
    )
    return [(meta.first_arrival, meta.last_arrival) for meta in library.meta_cases]


def main() -> None:
    arguments = parse(parser(__doc__, data=True))
    frame = load("beijing_pm25", arguments.data)
    frame = generated() if frame is None else frame
    days = [day for _, day in frame.groupby(pd.to_datetime(frame["timestamp"]).dt.date)]
    if arguments.quick:
        # An odd number of days has a median number of periods that one of them shows.
        days = days[:5]
    rows = []
    for gamma in (0.05, 0.1, 0.15, 0.2, 0.3, 0.4):
        found = [periods(day, gamma) for day in days]
        counts = [len(spans) for spans in found]
        count = int(np.median(counts))
        starts = np.median(
            [[first for first, _ in spans] for spans in found if len(spans) == count], axis=0
        )
        low, high = np.percentile(counts, [10, 90])
        hours = ", ".join(f"{hour:.0f}" for hour in starts)
        rows.append([gamma, float(np.mean(counts)), f"{low:.0f} to {high:.0f}", hours])
    print_table(["Gamma", "Periods a day", "On 8 days in 10", "Typical starting hours"], rows)


if __name__ == "__main__":
    main()
