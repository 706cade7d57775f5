"""The adapters and the command line at 100, 10,000 and 1,000,000 cases, each beside a peer."""

from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from river import neighbors
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.inputs import table
from bench.harness.timing import best_of, duration, print_table
from bench.studies.command_line import python

SIZES = (100, 10_000, 1_000_000)
QUERIES = 1_000
# What a user would write in place of `dacl query`.
SCAN = """
import sys, pandas
frame = pandas.read_csv(sys.argv[1]).drop(columns="label")
gaps = (frame - frame.iloc[0]).abs() / (frame.max() - frame.min())
print(frame.loc[gaps.mean(axis=1).nsmallest(5).index])
"""


def scikit_learn(cases, labels, queries):
    models = (
        dacl.sklearn.CaseClassifier(5, tune=False),
        make_pipeline(MinMaxScaler(), KNeighborsClassifier(5, weights="distance", p=1)),
    )
    yield "scikit-learn, fit", [best_of(lambda m=m: m.fit(cases, labels), 2) for m in models]
    for name, rows in ((f"{QUERIES:,} rows", queries), ("one row", queries[:1])):
        times = [best_of(lambda m=m, rows=rows: m.predict(rows)) for m in models]
        yield f"scikit-learn, predict {name}", times


def river(cases, labels, queries):
    """river's exact kNN scans its window in Python, so it is left out at the largest size."""
    if len(cases) > 10_000:
        return
    models = (
        dacl.river.CaseClassifier(max_cases=len(cases)),
        neighbors.KNNClassifier(engine=neighbors.LazySearch(len(cases))),
    )
    asked = cycle(queries.to_dict("records"))

    def step(model):
        case = next(asked)
        model.learn_one(case, model.predict_one(case))

    for model in models:
        for case, label in zip(cases.to_dict("records"), labels, strict=True):
            model.learn_one(case, label)
    yield "river, predict and learn", [best_of(lambda m=m: step(m), number=20) for m in models]


def command_line(cases, labels, _):
    with TemporaryDirectory() as folder:
        path, library = Path(folder, "cases.csv"), Path(folder, "cases.dacl")
        cases.round(6).assign(label=labels).to_csv(path, index=False)
        python("-m", "dacl", "build", path, "--target", "label", "-o", library)
        query = [f"{name}={value:.6f}" for name, value in cases.iloc[0].items()]
        peer = best_of(lambda: python("-c", SCAN, path), 2)
        for name, source in (("a library", library), ("the CSV", path)):
            own = best_of(lambda s=source: python("-m", "dacl", "query", s, *query), 2)
            yield f"`dacl query` on {name}", [own, peer]


def main():
    command = parser(__doc__)
    command.add_argument("sizes", type=int, nargs="*", default=SIZES, help="numbers of cases")
    lines = []
    for size in parse(command, sizes=SIZES[:1]).sizes:
        frame = table("clustered", size + QUERIES)
        labels = np.asarray(frame.pop("label")[:size])
        for interface in (scikit_learn, river, command_line):
            for name, (own, peer) in interface(frame[:size], labels, frame[size:]):
                lines.append([name, f"{size:,}", duration(own), duration(peer), peer / own])
    print_table(["Call", "Cases", "dacl", "Peer", "Speed-up"], sorted(lines, key=lambda x: x[0]))


if __name__ == "__main__":
    main()
