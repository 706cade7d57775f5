import json
import pickle

import numpy as np
import pytest
from generate import EVERY, draw_case
from oracle import vote_weights

import dacl
from dacl._core.learning.held_out import HeldOut
from dacl.learning.cases import Solved


def mixed(count, names, target, seed=0, unsolved=0.3):
    rng = np.random.default_rng(seed)
    cases = [draw_case(rng, names) | {"key": f"case {i}"} for i in range(count)]
    cases[3] |= dict.fromkeys(names)
    for case in cases:
        if rng.random() < unsolved:
            case[target] = None
    options = {"attributes": {name: EVERY[name][0] for name in names}, "id": "key"}
    return cases, options | {"target": target, "ignore": {"label", "stock"} - {target}}


def askable(case, names):
    return any(case[name] is not None and case[name] == case[name] for name in names)


@pytest.mark.parametrize("target", ["label", "stock"])
@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
@pytest.mark.parametrize("k", [1, 4])
def test_leave_one_out_equals_rebuilding_without_each_case(make, target, metric, k):
    # The words of the case that is left out still count toward how rare each word is.
    names = [name for name, (kind, _) in EVERY.items() if not isinstance(kind, dacl.Words)]
    cases, options = mixed(40, names, target)
    library = make(cases, metric=metric, **options)
    library.forget(cases.pop(0)["key"])
    losses = []
    for case in cases:
        if case[target] is not None and askable(case, names):
            others = [other for other in cases if other is not case]
            answer = dacl.CaseLibrary(others, metric=metric, **options).predict(case, k)
            losses.append(
                answer == case[target] if target == "label" else abs(answer - case[target])
            )
    report = library.evaluate(k=k)
    assert (report.cases, report.score) == (len(losses), pytest.approx(np.mean(losses)))


@pytest.mark.parametrize("folds", [2, 7, 300])
def test_folds_equal_a_plain_cross_validation(make, folds):
    rng = np.random.default_rng(1)
    points, values = rng.random((300, 3)), rng.random(300)
    library = make(
        {"a": points[:, 0], "b": points[:, 1], "c": points[:, 2], "y": values}, target="y"
    )
    distances = (abs(points[:, None] - points) / np.ptp(points, axis=0)).mean(axis=2)
    for fold in Solved(library._engine, np.random.default_rng(5), 1).folds(folds):
        distances[np.ix_(fold, fold)] = np.inf
    nearest = distances.argsort(axis=1)[:, :5]
    votes = np.array([vote_weights(row) for row in np.take_along_axis(distances, nearest, axis=1)])
    errors = (votes * values[nearest]).sum(axis=1) / votes.sum(axis=1) - values
    report = library.evaluate(folds, k=5, seed=5, workers=2)
    assert list(report.scores.values()) == pytest.approx(
        [abs(errors).mean(), (errors**2).mean() ** 0.5, 1 - (errors**2).mean() / values.var()]
    )
    assert list(report.baselines.values()) == pytest.approx(
        [abs(values - values.mean()).mean(), values.std(), 0]
    )


def test_local_distances_are_those_that_explain_gives():
    names = list(EVERY)
    cases, options = mixed(25, names, "label")
    library = dacl.CaseLibrary(cases, **options)
    found = HeldOut(library._engine).local_distances(np.array([7]), np.arange(25)[None])[0]
    expected = np.zeros_like(found)
    for reason in library.retrieve(cases[7], 25).explain():
        expected[int(reason.id[5:]), names.index(reason.attribute)] = reason.distance
    assert found.tolist() == expected.tolist()


def test_a_duplicate_is_found_but_never_the_case_itself(make):
    assert make({"x": [0] * 4, "y": list("abab")}, target="y").evaluate(k=1).score == 0.25
    report = make({"x": [0, 0, 5, 5, 5, 9], "y": list("aabbbc")}, target="y").evaluate(k=1)
    assert list(report.scores.values())[:2] == pytest.approx([5 / 6, 2 / 3])
    assert list(report.baselines.values())[:2] == pytest.approx([1 / 2, 1 / 3])


def test_results_do_not_depend_on_category_codes():
    cases, options = mixed(200, ["real", "colour"], "label")
    library = dacl.CaseLibrary(cases, **options)
    library.forget(library.ids[:9])
    copy = pickle.loads(pickle.dumps(library))
    assert library.evaluate(3) == copy.evaluate(3)
    assert library.tune() == copy.tune()


def test_a_sample_and_huge_solutions_are_reported():
    library = dacl.CaseLibrary({"x": np.arange(50), "y": np.arange(50) * 1e300}, target="y")
    report = library.evaluate(5, k=1, sample=20)
    assert "5-fold cross-validation on 20 of 50 cases" in str(report)
    assert 1e300 <= report.score <= report.scores["root mean squared error"] < 3e300
    assert json.loads(json.dumps(report.as_dict()))["cases"] == 20


def test_what_cannot_be_evaluated_is_refused():
    table = {"x": [1, 2, 3], "y": ["a", "b", None]}
    library = dacl.CaseLibrary(table, target="y")
    for call, message in [
        (dacl.CaseLibrary(table).evaluate, "no target"),
        (dacl.CaseLibrary(target="y").evaluate, "at least 2 cases"),
        (lambda: library.evaluate(3), "folds must be from 2 to the 2 cases"),
        (lambda: library.evaluate(k=0), "k must be at least 1"),
        (lambda: library.evaluate(weights={"x": 0}), "weighted attribute"),
        (lambda: library.evaluate(search="exakt"), "did you mean 'exact'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("folds", [None, 2])
def test_wide_cases_that_are_searched_together_and_mostly_unsolved(folds):
    rng = np.random.default_rng(2)
    points = rng.random((1500, 30))
    values = np.where(rng.random(1500) < 0.6, np.nan, rng.random(1500))
    library = dacl.CaseLibrary(dict(enumerate(points.T)) | {"y": values}, target="y")
    cases, errors = Solved(library._engine, np.random.default_rng(0), 1), []
    for fold in cases.folds(folds or len(cases.rows)):
        others = np.setdiff1d(np.flatnonzero(~np.isnan(values)), fold)
        for row in fold:
            distances = abs(points[others] - points[row]) @ (1 / np.ptp(points, axis=0))
            errors.append(abs(values[others[distances.argmin()]] - values[row]))
    assert library.evaluate(folds, k=1).score == pytest.approx(np.mean(errors))
