import numpy as np
import pytest
from generate import EVERY
from test_evaluation import mixed

import dacl
from dacl.learning.neighbourhood import Neighbourhoods
from dacl.learning.tuning import METHODS


def noisy(count, task="classification", seed=0):
    """Only x0 and x1 matter."""
    columns = np.random.default_rng(seed).random((10, count))
    solution = columns[0] + columns[1]
    table = {f"x{i}": column for i, column in enumerate(columns)}
    return table | {"y": solution > 1 if task == "classification" else solution}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_tuning_finds_what_matters_and_reports_the_true_gain(make, method, task):
    library, unseen = make(noisy(700, task), target="y"), noisy(2000, task, seed=1)

    def loss():
        answers = dacl.CaseLibrary(library.to_frame(), **library.options)
        found = answers.predict_many(unseen)
        return abs(found.astype(float) - unseen["y"]).mean()

    before, report, after = loss(), library.tune(method), loss()
    assert after < 0.6 * before
    assert report.gain == pytest.approx(before - after, abs=3 * report.gain_error)
    assert (report.weights, report.k) == (library.weights, library.k)
    assert report.weights["x0"] + report.weights["x1"] > 6
    assert not any(each.weight_is_fixed for each in library.attributes.values())


def test_an_attribute_that_matters_only_at_close_range_is_found():
    def wander(smoothness):
        steps = rng.normal(size=6000 + smoothness - 1)
        return np.convolve(steps, np.ones(smoothness) / smoothness**0.5, "valid")

    rng = np.random.default_rng(0)
    table = {f"x{i}": wander(40) for i in range(5)} | {"time": np.arange(6000)}
    library = dacl.CaseLibrary(table | {"y": wander(20) + table["x0"]}, target="y")
    best = library.evaluate(k=2, weights={"time": 1e6}).score
    library.tune()
    assert library.evaluate().score < 1.15 * best


def test_no_gain_is_claimed_on_random_labels():
    gains = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        table = dict(enumerate(rng.random((30, 90)))) | {"y": rng.random(90) < 0.5}
        gains.append(dacl.CaseLibrary(table, target="y").tune().gain)
    assert abs(np.mean(gains)) < 0.05


@pytest.mark.parametrize("voting", [True, False])
def test_the_gradient_is_that_of_the_loss(voting):
    rng = np.random.default_rng(0)
    outcomes = rng.random((30, 8)) < 0.5 if voting else rng.normal(size=(30, 8))
    problem = Neighbourhoods(
        rng.random((30, 8, 3)),
        outcomes * 1.0,
        voting,
        rng.normal(size=3),
        np.array([[0, 1], [1, 0]]),
    )
    point = rng.normal(size=4)
    steps = [problem.loss(point + h)[0] - problem.loss(point - h)[0] for h in np.eye(4) * 1e-3]
    assert problem.loss(point)[1] == pytest.approx(np.array(steps) / 2e-3, abs=0.01)


def test_the_seed_decides_and_tuning_again_changes_nothing():
    first, second = (dacl.CaseLibrary(noisy(600), target="y") for _ in range(2))
    report = first.tune(seed=3)
    assert report == second.tune(seed=3, workers=2)
    assert first.tune(seed=3).weights == report.weights != second.tune(seed=4).weights


@pytest.mark.parametrize("method", METHODS)
def test_fixed_weights_a_given_k_and_an_order_are_respected(make, method):
    library = make(noisy(300), target="y", attributes={"x2": dacl.Numeric(weight=1)})
    library.set_weights({"x3": 0})
    report = library.tune(method, k=2, order=[("x5", "x4", "x1")])
    weights = library.weights
    assert (weights["x2"], weights["x3"], library.k, report.fixed) == (1, 0, 2, ["x2", "x3"])
    assert weights["x5"] >= weights["x4"] >= weights["x1"]
    assert sum(weights.values()) == pytest.approx(9, abs=0.05)
    assert len(library.retrieve({"x9": 0.5})) == 5
    library.set_weights(weights)
    assert library.tune(method).weights == weights


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("target", "metric"), [("label", "euclidean"), ("stock", "manhattan")])
def test_every_measure_with_blanks_and_unsolved_cases(make, method, target, metric):
    cases, options = mixed(80, list(EVERY), target)
    library = make(cases, metric=metric, **options)
    report = library.tune(method)
    assert report.held_out == library.evaluate().cases
    assert all(0 < weight < 25 for weight in report.weights.values())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("solutions", ["aaaa", "abcd", "aabb", [1] * 5, [0, 1e-300, 0, 1e300]])
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_and_degenerate_libraries(method, solutions, spread):
    values = np.arange(len(solutions)) * spread
    library = dacl.CaseLibrary({"a": values, "b": values**2, "y": list(solutions)}, target="y")
    report = library.tune(method)
    assert np.isfinite([*report.weights.values(), report.gain, report.gain_error]).all()


def test_clearly_worse_weights_are_not_adopted():
    # Triplets of random cases are blind to a chessboard.
    table = noisy(1500)
    table["y"] = (table["x0"] * 6 // 1 + table["x1"] * 6 // 1) % 2 == 0
    library = dacl.CaseLibrary(table, target="y")
    library.set_weights({f"x{i}": 0.001 for i in range(2, 10)}, fixed=False)
    report = library.tune("direct")
    assert not report.adopted
    assert (library.weights, library.k) == (report.previous_weights, 5)
    assert "stay as they were" in str(report)


@pytest.mark.parametrize("method", ["direct", "perceptron"])
def test_judgements_teach_weights_without_a_target(method):
    rng = np.random.default_rng(0)
    points, truth = rng.random((80, 4)), np.array([2.5, 1.5, 0, 0])
    keys = [f"item {i}" for i in range(80)]
    library = dacl.CaseLibrary(dict(zip("abcd", points.T, strict=True)) | {"key": keys}, id="key")
    judgements = []
    for _ in range(400):
        a, *others = rng.choice(80, 3, replace=False)
        b, c = sorted(others, key=lambda other, a=a: abs(points[a] - points[other]) @ truth)
        judgements.append((keys[a] if a % 2 else library[keys[a]], keys[b], keys[c]))
    report = library.tune(method, judgements=judgements)
    assert list(library.weights.values()) == pytest.approx(truth, abs=0.3)
    assert report.before < 0.85 < 0.95 < report.after
    assert library.tune(judgements=judgements[:1]).held_out == 1


def test_bad_requests_are_refused_and_change_nothing():
    library = dacl.CaseLibrary(noisy(20), target="y", attributes={"x2": dacl.Numeric(weight=2)})
    weights = library.weights
    for options, message in [
        ({"method": "neighbors"}, "did you mean 'neighbours'"),
        ({"order": [("x1", "x2")]}, "'x2' is fixed"),
        ({"order": ("x1", "x3")}, "order must be such as"),
        ({"judgements": []}, "no judgements"),
        ({"judgements": [(0, 1)]}, "judgement 0 must be"),
        ({"judgements": [(0, 1, 2), (0, 1, 99)]}, "judgement 1: no case has the id 99"),
        ({"judgements": [({"x": 1}, 1, 2)]}, "unknown column 'x'"),
        ({"judgements": [(0, 1, 1)]}, "with itself"),
    ]:
        with pytest.raises((ValueError, TypeError, KeyError), match=message):
            library.tune(**options)
    assert library.weights == weights
    with pytest.raises(ValueError, match="there are 0"):
        dacl.CaseLibrary(target="y").tune()
    with pytest.raises(ValueError, match=r"needs at least 4 cases .* there are 3"):
        dacl.CaseLibrary(noisy(3), target="y").tune()


def test_names_in_a_report_stay_text():
    table = noisy(30)
    table["<b>\x1b[2J"] = table.pop("x0")
    report = dacl.CaseLibrary(table, target="y").tune()
    assert "\x1b" not in str(report)
    assert "<b>" not in report._repr_html_()
