"""Accuracy and time of `tune()` beside a default random forest, and of the triplet learners."""

from __future__ import annotations

from argparse import Namespace
from functools import partial

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.datasets import load_each
from bench.harness.timing import duration, print_table, timed

SMALL = ["balance", "car", "ecoli", "glass", "ionosphere", "iris", "pima"]
LARGE = ["waveform", "letter", "adult", "electricity", "shuttle"]
REGRESSION = ["abalone", "wine_quality_red", "wine_quality_white"]
PARTS = ["classification", "regression", "triplets", "scale"]


def generated(task: str, size: int, seed: int = 0) -> pd.DataFrame:
    if task == "regression":
        points, target = datasets.make_friedman1(size, noise=1, random_state=seed)
    else:
        points, target = datasets.make_classification(size, 10, n_informative=4, random_state=seed)
    return pd.DataFrame(points).assign(target=target)


def tables(task: str, names: list[str], arguments: Namespace) -> dict[str, pd.DataFrame]:
    found, sizes = load_each(names, arguments), (60,) if arguments.quick else (300, 3000)
    return found or {f"generated {size:,}": generated(task, size) for size in sizes}


def compare(
    frame: pd.DataFrame, task: str, seed: int, quick: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Scores untuned, tuned and of the forest, and the seconds to tune and to fit the forest."""
    target = frame.columns[-1]
    encoded, truth = pd.get_dummies(frame.drop(columns=target)).to_numpy(float), frame[target]
    forest = RandomForestRegressor if task == "regression" else RandomForestClassifier
    # Five folds: repeated on small tables, where chance is large, and only one on the largest.
    splitter = RepeatedKFold(n_splits=5, n_repeats=3 if len(frame) < 1000 else 1, random_state=seed)
    scores, times = [], []
    for train, test in list(splitter.split(frame))[: 1 if quick or len(frame) > 10_000 else None]:
        library = dacl.CaseLibrary(frame.iloc[train], target=target, task=task)
        answers = [library.predict_many(frame.iloc[test])]
        tuning, _ = timed(partial(library.tune, seed=seed))
        fitting, model = timed(forest(random_state=seed).fit, encoded[train], truth.iloc[train])
        times.append((tuning, fitting))
        answers += [library.predict_many(frame.iloc[test]), model.predict(encoded[test])]
        expected = truth.to_numpy()[test]
        if task == "regression":
            errors = np.array(answers) - expected
            scores.append([*abs(errors).mean(axis=1), *np.sqrt((errors**2).mean(axis=1))])
        else:
            scores.append([100 * np.mean(answer == expected) for answer in answers])
    return np.mean(scores, axis=0), np.mean(times, axis=0)


def against_forest(task: str, frames: dict[str, pd.DataFrame], seed: int, quick: bool) -> None:
    measures, digits = (["MAE", "RMSE"], 3) if task == "regression" else (["%"], 2)
    results = {name: compare(frame, task, seed, quick) for name, frame in frames.items()}
    rows = [
        [name, *(f"{score:.{digits}f}" for score in scores), *map(duration, times)]
        for name, (scores, times) in results.items()
    ]
    if task == "classification":
        means = np.mean([scores for scores, _ in results.values()], axis=0)
        rows.append(["mean", *(f"{mean:.2f}" for mean in means), "", ""])
    header = [f"{who}, {measure}" for measure in measures for who in ("Untuned", "Tuned", "Forest")]
    print_table(["Table", *header, "`tune()`", "Forest's fit"], rows)


def triplets(seed: int, quick: bool) -> None:
    """5-NN with 20 columns of uniform noise, in three repeats of stratified 5-fold validation."""
    methods, rows = [None, "perceptron", "direct", "neighbours"], []
    for name, loader in (("iris", datasets.load_iris), ("wine", datasets.load_wine)):
        points, classes = loader(return_X_y=True)
        noise = np.random.default_rng(seed).random((len(points), 20))
        frame = pd.DataFrame(np.hstack([points, noise])).assign(target=classes)
        splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=seed)
        scores = {method: [] for method in methods}
        for train, test in list(splitter.split(points, classes))[: 1 if quick else None]:
            for method in methods:
                library = dacl.CaseLibrary(
                    frame.iloc[train], target="target", task="classification"
                )
                if method:
                    library.tune(method, k=5, seed=seed)
                scores[method].append(
                    np.mean(library.predict_many(frame.iloc[test]) == classes[test])
                )
        rows.append([f"{name} + 20", *(f"{np.mean(each):.3f}" for each in scores.values())])
    print_table(["Table", "Equal weights", *(f"`{method}`" for method in methods[1:])], rows)


def scale(seed: int, quick: bool) -> None:
    rows = []
    for size in (200,) if quick else (1000, 10_000, 100_000, 1_000_000):
        frame = generated("classification", size, seed)
        library = dacl.CaseLibrary(frame, target="target", task="classification")
        works = (library.tune, library.evaluate, partial(library.evaluate, 10))
        rows.append([f"{size:,}", *(duration(timed(work)[0]) for work in works)])
    print_table(["Cases", "`tune()`", "`evaluate()`", "`evaluate(10)`"], rows)


def main() -> None:
    command = parser(__doc__, data=True)
    command.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    command.add_argument("--seed", type=int, default=0)
    arguments = parse(command)
    for task, names in (("classification", SMALL + LARGE), ("regression", REGRESSION)):
        if task in arguments.parts:
            against_forest(task, tables(task, names, arguments), arguments.seed, arguments.quick)
    for part in (triplets, scale):
        if part.__name__ in arguments.parts:
            part(arguments.seed, arguments.quick)


if __name__ == "__main__":
    main()
