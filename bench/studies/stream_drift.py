"""Test-then-train accuracy with 5,000 cases held, against a plain window of the same size.

In the abrupt and gradual streams, twelve regions all change class, at once or over 3,000 cases. For
sorted tables, 70% of the rows are retained one at a time, and the rest are predicted.
"""

from __future__ import annotations

from argparse import Namespace

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.drifting import changing_regions, turning_plane
from bench.harness.stream_tables import tables
from bench.harness.timing import print_table


def sorted_tables(arguments: Namespace) -> None:
    rows = []
    for name, frame in tables(["iris", "glass", "ecoli", "pima", "car"], arguments).items():
        asked = frame.sample(frac=0.3, random_state=0)
        shuffled = frame.drop(asked.index).sample(frac=1, random_state=0)
        orders = [shuffled.sort_values("y", kind="stable"), shuffled]
        libraries = [dacl.DACL(target="y") for _ in orders]
        for library, order in zip(libraries, orders, strict=True):
            library.test_then_train(order)
        libraries += [dacl.CaseLibrary(order, target="y") for order in orders]
        rows.append([name, *(100 * (x.predict_many(asked) == asked.y).mean() for x in libraries)])
    print_table(["Table", "Sorted %", "Shuffled", "Plain, sorted", "Plain, shuffled"], rows)


def main() -> None:
    arguments = parse(parser(__doc__, data=True))
    size, width, held, every = (n // arguments.shrink for n in (16_000, 3_000, 5_000, 1_000))
    streams = tables(["electricity", "letter", "shuttle", "adult", "waveform"], arguments)
    drifting = {"abrupt": changing_regions(size, 1), "gradual": changing_regions(size, width)}
    scores, courses = [], []
    for name, cases in (streams | drifting | {"turning plane": turning_plane(size)}).items():
        ours, plain = (
            dacl.DACL(target="y", max_cases=held, drift=drift).test_then_train(cases, every=every)
            for drift in (True, False)
        )
        scores.append(
            [name, *(100 * x for x in (ours.score, plain.score, ours.last, ours.majority))]
        )
        for label, result in [(name, ours), (f"{name}, plain", plain)] * (name in drifting):
            courses.append([label, *(100 * point.recent for point in result.history[7:14])])
    print_table(["Stream", "DACL %", "Plain window", "Last label", "Majority"], scores)
    print_table(["Thousands since the change began", *map(str, range(7))], courses)
    sorted_tables(arguments)


if __name__ == "__main__":
    main()
