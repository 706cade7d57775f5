"""The learners of weights on tables with useless columns, and the time of learning by size."""

from __future__ import annotations

from argparse import Namespace
from functools import partial

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import RepeatedStratifiedKFold

import dacl
from bench.harness.arguments import run_parts
from bench.harness.datasets import generated
from bench.harness.timing import duration, print_table, timed


def triplets(arguments: Namespace) -> None:
    """5-NN with 20 columns of uniform noise, in three repeats of stratified 5-fold validation."""
    methods, rows = [None, "perceptron", "direct", "neighbours"], []
    for name, loader in (("iris", datasets.load_iris), ("wine", datasets.load_wine)):
        points, classes = loader(return_X_y=True)
        noise = np.random.default_rng(0).random((len(points), 20))
        frame = pd.DataFrame(np.hstack([points, noise])).assign(target=classes)
        splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
        scores = {method: [] for method in methods}
        for train, test in list(splitter.split(points, classes))[: 1 if arguments.quick else None]:
            for method in methods:
                library = dacl.CaseLibrary(
                    frame.iloc[train], target="target", task="classification", adaptation=False
                )
                if method:
                    library.tune(method, k=5)
                scores[method].append(
                    np.mean(library.predict_many(frame.iloc[test]) == classes[test])
                )
        rows.append([f"{name} + 20", *(f"{np.mean(each):.3f}" for each in scores.values())])
    print_table(["Table", "Equal weights", *(f"`{method}`" for method in methods[1:])], rows)


def scale(arguments: Namespace) -> None:
    rows = []
    for size in (200,) if arguments.quick else (1000, 10_000, 100_000, 1_000_000):
        classes, numbers = (
            dacl.CaseLibrary(generated(task, size), target="target", task=task)
            for task in ("classification", "regression")
        )
        works = (classes.evaluate, partial(classes.evaluate, 10), classes.tune, numbers.tune)
        rows.append([f"{size:,}", *(duration(timed(work)[0]) for work in works)])
    print_table(["Cases", "`evaluate()`", "`evaluate(10)`", "`tune()`, classes", "Numbers"], rows)


if __name__ == "__main__":
    run_parts(__doc__, {"triplets": triplets, "scale": scale})
