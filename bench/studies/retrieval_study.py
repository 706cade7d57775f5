"""The retrieval study of Orduña Cabrera (2015): strategies S0 to S12, and the three splits.

Our trees keep every case in a leaf, where the thesis puts one in each node. A leaf of one case has
that case as its box, so "cases visited" understates a hyperball search, which does most of its work
on boxes. Balance and car are full of ties, which we give to the earlier case. Much of each time is
the call from Python.
"""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.datasets import load_each
from bench.harness.timing import best_of, print_table

PUBLISHED = ["iris", "glass", "balance", "pima", "ionosphere", "abalone", "car", "ecoli"]
TABLES = [*PUBLISHED, "waveform", "letter"]
PRICES = ["low", "med", "high", "vhigh"]
LEVELS = {
    "buying": PRICES,
    "maint": PRICES,
    "doors": ["2", "3", "4", "5more"],
    "persons": ["2", "4", "more"],
    "lug_boot": ["small", "med", "big"],
    "safety": ["low", "med", "high"],
}
TEXTBOOK = {"axis": "cycle", "leaf_size": 1}
FOLDS = 10
SAMPLE = 100  # queries of each fold that are timed and traced


def tables(arguments: Namespace) -> dict[str, pd.DataFrame]:
    found = load_each(TABLES, arguments)
    rng = np.random.default_rng(0)
    for width in () if found else (4, 16):
        labels = rng.integers(5, size=100 if arguments.quick else 1_000)
        points = rng.normal(size=(5, width))[labels] + rng.normal(size=(len(labels), width))
        found[f"blobs{width}"] = pd.DataFrame(points).add_prefix("x").assign(label=labels)
    return found


def build(kind: Any, frame: pd.DataFrame, **index: Any) -> Any:
    attributes = {name: dacl.Ordinal(LEVELS[name]) for name in frame if name in LEVELS}
    options = {"task": "classification", "metric": "euclidean", "k": 1, "attributes": attributes}
    return kind(frame, target=frame.columns[-1], **options, **index)


def strategies(train: pd.DataFrame) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """The name, library and query options of each strategy. The scan comes first."""
    default = build(dacl.CaseLibrary, train)
    yield "S0 scan", default, {"search": "scan"}
    number = 0
    for kind, prefix, probe in ((dacl.CaseLibrary, "", None), (dacl.MCL, "MCL, ", 1)):
        for split, rule in (("median", "median"), ("niar", "NIAR")):
            library = build(kind, train, split=split, **TEXTBOOK)
            for search, name in (("descent", "descent"), ("pme", "PME"), ("exact", "hyperball")):
                number += 1
                options = {"search": search, "probe": probe}
                yield f"S{number} {prefix}{rule}, {name}", library, options
    yield "S11 with probe=2", library, {"search": "pme", "probe": 2}
    yield "Default tree, exact", default, {}
    yield "Default tree, PME", default, {"search": "pme"}


def each(call: Any, items: list[Any], **options: Any) -> list[Any]:
    return [call(item, **options) for item in items]


def cross_validate(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """Accuracy, recall, µs and cases visited, by strategy."""
    frame = frame.iloc[np.random.default_rng(0).permutation(len(frame))]
    folds = np.arange(len(frame)) % FOLDS
    figures = defaultdict(list)
    for fold in range(FOLDS):
        test, nearest = frame[folds == fold], None
        sample = test[:SAMPLE].to_dict("records")
        for name, library, options in strategies(frame[folds != fold]):
            distances = library.retrieve_many(test, 1, **options)[0]
            nearest = distances if nearest is None else nearest
            right = library.predict_many(test, **options) == test.iloc[:, -1].to_numpy()
            seconds = best_of(partial(each, library.predict, sample, **options), 3) / len(sample)
            traced = sample[:1] if options.get("search") == "scan" else sample
            cases = np.mean([v.cases for v in each(library.visits, traced, k=1, **options)])
            recall = np.mean(distances == nearest)
            figures[name].append([100 * right.mean(), 100 * recall, 1e6 * seconds, cases])
    return {name: np.average(rows, 0, np.bincount(folds)) for name, rows in figures.items()}


def compare_splits(frame: pd.DataFrame) -> list[Any]:
    """The depth under each split, then the µs to look up a stored case."""
    cases = frame.to_dict("records")
    depths, times = [], []
    for split in ("median", "mean", "niar"):
        library = build(dacl.CaseLibrary, frame, split=split, **TEXTBOOK)
        if not all(number in ids for number, ids in enumerate(each(library.find, cases))):
            raise AssertionError(f"a lookup under {split} missed its case")
        depths.append(library.tree_statistics().depth)
        times.append(1e6 * best_of(partial(each, library.find, cases), 3) / len(cases))
    return depths + times


def main() -> None:
    frames = tables(parse(parser(__doc__, data=True)))
    results = {name: cross_validate(frame) for name, frame in frames.items()}
    names = list(next(iter(results.values())))
    groups = [[name for name in frames if name in PUBLISHED], list(frames), list(frames)[-1:]]
    for group in filter(None, groups):
        print(f"Mean over {', '.join(group)}\n")
        means = {name: np.mean([results[table][name] for table in group], 0) for name in names}
        print_table(
            ["Strategy", "Accuracy %", "Recall %", "µs", "Cases visited"],
            ([name, *figures] for name, figures in means.items()),
        )
    print_table(
        ["Accuracy %", *frames], ([name, *(r[name][0] for r in results.values())] for name in names)
    )
    header = [f"{what}, {rule}" for what in ("Depth", "µs") for rule in ("median", "mean", "NIAR")]
    print_table(["Table", *header], ([n, *compare_splits(frame)] for n, frame in frames.items()))


if __name__ == "__main__":
    main()
