"""Effects and intervals stay true as solutions change, time passes, or options are handed on."""

import pickle

import numpy as np
import pandas as pd
import pytest

import dacl


def priced(count, seed, width=6, noise=0.3):
    points = np.random.default_rng(seed).normal(size=(count, width + 1))
    y = 20 + points[:, :width].sum(axis=1) + noise * points[:, width]
    return pd.DataFrame(points[:, :width]).assign(y=y)


def trending(slope, count=1200):
    rng = np.random.default_rng(0)
    day, size = np.arange(count), rng.random(count)
    y = slope * day + 5 * size + rng.normal(0, 0.3, count)
    return pd.DataFrame({"day": day, "size": size, "y": y})


def error(library, table):
    return np.abs(library.predict_many(table) - table["y"]).mean()


def coverage(library, table):
    low, high = library.predict_interval_many(table)
    return np.mean((low <= table["y"]) & (table["y"] <= high))


@pytest.mark.parametrize(("factor", "shift"), [(0.01, 0), (100, 0), (1.5, 0), (-1, 0), (1, 273)])
@pytest.mark.parametrize("replaces", [False, True])
def test_effects_follow_the_unit_of_the_solutions(make, factor, shift, replaces):
    table, unseen = priced(300, 0), priced(500, 1)
    library = make(table, target="y")
    assert library.tune().adapted
    before = error(library, unseen)
    for each in (table, unseen):
        each["y"] = factor * each["y"] + shift
    if replaces:
        library.retain_many(table)
        library.forget(range(300))
    else:
        for case, y in enumerate(table["y"]):
            library.revise(case, {"y": y})
    assert error(library, unseen) < 1.25 * abs(factor) * before
    assert 0.83 < coverage(library, unseen) < 0.97
    assert pickle.loads(pickle.dumps(library)).adaptation == library.adaptation


@pytest.mark.parametrize("classes", [False, True])
def test_effects_do_no_harm_once_the_solutions_follow_another_rule(classes):
    table, unseen = priced(400, 0), priced(500, 1)
    library = dacl.CaseLibrary(table.assign(y=table.y > 20) if classes else table, target="y")
    assert library.tune().adapted
    for each in (table, unseen):
        each["y"] = each[0] > each[1] if classes else each[0] - each[1]
    for case, y in enumerate(table["y"].tolist()):
        library.revise(case, {"y": y})
    unseen["y"] = unseen["y"].astype(float)
    followed, library.adaptation = error(library, unseen), False
    assert followed < 1.1 * error(library, unseen)


def test_more_cases_of_the_same_kind_leave_the_effects_alone():
    library = dacl.CaseLibrary(priced(300, 0), target="y")
    library.tune()
    effects = library.adaptation
    for case in priced(600, 1).to_dict("records"):
        library.retain(case)
    assert library.adaptation is effects


def test_a_trend_that_goes_on_does_not_inflate_the_other_effects():
    table = trending(0.02, 2400)
    library = dacl.CaseLibrary(table[:600], target="y")
    library.tune(time="day")
    amounts = library.adaptation.effects
    library.retain_many(table[600:])
    assert library.adaptation.effects == amounts


def test_effects_that_are_given_back_do_not_flatter():
    table, unseen = priced(31, 0, width=20), priced(1000, 1, width=20)
    tuned = dacl.CaseLibrary(table, target="y")
    assert tuned.tune().adapted
    given = dacl.CaseLibrary(table[::-1], **tuned.options)
    truth = error(given, unseen)
    report = given.tune()
    assert min(given.evaluate().score, report.before, report.after) > 0.7 * truth
    assert given.adaptation == tuned.adaptation
    # On other cases they are scored as they are, and not as those cases would have them.
    assert dacl.CaseLibrary(unseen, **tuned.options).evaluate().score > 0.6 * truth


@pytest.mark.parametrize("options", [{}, {"ignore": ["day"]}, {"adaptation": False}])
def test_intervals_widen_with_the_time_ahead(options):
    table = trending(0.01)
    tuned = dacl.CaseLibrary(table[:600], target="y", **options)
    tuned.tune(time="day")
    for library in (tuned, dacl.CaseLibrary(table[:600], **tuned.options)):
        assert coverage(library, table[1000:]) > 0.85
        low, high = library.predict_interval_many({"day": [600, 900, 5000], "size": [0.5] * 3})
        assert (np.diff(high - low) > 0).all()
        assert library.reuse({"day": 900, "size": 0.5}).interval() == pytest.approx(
            (low[1], high[1])
        )
    tuned.retain_many(table[600:900])
    now = tuned.reuse({"day": 900, "size": 0.5}).interval()
    assert now[1] - now[0] < high[1] - low[1]


def test_intervals_do_not_widen_where_time_changes_nothing():
    table = trending(0)
    library = dacl.CaseLibrary(table[:600], target="y")
    library.tune(time="day")
    assert 0.85 < coverage(library, table[900:]) < 0.96


def test_options_carry_the_groups_without_any_effects():
    people = priced(1100, 0, width=2, noise=1)
    table = people[:100].rename_axis("person").reset_index().loc[np.repeat(range(100), 5)]
    table["y"] += np.random.default_rng(0).normal(0, 0.05, 500)
    tuned = dacl.CaseLibrary(table, target="y", ignore=["person"], adaptation=False)
    tuned.tune(groups="person")
    assert coverage(dacl.CaseLibrary(table, **tuned.options), people[100:]) > 0.8


def test_a_file_keeps_the_time_and_the_followed_effects(tmp_path):
    table = trending(0.01)
    library = dacl.CaseLibrary(table[:600], target="y")
    library.tune(time="day")
    for case, y in enumerate(table["y"][:600]):
        library.revise(case, {"y": y / 100})
    library.save(tmp_path / "days.dacl")
    loaded = dacl.load(tmp_path / "days.dacl")
    assert (loaded.adaptation, loaded.voting.time) == (library.adaptation, "day")
    np.testing.assert_equal(*(each.predict_interval_many(table) for each in (loaded, library)))


def test_the_tree_is_split_to_suit_the_learned_weights():
    points = pd.DataFrame(np.random.default_rng(0).random((3000, 8)))
    library = dacl.CaseLibrary(points.assign(y=points[0] > 0.5), target="y", leaf_size=16)
    untouched = pickle.loads(pickle.dumps(library))
    untouched.set_weights(library.tune().weights)
    work = [
        sum(each.visits(query).cases for query in points[:50].to_dict("records"))
        for each in (library, untouched)
    ]
    assert 2 * work[0] < work[1]
