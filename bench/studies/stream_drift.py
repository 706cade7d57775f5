"""Test-then-train accuracy with 5,000 cases held, against a plain window of the same size."""

from __future__ import annotations

import dacl
from bench.harness.datasets import parser
from bench.harness.drifting import changing_regions, turning_plane
from bench.harness.stream_tables import tables
from bench.harness.timing import print_table


def sorted_tables(folder) -> None:
    rows = []
    for name, frame in tables(["iris", "glass", "ecoli", "pima", "car"], folder).items():
        asked = frame.sample(frac=0.3, random_state=0)
        shuffled = frame.drop(asked.index).sample(frac=1, random_state=0)
        libraries = [dacl.DACL(target="y"), dacl.DACL(target="y")]
        libraries[0].test_then_train(shuffled.sort_values("y", kind="stable"))
        libraries[1].test_then_train(shuffled)
        libraries.append(dacl.CaseLibrary(shuffled, target="y"))
        rows.append([name, *(100 * (x.predict_many(asked) == asked.y).mean() for x in libraries)])
    print_table(["Table", "Sorted %", "Shuffled", "Plain vote"], rows)


def main() -> None:
    folder = parser(__doc__).parse_args().data
    streams = tables(["electricity", "letter", "shuttle", "adult", "waveform"], folder)
    drifting = {"abrupt": changing_regions(16_000, 1), "gradual": changing_regions(16_000, 3_000)}
    scores, courses = [], []
    for name, cases in (streams | drifting | {"turning plane": turning_plane(16_000)}).items():
        ours, plain = (
            dacl.DACL(target="y", max_cases=5_000, drift=drift).test_then_train(cases)
            for drift in (True, False)
        )
        scores.append(
            [name, *(100 * x for x in (ours.score, plain.score, ours.last, ours.majority))]
        )
        for label, result in [(name, ours), (f"{name}, plain", plain)] * (name in drifting):
            courses.append([label, *(100 * point.recent for point in result.history[7:14])])
    print_table(["Stream", "DACL %", "Plain window", "Last label", "Majority"], scores)
    print_table(["Thousands since the change began", *map(str, range(7))], courses)
    sorted_tables(folder)


if __name__ == "__main__":
    main()
