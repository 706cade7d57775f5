"""The vote, the adaptation and the intervals of every class, against plain versions of them."""

import copy
import json
import pickle
from datetime import date, timedelta

import numpy as np
import pytest
from oracle import probabilities, vote_weights

import dacl

VOTES = [None, "distance", "uniform", dacl.Voting(8, 1, 0.1)]
HOMES = {
    "area": [50, 80, 120, 100],
    "state": ["fair", "good", "good", "poor"],
    "sold": [date(2024, 1, 1), date(2024, 7, 1), date(2023, 1, 1), None],
    "price": [100.0, 200.0, 300.0, 180.0],
}
ASKED = {"area": 100, "state": "good", "sold": date(2025, 1, 1)}


def houses(count, seed=0, noise=5.0):
    rng = np.random.default_rng(seed)
    area, age = rng.uniform(40, 200, count), rng.uniform(0, 60, count)
    town = rng.choice(list("abcd"), count)
    price = 100 + 2 * area - age + 40 * (town == "a") + rng.normal(0, noise, count)
    return {"area": area, "age": age, "town": town, "x": rng.random(count), "price": price}


def labelled(count, seed=0):
    table = houses(count, seed)
    return table | {"price": np.array(list("lmh"))[np.digitize(table["price"], [280, 380])]}


def rows_of(table, count):
    return [
        {name: table[name][i].item() for name in table if name != "price"} for i in range(count)
    ]


@pytest.mark.parametrize("voting", VOTES)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_vote_equals_its_definition(make, voting, weighted):
    rng = np.random.default_rng(0)
    table = {"x": rng.integers(30, size=80), "w": rng.uniform(0.5, 4, 80)}
    options = {"voting": voting} | ({"case_weight": "w"} if weighted else {"ignore": ["w"]})
    labels = rng.choice(list("abc"), 80, p=[0.6, 0.3, 0.1]).tolist()
    classes = make(table | {"y": labels}, target="y", **options)
    numbers = make(table | {"y": rng.random(80)}, target="y", **options)
    classes.forget(range(10))
    classes.revise(11, {"y": "d"})
    stored = [case["y"] for _, case in classes.items()]
    for x in (0, 7, 12.3, 50):
        for library in (classes, numbers):
            value, chances, matches = found = library.reuse({"x": x}, 7)
            own = np.array([case["w"] for case in matches.cases]) if weighted else 1.0
            solutions = [case["y"] for case in matches.cases]
            weights = vote_weights(matches.distances, library.voting, own)
            assert found.weights == pytest.approx(weights)
            if library is numbers:
                assert value == pytest.approx(weights @ solutions)
                continue
            assert chances == pytest.approx(
                probabilities(matches.distances, solutions, stored, library.voting, own)
            )
            assert value == next(iter(chances)) == library.predict({"x": x}, 7)
            assert library.predict_proba_many({"x": [x]}, 7)[0] == pytest.approx(
                [chances.get(label, 0) for label in library.classes]
            )


def test_a_duplicate_counts_most_but_does_not_silence_the_rest(make):
    library = make(
        {"x": [0, *np.linspace(0.01, 0.02, 59), 9], "y": ["odd"] + ["usual"] * 60}, target="y"
    )
    found = library.reuse({"x": 0}, 60)
    assert (found.value, found.weights.argmax()) == ("usual", 0)
    assert library.reuse({"x": 0}, 5).weights[0] > 0.5
    assert 0.5 < library.predict_proba({"x": 0}, 1)["odd"] < 0.6


@pytest.mark.parametrize("voting", VOTES)
def test_no_probability_is_above_one(make, voting):
    stored, asked = np.random.default_rng(0).random((2, 200))
    library = make({"x": stored, "y": ["a"] * 200}, target="y", voting=voting)
    assert library.predict_proba_many({"x": asked}, 9).max() <= 1
    assert max(library.reuse({"x": x}, 9).adjustments[0].vote for x in asked) <= 1


def test_a_class_that_a_filter_rules_out_has_no_chance(make):
    library = make({"x": range(6), "y": list("aabbcc")}, target="y")
    for condition in (["b", "c"], {"not": ["a"]}):
        chances = library.predict_proba({"x": 0}, 4, where={"y": condition})
        assert (set(chances), sum(chances.values())) == ({"b", "c"}, pytest.approx(1))


def test_balanced_classes_are_those_of_equal_frequencies(make):
    table = {"x": [0, 1, 2, 3, 4, 5, 6, 7], "y": list("aabaaaaa")}
    plain = make(table, target="y").predict_proba({"x": 1.2}, 3)
    library = make(table, target="y", class_weight="balanced")
    odds = plain["b"] / plain["a"] * 7
    assert library.predict_proba({"x": 1.2}, 3)["b"] == pytest.approx(odds / (1 + odds))
    assert library.predict({"x": 1.2}, 3) == library.predict_many({"x": [1.2]}, 3)[0] == "b"


def test_own_rules_apply_in_turn_and_add_up(make):
    rules = {
        "state": {"poor": -30, "fair": 0, "good": 25},
        "area": dacl.Proportion(0.5),
        "sold": dacl.PerUnit(0.1, per=timedelta(days=366), relative=True),
    }
    library = make(HOMES, target="price", adaptation=rules)
    found = library.reuse(ASKED, 4)
    for line, case in zip(found.adjustments, found.matches.cases, strict=True):
        expected = (case["price"] + 25 - rules["state"][case["state"]]) * (
            100 / case["area"]
        ) ** 0.5
        if case["sold"]:
            expected *= 1.1 ** ((ASKED["sold"] - case["sold"]).days / 366)
        assert line.adjusted == pytest.approx(expected)
        assert line.solution + sum(line.by_attribute.values()) == pytest.approx(expected)
    assert found.value == pytest.approx(
        sum(each.weight * each.adjusted for each in found.adjustments)
    )
    assert library.predict_many([ASKED] * 3, 4, workers=2) == pytest.approx([found.value] * 3)
    assert list(library.reuse({"area": 90}, 2).adjustments[0].by_attribute) == ["area"]


def test_a_function_is_a_rule_and_is_asked_for_again_by_a_file(make, tmp_path):
    def bigger(asked, own, solution):
        return 0.01 * solution * (asked - own)

    library = make(HOMES, target="price", adaptation={"area": bigger})
    assert library.predict({"area": 55}, 1) == library.predict_many({"area": [55]}, 1)[0] == 105
    assert library.evaluate(k=1).cases == 4
    library.save(tmp_path / "homes")
    with pytest.raises(TypeError, match="adaptation="):
        dacl.load(tmp_path / "homes")
    assert (
        dacl.load(tmp_path / "homes", adaptation={"area": bigger}).predict({"area": 55}, 1) == 105
    )
    for answer, error in (("more", TypeError), (np.nan, ValueError)):
        library.adaptation = {"area": lambda *_, answer=answer: answer}
        with pytest.raises(error, match="rule for 'area'"):
            library.predict_many({"area": [55]}, 1)


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("adaptation", {"arae": 3}, "did you mean 'area'"),
        ("adaptation", {"price": 3}, "not compared"),
        ("adaptation", {"state": 3}, "no units"),
        ("adaptation", {"sold": 3}, "per= as a timedelta"),
        ("adaptation", {"sold": dacl.Proportion()}, "no proportion"),
        ("adaptation", {"area": "3"}, "must be an amount"),
        ("adaptation", {"area": np.inf}, "finite"),
        ("adaptation", True, "dict of rules"),
        ("voting", "distanse", "did you mean 'distance'"),
        ("class_weight", "balanced", "needs classes"),
    ],
)
def test_bad_settings_are_refused_and_change_nothing(make, name, given, message):
    library = make(HOMES, target="price", adaptation={"area": 2})
    before = library.predict(ASKED, 3), library.options
    with pytest.raises((ValueError, TypeError), match=message):
        setattr(library, name, given)
    assert (library.predict(ASKED, 3), library.options) == before


def test_a_case_weight_must_be_above_zero(make):
    library = make({"x": [1, 2], "w": [1, None], "y": [1.0, 3.0]}, target="y", case_weight="w")
    for change in (
        lambda: library.retain({"x": 1, "w": 0, "y": 1.0}),
        lambda: library.retain_many({"x": np.ones(2), "w": np.array([1, -1.0]), "y": np.ones(2)}),
        lambda: library.revise(0, {"w": "heavy"}),
    ):
        with pytest.raises(ValueError, match="column 'w'"):
            change()
    assert pickle.loads(pickle.dumps(library)).predict({"x": 1.5}, 2) == 2


def worth(effect, value, outputs=1):
    """An effect at a value, straight from its table."""
    amounts = np.reshape(effect.amounts, (-1, outputs))
    if effect.knots:
        return np.array([np.interp(value, effect.knots, column[:-1]) for column in amounts.T])
    return amounts[effect.levels.index(value) if value in effect.levels else -2]


def test_learned_effects_on_numbers_equal_their_definition(make):
    library, unseen = make(houses(600), target="price"), houses(500, seed=1)
    before = np.abs(library.predict_many(unseen) - unseen["price"]).mean()
    assert library.tune().adapted
    assert np.abs(library.predict_many(unseen) - unseen["price"]).mean() < min(5, before / 2)
    model = library.adaptation
    for query in [*rows_of(unseen, 5), {"area": 1e9, "town": "new"}]:
        found = library.reuse(query, 6)
        for line, case in zip(found.adjustments, found.matches.cases, strict=True):
            own = {e.attribute: worth(e, case[e.attribute])[0] for e in model.effects}
            asked = {
                e.attribute: worth(e, query[e.attribute])[0]
                for e in model.effects
                if e.attribute in query
            }
            assert line.by_attribute == pytest.approx(
                {n: asked[n] - own[n] for n in asked}, abs=1e-9
            )
            assert (
                0
                <= -line.premium / (case["price"] - model.baseline[0] - sum(own.values()))
                <= 1 - model.trust + 1e-9
            )
        assert found.value == pytest.approx(
            sum(each.weight * each.adjusted for each in found.adjustments)
        )
        assert found.value == library.predict(query, 6) == library.predict_many([query], 6)[0]
        assert 100 < found.value < 600


def test_learned_effects_on_classes_equal_their_definition(make):
    library = make(labelled(900), target="price")
    report = library.tune()
    assert report.adapted
    assert report.scores["log loss"] < 0.6 * report.previous_scores["log loss"]
    model, plain = library.adaptation, copy.deepcopy(library)
    plain.adaptation = False
    for query in rows_of(labelled(8, seed=1), 8):
        vote = plain.predict_proba(query, library.k)
        scores = np.add(model.baseline, sum(worth(e, query[e.attribute], 3) for e in model.effects))
        odds = np.exp(scores + model.trust * np.log([vote[label] for label in model.classes]))
        found = library.reuse(query, library.k)
        assert [found.probabilities[label] for label in model.classes] == pytest.approx(
            odds / odds.sum(), abs=1e-9
        )
        assert [line.solution for line in found.adjustments] == list(found.probabilities)
        assert (
            found.value
            == found.adjustments[0].solution
            == library.predict_many([query], library.k)[0]
        )
    # A query that leaves out all that matters is left to the vote.
    assert library.predict_proba({"x": 0.5}, 30) == pytest.approx(
        plain.predict_proba({"x": 0.5}, 30), abs=0.05
    )


def test_effects_that_cancel_do_so_in_a_query_that_leaves_one_out():
    def table(count, seed):
        rng = np.random.default_rng(seed)
        size, shape = rng.normal(size=(2, count))
        parts = {name: size + 0.05 * rng.normal(size=count) for name in "abc"}
        return parts | {"d": size + 0.1 * shape, "y": shape + 0.3 * rng.normal(size=count) > 0}

    library, unseen = dacl.CaseLibrary(table(2000, 0), target="y"), table(1000, 1)
    assert library.tune().adapted
    chances = library.predict_proba_many({name: unseen[name] for name in "abd"})
    assert -np.log(chances[np.arange(1000), unseen["y"].astype(int)]).mean() < 0.45


def test_a_small_prior_gives_no_certainty_to_a_partial_query(make):
    table = {"x": range(8), "z": range(8), "y": list("aaaabbbb")}
    library = make(table, target="y", voting=dacl.Voting(prior=0.01))
    assert library.predict_proba({"x": 0, "z": 0}, 1)["b"] == pytest.approx(0.005 / 1.01)
    for query in ({"x": 0}, {"x": 0, "z": None}):
        assert library.predict_proba(query, 1)["b"] == pytest.approx(0.125 / 1.25)
        assert library.predict_proba_many([query], 1)[0, 1] == pytest.approx(0.125 / 1.25)


def test_retained_cases_count_at_once(make):
    query = {"area": 120.0, "age": 30.0, "town": "b", "x": 0.5}
    numbers, classes = make(houses(600), target="price"), make(labelled(900), target="price")
    for library in (numbers, classes):
        assert library.tune().adapted
    numbers.retain_many([query | {"price": 500.0}] * numbers.k)
    assert numbers.predict(query, numbers.k) == pytest.approx(500, abs=10)
    for label in ("h", "new"):
        ids = classes.retain_many([query | {"price": label}] * classes.k)
        assert classes.predict(query, classes.k) == label
        classes.forget(ids)


def test_effects_follow_their_categories_when_codes_are_reused(make):
    table = houses(600)
    library = make(table, target="price")
    library.tune()
    query = {"area": 120.0, "age": 30.0, "town": "a", "x": 0.5}
    library.forget(np.flatnonzero(table["town"] == "a"))
    library.retain(query | {"town": "z", "price": 310.0})
    library.retain(query | {"area": 40.0, "price": 190.0})
    assert library.predict(query, 20) == pytest.approx(350, abs=12)
    assert library.predict(query | {"town": "z"}, 20) < 330
    assert pickle.loads(pickle.dumps(library)).predict(query, 20) == pytest.approx(
        library.predict(query, 20)
    )


def test_a_category_that_neighbours_always_share_is_still_adjusted_for(make):
    rng = np.random.default_rng(0)
    area, kind = rng.uniform(30, 200, 400), rng.choice(["flat", "house"], 400)
    price = 10 * area + 300 * (kind == "house") + rng.normal(0, 40, 400)
    library = make({"area": area, "kind": kind, "x": rng.random(400), "y": price}, target="y")
    library.tune()
    found = library.predict({"area": 90, "kind": "house"}, 20, where={"kind": "flat"})
    assert found == pytest.approx(1200, abs=70)


def test_a_library_that_starts_empty_keeps_to_its_settings(make):
    library = make(target="y", class_weight="balanced")
    with pytest.raises(ValueError, match="is averaged"):
        library.retain({"x": 1, "y": 3})
    assert (len(library), library.task) == (0, None)
    empty = dacl.CaseLibrary(target="y", adaptation={"x": 2})
    assert np.isnan(empty.predict_interval_many({"x": [1]})).all()
    empty.retain({"x": 1, "y": 3})
    assert empty.reuse({"x": 2}, 10**12).as_dict()["value"] == 5


def test_what_the_user_gave_is_not_tuned(make):
    library = make(houses(300), target="price", voting="uniform", adaptation=False)
    assert (library.tune().adapted, library.voting, library.adaptation) == (
        False,
        dacl.Voting(0, 0, 0),
        False,
    )
    library.adaptation = {"area": 2, "age": -1}
    report = library.tune()
    assert (report.adapted, list(library.adaptation)) == (False, ["area", "age"])
    assert report.after < 6


def test_one_wild_solution_does_not_spoil_the_effects():
    table, unseen = houses(1000), houses(500, seed=1)
    table["price"][17] = 1e9
    library = dacl.CaseLibrary(table, target="price")
    before = np.median(np.abs(library.predict_many(unseen) - unseen["price"]))
    library.tune(k=5)
    assert np.median(np.abs(library.predict_many(unseen) - unseen["price"])) < 0.7 * before


def test_an_estimate_is_not_negative_where_no_solution_was():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 3000))
    kept = a + b > 0.7
    library = dacl.CaseLibrary({"a": a[kept], "b": b[kept], "y": (a + b - 0.7)[kept]}, target="y")
    library.tune()
    found = library.reuse({"a": 0, "b": 0})
    assert found.value == found.interval()[0] == 0
    assert sum(each.weight * each.adjusted for each in found.adjustments) == pytest.approx(
        0, abs=1e-9
    )


def uneven(count, seed):
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, count))
    return {"x": x, "z": z, "y": 5 * z + rng.normal(size=count) * (0.1 + z)}


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize("k", [None, 3])
def test_intervals_cover_and_are_wider_where_the_noise_is(make, tuned, k):
    library, unseen = make(uneven(4000, 0), target="y"), uneven(4000, 1)
    if tuned:
        library.tune()
    for coverage in (0.5, 0.9):
        low, high = library.predict_interval_many(unseen, coverage, k)
        assert np.mean((low <= unseen["y"]) & (unseen["y"] <= high)) == pytest.approx(
            coverage, abs=0.04
        )
    assert (high - low)[unseen["z"] > 0.8].mean() > 1.5 * (high - low)[unseen["z"] < 0.2].mean()
    found = library.reuse({"x": unseen["x"][0], "z": unseen["z"][0]}, k)
    assert found.interval(0.9) == pytest.approx((low[0], high[0]))
    assert np.ptp(library.reuse({"x": 0.5, "z": 30}, k).interval()) > 3 * (high - low).mean()


def test_intervals_cover_for_queries_that_leave_attributes_out(make):
    library, unseen = make(houses(3000), target="price"), houses(3000, seed=1)
    library.tune()
    low, high = library.predict_interval_many({"age": unseen["age"]})
    assert np.mean((low <= unseen["price"]) & (unseen["price"] <= high)) == pytest.approx(
        0.9, abs=0.04
    )
    assert library.reuse({"age": unseen["age"][0]}).interval() == pytest.approx((low[0], high[0]))


def test_a_blank_widens_an_interval_as_leaving_it_out_does(make):
    library, unseen = make(houses(500), target="price", k=2), houses(60, seed=1)
    rows = [row | {("area", "age", "x")[i % 3]: None} for i, row in enumerate(rows_of(unseen, 60))]
    rows[:2] = rows_of(unseen, 1)[0], dict.fromkeys(rows[0])
    ends = np.transpose(library.predict_interval_many(rows))
    assert np.isnan(ends[1]).all()
    for row, found in zip(rows[:1] + rows[2:], np.delete(ends, 1, axis=0), strict=True):
        given = {name: value for name, value in row.items() if value is not None}
        assert library.reuse(row).interval() == library.reuse(given).interval()
        assert library.reuse(row).interval() == pytest.approx(found)


def test_blanks_like_the_stored_ones_need_no_calibration_of_their_own():
    table = houses(400)
    table["age"][::3] = np.nan
    library = dacl.CaseLibrary(table, target="price")
    library.predict_interval_many(table)
    library = pickle.loads(pickle.dumps(library))
    library.reuse(library[0]).interval()
    assert list(library._calibrations.kept) == [(5, ())]


@pytest.mark.parametrize("groups", [None, "site"])
def test_intervals_cover_in_a_library_that_is_given_effects(groups):
    def table(count, seed):
        rng = np.random.default_rng(seed)
        site = np.arange(count) // (5 if groups else 1)
        values, luck = rng.random((count, 20))[site], rng.normal(size=count)[site]
        y = 3 * values[:, :8].sum(axis=1) + luck + 0.1 * rng.normal(size=count)
        return dict(enumerate(values.T)) | {"site": site, "y": y}

    stored, unseen = table(400 if groups else 80, 0), table(3000, 1)
    tuned = dacl.CaseLibrary(stored, target="y", ignore=["site"])
    assert tuned.tune(groups=groups).adapted
    low, high = dacl.CaseLibrary(stored, **tuned.options).predict_interval_many(unseen)
    assert np.mean((low <= unseen["y"]) & (unseen["y"] <= high)) > 0.82


@pytest.mark.parametrize("size", [4, 30, 400])
@pytest.mark.parametrize("shape", ["line", "signs", "one wild"])
def test_the_largest_solutions_overflow_nowhere(size, shape):
    x = np.random.default_rng(0).uniform(-1, 1, size)
    y = {
        "line": x * 1.7e308,
        "signs": np.resize([1.7e308, -1.7e308], size),
        "one wild": np.append(x[1:], 1e308),
    }[shape]
    library = dacl.CaseLibrary({"x": x, "y": y}, target="y")
    with np.errstate(over="raise", invalid="raise"):
        assert not np.isnan(library.tune().gain_error)
        (low, high), values = (
            library.predict_interval_many({"x": x}),
            library.predict_many({"x": x}),
        )
    assert ((low <= values) & (values <= high) & np.isfinite(values)).all()


def test_intervals_follow_a_library_that_changes(make):
    library = make(houses(300, noise=1), target="price", ignore=["x"])
    library.tune()
    library.forget(library.ids)
    library.retain_many(houses(1000, seed=1, noise=40))
    unseen = houses(2000, seed=2, noise=40)
    low, high = library.predict_interval_many(unseen)
    assert 0.86 < np.mean((low <= unseen["price"]) & (unseen["price"] <= high)) < 0.97


@pytest.mark.parametrize("change", [{"drop": ["age"]}, {"attributes": {"age": dacl.Nominal()}}])
def test_intervals_outlive_the_time_that_was_tuned_by(change):
    library = dacl.CaseLibrary(houses(100), target="price")
    library.tune(time="age")
    library.alter(**change)
    assert np.isfinite(library.reuse({"area": 90}).interval()).all()


def test_where_there_is_no_interval(make):
    library = make(HOMES, target="price")
    assert library.reuse(ASKED).interval() == (-np.inf, np.inf)
    assert library.reuse(ASKED).as_dict()["interval"] is None
    assert library.reuse(ASKED, where={"area": 1}).interval() is None
    assert np.isnan(library.predict_interval_many([{"area": None}, ASKED])[0]).tolist() == [
        True,
        False,
    ]
    with pytest.raises(ValueError, match="coverage must be between 0 and 1"):
        library.reuse(ASKED).interval(90)
    classes = make(HOMES, target="state")
    for call in (
        classes.reuse({"area": 1}).interval,
        lambda: classes.predict_interval_many([{"area": 1}]),
    ):
        with pytest.raises(ValueError, match="no interval"):
            call()


@pytest.mark.parametrize("table", [houses(400), labelled(900)], ids=["numbers", "classes"])
def test_all_that_was_learned_survives_files_pickles_and_alter(make, table, tmp_path):
    def answers(library):
        return json.dumps(
            [library.reuse(query).as_dict() for query in rows_of(houses(4, seed=1), 4)]
        )

    make(table, target="price").save(tmp_path / "library")
    with dacl.open(tmp_path / "library") as library:
        assert library.tune().adapted
        library.retain(library[0])
        expected = answers(library)
        assert answers(dacl.load(tmp_path / "library")) == expected
    assert answers(pickle.loads(pickle.dumps(library))) == expected
    found = library.reuse({"area": 90})
    assert pickle.loads(pickle.dumps(found)).as_dict() == found.as_dict()
    library = copy.deepcopy(library)
    library.alter(drop=["x"], attributes={"age": dacl.Nominal()})
    assert set(
        library.reuse({"area": 90, "age": 3.0, "town": "a"}).adjustments[0].by_attribute
    ) == {"area", "town"}
