"""What the verbs of every library promise."""

import copy
import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pytest

import dacl

CARS = [
    {"year": 2010, "fuel": "diesel", "miles": 90_000.0, "vin": "A", "grade": "good"},
    {"year": 2014, "fuel": "petrol", "miles": 10_000.0, "vin": "B", "grade": "good"},
    {"year": 2012, "fuel": "diesel", "miles": None, "vin": "C", "grade": "poor"},
    {"year": 2018, "fuel": "electric", "miles": 50_000.0, "vin": "D", "grade": None},
]


@pytest.fixture
def cars(make):
    return make(CARS, target="grade", ignore=["vin"])


def test_distance_is_a_weighted_mean_over_what_is_asked(cars):
    matches = cars.retrieve({"year": 2012, "fuel": "diesel", "miles": None}, weights={"year": 3})
    assert matches.ids.tolist() == [2, 0, 1, 3]
    assert matches.distances.tolist() == [0, 0.75 / 4, 1.75 / 4, 3.25 / 4]
    assert matches.similarities.tolist() == (1 - matches.distances).tolist()
    assert matches.cases == [CARS[i] for i in (2, 0, 1, 3)]
    assert [match.id for match in matches] == [2, 0, 1, 3]
    assert matches[-1].case == CARS[3]


def test_the_target_and_ignored_columns_are_not_compared(cars):
    assert set(cars.attributes) == {"year", "fuel", "miles"}
    assert cars.retrieve(CARS[1] | {"grade": "poor", "vin": "Z"}, 1).distances.tolist() == [0]


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"fuel": "diesel"}, [0, 2]),
        ({"vin": {"B", "D", "unseen"}}, [1, 3]),
        ({"miles": (None, 50_000)}, [1, 3]),
        ({"miles": (None, None)}, [0, 1, 3]),
        ({"year": [2010, 2018], "grade": "good"}, [0]),
        ({"vin": {"first": "A", "last": "D"}.values()}, [0, 3]),
        ({"grade": None}, []),
        ({"year": []}, []),
    ],
)
def test_filters(cars, where, ids):
    assert sorted(cars.retrieve({"year": 2000}, where=where).ids) == ids
    assert cars.retrieve_many([{"year": 2000}] * 2, where=where)[1].shape == (2, len(ids))


def test_a_radius_alone_gives_every_case_within_it(make):
    library = make({"x": list(range(101)), "y": ["a"] * 101}, target="y")
    assert library.retrieve({"x": 0}, radius=0.1).ids.tolist() == list(range(11))
    assert len(library.retrieve({"x": 0}, 3, radius=0.1)) == 3
    assert list(map(len, library.retrieve_many({"x": [0, 50]}, radius=0.1)[1])) == [11, 21]


@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
def test_reasons_add_up(make, metric):
    library = make(CARS, target="grade", ignore=["vin"], metric=metric)
    matches = library.retrieve({"year": 2010, "miles": 90_000}, weights={"miles": 2})
    reasons = matches.explain()
    for match in matches:
        own = [reason for reason in reasons if reason.id == match.id]
        assert sum(reason.share for reason in own) == pytest.approx(1)
        assert sum(reason.contribution for reason in own) == pytest.approx(match.distance)
    (unknown,) = (reason for reason in reasons if (reason.id, reason.attribute) == (2, "miles"))
    assert (unknown.query, unknown.case, unknown.distance, unknown.weight) == (90_000, None, 1, 2)


def test_matches_outlive_changes(cars):
    matches = cars.retrieve({"fuel": "electric"}, 1)
    cars.forget(3)
    cars.retain({"fuel": "steam", "grade": "good"})
    assert matches.cases == [CARS[3]]
    assert matches.explain()[0].case == "electric"


def test_matches_can_be_pickled(make):
    found = make(CARS, target="grade", id="vin").reuse({"year": 2011, "fuel": "diesel"})
    copied = pickle.loads(pickle.dumps(copy.deepcopy(found)))
    assert (repr(copied), len(copied.matches)) == (repr(found), 3)
    assert copied.matches.explain() == found.matches.explain()


def test_votes_are_weighted_by_distance(make):
    library = make(
        {"x": [0, 10, 11, 100], "y": ["near", "far", "far", "other"]}, target="y", voting="distance"
    )
    assert library.predict({"x": 2}, 3) == "near"
    shares = library.predict_proba({"x": 2}, 3)
    assert shares["near"] == pytest.approx((1 / 2) / (1 / 2 + 1 / 8 + 1 / 9))
    assert library.predict_many({"x": [2, 5]}, 3).tolist() == ["near", "far"]
    assert library.classes == ["far", "near", "other"]
    assert library.predict_proba_many({"x": [2]}, 3)[0] == pytest.approx(
        [shares["far"], shares["near"], 0]
    )
    value, probabilities, matches = library.reuse({"x": 2}, 3)
    assert (value, probabilities, matches.ids.tolist()) == ("near", shares, [0, 1, 2])


def test_numbers_are_averaged(make):
    library = make({"x": [0, 4, 8], "y": [10, 20, 99]}, target="y", voting="distance")
    assert library.predict({"x": 1}, 2) == pytest.approx(12.5)
    assert library.predict_many({"x": [1, 4]}, 2).tolist() == pytest.approx([12.5, 20])
    with pytest.raises(ValueError, match="classification"):
        library.predict_proba({"x": 1})
    voting = make({"x": [0, 4, 8], "y": [10, 20, 99]}, target="y", task="classification")
    assert repr(voting.predict({"x": 1}, 2)) == "10"


def test_unsolved_cases_are_retrieved_but_do_not_vote(cars):
    query = {"year": 2018}
    assert cars.retrieve(query, 1).ids.tolist() == [3]
    assert cars.predict(query, 2) == cars.predict(query, 1) == "good"
    assert cars.predict_many([query], 1).tolist() == ["good"]
    cars.revise(3, {"grade": "new"})
    assert cars.predict(query, 2) == "new"
    cars.forget(cars.ids)
    assert cars.predict(query) is None


def test_own_ids(make):
    cars = make(CARS, target="grade", id="vin")
    assert cars.retrieve({"year": 2015}, 2).ids.tolist() == ["B", "C"]
    assert cars.retrieve_many([{"year": 2015}], 2)[1].tolist() == [["B", "C"]]
    assert cars.retain(CARS[0] | {"vin": "E"}) == "E"
    for bad, message in [({"vin": "A"}, "'A' is a duplicate"), ({"vin": None}, "needs an id")]:
        with pytest.raises(ValueError, match=message):
            cars.retain_many([CARS[0] | {"vin": "F"}, CARS[0] | bad])
    with pytest.raises(ValueError, match="cannot change its id"):
        cars.revise("A", {"vin": "Z"})
    cars.forget("A")
    assert list(cars) == ["B", "C", "D", "E"]
    assert "B" in cars
    assert 0 not in cars


def test_cases_come_back_as_given(make):
    zone = dt.timezone(dt.timedelta(hours=2))
    columns = {
        "number": [1, 2.5, np.float32(0.1), Decimal("1.10"), 2**60 + 1, True, np.int64(4)],
        "when": [dt.date(1066, 10, 14), dt.datetime(2020, 1, 2, 3, 4, 5, 6), dt.datetime.max],
        "zoned": [dt.datetime(2020, 1, 1, tzinfo=zone), None],
        "clock": [dt.time(23, 59, 59, 999_999)],
        "lasted": [dt.timedelta(microseconds=-1), np.timedelta64(3, "h")],
        "code": [1, 1.0, True, "1", (1, 2)],
        "tags": [{"a"}, frozenset("a"), ["b", "a", "a"], ()],
        "note": [3, "text", {"any": ["thing"]}, float("inf"), float("nan")],
    }
    cases = [
        {name: values[i] for name, values in columns.items() if i < len(values)} | {"y": "a"}
        for i in range(7)
    ]
    options = {"target": "y", "ignore": ["note"], "attributes": {"code": dacl.Nominal()}}
    library = make(cases, **options)
    for case in cases:
        library.retain(case)
    assert repr([case for _, case in library.items()]) == repr(cases * 2)
    assert repr([library[i] for i in library]) == repr(cases * 2)
    library[2]["tags"].append("changed")
    cases[2]["note"]["any"].clear()
    assert (library[2]["tags"], library[2]["note"]) == (["b", "a", "a"], {"any": ["thing"]})


def test_an_empty_library_learns_its_columns(make):
    library = make(target="y")
    assert len(library.retrieve({"x": 1})) == 0
    assert library.predict({"x": 1}) is None
    library.retain({"size": 1, "late": None, "y": "a"})
    library.retain({"size": 3, "late": "here", "colour": "red", "y": "b"})
    assert library.attributes == {
        "size": dacl.Numeric(),
        "late": dacl.Nominal(),
        "colour": dacl.Nominal(),
    }
    assert library.retrieve({"late": "here", "colour": "red"}).distances.tolist() == [0, 1]
    with pytest.raises(ValueError, match="did you mean 'colour'"):
        library.retain({"size": 2, "color": "red", "y": "a"})
    with pytest.raises(ValueError, match="did you mean 'species'"):
        make(target="species").retain({"size": 2, "speces": "a"})
    with pytest.raises(ValueError, match="'big'"):
        library.retain({"extra": 1, "size": "big", "y": "a"})
    assert "extra" not in library.columns


def test_forget_takes_any_collection(cars):
    cars.forget(case_id for case_id in cars if cars[case_id]["vin"] == "A")
    cars.forget({1: "a", 2: "b"}.keys())
    assert list(cars) == [3]


def test_weights_can_be_set_for_good(cars):
    query = {"year": 2010, "fuel": "petrol"}
    expected = cars.retrieve(query, weights={"fuel": 0.1}).distances.tolist()
    cars.set_weights({"fuel": 0.1})
    assert cars.retrieve(query).distances.tolist() == expected
    assert [a.weight_is_fixed for a in cars.attributes.values()] == [False, True, False]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda c: c.retrieve({"yaer": 1}), ValueError, "did you mean 'year'"),
        (lambda c: c.retrieve({"year": 1}, weights={"mile": 1}), ValueError, "mean 'miles'"),
        (lambda c: c.retrieve({"year": 1}, where={"Fuel": 1}), ValueError, "mean 'fuel'"),
        (lambda c: c.retrieve({"year": 1}, where={"year": (9, 1)}), ValueError, "backwards"),
        (lambda c: c.retrieve({"year": 1}, where={"fuel": ("a", "z")}), ValueError, "no order"),
        (lambda c: c.retrieve({"year": 1}, where={"year": [None, 9]}), ValueError, "the tuple"),
        (lambda c: c.retrieve({"year": 1}, where={"fuel": str.islower}), TypeError, "'fuel'"),
        (lambda c: c.retrieve({"year": 1}, where={"year": (1, 2, 3)}), ValueError, "a range"),
        (lambda c: c.retrieve({"year": 1}, weights={"year": -1}), ValueError, "'year'"),
        (lambda c: c.retrieve({"year": 1}, weights={"year": np.nan}), ValueError, "'year'"),
        (lambda c: c.retrieve({"year": 1}, weights={"year": 0}), ValueError, "all zero"),
        (lambda c: c.retrieve({"year": 1}, weights={"vin": 1}), ValueError, "not compared"),
        (lambda c: c.retrieve({"year": 1}, 0), ValueError, "k must be"),
        (lambda c: c.retrieve({"year": None, "vin": "A"}), ValueError, "asks nothing"),
        (lambda c: c.retrieve({"year": "old"}), ValueError, "'year': 'old' is not a number"),
        (lambda c: c.retrieve({"year": np.inf}), ValueError, "'year': inf is not finite"),
        (lambda c: c.retrieve({"year": 10**400}), ValueError, "not finite"),
        (lambda c: c.retrieve({"year": dt.date(2020, 1, 1)}), ValueError, "not a number"),
        (lambda c: c.retrieve({"fuel": ["a"]}), ValueError, "'fuel'"),
        (lambda c: c.retrieve([1, 2]), ValueError, "3 attributes"),
        (lambda c: c.retrieve(CARS), TypeError, "_many"),
        (lambda c: c.retrieve_many([{"vin": "A"}, {}]), ValueError, "asks nothing"),
        (lambda c: c.retrieve_many({"year": np.array([1, np.inf])}), ValueError, "row 1.*'year'"),
        (lambda c: c.retrieve_many({"year": [1], "miles": []}), ValueError, "'miles' has 0 rows"),
        (lambda c: c.retrieve_many("cars.csv"), TypeError, "read_table"),
        (lambda c: c.retain({"fuel": "new", "year": "x"}), ValueError, "'year'"),
        (lambda c: c.retain({"fuel": "new", "yaer": 1}), ValueError, "did you mean 'year'"),
        (lambda c: c.retain_many([{"fuel": "new"}, {"miles": np.inf}]), ValueError, "row 1.*miles"),
        (lambda c: c.revise(0, {"grade": "new", "year": "x"}), ValueError, "'year'"),
        (lambda c: c.revise(9, {"year": 1}), KeyError, "9"),
        (lambda c: c.forget([0, 9]), KeyError, "9"),
        (lambda c: c[-1], KeyError, "-1"),
        (lambda c: c.set_weights({"year": 0, "fuel": 0, "miles": 0}), ValueError, "all be zero"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(cars, call, error, message):
    with pytest.raises(error, match=message):
        call(cars)
    assert dict(cars.items()) == dict(enumerate(CARS))
    assert (cars.classes, set(cars.weights.values())) == (["good", "poor"], {1})
    assert cars.retain(CARS[0]) == len(CARS)
