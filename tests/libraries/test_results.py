"""Results as JSON, slices of matches, and the differences in reasons."""

import json
import pickle
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from generate import EVERY, draw_case, draw_query
from oracle import kilometres

import dacl
from dacl.results.prediction import Adjustment, Adjustments

LOOP = []
LOOP.append(LOOP)
BERLIN = ZoneInfo("Europe/Berlin")


def through_json(result):
    record = result.as_dict()
    assert json.loads(json.dumps(record, allow_nan=False)) == record
    return record


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (date(2020, 2, 29), "2020-02-29"),
        (datetime(2020, 1, 1, 8, tzinfo=UTC), "2020-01-01T08:00:00+00:00"),
        (time(8, 30), "08:30:00"),
        (timedelta(minutes=-1.5), -90),
        (np.datetime64("2020-01-01T00:00:00.000000001"), "2020-01-01T00:00:00.000000001"),
        (np.timedelta64(1500, "ms"), 1.5),
        (np.timedelta64("NaT"), None),
        (np.array(["2020-01-01", "NaT"], "M8[ns]"), ["2020-01-01T00:00:00.000000000", None]),
        (Decimal("12.50"), "12.50"),
        (Decimal("NaN"), None),
        (Fraction(1, 3), "1/3"),
        (np.float32(0.5), 0.5),
        (np.uint8(7), 7),
        (np.True_, True),
        (np.str_("a"), "a"),
        (np.array(2.5), 2.5),
        (np.array([[1, np.nan], [np.inf, 2]]), [[1, None], ["inf", 2]]),
        (float("nan"), None),
        (-np.inf, "-inf"),
        (2**70, 2**70),
        pytest.param(2**20_000, hex(2**20_000), id="vast"),
        (1j, "1j"),
        ({"b", "a", 3}, [3, "a", "b"]),
        ({1: (date(2020, 1, 1),), "1": None}, {"1_": ["2020-01-01"], "1": None}),
        pytest.param(LOOP, ["..."], id="loop"),
    ],
)
def test_any_value_becomes_json(value, expected):
    library = dacl.CaseLibrary([{"x": 1, "note": value}], ignore=["note"])
    case = {"x": 1, "note": expected}
    match = {"id": 0, "distance": 0, "similarity": 1, "case": case}
    assert through_json(library.retrieve({"x": 1})) == {"matches": [match]}


def test_names_ids_and_classes_need_not_be_text(make):
    day = date(2020, 1, 1)
    table = {0: [day, date(2020, 1, 5)], ("a", 1): [day, date(2021, 1, 1)], "y": [True, False]}
    prediction = make(table, id=("a", 1), target="y").reuse({0: date(2020, 1, 2)}, k=1)
    record = through_json(prediction)
    assert (record["value"], record["probabilities"]["True"]) == (True, 0.75)
    assert record["matches"] == prediction.matches.as_dict()["matches"]
    (reason,) = through_json(prediction.matches.explain())["reasons"]
    assert (reason["id"], reason["difference"]) == ("2020-01-01", -86_400)
    assert record["matches"][0]["case"][reason["attribute"]] == reason["case"] == "2020-01-01"


@pytest.mark.parametrize("name", [0, date(2024, 1, 1)], ids=str)
def test_a_column_is_told_from_the_one_that_is_named_by_its_text(make, name):
    text, key = str(name), f"{name}_"
    cases = [{name: 1, text: 5, "y": 1.5}, {name: 2, "y": 2.5}]
    library = make(cases, target="y", task="regression", adaptation={name: 1})
    both = through_json(library.retrieve({name: 1, text: 5}, k=1).explain())["reasons"]
    assert {reason["attribute"]: reason["case"] for reason in both} == {key: 1, text: 5}
    # The other column is not asked here, and the second case lacks it.
    prediction = library.reuse({name: 1}, k=2)
    record = through_json(prediction)
    assert [match["case"][key] for match in record["matches"]] == [1, 2]
    assert [line["by_attribute"] for line in record["adjustments"]] == [{key: 0}, {key: -1}]
    assert through_json(prediction.adjustments) == {"adjustments": record["adjustments"]}
    reasons = through_json(prediction.matches.explain())["reasons"]
    assert [reason["attribute"] for reason in reasons] == [key, key]
    assert len({column["name"] for column in through_json(library.describe())["columns"]}) == 3


@pytest.mark.parametrize("scale", [1e-300, 1.0, 1e300, 1.7e308])
@pytest.mark.parametrize("lowest", [0, -1])
def test_one_interval_is_that_of_a_batch_to_the_last_bit(scale, lowest):
    rng = np.random.default_rng(0)
    table = {"x": rng.random(60), "y": rng.uniform(lowest, 1, 60) * scale}
    library, queries = dacl.CaseLibrary(table, target="y"), rng.random(300).tolist()
    for coverage in (0.5, 0.9, 0.999):
        lows, highs = library.predict_interval_many({"x": queries}, coverage)
        alone = [library.reuse({"x": x}).interval(coverage) for x in queries]
        assert alone == list(zip(lows.tolist(), highs.tolist(), strict=True))


def test_a_grid_that_overflows_is_still_json():
    grid = Adjustments([Adjustment(0, 1.0, 1e308, {}, 1e308, float("inf"))])
    (line,) = through_json(grid)["adjustments"]
    assert (line["solution"], line["adjusted"]) == (1e308, "inf")


def test_every_measure_gives_json_slices_and_pickles(make):
    rng, names = np.random.default_rng(0), list(EVERY)
    cases = [draw_case(rng, names) for _ in range(20)]
    library = make(cases, target="label", attributes={name: EVERY[name][0] for name in names})
    matches = library.retrieve(draw_query(rng, names), 6)
    records, reasons = through_json(matches)["matches"], through_json(matches.explain())["reasons"]
    for ranks in (slice(2), slice(1, None, 2), slice(None, None, -1), slice(9, None)):
        for some in (matches[ranks], pickle.loads(pickle.dumps(matches[ranks]))[:]):
            assert isinstance(some, dacl.Matches)
            assert (len(some), some.as_dict()["matches"]) == (len(records[ranks]), records[ranks])
            own = [reason for i in some.ids for reason in reasons if reason["id"] == i]
            assert some.explain().as_dict()["reasons"] == own
            assert some.to_columns()["id"] == matches.ids[ranks].tolist()


def test_a_slice_makes_a_frame():
    pytest.importorskip("pandas")
    matches = dacl.CaseLibrary({"sku": list("abc"), "x": [1, 2, 3]}, id="sku").retrieve({"x": 3})
    assert matches[1:].to_frame()["sku"].tolist() == ["b", "a"]


def test_no_matches_are_json_too():
    matches = dacl.CaseLibrary().retrieve({"x": 1})
    assert (matches[:1].as_dict(), matches.explain().as_dict()) == (
        {"matches": []},
        {"reasons": []},
    )


@pytest.mark.parametrize(
    ("measure", "asked", "value", "expected"),
    [
        (dacl.Numeric(), 2012, 2010, -2),
        (dacl.Numeric(), 2**60, 2**60 + 1, 1),
        (dacl.Numeric(), np.uint8(5), np.uint8(3), -2),
        (dacl.Numeric(), Decimal("1.10"), Decimal("1.00"), Decimal("-0.10")),
        (dacl.Numeric(), 0.5, Decimal(2), 1.5),
        (dacl.Threshold(1, free="above"), 1.5, 9, 7.5),
        (dacl.Numeric(), date(2020, 3, 1), date(2020, 2, 28), timedelta(days=-2)),
        (dacl.Numeric(), date(2020, 3, 1), np.datetime64("2020-03-01T06"), timedelta(hours=6)),
        (
            dacl.Numeric(),
            datetime(2020, 3, 29, 1, tzinfo=BERLIN),
            datetime(2020, 3, 29, 4, 0, 0, 7, tzinfo=BERLIN),
            timedelta(hours=2, microseconds=7),
        ),
        (dacl.Numeric(), timedelta(hours=1), timedelta(0), timedelta(hours=-1)),
        (dacl.Cyclic(24), 23, 2, 3),
        (dacl.Cyclic(24), 2, 47.5, -2.5),
        (dacl.Cyclic(24), 18, 6, 12),
        (dacl.Cyclic(timedelta(days=1)), time(0, 30), time(23), timedelta(minutes=-90)),
        (dacl.Cyclic(levels=list("NESW")), "N", "W", -1),
        (dacl.Ordinal([10, 50, 20]), 20, 10, -2),
        (dacl.Location(), (52, 13), (48, 2), pytest.approx(kilometres((52, 13), (48, 2)))),
        (dacl.Numeric(), 1, None, None),
        (dacl.Location(), (52, 13), None, None),
        (dacl.Nominal(), 1, 2, None),
        (dacl.Tags(), {"a"}, {"b"}, None),
        (dacl.Vector(), [1, 0], [0, 1], None),
    ],
)
def test_a_difference_is_the_case_less_the_query(make, measure, asked, value, expected):
    library = make([{"x": value, "y": "a"}], target="y", attributes={"x": measure})
    matches = library.retrieve({"x": asked})
    (reason,) = matches.explain()
    assert reason.difference == expected
    assert isinstance(measure, dacl.Location) or type(reason.difference) is type(expected)


def test_a_negative_duration_prints_with_one_sign():
    library = dacl.CaseLibrary({"at": [datetime(2020, 1, 1, 8)]})
    assert repr(library.retrieve({"at": datetime(2020, 1, 1, 9)}).explain()).endswith(" -1:00:00")


@pytest.mark.parametrize("key", [None, "name"])
def test_a_match_by_its_rank_is_the_one_in_the_list(key):
    matches = dacl.CaseLibrary({"name": list("abc"), "x": [1, 2, 4]}, id=key).retrieve({"x": 2})
    assert repr([matches[rank] for rank in range(-3, 3)]) == repr(2 * list(matches))
    with pytest.raises(IndexError):
        matches[3]


@pytest.mark.filterwarnings("error")
def test_a_float32_weight_is_checked_as_any_other():
    library, query = dacl.CaseLibrary({"a": [1, 2, 3], "b": [3, 1, 2]}), {"a": 1, "b": 1}
    assert library.retrieve(query, 1, weights={"a": np.float32(9)}).ids.tolist() == [0]
    with pytest.raises(ValueError, match="the weight of 'a' must be from 0 to 1e100"):
        library.retrieve(query, weights={"a": np.float32("inf")})
