"""Adaptive routing in one pass, against offline k-means with as many clusters as classes."""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.stream_tables import UCI, tables
from bench.harness.timing import print_table

ORDERS = 10


def squared_error(points: np.ndarray, members: list[np.ndarray]) -> float:
    return sum(np.square(points[ids] - points[ids].mean(axis=0)).sum() for ids in members)


def purity(labels: np.ndarray, members: list[np.ndarray]) -> float:
    return 100 * sum(np.bincount(labels[ids]).max() for ids in members) / len(labels)


def compare(frame: pd.DataFrame) -> list[float]:
    numbers = frame.iloc[:, :-1]
    points = ((numbers - numbers.min()) / (numbers.max() - numbers.min())).fillna(0).to_numpy()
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


def main() -> None:
    arguments = parse(parser(__doc__, data=True))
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
    main()
