"""Exact retrieval from an MCL against one tree, and what `probe` gains and loses."""

from __future__ import annotations

from functools import partial

import numpy as np

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.stream_tables import tables
from bench.harness.timing import PROCESS_CPU, best_in_turns, best_of, print_table


def snapshots(size: int) -> None:
    rng = np.random.default_rng(0)
    cases = {f"x{i}": rng.random(size) for i in range(8)} | {"y": rng.choice(list("abcde"), size)}
    library = dacl.MCL(cases, target="y")
    seconds = best_of(lambda: library.meta_cases, 1, clock=PROCESS_CPU)
    print(f"meta_cases of {size:,} cases of 8 numbers in 5 classes: {seconds:.2f} s")


def main() -> None:
    rows, arguments = [], parse(parser(__doc__, data=True))
    for name, frame in tables(["letter", "shuttle", "waveform"], arguments).items():
        asked = frame.sample(2_000 // arguments.shrink, random_state=0)
        cases, queries = frame.drop(asked.index), asked.to_dict("records")
        flat, grouped = dacl.CaseLibrary(cases, target="y"), dacl.MCL(cases, target="y")
        for k in (1, 5, 10):
            calls = [partial(flat.retrieve, k=k), partial(grouped.retrieve, k=k)]
            calls += [partial(grouped.retrieve, k=k, probe=1)]
            calls = [lambda call=call, queries=queries: list(map(call, queries)) for call in calls]
            calls += [partial(library.retrieve_many, asked, k) for library in (flat, grouped)]
            best = best_in_turns(calls, 9, clock=PROCESS_CPU)
            one, exact, probe, batch, exact_batch = best / len(asked) * 1e6
            same = grouped.retrieve_many(asked, k, probe=1)[0] == flat.retrieve_many(asked, k)[0]
            rows.append(
                [name, k, one, exact, exact / one, exact_batch / batch, probe, 100 * same.mean()]
            )
    header = [
        "Table",
        "k",
        "One tree µs",
        "MCL µs",
        "Ratio",
        "In a batch",
        "`probe=1` µs",
        "As near %",
    ]
    print_table(header, rows)
    snapshots(1_000_000 // arguments.shrink)


if __name__ == "__main__":
    main()
