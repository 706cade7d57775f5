"""Conditions, ties, undo, shortlists and confidence; and episodes that are saved and resumed."""

import copy
import enum
import itertools
import json
import math
from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from test_preferences_library import (
    BOUNDS,
    ITEMS,
    SEARCHES,
    SPACES,
    error,
    oracle,
    problems,
    trained,
)

import dacl

PROBLEM = problems(1, seed=7)[0]
each_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
each_search = pytest.mark.parametrize("search", SEARCHES)


def answer(episode, count):
    for _ in range(count):
        episode.tell(oracle(PROBLEM)(*episode.ask()))
    return episode


def seen(episode):
    return episode.ask(), episode.shortlist(3), episode.confidence, episode.preferences


def through_json(episode):
    return json.loads(json.dumps(episode.as_dict(), allow_nan=False))


@each_space
@each_search
def test_everything_shown_meets_the_conditions(space, search):
    library, where = trained(6, **space, search=search), {"sugar": {"<": 3}, "acid": (0.5, None)}
    episode = library.start(PROBLEM, where=where)
    where["sugar"]["<"] = 99
    for _ in range(8):
        episode = library.resume(through_json(episode))
        for solution in (*episode.ask(), episode.best(), *episode.shortlist(5)):
            assert solution["sugar"] < 3
            assert solution["acid"] >= 0.5
        answer(episode, 1)
    assert library[episode.finish()].solution["sugar"] < 3


@pytest.mark.parametrize(
    ("space", "where", "message"),
    [
        ("catalogue", {"sugar": {">": 10}}, "no item of the catalogue meets"),
        ("catalogue", {"suger": 1}, "did you mean 'sugar'"),
        ("box", {"suger": 1}, "did you mean 'sugar'"),
        ("box", {"sugar": {">": 10}}, "no 'sugar' within the bounds"),
        ("box", {"sugar": [1, 2]}, "'sugar' takes a number, a range"),
        ("box", {"sugar": {"<": math.nan}}, "limits of 'sugar' must be numbers"),
        ("box", [{"sugar": 1}], "one dict of ranges"),
    ],
)
def test_bad_conditions(space, where, message):
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        trained(0, **SPACES[space]).start(PROBLEM, where=where)


def test_a_number_of_a_box_can_be_held():
    best = trained(0, bounds=BOUNDS).solve(PROBLEM, oracle(PROBLEM), 30, where={"acid": 0.3})
    assert best == {"sugar": pytest.approx(10 * PROBLEM["heat"], abs=0.3), "acid": 0.3}


@each_search
def test_one_item_on_offer_needs_no_question(search):
    library = trained(2, **SPACES["catalogue"], search=search)
    episode = library.start(PROBLEM, where={"name": "n7"})
    assert (episode.can_ask, episode.confidence, episode.shortlist()) == (False, 1, [ITEMS[7]])
    with pytest.raises(ValueError, match="no pair is left"):
        episode.ask()
    assert library.solve(PROBLEM, oracle(PROBLEM), where={"name": "n7"}) == ITEMS[7]


@each_search
def test_a_skipped_pair_never_returns_even_as_other_rows(search):
    library = dacl.PreferenceLibrary(catalogue={"a": [1, 2, 3, 4, 5] * 3}, search=search, seed=0)
    episode, skipped = library.start(PROBLEM), []
    while episode.can_ask:
        skipped.append(frozenset(item["a"] for item in episode.ask()))
        episode.skip()
        episode = library.resume(through_json(episode))
    # The classic search pairs only its incumbent.
    assert len(set(skipped)) == len(skipped) == (4 if search == "classic" else 10)
    assert library.solve(PROBLEM, lambda a, b: None, 20)["a"] in range(1, 6)


@each_search
def test_a_skipped_pair_of_corners_never_returns(search):
    episode, skipped = trained(0, bounds={"a": (0, 1)}, search=search).start(PROBLEM), set()
    for _ in range(30):
        skipped.add(frozenset(point["a"] for point in episode.ask()))
        episode.skip()
    assert len(skipped) == 30


def test_no_pair_is_asked_twice_while_others_are_left():
    episode, asked = trained(0, catalogue={"a": range(6)}).start(PROBLEM), set()
    for _ in range(15):
        asked.add(frozenset(item["a"] for item in episode.ask()))
        episode.tell(episode.ask()[0])
    assert len(asked) == 15


def test_a_tie_puts_the_ideal_between_the_two():
    for seed in range(5):
        episode = dacl.PreferenceLibrary({"a": (0, 1)}, seed=seed).start(PROBLEM)
        episode.tell(max(episode.ask(), key=lambda point: point["a"]))
        (a, b), before = episode.ask(), episode.confidence
        episode.tie()
        assert episode.best()["a"] == pytest.approx((a["a"] + b["a"]) / 2, abs=0.03)
        assert episode.confidence > before


def test_ties_tell_more_than_skips():
    def mean_error(verb):
        library, errors = trained(0, **SPACES["catalogue"]), []
        for problem in problems(25):
            episode = library.start(problem)
            for _ in range(8):
                a, b = episode.ask()
                if abs(error(problem, a) - error(problem, b)) < 0.15:
                    getattr(episode, verb)()
                else:
                    episode.tell(oracle(problem)(a, b))
            errors.append(error(problem, episode.best()))
        assert library[episode.finish()].preferences == episode.preferences
        return np.mean(errors)

    assert mean_error("tie") < mean_error("skip")


@each_space
@each_search
def test_undo_goes_back_exactly(space, search):
    episode, states = trained(3, **space, search=search).start(PROBLEM), []
    with pytest.raises(ValueError, match="no answer to undo"):
        episode.undo()
    for verb in (0, 1, "tie", 1, "skip", 0):
        states.append(seen(episode))
        episode.tell(episode.ask()[verb]) if verb in (0, 1) else getattr(episode, verb)()
    episode.ask()
    for state in reversed(states):
        episode.undo()
        assert seen(episode) == state
    episode.finish()
    for verb in (episode.undo, episode.tie, episode.as_dict):
        with pytest.raises(ValueError, match="finished"):
            verb()


@each_space
@each_search
def test_a_shortlist_begins_with_the_best_and_repeats_nothing(space, search):
    episode = answer(trained(0, **space, search=search).start(PROBLEM), 12)
    listed = episode.shortlist(150)
    assert listed[0] == episode.best()
    assert listed[:5] == episode.shortlist(5)
    assert len({tuple(each.values()) for each in listed}) == 150
    assert np.mean([error(PROBLEM, each) for each in listed[:5]]) < 0.15
    with pytest.raises(ValueError, match="count must be at least 1"):
        episode.shortlist(0)


@each_space
def test_stopping_on_confidence_gives_a_good_solution(space):
    library, shares, spent = trained(0, **space), [], []
    for problem in problems(20):
        episode = library.start(problem)
        assert episode.confidence < 0.3
        while episode.confidence < 0.9 and len(episode.preferences) < 60:
            episode.tell(oracle(problem)(*episode.ask()))
        found = error(problem, episode.best())
        shares.append(np.mean([error(problem, item) < found for item in ITEMS]))
        spent.append(len(episode.preferences))
    assert np.mean(shares) < 0.06
    assert np.median(spent) < 30


@each_space
@each_search
def test_resuming_at_every_step_changes_nothing(space, search):
    library = trained(4, **space, search=search)
    twin, episode = copy.copy(library), library.start(PROBLEM)
    resumed = twin.start(PROBLEM)
    for verb in ("tell", "skip", "tell", "tie", "tell", "undo", "tell"):
        assert seen(resumed) == seen(episode)
        resumed = twin.resume(through_json(resumed))
        arguments = [episode.ask()[1]] * (verb == "tell")
        for each in (episode, resumed):
            getattr(each, verb)(*arguments)
        resumed = twin.resume(through_json(resumed))
    assert twin[resumed.finish()] == library[episode.finish()]
    assert twin.solution_weights == library.solution_weights


@each_space
def test_an_episode_resumes_after_the_library_has_learned(space):
    library = trained(0, **space)
    episode = answer(library.start(PROBLEM), 3)
    pair, saved = episode.ask(), through_json(episode)
    library.solve(PROBLEM, oracle(PROBLEM))
    resumed = library.resume(saved)
    assert (resumed.ask(), resumed.preferences) == (pair, episode.preferences)
    assert resumed.similar == {0: 0}


class Mood(enum.Enum):
    GLAD = 1


def test_values_keep_their_types_through_json():
    problem = {"on": date(2020, 2, 29), "tags": {"a"}, 3: Decimal("1.5"), "mood": Mood.GLAD}
    problem |= {"name": "\ud800", "size": np.int64(4), "gap": math.nan}
    library = trained(0, **SPACES["catalogue"])
    saved = through_json(library.start(problem, where=[{"colour": ["r"]}, {"sugar": (0, 1)}]))
    with pytest.raises(ValueError, match="pass it again in enums="):
        library.resume(saved)
    episode = library.resume(saved, enums=[Mood])
    passing = [item for item in ITEMS if item["colour"] == "r" or item["sugar"] <= 1]
    assert len(episode.shortlist(999)) == len(passing)
    assert repr(library[episode.finish()].problem) == repr(problem)


def test_conditions_may_come_in_any_container():
    library, names = trained(0, **SPACES["catalogue"]), ["n1", "n2", "n3"]
    for given in (dict.fromkeys(names).keys(), iter(names), np.array(names), set(names)):
        episode = library.resume(
            through_json(library.start(PROBLEM, where={"name": {"in": given}}))
        )
        assert sorted(item["name"] for item in episode.shortlist(9)) == names


def test_a_saved_episode_cannot_ask_for_more_than_its_size():
    library = trained(0, **SPACES["catalogue"])
    saved = through_json(answer(library.start(PROBLEM), 1))
    hollow = {"dict": [["sugar", {"array": ["<f8", [1000, 0], ""]}]]}
    with pytest.raises(ValueError, match="rows with nothing in them"):
        library.resume(saved | {"where": hollow})
    with pytest.raises(ValueError, match="a list of at most 500"):
        library.resume(saved | {"answers": saved["answers"] * 501})


def test_an_episode_of_another_catalogue_is_refused():
    saved = through_json(answer(trained(0, **SPACES["catalogue"]).start(PROBLEM), 2))
    with pytest.raises(ValueError, match="of another library"):
        trained(0, catalogue=ITEMS[::-1], ignore=["name"]).resume(saved)
    with pytest.raises(ValueError, match="answer 0 of the saved episode must be about two"):
        trained(0, bounds=BOUNDS).resume(saved)


JUNK = [None, True, -1, 0, 7, 2**70, 0.5, math.nan, math.inf, "", "win", "sugar", [], [[]], [1, 1]]
JUNK += [[0, 1], ["tie", 0, 1], {}, {"a": 1}, {"tuple": 3}, {"dict": []}, {"set": [[]]}]
JUNK += [{"decimal": "sNaN"}, {"array": ["O", [1], ""]}, {"date": "2020-01-01"}, [0] * 999]


def damaged(tree):
    """Copies of a tree, in each of which one part is junk or is gone."""
    yield from JUNK
    places = list(tree) if type(tree) is dict else range(len(tree)) if type(tree) is list else ()
    for place in places:
        yield (without := copy.copy(tree), without.pop(place))[0]
        for part in damaged(tree[place]):
            changed = copy.copy(tree)
            changed[place] = part
            yield changed


@each_space
def test_a_damaged_episode_is_refused_or_works(space):
    library = trained(1, **space)
    episode = answer(library.start({"heat": 0.5}, where={"sugar": (1, 9)}), 1)
    episode.ask()
    saved, refused = through_json(episode), 0
    deep = saved | {"where": list(itertools.accumulate(range(5000), lambda a, _: [a]))[-1]}
    for version in (deep, *damaged(saved)):
        try:
            resumed = library.resume(version)
        except (TypeError, ValueError):
            refused += 1
            continue
        if resumed.can_ask:
            resumed.tell(resumed.ask()[0])
        assert 0 <= resumed.best()["sugar"] <= 10
    assert refused > 500
    assert len(library) == 1
