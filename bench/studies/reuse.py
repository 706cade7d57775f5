"""Tuned predictions beside gradient boosting and a random forest, all with default settings."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from river import forest
from sklearn import ensemble, metrics

import dacl
from bench.harness.arguments import run_parts
from bench.harness.datasets import generated, load, load_each
from bench.harness.drifting import changing_regions, turning_plane
from bench.harness.stream_tables import tables as stream_tables
from bench.harness.timing import duration, print_table, time_each, timed

TABLES = [
    *("abalone", "automobile", "beijing_pm25", "used_cars", "wine_quality_red"),
    *("wine_quality_white", "adult", "balance", "car", "ecoli", "electricity", "glass"),
    *("ionosphere", "iris", "letter", "pima", "waveform"),
]
MOST_ROWS = 16_000
PEERS = {
    "Boosting": (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier),
    "LightGBM": tuple(
        partial(kind, verbose=-1, n_jobs=1)
        for kind in (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier)
    ),
    "Forest": (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier),
}


def tables(arguments: Namespace) -> dict[str, pd.DataFrame]:
    """The named tables that the folder has, and all of those in its folder `everyday`."""
    everyday = sorted(arguments.data.glob("everyday/*.csv*")) if arguments.data else []
    names = [*(f"everyday/{path.name.split('.')[0]}" for path in everyday), *TABLES]
    found = load_each(names[:2] if arguments.quick else names, arguments) or {
        f"generated {task}": generated(task, 5000 // arguments.shrink)
        for task in ("regression", "classification")
    }
    for name, frame in found.items():
        frame = frame.dropna(subset=frame.columns[-1:])
        if "timestamp" in frame:
            frame["timestamp"] = pd.to_datetime(frame["timestamp"])
        if name == "waveform" or name == "generated classification":
            frame = frame.astype({frame.columns[-1]: str})
        found[name] = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    return found


def splits(size: int, quick: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Three quarters to learn from and one to test on: several times if chance would be large."""
    for seed in range(1 if quick or size >= 3000 else 2 if size > 1100 else 4):
        order = np.random.default_rng(100 + seed).permutation(size)
        yield order[: size * 3 // 4], order[size * 3 // 4 :]


def for_trees(features: pd.DataFrame) -> pd.DataFrame:
    """Dates as numbers, and text as categories, which both kinds of boosting take as they are."""
    columns = {}
    for place, (_, column) in enumerate(features.items()):
        if column.dtype.kind == "M":
            column = column.astype("int64")
        elif column.dtype.kind not in "fib":
            column = column.astype("category")
            column = column if len(column.cat.categories) < 255 else column.cat.codes
        columns[f"x{place}"] = column
    return pd.DataFrame(columns)


def scores(truth: np.ndarray, answers: np.ndarray, classes: list | None) -> dict[str, float]:
    if classes is None:
        return {"error": metrics.root_mean_squared_error(truth, answers)}
    is_class = truth[:, None] == np.array(classes)
    present = [c for c in range(len(classes)) if 0 < is_class[:, c].sum() < len(truth)]
    return {
        "error": -np.log(np.maximum((answers * is_class).sum(axis=1), 1e-15)).mean(),
        "accuracy": 100 * is_class[np.arange(len(truth)), answers.argmax(axis=1)].mean(),
        "AUC": np.mean([metrics.roc_auc_score(is_class[:, c], answers[:, c]) for c in present]),
    }


def compare(frame: pd.DataFrame, train: np.ndarray, test: np.ndarray) -> pd.DataFrame:
    """A row of scores and times for each learner, on one split."""
    target, features = frame.columns[-1], frame.iloc[:, :-1]
    truth, asked = frame[target].to_numpy(), features.iloc[test]
    library = dacl.CaseLibrary(frame.iloc[train], target=target)
    classes = library.classes or None
    answer = library.predict_proba_many if classes else library.predict_many
    usual = (
        (truth[train, None] == np.array(classes)).mean(axis=0) if classes else truth[train].mean()
    )
    found = {
        "Baseline": scores(truth[test], np.full((len(test), *np.shape(usual)), usual), classes),
        "Untuned": scores(truth[test], answer(asked), classes),
    }
    tuning, _ = timed(library.tune)
    found["dacl"] = scores(truth[test], answer(asked), classes) | {"fit": tuning}
    if not classes:
        low, high = library.predict_interval_many(asked, 0.9)
        found["dacl"]["coverage"] = 100 * np.mean((low <= truth[test]) & (truth[test] <= high))
    found["dacl"]["query"] = time_each([library.predict], asked[:300].to_dict("records"))[0]
    coded = for_trees(features)
    for name, kinds in PEERS.items():
        table = pd.get_dummies(coded).astype(float) if name == "Forest" else coded
        fitting, model = timed(
            kinds[bool(classes)](random_state=0).fit, table.iloc[train], truth[train]
        )
        answers = (model.predict_proba if classes else model.predict)(table.iloc[test])
        found[name] = scores(truth[test], answers, classes) | {"fit": fitting}
        if name == "LightGBM":
            # Its quickest way: the booster itself, on a row that is already an array of codes.
            rows = table.iloc[test[:100]].apply(
                lambda c: c.cat.codes if c.dtype == "category" else c
            )
            one_row = partial(model.booster_.predict, num_threads=1)
            found[name]["query"] = time_each([one_row], rows.to_numpy(float)[:, None])[0]
    return pd.DataFrame(found).T


def against_peers(arguments: Namespace) -> None:
    results = {
        name: sum(
            found := [compare(frame, *split) for split in splits(len(frame), arguments.quick)]
        )
        / len(found)
        for name, frame in tables(arguments).items()
    }
    print_table(
        [
            "Table",
            "Baseline",
            "Untuned",
            "dacl",
            *PEERS,
            "`tune()`",
            "Forest's fit",
            "Query",
            "LightGBM's",
        ],
        (
            [
                name,
                *r.error,
                *map(duration, [*r.fit[["dacl", "Forest"]], *r["query"][["dacl", "LightGBM"]]]),
            ]
            for name, r in results.items()
        ),
    )
    every = pd.concat(results).swaplevel()
    ours, is_numeric = every.loc["dacl"], every.loc["dacl"].coverage.notna()
    is_everyday, rows = ours.index.str.startswith("everyday"), []
    for name in results[ours.index[0]].index:
        theirs = every.loc[name]
        ratios = np.log(ours.error / theirs.error)
        parts = is_numeric, is_numeric & is_everyday, ~is_numeric, ~is_numeric & is_everyday
        means = theirs.reindex(columns=["accuracy", "AUC"]).mean()
        rows.append([name, *(np.exp(ratios[part].mean()) for part in parts), *means])
    print_table(
        [
            "dacl's over that of",
            "RMSE",
            "Everyday",
            "Log loss",
            "Everyday",
            "Its accuracy",
            "Its AUC",
        ],
        rows,
    )
    fits, queries = (
        ours.fit / every.loc["Forest"].fit,
        every.loc["LightGBM"]["query"] / ours["query"],
    )
    print_table(
        ["", "Least", "Median", "Most", "Mean"],
        (
            [name, *map(float, values.agg(["min", "median", "max", "mean"]))]
            for name, values in {
                "Coverage of 90% intervals": ours.coverage,
                "`tune()` over the forest's fit": fits,
                "One query, µs": 1e6 * ours["query"],
                "LightGBM's query over it": queries,
            }.items()
        ),
    )


def local(arguments: Namespace) -> None:
    """An adaptation for each of four meta-cases, beside one for the whole library."""
    ratios = {}
    for frame in tables(arguments).values():
        train, test = (frame.iloc[rows] for rows in next(splits(len(frame), True)))
        target = frame.columns[-1]
        stream = dacl.DACL(train, target=target, max_libraries=4, drift=False)
        if stream.classes:
            continue
        stream.tune()
        whole = stream.predict_many(test)
        homes = np.array([stream.meta_case_of(case) for case in test.to_dict("records")])
        own = whole.copy()
        for meta_case in stream.meta_cases:
            if meta_case.size >= 100 and (homes == meta_case.id).any():
                part = dacl.CaseLibrary(train.iloc[meta_case.ids], target=target)
                part.tune()
                own[homes == meta_case.id] = part.predict_many(test[homes == meta_case.id])
        error = partial(metrics.root_mean_squared_error, test[target])
        for name, answers in {"Its own": own, "The mean of both": (own + whole) / 2}.items():
            ratios.setdefault(name, []).append(error(answers) / error(whole))
    print_table(
        ["Adaptation", "RMSE over the whole library's", "Least", "Most", "Tables won", "Of"],
        (
            [name, np.exp(np.log(r).mean()), min(r), max(r), np.less(r, 1).sum(), len(r)]
            for name, r in ratios.items()
        ),
    )


def streams(arguments: Namespace) -> None:
    """Test-then-train log loss. The chance of the true class counts as 1e-15 at the least."""
    size, rows = 10_000 // arguments.shrink, []
    found = stream_tables(["electricity", "adult", "shuttle", "waveform"], arguments)
    named = {name: frame[:size].to_dict("records") for name, frame in found.items()}
    for name, cases in (
        named | {"abrupt": changing_regions(size, 1), "turning": turning_plane(size)}
    ).items():
        ours, theirs, seen, chances = (
            dacl.DACL(target="y", task="classification", max_cases=5000),
            forest.ARFClassifier(seed=0),
            {},
            [],
        )
        for case in cases:
            asked = {key: value for key, value in case.items() if key != "y" and value == value}
            numbers = {
                k if isinstance(v, float | int) else f"{k}={v}": v
                if isinstance(v, float | int)
                else 1
                for k, v in asked.items()
            }
            if case["y"] in seen:  # nobody can know of a class before its first case
                answers = ours.predict_proba(asked), theirs.predict_proba_one(numbers)
                chances.append(
                    [
                        *(each.get(case["y"], 0) for each in answers),
                        seen[case["y"]] / sum(seen.values()),
                    ]
                )
            ours.retain(case)
            theirs.learn_one(numbers, case["y"])
            seen[case["y"]] = seen.get(case["y"], 0) + 1
        rows.append([name, *-np.log(np.maximum(chances, 1e-15)).mean(axis=0)])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    print_table(["Stream", "DACL", "Adaptive random forest", "Class frequencies"], rows)


def panel(arguments: Namespace) -> None:
    """The reported error on a panel of people, beside that on a quarter who were left out."""
    wages = load("wage_panel", arguments.data)
    if wages is None:
        wages = (
            generated("regression", 400)
            .assign(id=np.arange(400) // 4)
            .rename(columns={"target": "log_wage"})
        )
    rows = []
    for groups in (None, "id"):
        errors = []
        for seed in range(1 if arguments.quick else 10):
            people = np.random.default_rng(seed).permutation(wages["id"].unique())
            is_unseen = wages["id"].isin(people[: len(people) // 4])
            library, unseen = (
                dacl.CaseLibrary(wages[~is_unseen], target="log_wage"),
                wages[is_unseen],
            )
            untuned = np.abs(library.predict_many(unseen) - unseen.log_wage).mean()
            reported = library.tune(groups=groups).after, library.evaluate(groups=groups).score
            errors.append(
                [*reported, np.abs(library.predict_many(unseen) - unseen.log_wage).mean(), untuned]
            )
        worst = max(abs(reported / true - 1) for reported, _, true, _ in errors)
        rows.append([groups, *np.mean(errors, axis=0), 100 * worst])
    print_table(
        ["`groups=`", "`tune`", "`evaluate`", "Unseen people", "Untuned on them", "Worst gap, %"],
        rows,
    )


if __name__ == "__main__":
    run_parts(
        __doc__, {"tables": against_peers, "local": local, "streams": streams, "panel": panel}
    )
