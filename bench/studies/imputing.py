"""The error of `impute` beside `KNNImputer`'s, and the share that `outlier_scores` flags.

`KNNImputer` at its best has 3, 5, 10 or 20 neighbours with uniform or distance weights, chosen for
each table on the answers.
"""

from __future__ import annotations

from argparse import Namespace
from itertools import product

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

import dacl
from bench.harness.arguments import run_parts
from bench.harness.datasets import load_each
from bench.harness.timing import duration, print_table, time_each, timed

TABLES = ["abalone", "automobile", "ecoli", "glass", "ionosphere", "iris", "letter", "pima"]
TABLES += ["waveform", "wine_quality_red"]
BLANKS, MOST_ROWS, THRESHOLD = 0.2, 1000, 0.99
ITSELF, OTHER_ROWS = "The table itself, with its blanks", "Two thirds of the rows, not blanked"
PEER_SETTINGS = list(product((3, 5, 10, 20), ("uniform", "distance")))


def generated(size: int, seed: int = 0) -> pd.DataFrame:
    """Six numbers that depend on three, two of them not in a line."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, size))
    points = np.column_stack([a, b, c, a + b, np.sin(2 * a), b * c])
    return pd.DataFrame(points + random.normal(0, 0.1, points.shape))


def tables(arguments: Namespace) -> dict[str, pd.DataFrame]:
    found = load_each(TABLES[:2] if arguments.quick else TABLES, arguments)
    if arguments.data and not arguments.quick:
        for path in sorted(arguments.data.glob("everyday/*.csv.gz")):
            found[path.name.removesuffix(".csv.gz")] = pd.read_csv(path)
    return found or {"generated": generated(100 if arguments.quick else MOST_ROWS)}


def standardised(frame: pd.DataFrame) -> np.ndarray:
    """The columns of numbers, since `KNNImputer` takes no others."""
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0).select_dtypes("number")
    frame = frame.loc[:, frame.std() > 0]
    return ((frame - frame.mean()) / frame.std()).to_numpy(float)


def compare(stored: np.ndarray, asked: np.ndarray, truth: np.ndarray) -> list[float]:
    """The errors of the column mean, of `KNNImputer` by default and at its best, and of dacl."""
    scored = np.isnan(asked) & ~np.isnan(truth)

    def error(filled: np.ndarray) -> float:
        return float(np.sqrt(np.mean((filled - truth)[scored] ** 2)))

    peers = {
        (k, weights): error(KNNImputer(n_neighbors=k, weights=weights).fit(stored).transform(asked))
        for k, weights in PEER_SETTINGS
    }
    ours = error(dacl.CaseLibrary(stored).impute(asked))
    return [error(np.nanmean(stored, axis=0)), peers[5, "uniform"], min(peers.values()), ours]


def errors(arguments: Namespace) -> None:
    truths = {name: standardised(frame) for name, frame in tables(arguments).items()}
    methods, summary, verdicts = ["Column mean", "`KNNImputer`", "At its best", "dacl"], [], []
    header = [*methods, "To its default", "To its best"]
    for stored in (ITSELF, OTHER_ROWS):
        results = {}
        for name, truth in truths.items():
            blank = np.random.default_rng(0).random(truth.shape) < BLANKS
            asked, cut = np.where(blank, np.nan, truth), len(truth) * 2 // 3
            if stored == OTHER_ROWS:
                results[name] = compare(truth[:cut], asked[cut:], truth[cut:])
            else:
                results[name] = compare(asked, asked, truth)
        print_table([stored, *header], [[name, *shown(*row)] for name, row in results.items()])
        found = np.array(list(results.values()))
        summary.append([stored, *shown(*np.exp(np.log(found).mean(axis=0)))])
        ratios = found[:, 3] / found[:, 2]
        verdicts.append(
            f"{stored}: dacl beats the best `KNNImputer` on {np.sum(ratios < 1)} of {len(ratios)} "
            f"tables, and has at most {ratios.max():.2f} times its error."
        )
    print_table(["Stored cases", *header], summary)
    print(*verdicts, sep="\n", end="\n\n")


def shown(mean: float, default: float, best: float, ours: float) -> list[str]:
    ratios = f"{ours / default:.2f}", f"{ours / best:.2f}"
    return [*(f"{error:.3f}" for error in (mean, default, best, ours)), *ratios]


def share_flagged(frame: pd.DataFrame, size: int, repeats: int) -> list[float]:
    """Of rows that are not stored: as they are, and with blanks."""
    shares = []
    for seed in range(repeats):
        random = np.random.default_rng(seed)
        rows = random.permutation(len(frame))
        library, asked = dacl.CaseLibrary(frame.iloc[rows[:size]]), frame.iloc[rows[size:][:2000]]
        few = asked.iloc[: 3000 // repeats]
        both = asked, few.mask(random.random(few.shape) < BLANKS)
        shares.append([np.mean(library.outlier_scores(each) >= THRESHOLD) for each in both])
    return list(np.mean(shares, axis=0))


def flagged(arguments: Namespace) -> None:
    plan = {20: 1, 50: 1} if arguments.quick else {20: 60, 100: 30, 1000: 6, 10_000: 2}
    frames = {"generated": generated(max(plan) + 2000)}
    frames |= load_each(["letter", "adult", "shuttle"], arguments)
    print_table(
        ["Flagged, whole / with blanks", *(f"{size:,} cases" for size in plan)],
        [
            [name]
            + ["{:.1%} / {:.1%}".format(*share_flagged(frame, *each)) for each in plan.items()]
            for name, frame in frames.items()
        ],
    )


def times(arguments: Namespace) -> None:
    rows = []
    for size in (100,) if arguments.quick else (1000, 100_000):
        library, cases = dacl.CaseLibrary(generated(size)), generated(50, 1).to_dict("records")
        blanked = [[case | {0: None}] for case in cases]
        rows.append([f"{size:,}"])
        for verb, given in ((library.impute, blanked), (library.outlier_score, cases)):
            rows[-1] += map(duration, (timed(verb, given[0])[0], *time_each([verb], given)))
    print_table(["Cases", "First `impute`", "Later", "First `outlier_score`", "Later"], rows)


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (errors, flagged, times)})
