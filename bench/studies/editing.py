"""Pruning: the cases kept, held-out accuracy and time, with clean labels and with flipped ones."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.datasets import load_each
from bench.harness.timing import best_of, print_table

SPLITS = 5
SEARCHES = ("exact", "pme")
METHODS = ("footprint", "cnn", "renn", "bbnr")


def generated(size: int) -> pd.DataFrame:
    """Ten classes of three clusters each, in eight attributes."""
    rng = np.random.default_rng(0)
    centres, clusters = 2 * rng.normal(size=(30, 8)), rng.integers(30, size=size)
    points = centres[clusters] + rng.normal(size=(size, 8))
    return pd.DataFrame(points).add_prefix("x").assign(label=clusters % 10)


def build(frame: pd.DataFrame) -> dacl.CaseLibrary:
    return dacl.CaseLibrary(frame, target=frame.columns[-1], task="classification")


def flipped(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A tenth of the cases get another class."""
    classes, codes = np.unique(frame.iloc[:, -1], return_inverse=True)
    codes += (rng.random(len(codes)) < 0.1) * rng.integers(1, len(classes), len(codes))
    return frame.assign(**{frame.columns[-1]: classes[codes % len(classes)]})


def enlarged(frame: pd.DataFrame) -> pd.DataFrame:
    """Ten copies of each case, with values moved by up to half their column's usual step."""
    rng, copies = np.random.default_rng(0), pd.concat([frame] * 10)
    values = copies.iloc[:, :-1]
    steps = [np.median(np.diff(np.unique(values[name]))) for name in values]
    moved = values + rng.uniform(-0.5, 0.5, values.shape) * steps
    return moved.assign(**{frame.columns[-1]: copies.iloc[:, -1].to_numpy()})


def trial(frame: pd.DataFrame, seed: int) -> dict[str, list[float]]:
    rng = np.random.default_rng(seed)
    frame, cut = frame.iloc[rng.permutation(len(frame))], len(frame) * 4 // 5
    train, test, noisy = frame[:cut], frame[cut:], flipped(frame[:cut], rng)

    def score(cases: pd.DataFrame, method: Any = None, **options: Any) -> list[float]:
        library = build(cases)
        if method:
            library.prune(method, **options)
        right = [library.predict_many(test, k) == test.iloc[:, -1].to_numpy() for k in (1, 5)]
        return [100 * len(library) / cut, *(100 * np.mean(right, axis=1))]

    rows = {"all": score(train), "footprint": score(train, "footprint"), "cnn": score(train, "cnn")}
    for method in ("footprint", "cnn"):
        rows[f"random, as many as {method}"] = score(train[: round(rows[method][0] * cut / 100)])
    rows["flipped"] = score(noisy)
    for method, k in (("renn", 5), ("bbnr", 5), ("bbnr", 1)):
        rows[f"flipped, {method}, k={k}"] = score(noisy, method, k=k)
    return rows


def times(frame: pd.DataFrame, search: str) -> list[float]:
    clean, noisy = build(frame), build(flipped(frame, np.random.default_rng(0)))
    libraries = zip((clean, clean, noisy, noisy), METHODS, strict=True)
    work = [
        partial(library.prune, method, preview=True, search=search) for library, method in libraries
    ]
    return [best_of(each, 1) for each in (partial(clean.competence, search=search), *work)]


def print_times(frames: dict[str, pd.DataFrame], search: str, shrink: int) -> None:
    sizes = [(n, f) for n, frame in frames.items() for f in (frame, enlarged(frame))]
    sizes += [("clusters", generated(size // shrink)) for size in (20_000, 200_000)]
    header = ["Seconds", "Cases", "competence", *METHODS]
    print_table(header, ([name, f"{len(f):,}", *times(f, search)] for name, f in sizes))


def print_accuracy(frames: dict[str, pd.DataFrame]) -> None:
    for name, frame in frames.items():
        trials = [trial(frame, seed) for seed in range(SPLITS)]
        means = {row: np.mean([each[row] for each in trials], 0) for row in trials[0]}
        rows = ([row, *(f"{x:.1f}" for x in figures)] for row, figures in means.items())
        print_table([name, "Kept %", "Accuracy %, k=1", "Accuracy %, k=5"], rows)


def main() -> None:
    command = parser(__doc__, data=True)
    command.add_argument("--times", choices=SEARCHES, help="measure time under this search")
    arguments = parse(command)
    frames = load_each(("letter", "shuttle"), arguments)
    frames = frames or {"generated": generated(20_000 // arguments.shrink)}
    if arguments.times:
        print_times(frames, arguments.times, arguments.shrink)
        return
    print_accuracy(frames)
    if arguments.quick:
        for search in SEARCHES:
            print_times(frames, search, arguments.shrink)


if __name__ == "__main__":
    main()
