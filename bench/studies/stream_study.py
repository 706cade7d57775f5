"""The twelve published strategies and the default, test-then-train on ten UCI tables."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.stream_tables import UCI, tables
from bench.harness.timing import PROCESS_CPU, print_table, timed
from dacl import policies


def strategies(frame: pd.DataFrame) -> Iterator[tuple[str, dict]]:
    """The thesis sets thresholds by hand. These follow from each table's typical distance."""
    sample = frame.sample(min(len(frame), 200), random_state=0)
    typical = np.median(dacl.CaseLibrary(sample, target="y").retrieve_many(sample, len(sample))[0])
    yield "Flat library", {"max_libraries": 1, "drift": False, "search": "scan", "k": 1}
    for routing, upkeep, retention in itertools.product(
        (
            policies.Virtual(0.75 * typical),
            policies.Real(0.75 * typical),
            policies.Radius(0.75 * typical),
        ),
        (policies.Incremental(), policies.Disturbance()),
        (policies.All(), policies.Relevant(0.25 * typical)),
    ):
        name = ", ".join(type(policy).__name__ for policy in (routing, upkeep, retention))
        options = {"routing": routing, "upkeep": upkeep, "retention": retention}
        yield name, options | {"drift": False, "search": "pme", "k": 1}
    yield "Default", {}


def retrieve_each(library: dacl.DACL, queries: list[dict]) -> None:
    for query in queries:
        library.retrieve(query, 1)


def run(cases: list[dict], options: dict) -> list[float]:
    library = dacl.DACL(target="y", **options)
    result = library.test_then_train(cases, every=len(cases))
    queries = cases[-200:]
    spent = timed(retrieve_each, library, queries, clock=PROCESS_CPU)[0] / len(queries)
    sizes = library.sizes.values()
    return [
        100 * result.score,
        spent * 1e6,
        100 * len(library) / len(cases),
        len(sizes),
        100 * max(sizes) / len(library),
    ]


def main() -> None:
    command = parser(__doc__, data=True)
    command.add_argument("--orders", type=int, default=10, help="random orders of each table")
    arguments = parse(command, orders=1)
    results = defaultdict(dict)
    for table, frame in tables(UCI, arguments).items():
        cases = frame.to_dict("records")
        shuffled = [
            np.random.default_rng(seed).permutation(cases).tolist()
            for seed in range(arguments.orders)
        ]
        for name, options in strategies(frame):
            means = np.mean([run(order, options) for order in shuffled], axis=0)
            results[name][table] = [run(cases, options)[0], *means]
    print_table(
        [
            "Strategy",
            "Own order %",
            "Shuffled %",
            "Retrieve µs",
            "Kept %",
            "Meta-cases",
            "Largest %",
        ],
        ([name, *np.mean(list(rows.values()), axis=0)] for name, rows in results.items()),
    )
    shown = [
        "Flat library",
        "Virtual, Incremental, All",
        "Virtual, Incremental, Relevant",
        "Default",
    ]
    print_table(
        ["Shuffled %", *shown],
        ([table, *(results[n][table][1] for n in shown)] for table in results["Default"]),
    )


if __name__ == "__main__":
    main()
