"""Votes, rules, intervals and honest evaluation on the command line."""

import csv
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

import dacl

MODEL = """
target = "price"
voting = { power = 1, offset = 0.25 }
case_weight = "Trust"
ignore = ["owner"]

[adaptation]
Area = { proportion = 0.8 }
rooms = { worths = { 1 = 0, 2 = 50, 3 = 80 } }
lift = { worths = { true = 30, false = 0 } }
floor = 5
sold = { amount = 0.01, per = { days = 30 }, relative = true }
"""
RULES = {
    "area": dacl.Proportion(0.8),
    "rooms": {1: 0, 2: 50, 3: 80},
    "lift": {True: 30, False: 0},
    "floor": dacl.PerUnit(5),
    "sold": dacl.PerUnit(0.01, timedelta(days=30), relative=True),
}
QUERY = {"area": 80, "rooms": 3, "lift": True}


@pytest.fixture
def flats(sh):
    """The library that MODEL makes of flats.csv, which is saved as flats.dacl."""
    rng = np.random.default_rng(0)
    area = rng.integers(30, 150, 60)
    table = {"area": area, "rooms": rng.integers(1, 4, 60), "lift": rng.random(60) < 0.5}
    table |= {"floor": rng.integers(9, size=60), "owner": np.arange(60) // 4}
    table |= {"sold": np.datetime64("2024-01-01") + np.arange(60), "trust": 1 + np.arange(60) % 3}
    dacl.CaseLibrary(table | {"price": 10 * area + rng.integers(99, size=60)}).save("raw.dacl")
    Path("model.toml").write_text(MODEL)
    sh("export raw.dacl flats.csv")
    sh("build flats.csv --model model.toml")
    return dacl.load("flats.dacl")


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def test_rules_survive_every_command_that_writes_a_library(sh, flats):
    sh("tune flats.dacl")
    sh("alter flats.dacl --metric euclidean")
    sh("learn flats.dacl flats.csv")
    sh("prune flats.dacl --tolerance 50 --output small.dacl")
    for library in (flats, dacl.load("small.dacl")):
        assert library.adaptation == RULES
        assert (library.voting, library.options["case_weight"]) == (dacl.Voting(1, 0.25), "trust")
    shown = sh.json("info small.dacl")["adaptation"]
    assert (shown["area"], shown["sold"]["per"]) == ({"proportion": 0.8}, {"seconds": 30 * 86400})


def test_one_prediction_shows_its_interval_and_grid(sh, flats):
    line, expected = "predict flats.dacl area=80 rooms=3 lift=true", flats.reuse(QUERY)
    found = sh.json(f"{line} --coverage 0.8")
    assert (found["prediction"], *found["interval"]) == (expected.value, *expected.interval(0.8))
    assert found["adjustments"] == expected.adjustments.as_dict()["adjustments"]
    text = sh(line)
    assert f"90% interval: {expected.interval()[0]:.2f}"[:-1] in text
    assert all(word in text for word in ("solution", "area", "adjusted"))
    assert "too few cases" in sh("predict cars.dacl make=ford")
    sh(f"{line} --coverage 90", status=1)
    assert "such as 0.9" in sh.err


def test_a_table_gains_intervals_and_adjustments_that_add_up(sh, flats):
    Path("wanted.csv").write_text("area,rooms,lift,low\n80,3,true,a\n,,,b\n")
    assert list(rows_of(sh("predict flats.dacl wanted.csv"))[0])[-2:] == ["low", "prediction"]
    first, blank = sh.json("predict flats.dacl wanted.csv --coverage 0.8 --explain")
    assert (first["low_"], first["high"]) == pytest.approx(flats.reuse(QUERY).interval(0.8))
    parts = [first[name] for name in first if name.startswith(("unadj", "adjust", "premium"))]
    assert sum(parts) == pytest.approx(first["prediction"])
    assert first["adjustment: area"] != 0
    assert set(blank.values()) == {None, "b"}


def test_classes_may_be_balanced_and_have_no_interval(sh):
    line = "predict cars.csv -t make --voting uniform used=true"
    assert sh.json(line)["probabilities"]["ford"] == 0.5
    balanced = sh.json(f"{line} --class-weight balanced")
    assert balanced["probabilities"]["ford"] == pytest.approx(1 / 3)
    rows = sh.json("predict cars.csv -t make --voting uniform --from cars.csv --explain")
    assert {(row["prediction"], row["vote"], row["probability"]) for row in rows} == {
        ("ford", 0.5, 0.5)
    }
    sh(f"{line} --coverage 0.9", status=1)
    assert "no interval" in sh.err


@pytest.mark.parametrize("verb", ["evaluate", "tune"])
@pytest.mark.parametrize(("option", "column"), [("groups", "owner"), ("time", "sold")])
def test_cases_are_kept_apart_and_their_predictions_written(sh, flats, verb, option, column):
    expected = getattr(flats, verb)(**{option: column})
    line = f"{verb} flats.dacl --{option} {column.title()} --predictions held.csv"
    assert sh.json(line)["scores"] == pytest.approx(expected.scores)
    written = [float(row["prediction"]) for row in rows_of(Path("held.csv").read_text())]
    assert written == pytest.approx(expected.predictions.values)
    sh(line, status=1)
    assert "--force" in sh.err


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("adaptation = true", "must be false, or a table"),
        ("adaptation.make = 3", "'make' has no units"),
        ("adaptation.mkae = { worths = { kia = 1 } }", "did you mean 'make'"),
        ("adaptation.make = { kia = 1 }", "the rule for 'make': give a number"),
        ("adaptation.sold = { amount = 1, pre = 2 }", "'pre'"),
        ("adaptation.sold = { amount = 1, relative = 'no' }", "true or false"),
        ("voting = { powr = 1 }", "did you mean 'power'"),
        ("class_weight = 'even'", "balanced"),
    ],
)
def test_a_bad_model_is_refused(sh, model, message):
    Path("model.toml").write_text(model)
    sh("build cars.csv -t price --model model.toml -o new.dacl", status=1)
    assert message in sh.err
    assert not Path("new.dacl").exists()
