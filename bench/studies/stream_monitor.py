"""How soon the "drift" event follows a change, and how often it comes without one."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd
from river.drift import ADWIN

import dacl
from bench.harness.arguments import run_parts
from bench.harness.drifting import abrupt_changes
from bench.harness.timing import print_table
from bench.studies.reuse import tables


def alarms(cases: list[dict] | pd.DataFrame, target: str) -> np.ndarray:
    """How many cases had come at each event."""
    events = []
    dacl.DACL(cases, target=target, on_event=events.append)
    return np.array([event.arrivals for event in events if event.kind == "drift"])


def adwin_alarms(cases: list[dict]) -> np.ndarray:
    """The same for river's ADWIN, looking at each error of a plain library."""
    library, detector, found = dacl.CaseLibrary(cases[:8], target="y", k=8), ADWIN(clock=1), []
    for arrivals, case in enumerate(cases[8:], 9):
        detector.update(abs(float(library.predict(case)) - case["y"]))
        found += [arrivals] * detector.drift_detected
        library.retain(case)
    return np.array(found)


def delays(arguments: Namespace) -> None:
    size, found = 600 if arguments.quick else 4000, {}
    for seed in range(1 if arguments.quick else 20):
        for name, cases in abrupt_changes(size, seed).items():
            both = alarms(cases, "y") - size // 2, adwin_alarms(cases) - size // 2
            found.setdefault(name, []).append([min(a[a > 0], default=np.inf) for a in both])
    print_table(
        ["Change", "Median delay", "Within 50 cases, %", "ADWIN's delay", "Within 50, %"],
        (
            [name, *(f(d) for d in np.array(runs).T for f in (np.median, share_in_time))]
            for name, runs in found.items()
        ),
    )


def share_in_time(delays: np.ndarray) -> float:
    return 100 * np.mean(delays <= 50)


def orders(frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """A shuffled table, and sorts of it by columns other than dates, where drift would be real."""
    *attributes, target = frame.select_dtypes(exclude="datetime").columns
    keys = np.random.default_rng(0).permutation(attributes).tolist()
    yield "Shuffled", frame
    yield "Sorted by the target", frame.sort_values(target, kind="stable")
    for key in keys[:3]:
        yield "Sorted by an attribute", frame.sort_values(key, kind="stable")
    yield "Sorted by two", frame.sort_values(keys[-2:])
    yield "Sorted by one and the target", frame.sort_values([keys[-1], target])


def false_alarms(arguments: Namespace) -> None:
    totals = {}
    for frame in tables(arguments).values():
        for order, cases in orders(frame[: 5000 // arguments.shrink]):
            found = np.array([len(cases), len(alarms(cases, frame.columns[-1]))])
            totals[order] = totals.get(order, 0) + found
    print_table(
        ["Order", "Cases", "Events"], ([order, f"{n:,}", m] for order, (n, m) in totals.items())
    )


if __name__ == "__main__":
    run_parts(__doc__, {"delays": delays, "false_alarms": false_alarms})
