import pickle
import random

import numpy as np
import pytest

import dacl

pytest.importorskip("river")
pytest.importorskip("sklearn")  # river's checks import it
from river import checks, datasets, evaluate, metrics, preprocessing

from dacl.river import TARGET, CaseClassifier, CaseClusterer, CaseRegressor

MODELS = [CaseClassifier, CaseRegressor, CaseClusterer]


@pytest.mark.parametrize("kind", MODELS)
def test_rivers_own_checks(kind):
    random.seed(0)
    checks.check_estimator(kind())


@pytest.mark.parametrize(
    ("kind", "cases"),
    [(CaseClassifier, datasets.Phishing()), (CaseRegressor, datasets.TrumpApproval())],
)
def test_answers_are_the_librarys_also_after_pickling(kind, cases):
    model, library = kind(max_cases=100), dacl.DACL(target="y", max_cases=100)
    for number, (x, y) in enumerate(cases.take(300)):
        if number:
            assert model.predict_one(x) == library.predict(x)
        if number == 150:
            model = pickle.loads(pickle.dumps(model))
        model.learn_one(x, y)
        library.retain({**x, "y": y})


def test_a_pipeline_learns():
    model = preprocessing.StandardScaler() | CaseClassifier()
    score = evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy())
    assert score.get() > 0.85


@pytest.mark.parametrize(("kind", "nothing"), [*zip(MODELS, [None, 0.0, 0], strict=True)])
def test_new_features_are_left_out_and_bad_values_refused(kind, nothing):
    model = kind()
    assert model.predict_one({"a": 1.0}) == nothing
    for a in range(1, 9):
        model.learn_one({"a": a, "b": "xy"[a % 2]}, *[a] * model._supervised)
    assert model.predict_one({"a": 7, "new": 1}) == model.predict_one({"a": 7})
    assert model.predict_one({"new": 1}) == model.predict_one({}) == nothing
    with pytest.raises(ValueError, match="'a'"):
        model.predict_one({"a": float("inf")})


@pytest.mark.parametrize("kind", MODELS)
def test_sparse_features_may_have_similar_names(kind):
    model = kind()
    cases = [{"count": 1, "b": 1}, {"counts": 2}, {"counted": 3, "b": 2}, {"count": 4}]
    for y, x in enumerate(cases):
        model.predict_one(x)
        model.learn_one(x, *[y] * model._supervised)
    with pytest.raises(ValueError, match="'b'"):
        model.learn_one({"county": 1, "b": float("inf")}, *[0] * model._supervised)
    assert len(model.library) == 4
    assert set(model.library.columns) - {TARGET} == {"count", "counts", "counted", "b"}


def test_forgotten_labels_keep_a_probability():
    model = CaseClassifier(max_cases=2)
    for a, y in enumerate("pqq"):
        model.learn_one({"a": a}, y)
    assert model.predict_proba_one({"a": 0}) == {"p": 0, "q": 1}
    assert CaseClassifier().predict_proba_one({"a": 0}) == {}
    with pytest.raises(ValueError, match="cannot be named"):
        model.learn_one({TARGET: 1}, "p")


def test_clusters_never_mix_distant_groups():
    draw, model = random.Random(0), CaseClusterer(max_libraries=4)
    points = [{"x": draw.gauss(20 * (i % 2), 1), "kind": "ab"[i % 2]} for i in range(400)]
    for x in points:
        model.learn_one(x)
    even, odd = ({model.predict_one(x) for x in points[start::2]} for start in (0, 1))
    assert even.isdisjoint(odd)
    assert even | odd <= model.centers.keys()


@pytest.mark.parametrize("kind", [CaseClassifier, CaseRegressor])
def test_keywords_from_a_pipeline_are_taken(kind):
    model = kind()
    model.learn_one({"x": 1}, 3)
    assert model.predict_one({"x": 1}, t=5) == 3


def test_passing_features_do_not_pile_up():
    model = CaseClassifier(max_cases=20)
    for step in range(1200):
        x = {f"word {step} {place}": 1.0 for place in range(10)} | {"length": step % 2}
        assert model.predict_one(x) == step % 2 or step < 5
        model.learn_one(x, step % 2)
    assert len(model.library.columns) == 202


@pytest.mark.parametrize("kind", MODELS)
def test_vectors_places_and_words_are_features(kind):
    rng = np.random.default_rng(0)

    def features(side):
        x = {"v": rng.normal(size=6) + 6 * side - 3, "at": (rng.normal() + 20 * side, 0)}
        return x | {"title": f"case {rng.integers(99)} of kind k{side}"}

    model = kind(max_cases=50, max_libraries=2, attributes={"at": dacl.Location()}).clone()
    for number in range(200):
        x = features(number % 2)
        model.predict_one(x)
        model.learn_one(*[x, number % 2][: 1 if kind is CaseClusterer else 2])
    model = pickle.loads(pickle.dumps(model))
    kinds = {name: type(each) for name, each in model.library.attributes.items()}
    assert kinds == {"v": dacl.Vector, "at": dacl.Location, "title": dacl.Words}
    found = [round(model.predict_one(features(side) | {"new": np.ones(3)})) for side in (0, 1)]
    assert found[0] != found[1] if kind is CaseClusterer else found == [0, 1]
    with pytest.raises(ValueError, match=r"'v'.*6 numbers"):
        model.predict_one({"v": np.ones(3)})


def test_the_vote_and_rules_reach_the_library_and_its_clones():
    regressor = CaseRegressor(k=2, voting="uniform", adaptation={"area": 10}).clone()
    classifier = CaseClassifier(k=4, voting="uniform", class_weight="balanced").clone()
    for area, rent, label in [(50, 600, "a"), (60, 800, "a"), (90, 900, "a"), (99, 990, "b")]:
        regressor.learn_one({"area": area}, rent)
        classifier.learn_one({"area": area}, label)
    assert regressor.predict_one({"area": 52}) == (620 + 720) / 2
    assert classifier.predict_proba_one({"area": 52}) == pytest.approx({"a": 0.5, "b": 0.5})
