"""`unknown=` and `relative=` in what wraps a library, against the same measure as a function."""

import numpy as np
import pytest

import dacl


def within_half(asked, value):
    return 1 - min(1, abs(asked - value) / (0.5 * asked))


BUILT_IN = {"m2": dacl.Numeric(span=0.5, relative=True, unknown=0.2)}
SPELLED_OUT = {"m2": dacl.Custom(within_half, unknown=0.2)}
AGE = {"age": dacl.Numeric(unknown=0.4)}


@pytest.fixture
def flats():
    rng = np.random.default_rng(0)
    m2, age = rng.uniform(20, 200, 150), rng.uniform(0, 90, 150)
    kinds = np.where(m2 + rng.normal(0, 20, 150) > 100, "house", "flat").tolist()
    rows = [
        {"m2": None if n % 7 == 3 else m2[n], "age": None if n % 14 == 5 else age[n]}
        for n in range(150)
    ]
    return rows, kinds


@pytest.fixture
def libraries(flats):
    table = [row | {"kind": kind} for row, kind in zip(*flats, strict=True)]
    return [
        dacl.CaseLibrary(table, target="kind", attributes=measures | AGE)
        for measures in (BUILT_IN, SPELLED_OUT)
    ]


@pytest.mark.parametrize("method", ["footprint", "cnn", "renn", "bbnr"])
def test_pruning(libraries, method):
    found, expected = (each.prune(method).ids.tolist() for each in libraries)
    assert found == expected != []


@pytest.mark.parametrize("method", ["neighbours", "direct"])
def test_tuning_keeps_the_measures(libraries, method):
    found, expected = (each.tune(method).weights for each in libraries)
    assert found == pytest.approx(expected, rel=1e-3)
    attributes = libraries[0].attributes
    assert attributes["m2"].relative
    assert (attributes["m2"].unknown, attributes["age"].unknown) == (0.2, 0.4)


def test_a_map_measures_as_the_library_does(libraries, flats):
    pytest.importorskip("matplotlib")
    from dacl.plot.projection import excerpt

    library, query = libraries[0], flats[0][0]
    whole = library.retrieve(query, 150)
    part = excerpt(library, whole.ids[::3]).retrieve(query, 50)
    assert part.distances == pytest.approx(whole.distances[::3], abs=1e-12)


def test_scikit_learn(libraries, flats):
    clone = pytest.importorskip("sklearn.base").clone
    model = clone(dacl.sklearn.CaseClassifier(5, attributes=BUILT_IN | AGE, tune=False)).fit(*flats)
    distances, ids = libraries[1].similar_many(libraries[1].ids)
    assert model.kneighbors()[0] == pytest.approx(distances, abs=1e-12)
    assert model.kneighbors()[1].tolist() == ids.tolist()


def test_river(flats):
    pytest.importorskip("river")
    found, expected = (
        dacl.river.CaseClassifier(attributes=measures | AGE, max_libraries=1, drift=None).clone()
        for measures in (BUILT_IN, SPELLED_OUT)
    )
    for row, kind in zip(*flats, strict=True):
        assert found.predict_proba_one(row) == pytest.approx(expected.predict_proba_one(row))
        found.learn_one(row, kind)
        expected.learn_one(row, kind)


def test_a_catalogue_measures_as_its_library_does(flats):
    from dacl.preferences.catalogue import Catalogue
    from dacl.preferences.space import ChoiceModel

    library = dacl.CaseLibrary(flats[0], attributes=BUILT_IN | AGE)
    catalogue = Catalogue(library)
    items = catalogue.library.ids
    found = catalogue.distances(items, items, ChoiceModel(np.ones(2), 1))
    distances, ids = library.retrieve_many(flats[0], 150)
    assert np.take_along_axis(found, ids, 1) == pytest.approx(distances, abs=1e-12)


def test_an_item_with_no_values_is_not_the_answer_to_every_problem():
    items = [{"x": None}, *({"x": x} for x in range(0, 100, 7))]
    library = dacl.PreferenceLibrary(
        catalogue=items, attributes={"x": dacl.Numeric(unknown=0)}, seed=0
    )
    assert library.start({"p": 1}).best()["x"] is not None
