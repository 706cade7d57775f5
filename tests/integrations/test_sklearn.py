import pickle
from collections import deque

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("sklearn")

from sklearn.cluster import DBSCAN
from sklearn.manifold import Isomap
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import dacl
from dacl.sklearn import CaseClassifier, CaseRegressor, NeighborsTransformer


def frame(count, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.random(count),
            "noise": np.where(rng.random(count) < 0.1, np.nan, rng.random(count)),
            "colour": rng.choice(["red", "green", None], count),
            "grade": pd.Categorical(rng.choice(list("cab"), count), list("cab"), ordered=True),
            "target": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(99, size=count), "D"),
            "count": pd.array(rng.choice([1, 2, None], count), "Int64"),
            "new": rng.random(count) < 0.5,
        }
    )
    return X, np.where((X["size"] > 0.5) ^ (X["colour"] == "red"), "yes", "no")


@parametrize_with_checks(
    [CaseClassifier(), CaseRegressor(), NeighborsTransformer()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "copies of a row take several of k places"
    },
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
def test_untuned_it_equals_scikit_learn_on_scaled_columns(metric):
    rng = np.random.default_rng(0)
    X, queries = rng.random((200, 3)) * [1, 10, 100], rng.uniform(0.1, 0.9, (99, 3)) * [1, 10, 100]
    for ours, theirs, y, verb in [
        (CaseClassifier, KNeighborsClassifier, rng.integers(3, size=200), "predict_proba"),
        (CaseRegressor, KNeighborsRegressor, rng.random(200), "predict"),
    ]:
        model = ours(tune=False, metric=metric, voting="distance").fit(X, y)
        peer = make_pipeline(MinMaxScaler(), theirs(weights="distance", metric=metric)).fit(X, y)
        assert getattr(model, verb)(queries) == pytest.approx(getattr(peer, verb)(queries))
        assert model.predict(pd.DataFrame(queries)).tolist() == model.predict(queries).tolist()
        assert (model.kneighbors()[1] == peer[-1].kneighbors()[1]).all()


def test_a_raw_frame_gives_the_same_answers_in_every_form():
    (X, y), (queries, truth) = frame(400), frame(100, 1)
    model = pickle.loads(pickle.dumps(CaseClassifier().fit(X, y)))
    assert model.score(queries, truth) > 0.9
    assert model.library_.attributes["grade"].levels == ("c", "a", "b")
    expected = model.kneighbors(queries)[0]
    forms = [queries.iloc[:, ::-1], queries.to_numpy(), queries.to_numpy().tolist()]
    for form in [queries, *forms, queries.to_dict("records")]:
        for rows in (1, 5, 100):
            assert model.kneighbors(form[:rows])[0].tolist() == expected[:rows].tolist()
            assert model.predict(form[:rows]).tolist() == model.predict(queries)[:rows].tolist()


@pytest.mark.parametrize("backend", ["polars", "pyarrow"])
def test_other_frames(backend):
    pytest.importorskip(backend)
    X, y = frame(80)
    X = X[["size", "noise", "colour"]]
    other = dacl.CaseLibrary(X).to_frame(backend)
    model = CaseClassifier().fit(other, y)
    assert model.library_.weights == CaseClassifier().fit(X, y).library_.weights
    assert model.predict(other).tolist() == y.tolist()


def test_grid_search_over_a_pipeline():
    grid = {"caseclassifier__tune": [False, "perceptron", True]}
    search = GridSearchCV(make_pipeline(CaseClassifier(3)), grid, cv=3).fit(*frame(300))
    untuned, _, tuned = search.cv_results_["mean_test_score"]
    assert tuned > untuned + 0.1
    assert search.best_estimator_[-1].library_.k == 3


def test_partial_fit_tunes_as_cases_double_and_takes_new_classes():
    X, y = frame(400)
    model = CaseClassifier().partial_fit(X[:1], y[:1], classes=["maybe", "no", "yes"])
    assert model.predict_proba(X[:1]).tolist() == [[0, y[0] == "no", y[0] == "yes"]]
    for start in range(1, 400, 50):
        model.partial_fit(X[start : start + 50], y[start : start + 50])
    assert (len(model.library_), model.tuning_.held_out) == (400, 351)
    assert model.score(*frame(300, 1)) > 0.9
    odd = frame(1, 2)[0]
    assert model.partial_fit(odd, ["a long new name"]).predict(odd) == ["a long new name"]
    chances = model.predict_proba(odd)[0]
    assert (chances.argmax(), chances[1], chances.sum()) == (0, 0, pytest.approx(1))


def test_the_graph_feeds_estimators_that_take_one():
    (X, y), (queries, _) = frame(200), frame(30, 1)
    voter = KNeighborsClassifier(metric="precomputed", weights="distance")
    pipeline = make_pipeline(NeighborsTransformer(tune=True), voter).fit(X, y)
    direct = pipeline[0].library_
    direct.voting = "distance"
    assert pipeline.predict_proba(queries) == pytest.approx(direct.predict_proba_many(queries))
    line = np.r_[np.arange(10.0), np.arange(90, 100)][:, None]
    clusters = make_pipeline(NeighborsTransformer(), DBSCAN(0.05, metric="precomputed"))
    assert clusters.fit_predict(line).tolist() == [0] * 10 + [1] * 10
    embedding = make_pipeline(
        NeighborsTransformer(20), Isomap(n_neighbors=19, metric="precomputed")
    )
    assert embedding.fit_transform(X).shape == (200, 2)


def test_a_case_is_not_its_own_neighbour_even_among_duplicates():
    ids = NeighborsTransformer(2).fit(np.zeros((5, 1))).kneighbors(return_distance=False)
    assert ids.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]


def test_wrong_columns_are_named_and_change_nothing():
    X, y = frame(30)
    model = CaseClassifier(ignore=["grade"]).fit(X, y)
    assert (model.predict(X.drop(columns="grade")) == y).all()
    for call, message in [
        (lambda: model.predict(X.rename(columns={"size": "sise"})), "did you mean 'size'"),
        (lambda: model.predict(X.drop(columns="noise")), "lacks the column 'noise'"),
        (lambda: model.partial_fit(X.assign(size=np.inf), ["other"] * 30), "column 'size'"),
        (lambda: model.fit(X[:2], ["a", None]), "y is missing in row 1"),
        (lambda: model.fit(X, y[:5]), "30 rows, but y has 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert (len(model.library_), model.classes_.tolist()) == (30, ["no", "yes"])


def test_a_blank_row_gets_the_commonest_class_or_the_mean():
    rows, queries = [[0.0], [1.0], [9.0]], np.array([[np.nan], [9.0]])
    classifier = CaseClassifier(voting="distance").fit(rows, [7, 7, 8])
    assert classifier.predict(queries).tolist() == [7, 8]
    assert classifier.predict(queries[:1]).tolist() == [7]
    assert classifier.predict_proba(queries).tolist() == [[2 / 3, 1 / 3], [0, 1]]
    assert CaseRegressor(voting="distance").fit(rows, [1, 2, 9]).predict(queries).tolist() == [4, 9]
    assert classifier.kneighbors_graph(queries, 2).toarray().tolist() == [[0, 0, 0], [0, 1, 1]]


@pytest.mark.parametrize("kind", [CaseClassifier, CaseRegressor])
def test_masked_cells_are_missing(kind):
    rows = np.ma.array([[5, 0], [6, 1], [7, 2], [0, 3]], mask=[[0, 0], [0, 0], [0, 0], [1, 0]])
    model = kind(1, tune=False).fit(rows, np.ma.array([1, 0, 3, 4], mask=[0, 1, 0, 0]))
    assert model.library_[1]["target"] is model.library_[3][0] is None
    assert model.predict([[5.8, 0.8]]).tolist() == [1]
    assert model.predict(np.ma.array([[5, 3]], mask=[[1, 0]])).tolist() == [4]
    assert kind is CaseRegressor or model.classes_.tolist() == [1, 3, 4]


@pytest.mark.parametrize("gather", [list, tuple, deque, lambda rows: [[5, 0], *rows[1:]]])
def test_masked_rows_in_a_list_keep_their_masks(gather):
    rows = np.ma.array([[5, 0], [0, 1], [7, 2]], mask=[[0, 0], [1, 0], [0, 0]])
    model = CaseRegressor(1, tune=False).fit(gather(rows), [1, 2, 3])
    assert model.library_[1] == {0: None, 1: 1, "target": 2}
    assert model.predict([np.ma.array([5, 2], mask=[1, 0])]).tolist() == [3]


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize("kind", [CaseClassifier, CaseRegressor])
@pytest.mark.parametrize("shape", [3, (3, 1)])
def test_a_masked_solution_in_a_list_is_refused_as_none_is(kind, shape):
    solutions = list(np.ma.array([1, 0, 3], mask=[0, 1, 0]).reshape(shape))
    with pytest.raises(ValueError, match=r"y (is missing|contains NaN)"):
        kind(1, tune=False).fit([[1], [2], [3]], solutions)


def composite_frame(count=90):
    rng = np.random.default_rng(0)
    y = np.arange(count) % 2
    return pd.DataFrame(
        {
            "v": [(rng.normal(size=6) + 3 * side - 1.5).astype(np.float32) for side in y],
            "at": [(rng.normal() + 9 * side, rng.normal()) for side in y],
            "title": [f"case {n} of kind k{side}" for n, side in enumerate(y)],
        }
    ), y


@pytest.mark.parametrize("kind", [CaseClassifier, CaseRegressor])
def test_vectors_places_and_words_through_a_search_and_a_pickle(kind):
    X, y = composite_frame()
    X.loc[5, ["v", "at"]] = None
    model = make_pipeline(kind(attributes={"at": dacl.Location()}))
    grid = {f"{kind.__name__.lower()}__metric": ["manhattan", "euclidean"]}
    search = pickle.loads(
        pickle.dumps(GridSearchCV(model, grid, cv=3, error_score="raise").fit(X, y))
    )
    assert search.best_score_ > 0.9
    fitted = search.best_estimator_[-1].partial_fit(X[:9], y[:9])
    kinds = [type(each) for each in fitted.library_.attributes.values()]
    assert kinds == [dacl.Vector, dacl.Location, dacl.Words]
    assert fitted.predict(X[7:8]) == fitted.predict(X)[7] == 1


@pytest.mark.parametrize("names", [["v"], ["at"], ["at", "at"], ["v", "at"], ["title", "v"]])
def test_rows_may_hold_vectors_and_places(names):
    X, _ = composite_frame()
    rows = X[names].to_numpy().tolist()
    attributes = {n: dacl.Location() for n, name in enumerate(names) if name == "at"}
    library = dacl.CaseLibrary(rows, attributes=attributes)
    model = NeighborsTransformer(attributes=attributes).fit(rows)
    for asked in (rows, rows[:1], [rows[1], [None] * len(names)]):
        np.testing.assert_equal(model.kneighbors(asked), library.retrieve_many(asked))


def test_a_matrix_as_one_column_ranks_by_the_cosine():
    X, y = composite_frame()
    matrix = np.stack(X["v"])
    distances, ids = CaseClassifier(5).fit({"v": matrix[9:]}, y[9:]).kneighbors({"v": matrix[:9]})
    expected = KNeighborsClassifier(metric="cosine").fit(matrix[9:], y[9:]).kneighbors(matrix[:9])
    assert ids.tolist() == expected[1].tolist()
    assert 2 * distances == pytest.approx(expected[0], abs=1e-6)


def test_weights_count_in_votes_and_in_the_answer_to_a_blank_row():
    rows, queries = [[0.0], [1.0], [9.0]], [[0.5], [None]]
    model = CaseRegressor(2, voting="uniform").fit(rows, [0, 4, 8], sample_weight=[3, 1, 4])
    assert model.predict(queries).tolist() == [1, 4.5]
    voter = CaseClassifier(2, voting="uniform", class_weight={"b": 3})
    voter.fit(rows, list("aba"), sample_weight=[1, 1, 4])
    assert voter.predict_proba(queries) == pytest.approx(np.array([[2, 6], [5, 3]]) / 8)
    voter.set_params(n_neighbors=3, class_weight="balanced").fit(rows, list("aba"))
    assert voter.predict_proba(queries) == pytest.approx(np.full((2, 2), 0.5))


@pytest.mark.parametrize("kind", [CaseClassifier, CaseRegressor])
def test_a_row_of_weight_zero_is_left_out_and_the_others_keep_their_numbers(kind):
    X, y = frame(120)
    y, weights = (y == "yes").astype(int), np.arange(120) % 3 * (np.arange(120) < 118)
    X.loc[0, "size"], kept = 3.0, np.flatnonzero(weights)
    model = kind().fit(X, y, sample_weight=weights)
    without = kind().fit(X.iloc[kept], y[kept], sample_weight=weights[kept])
    assert model.predict(X) == pytest.approx(without.predict(X))
    assert (model.kneighbors(X)[1] == kept[without.kneighbors(X)[1]]).all()
    graph = model.kneighbors_graph()
    assert graph.shape == (120, 120)
    assert np.flatnonzero(graph.sum(axis=1)).tolist() == kept.tolist()
    model.partial_fit(X[:3], y[:3], sample_weight=[0, 2, 0]).partial_fit(X[:1], y[:1])
    assert model.library_.ids[-3:].tolist() == [116, 121, 123]


def test_weights_and_groups_may_first_come_in_a_later_batch():
    model = CaseRegressor(2, tune=False, voting="uniform", ignore="note")
    model.fit({"groups": [0, 9], "note": ["a", "b"]}, [0, 50])
    model.partial_fit({"groups": [1]}, [4], sample_weight=[3])
    model.partial_fit({"groups": [8]}, [60], groups=["ann"])
    assert model.predict({"groups": [0, 9]}).tolist() == [3, 55]


def test_bad_weights_and_groups_are_named_and_change_nothing():
    X, y = frame(30)
    model = CaseClassifier().fit(X, y)
    library = model.library_
    for given, message in [
        ({"sample_weight": [1] * 29 + [-1]}, "is -1.0 in row 29"),
        ({"sample_weight": [np.nan] * 30}, "is nan in row 0"),
        ({"sample_weight": [1, 2]}, r"shape \(2,\)"),
        ({"groups": [1, 2]}, "30 rows, but groups has 2"),
    ]:
        for verb in (model.fit, model.partial_fit):
            with pytest.raises(ValueError, match=message):
                verb(X, y, **given)
    with pytest.raises(ValueError, match="did you mean 'yes'"):
        model.set_params(class_weight={"yess": 2}).fit(X, y)
    assert model.library_ is library
    assert len(library) == 30


def test_groups_keep_tuning_from_recognising_people():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(60), 5)
    X = rng.random((60, 2))[people]
    y = rng.normal(size=60)[people] + rng.normal(0, 0.01, 300)
    leaky, apart = CaseRegressor().fit(X, y), CaseRegressor().fit(X, y, groups=people)
    assert leaky.tuning_.after < 0.2 < 0.6 < apart.tuning_.after
    assert apart.n_features_in_ == len(apart.library_.attributes) == 2


def test_rules_and_intervals():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (1500, 1))
    y = 10 * X[:, 0] + rng.normal(size=1500)
    model = CaseRegressor(adaptation={0: 10}).fit(X[:500], y[:500])
    assert model.predict([[150]]) == pytest.approx(1500, abs=2)
    low, high = model.predict_interval(X[500:], 0.8).T
    assert 0.75 < np.mean((low <= y[500:]) & (y[500:] <= high)) < 0.85
    assert model.predict_interval([[None]]).tolist() == [[-np.inf, np.inf]]
