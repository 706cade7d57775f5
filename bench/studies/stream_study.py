"""The twelve published strategies, one tree and the default: test-then-train on ten UCI tables."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.stream_tables import UCI, tables, typical_distance
from bench.harness.timing import PROCESS_CPU, print_table, timed
from dacl import policies

NEAREST_CASE = {"drift": False, "k": 1}
THESIS = NEAREST_CASE | {"search": "pme", "axis": "cycle", "leaf_size": 1}


def strategies(frame: pd.DataFrame) -> Iterator[tuple[str, dict, dict]]:
    """The name, library options and query options of each.

    The thesis sets thresholds by hand. These follow from each table's typical distance.
    """
    typical = typical_distance(frame)
    yield "Flat scan", NEAREST_CASE | {"max_libraries": 1, "search": "scan"}, {}
    yield "One tree, exact", NEAREST_CASE | {"max_libraries": 1}, {}
    yield "One tree, PME", THESIS | {"max_libraries": 1}, {}
    for routing, upkeep, retention in itertools.product(
        (kind(0.75 * typical) for kind in (policies.Virtual, policies.Real, policies.Radius)),
        (policies.Incremental(), policies.Disturbance()),
        (policies.All(), policies.Relevant(0.25 * typical)),
    ):
        name = ", ".join(type(policy).__name__ for policy in (routing, upkeep, retention))
        options = {"routing": routing, "upkeep": upkeep, "retention": retention}
        yield name, THESIS | options, {"probe": 1}
    yield "Default, one tree", {"max_libraries": 1}, {}
    yield "Default", {}, {}


def retrieve_each(library: dacl.DACL, queries: list[dict], asking: dict) -> None:
    for query in queries:
        library.retrieve(query, 1, **asking)


def run(cases: list[dict], options: dict, asking: dict) -> list[float]:
    library, queries = dacl.DACL(target="y", **options), cases[-200:]
    learn = partial(library.test_then_train, cases, every=len(cases), **asking)
    learning, result = timed(learn, clock=PROCESS_CPU)
    retrieving = timed(retrieve_each, library, queries, asking, clock=PROCESS_CPU)[0]
    return [
        100 * result.score,
        1e6 * retrieving / len(queries),
        1e6 * learning / len(cases),
        100 * len(library) / len(cases),
        len(library.sizes),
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
        for name, options, asking in strategies(frame):
            means = np.mean([run(order, options, asking) for order in shuffled], axis=0)
            results[name][table] = [run(cases, options, asking)[0], *means]
    print_table(
        [
            "Strategy",
            "Own order %",
            "Shuffled %",
            "Retrieve µs",
            "Step µs",
            "Kept %",
            "Meta-cases",
        ],
        ([name, *np.mean(list(rows.values()), axis=0)] for name, rows in results.items()),
    )
    shown = [
        "One tree, exact",
        "One tree, PME",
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
