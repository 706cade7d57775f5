"""The time of one step of a stream, against river; with --long, ten million steps.

For both sides, each step's time is the least of three runs. DBSTREAM's time depends on how many
clusters its default radius leaves, so it is given for raw values and for scaled ones. The budget
for reviews of the clusters was set with these streams in view.
"""

from __future__ import annotations

import gc
import itertools
import resource
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from river import cluster, neighbors

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.stream_tables import blobs, tables
from bench.harness.timing import (
    THREAD_CPU,
    best_of,
    figure,
    latencies,
    percentiles,
    print_table,
    timed,
)


def learner(library: dacl.DACL) -> Callable[[dict], None]:
    def step(case: dict) -> None:
        library.predict(case)
        library.retain(case)

    return step


def steps(make: Callable[[], Callable], items: list, warm: int) -> np.ndarray:
    """The time of each step after `warm`: the least of three runs, which omits interruptions."""
    return np.min([latencies(make(), items)[warm:] for _ in range(3)], axis=0)


def river_knn(window: int) -> Callable[[tuple], object]:
    knn = neighbors.KNNClassifier(5, neighbors.LazySearch(window))
    return lambda pair: (knn.predict_one(pair[0]), knn.learn_one(*pair))


def against_river(arguments: Namespace) -> None:
    sizes = (5_000, 1_000, 2_500, 10_000)
    held, window, knn_steps, dbstream_steps = (size // arguments.shrink for size in sizes)
    rows, solving = [], partial(dacl.DACL, target="y", max_cases=held)
    for name, frame in tables(["electricity", "letter"], arguments).items():
        numbers = frame.drop(columns="y")
        cases, unsolved = frame.to_dict("records"), numbers.to_dict("records")
        pairs = list(zip(unsolved[:knn_steps], frame["y"], strict=False))
        knn = steps(partial(river_knn, window), pairs, window).mean()
        # DBSTREAM's time depends on how many clusters its radius leaves, so try it at two scales.
        scaled = ((numbers - numbers.min()) / (numbers.max() - numbers.min())).to_dict("records")
        dbstream = [
            steps(lambda: cluster.DBSTREAM().learn_one, given[:dbstream_steps], 0).mean()
            for given in (unsolved, scaled)
        ]
        for label, times, peers in [
            ("predict and retain", steps(lambda: learner(solving()), cases, held), [knn]),
            ("retain", steps(lambda: dacl.DACL(max_cases=held).retain, unsolved, held), dbstream),
            ("retain, solved", steps(lambda: solving().retain, cases, held), dbstream),
        ]:
            theirs = " / ".join(figure(peer * 1e6) for peer in peers)
            gains = " / ".join(figure(peer / times.mean()) for peer in peers)
            rows.append(
                [name, label, *np.array([times.mean(), *percentiles(times)]) * 1e6, theirs, gains]
            )
    print_table(["Table", "Step", "Mean µs", "p50", "p99", "river µs", "Speed-up"], rows)


def against_one_tree(arguments: Namespace) -> None:
    """Every step from an empty library on. Runs take turns, and each step's least time counts."""
    size, held, rows = 25_000 // arguments.shrink, 5_000 // arguments.shrink, []
    frames = tables(["electricity", "letter", "shuttle", "adult"], arguments)
    for count, width in [(1, 8), (3, 2), (3, 8), (30, 20)]:
        frames[f"{count} in {width} columns"] = blobs(size, width, count, apart=8).astype(
            {"y": str}
        )
    for name, frame in frames.items():
        cases, row = frame[:size].to_dict("records"), [name]
        gc.freeze()
        for limit in (None, held):
            makers = [
                partial(dacl.DACL, target="y", max_cases=limit, max_libraries=n) for n in (1, None)
            ]
            runs = [[latencies(learner(make()), cases) for make in makers] for _ in range(3)]
            one, default = np.min(runs, axis=0) * 1e6
            row += [one.mean(), default.mean() / one.mean()]
        rows.append([*row, default[held:].mean() / one[held:].mean(), default.max() / 1e3])
    print_table(
        ["Stream", "One tree µs", "Ratio", "Held: µs", "Ratio", "Once full", "Worst ms"], rows
    )


def worst_steps(shrink: int) -> None:
    frame, held = blobs(250_000 // shrink, 8, 5), 100_000 // shrink
    rows = []
    for name, table in [("8 numbers", frame), ("and a rising time", frame.assign(t=frame.index))]:
        cases = table.astype({"y": str}).to_dict("records")
        gc.freeze()  # or the collector's walks over the input would count as steps
        runs = np.empty((2, len(cases)))
        for times in runs:
            step = learner(dacl.DACL(target="y", max_cases=held))
            times[:] = latencies(step, cases, clock=THREAD_CPU)
        runs *= 1e6
        rows.append([name, *percentiles(runs[0, held:]), runs.max(), runs.min(axis=0).max()])
    print_table([f"At {held:,} cases", "p50 µs", "p99", "Worst", "Worst in both runs"], rows)


def endless() -> Iterator[dict]:
    """Rising timestamps, and categories that never come back."""
    cases = blobs(20_011, 4, 3).astype({"y": str}).to_dict("records")
    for number, case in enumerate(itertools.cycle(cases)):
        yield case | {"time": 1.7e9 + number, "visitor": f"v{number // 7}"}


def long_run(shrink: int) -> None:
    sizes = (10_000, 980_000, 20_000, 2_000)
    held, untimed, clocked, asked = (size // shrink for size in sizes)
    library, cases, rows = dacl.DACL(target="y", max_cases=held), endless(), []
    for million in range(1, 11):
        for case in itertools.islice(cases, untimed):
            library.retain(case)
        times = latencies(library.retain, itertools.islice(cases, clocked))
        queries = list(itertools.islice(cases, asked))
        query = timed(list, map(library.retrieve, queries))[0] / len(queries)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        rows.append(
            [million, *np.array([*percentiles(times), query]) * 1e6, library.nbytes / 2**20, peak]
        )
    print_table(
        ["Millions", "Retain p50 µs", "p99", "Retrieve", "Index MiB", "Process peak MiB"], rows
    )


def tiny_threshold(shrink: int) -> None:
    cases = blobs(200_000 // shrink, 8, 5).drop(columns="y")
    rows = []
    for size in (len(cases) // 10, len(cases)):
        table = cases[:size]
        spent = best_of(lambda t=table: dacl.DACL(t, routing=dacl.policies.Virtual(1e-12)), 1)
        rows.append([f"{size:,}", spent / size * 1e6])
    print_table(["Cases under Virtual(1e-12)", "µs a case"], rows)


def main() -> None:
    command = parser(__doc__, data=True)
    command.add_argument("--long", action="store_true", help="10,000,000 cases, in about a minute")
    arguments = parse(command, shrink=100)
    if not arguments.long:
        against_river(arguments)
        against_one_tree(arguments)
        worst_steps(arguments.shrink)
        tiny_threshold(arguments.shrink)
    if arguments.long or arguments.quick:
        long_run(arguments.shrink)


if __name__ == "__main__":
    main()
