"""Groups and time in `tune` and `evaluate`, and the scores in their reports."""

from datetime import date, timedelta

import numpy as np
import pytest
from oracle import vote_weights

import dacl


def panel(people, seed):
    """Each person has a premium of their own, which nothing but their identity tells."""
    rng = np.random.default_rng(seed)
    person, year = np.divmod(np.arange(6 * people), 6)
    height, school, premium = rng.normal(size=(3, people))[:, person]
    wage = school + 0.1 * year + premium + rng.normal(0, 0.1, len(year))
    return {
        "person": person + 10_000 * seed,
        "year": year,
        "height": height,
        "school": school,
        "wage": wage,
    }


@pytest.mark.parametrize("option", ["groups", "time"])
@pytest.mark.parametrize("spell", [float, lambda n: date(2020, 1, 1) + timedelta(days=int(n))])
def test_cases_are_kept_apart_as_a_plain_scan_keeps_them(make, option, spell):
    rng = np.random.default_rng(0)
    x, y, marks = *rng.random((2, 200)), rng.integers(12, size=200)
    table = {"x": x, "mark": [None, *map(spell, marks[1:])], "y": y}
    library = make(table, target="y", ignore=["mark"], leaf_size=8)
    marks = np.append(np.nan, marks[1:])
    expected = {}
    for case in range(200):
        others = np.flatnonzero(marks != marks[case] if option == "groups" else marks < marks[case])
        others = others[others != case]
        nearest = others[np.abs(x[others] - x[case]).argsort()[:4]]
        if len(nearest):
            expected[case] = vote_weights(np.abs(x[nearest] - x[case])) @ y[nearest]
    found = library.evaluate(k=4, **{option: "mark"}).predictions
    assert found.ids.tolist() == list(expected)
    assert found.to_columns()["prediction"] == pytest.approx(list(expected.values()))


def test_folds_hold_whole_groups_or_follow_time():
    table = {
        "x": np.arange(60),
        "site": np.repeat(list("abcdef"), [35, 5, 5, 5, 5, 5]),
        "y": np.arange(60.0),
    }
    library = dacl.CaseLibrary(table, target="y", ignore=["site"])
    by_site = library.evaluate(6, k=1, groups="site").predictions
    assert (table["site"][by_site.values.astype(int)] != table["site"]).all()
    by_time = library.evaluate(3, k=1, time="x").predictions
    assert by_time.values.tolist() == [19] * 20 + [39] * 20


def test_with_groups_the_reported_error_is_that_on_unseen_people():
    unseen, found = panel(2000, seed=1), {}
    for groups in (None, "person"):
        library = dacl.CaseLibrary(panel(400, seed=0), target="wage", ignore=["person"])
        report = library.tune(groups=groups)
        low, high = library.predict_interval_many(unseen)
        error = np.abs(library.predict_many(unseen) - unseen["wage"]).mean()
        found[groups] = (
            report.after / error,
            error,
            np.mean((low <= unseen["wage"]) & (unseen["wage"] <= high)),
        )
    assert found[None][0] < 0.5
    assert found["person"] == pytest.approx((1, 0.8, 0.9), abs=0.1)
    assert library.evaluate(groups="person").score == pytest.approx(error, rel=0.1)


def test_with_time_only_the_latest_cases_are_held_out(make):
    report = make(panel(100, seed=0), target="wage", ignore=["person"]).tune(time="year")
    assert set(report.predictions.ids % 6) <= {4, 5}
    assert report.after < report.baseline


def test_with_time_a_trend_goes_on_for_a_while_and_then_stops():
    rng = np.random.default_rng(0)
    day, size = np.arange(1000), rng.random(1000)
    library = dacl.CaseLibrary(
        {"day": day, "size": size, "y": day / 100 + 5 * size + rng.normal(0, 0.2, 1000)}, target="y"
    )
    assert library.tune(time="day").adapted
    answers = library.predict_many({"day": [1200, 1500, 9000], "size": [0.4] * 3})
    assert answers == pytest.approx([14, 17, 17], abs=0.4)


def test_evaluation_does_not_flatter_effects_that_were_fitted_to_the_same_cases():
    def wide(count, seed):
        points = np.random.default_rng(seed).normal(size=(41, count))
        return dict(enumerate(points[:40])) | {"y": points[:40].sum(axis=0) + points[40]}

    unseen, ratios = wide(2000, 9), []
    for seed in range(5):
        library = dacl.CaseLibrary(wide(150, seed), target="y")
        assert library.tune().adapted
        error = np.abs(library.predict_many(unseen) - unseen["y"]).mean()
        ratios.append(library.evaluate().score / error)
    assert 0.95 < np.mean(ratios) < 1.4


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_equal_those_of_scikit_learn(classes):
    metrics = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    x, weights = rng.random(90), rng.uniform(1, 3, 90)
    y = (x * classes + rng.normal(0, 0.7, 90)).clip(0, classes - 1).astype(int)
    options = {"target": "y", "task": "classification", "case_weight": "w"}
    table = {"x": x, "w": weights, "y": y}
    chances = []
    for case in range(90):
        others = dacl.CaseLibrary({n: np.delete(v, case) for n, v in table.items()}, **options)
        chances.append(others.predict_proba_many({"x": x[[case]]})[0])
    chances, report = np.array(chances), dacl.CaseLibrary(table, **options).evaluate()
    areas = [
        metrics.roc_auc_score(y == c, chances[:, c], sample_weight=weights) for c in range(classes)
    ]
    assert report.scores == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, chances.argmax(axis=1), sample_weight=weights),
            "balanced accuracy": metrics.balanced_accuracy_score(
                y, chances.argmax(axis=1), sample_weight=weights
            ),
            "log loss": metrics.log_loss(y, chances, sample_weight=weights),
            "AUC": np.mean(areas),
        }
    )
    assert report.baselines["AUC"] == 0.5
    assert report.predictions.probabilities == pytest.approx(chances[np.arange(90), y])


def test_what_cannot_keep_cases_apart_is_refused():
    table = {"x": range(9), "site": list("aaabbbccc"), "tags": [{"t"}] * 9, "y": np.arange(9.0)}
    library = dacl.CaseLibrary(table, target="y")
    for options, message in [
        ({"groups": "sight"}, "did you mean 'site'"),
        ({"groups": "y"}, "cannot be the target"),
        ({"groups": "tags"}, "numbers, times or categories"),
        ({"groups": table["site"]}, "name of one column"),
        ({"groups": "site"}, "4 different values of 'site', but there are 3"),
        ({"time": "site"}, "no order"),
        ({"time": "x", "judgements": [(0, 1, 2)]}, "do not apply"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            library.tune(**options)
    with pytest.raises(ValueError, match="from 2 to the 3 groups"):
        library.evaluate(4, groups="site")


@pytest.mark.parametrize("seed", range(30))
def test_odd_little_tables_are_tuned_without_fault(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.choice([8, 21, 45, 320]))
    columns = [
        rng.normal(size=count) * 10.0 ** rng.integers(-300, 300),
        np.where(rng.random(count) < 0.7, np.nan, rng.integers(2, size=count)),
        rng.integers(rng.choice([1, 3, 999]), size=count).astype(str),
        np.exp(rng.normal(size=count) * 8),
        np.zeros(count),
    ]
    table = dict(enumerate(columns)) | {"mark": rng.permutation(count) % rng.choice([4, 7])}
    y = [columns[0], columns[2], columns[3], columns[4], np.arange(count) == 0][seed % 5]
    library = dacl.CaseLibrary(table | {"y": y}, target="y")
    apart = [{}, {"groups": "mark"}, {"time": "mark"}][seed % 3]
    library.tune(**apart)
    assert np.isfinite(list(library.evaluate(**apart).scores.values())).all()
    if library.task == "regression":
        assert np.isfinite(library.predict_many(table)).all()
    else:
        assert library.predict_proba_many(table).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    "apart",
    [{}, {"folds": 3}, {"folds": 3, "groups": "mark"}, {"groups": "mark"}, {"time": "mark"}],
)
def test_a_tree_built_for_a_poll_finds_the_same_voters(make, apart):
    """Many voters under other weights get a tree of their own, unless there is a filter."""
    rng = np.random.default_rng(0)
    a, b, mark = rng.integers(9, size=(3, 600))
    y = np.where(rng.random(600) < 0.1, np.nan, rng.random(600))
    table = {"a": a, "b": b, "c": rng.choice(list("uvw"), 600), "mark": mark, "y": y}
    copied = {name: np.tile(values, 2) for name, values in table.items()}
    library = make(copied, target="y", ignore=["mark"], leaf_size=8)
    library.forget(list(range(0, 900, 2)))
    options = {"k": 25, "weights": {"a": 5, "b": 0.01}, "workers": 2, **apart}
    plain = library.evaluate(where={"a": (-1, None)}, **options)
    found = library.evaluate(**options)
    np.testing.assert_equal(found.predictions.to_columns(), plain.predictions.to_columns())


def test_groups_that_float64_would_merge_are_refused():
    def library(users):
        table = {"x": range(100), "user": np.repeat(users, 10), "y": np.arange(100.0)}
        return dacl.CaseLibrary(table, target="y", ignore=["user"])

    users = np.arange(10)
    with pytest.raises(ValueError, match="1000000000000000000 and 1000000000000000050 in 'user'"):
        library(10**18 + 50 * users).evaluate(groups="user")
    for spelled in (10**18 + 5001 * users, (10**18 + users).astype(str)):
        score = library(spelled).evaluate(groups="user").score
        assert score == library(users).evaluate(groups="user").score
