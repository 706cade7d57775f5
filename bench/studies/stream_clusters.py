"""The clusters that a DACL finds in one pass, and those that it forms under `max_libraries`.

The real tables have up to 1,500 rows, which the DACL sees in ten orders. The peers get columns
scaled from 0 to 1, and their best is that of 12 settings for DBSTREAM and 5 for HDBSCAN. DBSTREAM
hardly fades here, and HDBSCAN's noise counts as one group. Old Faithful is R's `faithful` as
`faithful.csv`, and its classes are eruptions over and under three minutes.

The thesis's "mean precision" of 87% on iris and 68% on balance reads as running accuracy, so it is
no purity to compare with.
"""

from __future__ import annotations

import itertools
from argparse import Namespace

import numpy as np
import pandas as pd
from river.cluster import DBSTREAM
from scipy.spatial.distance import pdist
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score

import dacl
from bench.harness.arguments import run_parts
from bench.harness.datasets import load_each
from bench.harness.stream_tables import UCI, tables
from bench.harness.timing import print_table

ORDERS = 10
MOST_ROWS = 1_500  # of a real table, since the peers try many settings


def found(table: pd.DataFrame | np.ndarray) -> np.ndarray:
    labels = np.empty(len(table), int)
    for meta_case in dacl.DACL(table).meta_cases:
        labels[meta_case.ids] = meta_case.id
    return labels


def separate(
    rng: np.random.Generator, count: int, width: int, gap: float, shrink: int
) -> tuple[np.ndarray, np.ndarray]:
    """Tilted Gaussians of 40 to 600 cases, one after another.

    Any two centres are `gap` times the mean of their greatest deviations apart, or more.
    """
    spreads, centres, reach = rng.uniform(0.5, 2, count), np.empty((0, width)), gap / width
    while (placed := len(centres)) < count:
        centre, reach = rng.normal(0, reach, width), reach * 1.01
        least = gap * (spreads[:placed] + spreads[placed]) / 2
        if (np.linalg.norm(centres - centre, axis=1) > least).all():
            centres = np.vstack([centres, centre])
    sizes = np.exp(rng.uniform(np.log(40), np.log(600), count)).astype(int) // shrink + 1
    clusters = []
    for centre, spread, size in zip(centres, spreads, sizes, strict=True):
        turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
        deviations = spread * np.r_[1, rng.uniform(0.4, 1, width - 1)]
        clusters.append(centre + rng.normal(0, deviations, (size, width)) @ turn)
    return np.vstack(clusters), np.repeat(np.arange(count), sizes)


def true_number(arguments: Namespace) -> None:
    rng, rows = np.random.default_rng(0), []
    for gap, count in itertools.product((8, 5), (1, 2, 3, 10, 30)):
        rows.append([gap, count])
        for shuffled in (True, False):
            right, scores = [], []
            for width, _ in itertools.product((2, 5, 20), range(1 if arguments.quick else ORDERS)):
                points, labels = separate(rng, count, width, gap, arguments.shrink)
                order = rng.permutation(len(labels)) if shuffled else np.arange(len(labels))
                given = found(points[order])
                right.append(len(set(given)) == count)
                scores.append(adjusted_rand_score(labels[order], given))
            rows[-1] += [" / ".join(map(str, np.reshape(right, (3, -1)).sum(1))), np.mean(scores)]
    print_table(["Gap", "Clusters", "Shuffled: right", "ARI", "In turn: right", "ARI"], rows)


def by_dbstream(points: np.ndarray, radius: float, overlap: float) -> np.ndarray:
    model = DBSTREAM(radius, fading_factor=1e-4, cleanup_interval=50, intersection_factor=overlap)
    cases = [dict(enumerate(point)) for point in points.tolist()]
    for case in cases:
        model.learn_one(case)
    return np.array([model.predict_one(case) for case in cases])


def beside_peers(arguments: Namespace) -> None:
    """Each peer gets the setting that scores best against the classes, which no user could know."""
    names = ["iris", "ecoli", "glass", "ionosphere", "pima", "waveform", "letter", "shuttle"]
    frames, rng, rows = tables(names, arguments), np.random.default_rng(0), []
    for frame in load_each(["faithful"], arguments).values():
        frames = {"Old Faithful": frame.assign(y=frame["eruptions"] > 3)} | frames
    for name, whole in frames.items():
        frame = whole.sample(min(len(whole), MOST_ROWS // arguments.shrink), random_state=0)
        numbers, classes = frame.drop(columns="y"), frame["y"].to_numpy()
        points = scaled(numbers)

        def outcome(labels: np.ndarray, classes: np.ndarray = classes) -> tuple[float, int]:
            return adjusted_rand_score(classes, labels), len(set(labels) - {-1})

        orders = [rng.permutation(len(frame)) for _ in range(ORDERS)]
        scores, counts = np.array([outcome(found(numbers.iloc[o]), classes[o]) for o in orders]).T
        sizes = [size for size in (5, 10, 20, 40, 80) if size < len(points)]
        batch = [outcome(HDBSCAN(size, copy=True).fit_predict(points)) for size in sizes]
        radii = np.median(pdist(points)) * np.array([0.25, 0.4, 0.55, 0.7, 0.85, 1])
        online = [outcome(by_dbstream(points, r, each)) for r in radii for each in (0.05, 0.3)]
        peers = [outcome(by_dbstream(points, 1, 0.3)), max(online), batch[0], max(batch)]
        ours = f"{scores.mean():.2f} ({counts.min():.0f} to {counts.max():.0f})"
        rows.append([name, len(set(classes)), ours, *(f"{s:.2f} ({n})" for s, n in peers)])
    print_table(["Table", "Classes", "DACL", "DBSTREAM", "Its best", "HDBSCAN", "Its best"], rows)


def scaled(numbers: pd.DataFrame) -> np.ndarray:
    return ((numbers - numbers.min()) / (numbers.max() - numbers.min())).fillna(0).to_numpy()


def squared_error(points: np.ndarray, members: list[np.ndarray]) -> float:
    return sum(np.square(points[ids] - points[ids].mean(axis=0)).sum() for ids in members)


def purity(labels: np.ndarray, members: list[np.ndarray]) -> float:
    return 100 * sum(np.bincount(labels[ids]).max() for ids in members) / len(labels)


def compare(frame: pd.DataFrame) -> list[float]:
    numbers = frame.iloc[:, :-1]
    points = scaled(numbers)
    labels, names = pd.factorize(frame["y"])
    offline = KMeans(len(names), n_init=10, random_state=0).fit(points)
    ratios, purities = [], []
    for seed in range(ORDERS):
        order = np.random.default_rng(seed).permutation(len(frame))
        library = dacl.DACL(numbers.iloc[order], max_libraries=len(names))
        members = [order[meta_case.ids] for meta_case in library.meta_cases]
        ratios.append(squared_error(points, members) / offline.inertia_)
        purities.append(purity(labels, members))
    clusters = [np.flatnonzero(offline.labels_ == label) for label in range(len(names))]
    return [len(names), np.mean(ratios), max(ratios), np.mean(purities), purity(labels, clusters)]


def given_number(arguments: Namespace) -> None:
    frames = tables([*UCI, "shuttle", "wine_quality_red", "wine_quality_white"], arguments)
    # k-means has no notion of a category.
    frames = {
        name: frame.select_dtypes("number").assign(y=frame["y"]) for name, frame in frames.items()
    }
    print_table(
        ["Table", "Classes", "Error / k-means", "Worst order", "Purity %", "k-means purity %"],
        ([name, *compare(frame)] for name, frame in frames.items() if frame.shape[1] > 1),
    )


if __name__ == "__main__":
    run_parts(__doc__, {"number": true_number, "peers": beside_peers, "given": given_number})
