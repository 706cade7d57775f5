"""Pickles that 0.1.0 wrote still load. Those of libraries hold what the file of their name does."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from subjects import SUBJECTS

import dacl

FOLDER = Path(__file__).parents[1] / "fixtures" / "format1"


def unpickled(name):
    return pickle.loads((FOLDER / "pickles" / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", [*SUBJECTS, "catalogue", "measures"])
def test_a_library_equals_its_file(name):
    library, saved = unpickled(name), dacl.load(FOLDER / f"{name}.dacl")
    subject = SUBJECTS[type(saved).__name__]
    assert type(library) is type(saved)
    np.testing.assert_equal(subject.contents(library), subject.contents(saved))
    if name in SUBJECTS:
        assert subject.answer(library, 1) == subject.answer(saved, 1)


def test_a_fitted_estimator_predicts():
    pytest.importorskip("sklearn")
    assert unpickled("sklearn").predict([{"x": 1}, {"x": 10}]).tolist() == ["low", "high"]


def test_a_river_model_goes_on():
    pytest.importorskip("river")
    model = unpickled("river")
    model.learn_one({"x": 30, "colour": "a"}, "top")
    assert [model.predict_one({"x": x}) for x in (1, 10, 30)] == ["low", "high", "top"]


def test_a_prediction_keeps_its_reasons():
    value, _, matches = unpickled("prediction")
    assert (value, matches.ids.tolist()) == ("low", [2, 0])
    assert [reason.distance for reason in matches.explain()] == [0, 0, 2 / 11, 0]
