"""PreferenceLibrary as its users meet it."""

import copy
import json
import math
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from generate import EVERY, draw_case

import dacl

BOUNDS = {"sugar": (0, 10), "acid": (0, 1)}
SEARCHES = ["posterior", "classic", "random"]
CLASSIC = {
    "search": "classic",
    "problem_learner": "perceptron",
    "labels": "likelihood",
    "solution_learner": "plug-in",
}
ITEMS = [
    {"name": f"n{i}", "sugar": 10 * x, "acid": y, "colour": "rw"[i % 2]}
    for i, (x, y) in enumerate(np.random.default_rng(0).random((200, 2)).tolist())
]
SPACES = {"box": {"bounds": BOUNDS}, "catalogue": {"catalogue": ITEMS, "ignore": ["name"]}}


@pytest.fixture(params=SPACES)
def space(request):
    return SPACES[request.param]


def problems(count, seed=0):
    rows = np.random.default_rng(seed).random((count, 4)).tolist()
    return [dict(zip(("heat", "salt", "day", "table"), row, strict=True)) for row in rows]


def error(problem, solution):
    sugar, acid = solution["sugar"] / 10 - problem["heat"], solution["acid"] - problem["salt"]
    return 0.8 * abs(sugar) + 0.2 * abs(acid)


def oracle(problem):
    return lambda a, b: min(a, b, key=lambda solution: error(problem, solution))


def train(library, count, seed=0, comparisons=8):
    return [library.solve(p, oracle(p), comparisons) for p in problems(count, seed)]


def trained(count, **options):
    library = dacl.PreferenceLibrary(**options, seed=1)
    train(library, count)
    return library


def mean_error(library, comparisons):
    tests = problems(30, seed=9)
    return np.mean([error(p, library.solve(p, oracle(p), comparisons, store=False)) for p in tests])


def contents(library):
    cases = {case_id: library[case_id] for case_id in library}
    return cases, library.problem_weights, library.solution_weights, library.beta


@pytest.mark.parametrize("search", SEARCHES)
def test_an_episode(space, search):
    library, (problem,) = dacl.PreferenceLibrary(**space, search=search, seed=0), problems(1)
    episode, told = library.start(problem), []
    for _ in range(5):
        a, b = episode.ask()
        assert a != b
        assert episode.ask() == (a, b)
        episode.tell(json.loads(json.dumps(b)))
        told.append((b, a))
    assert len(library) == 0
    assert episode.finish() == 0
    assert library[0] == (problem, episode.best(), told)
    assert episode.preferences == told
    assert library.start(problem).similar == {0: 0}
    for verb in (episode.finish, episode.ask, episode.skip):
        with pytest.raises(ValueError, match="finished, as case 0"):
            verb()


@pytest.mark.parametrize("options", [{}, CLASSIC, {"search": "classic"}])
def test_experience_and_answers_both_help(space, options):
    fresh, library = trained(0, **space, **options), trained(60, **space, **options)
    assert mean_error(library, 0) < 0.6 * mean_error(fresh, 0)
    assert mean_error(fresh, 12) < 0.6 * mean_error(fresh, 0)
    assert max(library.problem_weights, key=library.problem_weights.get) == "heat"
    assert library.solution_weights["sugar"] > library.solution_weights["acid"]
    for weights in (library.problem_weights, library.solution_weights):
        assert sum(weights.values()) == pytest.approx(1)
        assert min(weights.values()) >= 0


@pytest.mark.parametrize("learner", ["direct", "perceptron"])
def test_order_holds_against_the_evidence(learner):
    library = trained(20, bounds=BOUNDS, problem_learner=learner, order=[("day", "salt", "heat")])
    weights = library.problem_weights
    assert weights["day"] >= weights["salt"] >= weights["heat"] > weights["table"]


def test_given_weights_keep_their_share():
    library = trained(
        20,
        **SPACES["catalogue"],
        attributes={"colour": dacl.Nominal(weight=2)},
        problem_attributes={"day": dacl.Numeric(weight=3), "table": dacl.Numeric(weight=0)},
    )
    assert library.solution_weights["colour"] == pytest.approx(0.5)
    assert library.problem_weights["day"] == pytest.approx(0.6)
    assert library.problem_weights["table"] == 0
    assert library.problem_weights["heat"] + library.problem_weights["salt"] == pytest.approx(0.4)
    assert library.problem_weights["heat"] != pytest.approx(0.2)


def test_a_problem_may_give_only_what_matters_least():
    library = trained(30, bounds=BOUNDS)
    name = min(library.problem_weights, key=library.problem_weights.get)
    assert next(iter(library.start({name: library[7].problem[name]}).similar)) == 7


def test_abandoned_and_open_episodes_change_nothing(space):
    library, twin = trained(3, **space), trained(3, **space)
    first, second = (library.start(problem) for problem in problems(2, seed=5))
    first.tell(first.ask()[0])
    second.tell(second.ask()[1])
    assert train(library, 9, seed=2) == train(twin, 9, seed=2)
    assert contents(library) == contents(twin)
    assert (second.finish(), first.finish()) == (12, 13)


def test_seeds_differ():
    guesses = [dacl.PreferenceLibrary(BOUNDS, seed=s).start({"x": 1}).best() for s in (0, 1, None)]
    assert guesses[0] != guesses[1] != guesses[2]


def through_a_file(library, path):
    library.save(path)
    return dacl.load(path)


@pytest.mark.parametrize("options", [{}, CLASSIC])
@pytest.mark.parametrize("count", [0, 13])
def test_copies_go_on_exactly_alike(space, options, count, tmp_path):
    library = trained(count, **space, **options, order=[("heat", "day")])
    library.forget(library.ids[-2:])
    copies = [copy.copy(library), copy.deepcopy(library), pickle.loads(pickle.dumps(library))]
    copies.append(through_a_file(library, tmp_path / "prefs.dacl"))
    expected = train(library, 7, seed=3, comparisons=4)
    for other in copies:
        assert train(other, 7, seed=3, comparisons=4) == expected
        assert contents(other) == contents(library)


def test_an_open_file_has_each_change(space, tmp_path):
    path, twin = tmp_path / "prefs.dacl", trained(0, **space)
    twin.save(path)
    with dacl.open(path) as library:
        for change in (lambda it: train(it, 15), lambda it: it.forget(3), lambda it: it.maintain()):
            assert change(library) == change(twin)
            assert contents(dacl.load(path)) == contents(twin)
        assert train(dacl.load(path), 5, seed=4) == train(twin, 5, seed=4)
        episode = library.start(problems(1)[0])
    with pytest.raises(ValueError, match="closed"):
        episode.finish()


def test_threads_share_a_library(space):
    library = trained(0, **space)

    def work(seed):
        train(library, 10, seed, comparisons=3)
        library.maintain("noisy_preferences")
        return len(copy.copy(library))

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(work, range(4))) == 40
    stored = sorted(library[case_id].problem["heat"] for case_id in library)
    assert stored == sorted(p["heat"] for seed in range(4) for p in problems(10, seed))


@pytest.mark.parametrize("options", [{}, CLASSIC])
def test_contradictions_give_no_nan(space, options):
    library, rng = trained(0, **space, **options), np.random.default_rng(0)
    a, b = library.start({"x": 0}).ask()
    library.retain({"x": 0}, a, [(a, b), (b, a)] * 150)
    for x in range(12):
        best = library.solve({"x": x}, lambda *pair: pair[rng.integers(2)], 30)
        assert 0 <= best["sugar"] <= 10
    numbers = [library.beta, *library.solution_weights.values(), library.problem_weights["x"]]
    assert all(map(math.isfinite, numbers))


def test_a_wrong_answer_is_refused_and_the_episode_goes_on(space):
    episode = trained(0, **space).start({"x": 1})
    with pytest.raises(ValueError, match="call ask"):
        episode.tell({"sugar": 1, "acid": 1})
    a, b = episode.ask()
    for wrong in (None, 0, {}, a | {"sugar": -1}, {"sugar": a["sugar"]}, [a], a | {"acid": [1]}):
        with pytest.raises(ValueError, match="was not asked"):
            episode.tell(wrong)
    with pytest.raises(ValueError, match="sugar"):
        episode.finish(a | {"sugar": 11})
    episode.tell(a)
    with pytest.raises(ValueError, match="answered already"):
        episode.tell(a)
    assert episode.preferences == [(a, b)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either bounds= or catalogue="),
        ({"bounds": BOUNDS, "catalogue": ITEMS}, "either bounds= or catalogue="),
        ({"bounds": {}}, "bounds are empty"),
        ({"bounds": {"a": (1, 1)}}, "bounds of 'a' are empty"),
        ({"bounds": {"a": (2, 1)}}, "bounds of 'a' are empty"),
        ({"bounds": {"a": (0, math.inf)}}, "'a' must be finite"),
        ({"bounds": {"a": (math.nan, 1)}}, "'a' must be finite"),
        ({"bounds": {"a": ("0", "1")}}, "'a' must be two numbers"),
        ({"bounds": [(0, 1)]}, "must be a dict"),
        ({"catalogue": ITEMS[:1]}, "at least 2 items to compare, not 1"),
        ({"catalogue": []}, "at least 2 items to compare, not 0"),
        ({"catalogue": {"a": [None, None]}}, "no attribute"),
        ({"bounds": BOUNDS, "ignore": ["x"]}, "problem_ignore"),
        ({"bounds": BOUNDS, "search": "clasic"}, "did you mean 'classic'"),
        ({"bounds": BOUNDS, "order": ("a", "b")}, "order must be"),
        ({"bounds": BOUNDS, "seed": -1}, "seed must be"),
        ({"bounds": BOUNDS, "k": 0}, "k must be"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dacl.PreferenceLibrary(**options)


@pytest.mark.parametrize("count", [0, 3])
def test_bad_problems_are_refused_at_the_start(count):
    library, (good,) = trained(count, bounds=BOUNDS, order=[("heat", "salt")]), problems(1)
    for problem, message in [
        ({}, "says nothing"),
        ({"heat": None}, "says nothing"),
        ("hot", "a problem is a dict"),
        (good | {"heat": math.inf}, "'heat'.*not finite"),
        ({"heet": 1, "salt": 1}, "did you mean 'he[ae]t'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            library.start(problem)
    assert len(library) == count


def test_problems_in_other_shapes():
    pd = pytest.importorskip("pandas")
    library = trained(6, bounds=BOUNDS)
    problem = library[2].problem
    frame = pd.DataFrame([problem])
    values = list(problem.values())
    for shape in (frame.iloc[0], next(frame.itertuples(index=False)), values, np.array(values)):
        assert library.start(shape).similar == library.start(problem).similar
    with pytest.raises(TypeError, match="not a DataFrame"):
        library.start(frame)


def test_the_caller_may_change_a_problem_after_the_start():
    library, problem = trained(0, bounds=BOUNDS), {"tags": {"fish"}}
    episode = library.start(problem)
    problem["tags"].add("meat")
    assert library[episode.finish()].problem == {"tags": {"fish"}}


@pytest.mark.parametrize("options", [{}, CLASSIC])
def test_every_kind_of_attribute_with_blanks(options):
    rng, attributes = np.random.default_rng(0), {name: kind for name, (kind, _) in EVERY.items()}
    items = [draw_case(rng, list(EVERY)) for _ in range(25)] + [{"label": "blank"}]
    library = dacl.PreferenceLibrary(
        catalogue=items,
        attributes=attributes,
        ignore=["label", "stock"],
        problem_attributes=attributes,
        problem_ignore=["label", "stock"],
        seed=0,
        **options,
    )
    for _ in range(11):
        library.solve(draw_case(rng, list(EVERY)), lambda *pair: pair[rng.integers(2)], 5)
    library.maintain()
    twin, problem = copy.copy(library), draw_case(rng, list(EVERY))
    assert str(twin.solve(problem, lambda a, b: b)) == str(library.solve(problem, lambda a, b: b))
    for item in items:
        assert (
            library[library.retain(problem, item, [], learn=False)].solution.keys() == item.keys()
        )
    assert sum(library.solution_weights.values()) == pytest.approx(1)
    assert sum(library.problem_weights.values()) == pytest.approx(1)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("size", [2, 3])
def test_a_tiny_catalogue_never_runs_out(search, size):
    library = dacl.PreferenceLibrary(catalogue={"a": range(size)}, search=search, seed=0)
    best = library.solve({"x": 1}, lambda *pair: max(pair, key=lambda item: item["a"]), 12)
    assert best == {"a": size - 1}
    assert all(winner != loser for winner, loser in library[0].preferences)


def test_skipping_and_choosing_by_hand():
    library = trained(0, **SPACES["catalogue"])
    episode = library.start({"x": 1})
    pair = episode.ask()
    episode.skip()
    assert episode.ask() != pair
    assert library[episode.finish({"name": "n7"})] == ({"x": 1}, ITEMS[7], [])
    assert library.start({"x": 1}).similar == {}, "a case without preferences has nothing to tell"


def test_retained_cases_may_bring_new_attributes():
    library = trained(12, bounds=BOUNDS)
    for problem in problems(8, seed=3):
        library.retain(problem | {"guest": "ann"}, *library[0][1:])
    assert list(library.problem_weights) == ["heat", "salt", "day", "table", "guest"]
    assert contents(copy.copy(library)) == contents(library)


def test_a_failing_measure_stores_nothing_and_can_be_tried_again():
    failures = []

    def similarity(a, b):
        if failures:
            raise failures.pop()
        return 1 - abs(a - b)

    library = trained(5, bounds=BOUNDS, problem_attributes={"day": similarity})
    episode, before = library.start(problems(1, seed=1)[0]), contents(library)
    episode.tell(episode.ask()[0])
    failures.append(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        episode.finish()
    assert contents(library) == before
    assert episode.finish() in library


def test_forgetting_is_all_or_nothing():
    library = trained(4, bounds=BOUNDS)
    with pytest.raises(KeyError, match="no case has the id 9"):
        library.forget([0, 9])
    library.forget([0, 2])
    assert list(library) == [1, 3]


def test_maintenance_removes_a_case_that_its_neighbours_contradict():
    library, problem = trained(60, bounds=BOUNDS), problems(1)[0] | {"heat": 0.05, "salt": 0.05}
    far = {"sugar": 10, "acid": 1}
    library.retain(problem, far, [(far, {"sugar": 0, "acid": 0})])
    removed = library.maintain("noisy_cases")
    assert 60 in removed.cases
    assert len(library) == 61 - len(removed.cases) > 50


def test_maintenance_removes_redundant_cases_but_keeps_enough(space):
    library = trained(60, **space)
    before = mean_error(library, 0)
    assert len(library.maintain("redundant_cases").cases) >= 10
    assert mean_error(library, 0) < 1.4 * before
    library.forget(library.ids[7:])
    for _ in range(3):
        library.maintain("redundant_cases", "noisy_cases")
    assert len(library) >= 6


def test_maintenance_of_preferences():
    library = dacl.PreferenceLibrary({"a": (0, 1)}, seed=0)
    pairs = [({"a": a}, {"a": b}) for a, b in [(0.1, 0.5), (0.5, 0.0), (0.0, 0.0), (0.5, 1.0)]]
    library.retain({"x": 1}, {"a": 0.5}, [*pairs, pairs[2]], learn=False)
    assert library.maintain("noisy_preferences") == ([], 1)
    assert library.maintain("redundant_preferences") == ([], 2)
    assert library[0].preferences == [pairs[1], pairs[3]]
    with pytest.raises(ValueError, match="did you mean 'noisy_cases'"):
        library.maintain("noisy cases")


def test_the_example_improves_with_experience(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "preference_session.py"))
    first, _, last = (line.split() for line in capsys.readouterr().out.splitlines()[1:4])
    assert float(last[1]) < float(first[1]) / 2


def priced(odd_prices, **options):
    """A catalogue of the prices from 0 to 59, of which the last are replaced."""
    prices = [*map(float, range(60 - len(odd_prices))), *odd_prices]
    return dacl.PreferenceLibrary(catalogue={"price": prices, "kind": ["a", "b"] * 30}, **options)


def nearer_to(price):
    return lambda a, b: min(a, b, key=lambda item: abs(item["price"] - price))


@pytest.mark.parametrize("measure", [dacl.Numeric(), dacl.Numeric(span=60), dacl.Exponential(20)])
@pytest.mark.parametrize("wild", [[999_999.0], [-999_999.0], [5e5, -1e300, 999_999.0]])
def test_wild_items_leave_the_guesses_as_good(measure, wild):
    def errors(odd_prices):
        library, found = priced(odd_prices, attributes={"price": measure}, seed=4), []
        for wanted, junk in np.random.default_rng(4).uniform(0, 55, (70, 2)).tolist():
            problem = {"want": wanted, "junk": junk}
            guesses = library.start(problem).best(), library.solve(problem, nearer_to(wanted), 6)
            found.append([abs(guess["price"] - wanted) for guess in guesses])
        assert np.max(found) < 60
        return np.median(found[40:], axis=0)

    assert (errors(wild) < errors([]) + 0.5).all()


def test_a_wild_item_can_still_be_the_solution():
    library = priced([999_999.0], seed=0)
    wild = {"price": 999_999.0}
    library.retain({"want": "luxury"}, wild, [(wild, {"price": float(p)}) for p in range(0, 59, 5)])
    assert library.solve({"want": "luxury"}, nearer_to(999_999))["price"] == 999_999


def test_an_item_with_no_values_is_not_the_guess():
    library = dacl.PreferenceLibrary(catalogue={"price": [*range(59), None]}, seed=0)
    for wanted in np.random.default_rng(0).uniform(0, 55, 30).tolist():

        def choose(*items, wanted=wanted):
            return min(items, key=lambda item: abs((item["price"] or 999) - wanted))

        assert library.start({"want": wanted}).best()["price"] is not None
        assert library.solve({"want": wanted}, choose, 6)["price"] is not None


def test_a_wild_item_is_not_taken_for_the_top_of_the_range():
    random = np.random.default_rng(3)
    items = random.random((2_000, 4))
    items[0, 0] = 999_999
    library = dacl.PreferenceLibrary(catalogue=items, seed=3)
    for wanted in random.random(30).tolist():
        episode = library.start({"want": wanted})
        for _ in range(8):
            assert episode.best()[0] < 1
            episode.tell(min(episode.ask(), key=lambda item: abs(item[0] - wanted)))
        episode.finish()


def composite_items(size=200):
    rng = np.random.default_rng(0)
    return [
        {"at": (rng.normal(), (rng.normal() + 360) % 360 - 180), "price": rng.random()}
        | {"picture": rng.normal(size=4).astype(np.float32), "title": f"room {n} on floor {n % 7}"}
        for n in range(size)
    ]


@pytest.mark.parametrize("name", ["at", "picture", "price"])
def test_a_catalogue_with_places_and_vectors_finds_the_ideal(name):
    items, attributes = composite_items(), {"at": dacl.Location()}
    judge = dacl.CaseLibrary(items, attributes=attributes)
    library = dacl.PreferenceLibrary(catalogue=items, attributes=attributes, seed=0)
    ranks = []
    for ideal in items[:20]:
        order = [case["title"] for case in judge.retrieve({name: ideal[name]}, len(items)).cases]

        def rank(item, order=order):
            return order.index(item["title"])

        ranks.append(rank(library.solve({"x": 1}, lambda *pair: min(pair, key=rank), 20)))
    assert np.median(ranks[10:]) <= 3
    assert max(library.solution_weights, key=library.solution_weights.get) == name


def test_an_item_can_be_named_by_a_place_or_a_vector_in_any_container():
    items = composite_items(9)
    library = dacl.PreferenceLibrary(catalogue=items, attributes={"at": dacl.Location()}, seed=0)
    for name in ("at", "picture"):
        for container in (tuple, list, np.array):
            case_id = library.retain({"x": 1}, {name: container(items[7][name])}, [])
            assert library[case_id].solution["title"] == items[7]["title"]
    episode = library.start({"x": 1})
    episode.tell(json.loads(json.dumps(episode.ask()[0], default=np.ndarray.tolist)))
    with pytest.raises(ValueError, match="no item"):
        episode.finish({"at": (1, 2)})


@pytest.mark.parametrize("name", ["at", "picture", "title"])
def test_a_place_a_vector_or_words_can_be_what_matters_in_a_problem(name, tmp_path):
    rng = np.random.default_rng(0)
    draw = {
        "at": lambda side: (rng.normal() + 20 * side, rng.normal()),
        "picture": lambda side: rng.normal(size=8) + 2 * side,
        "title": lambda side: " ".join(f"w{i}" for i in rng.integers(6, size=5) + 6 * side),
    }
    library = dacl.PreferenceLibrary(
        {"sugar": (-1, 1)}, problem_attributes={"at": dacl.Location()}, seed=0
    )
    for side in rng.choice([-1, 1], 30):
        problem = {each: draw[each](side * (each == name)) for each in draw}
        library.solve(problem, lambda *pair, s=side: max(pair, key=lambda x: s * x["sugar"]), 6)
    assert library.problem_weights[name] > 0.6
    library.save(tmp_path / "saved")
    similar = library.start(problem).similar
    assert dacl.load(tmp_path / "saved").start(list(problem.values())).similar == similar


def test_a_box_has_only_numbers():
    with pytest.raises(TypeError, match="'at' must be two numbers"):
        dacl.PreferenceLibrary({"at": dacl.Location()})
