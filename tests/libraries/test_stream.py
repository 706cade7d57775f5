"""DACL under every policy: exact, bounded, resumable, and unharmed by bad input."""

import itertools
import pickle
import shutil
from collections import Counter

import numpy as np
import pytest
from oracle import scan

import dacl
from dacl import policies as p

ROUTINGS = [p.Adaptive(), p.Virtual(0.2), p.Real(0.2), p.Radius(0.2), p.Stochastic(0.15, 100)]
RETENTIONS = [p.All(), p.Relevant(0.03), p.Mistakes()]
FORGETTINGS = [p.Oldest(), p.LeastUseful(), p.MostRedundant(), p.Random(3)]
UPKEEPS = [p.Balance(), p.Incremental(), p.Disturbance(), p.Introspection(every=16)]


def stream(size, seed=0):
    rng = np.random.default_rng(seed)
    for i in range(size):
        x = float(rng.normal(i / 100))
        yield {
            "x": None if i % 17 == 16 else x,
            "colour": f"c{i // 40 + rng.integers(3)}",
            "y": None if i % 13 == 12 else "ab"[int(x + rng.normal() > i / 100)],
        } | ({"late": int(rng.integers(5))} if i > 90 else {})


CASES = list(stream(900))


@pytest.mark.parametrize("routing", ROUTINGS, ids=repr)
@pytest.mark.parametrize("retention", RETENTIONS, ids=repr)
def test_every_combination_is_exact_and_resumes(routing, retention):
    for forgetting, upkeep in itertools.product(FORGETTINGS, UPKEEPS):
        library = dacl.DACL(
            target="y", max_cases=50, max_libraries=5, leaf_size=4,
            routing=routing, retention=retention, forgetting=forgetting, upkeep=upkeep,
        )  # fmt: skip
        given = {library.retain(case): case for case in CASES[:150]}
        twin = pickle.loads(pickle.dumps(library))
        for i, case in enumerate(CASES[150:260]):
            assert twin.predict(case) == library.predict(case)
            given[case_id := library.retain(case)] = case
            assert twin.retain(case) == case_id
            if i % 25 == 0:
                matches, held = library.retrieve(case, 7), {j: given[j] for j in library}
                expected = scan(held, library.attributes, case, 7)
                assert (matches.distances.tolist(), matches.ids.tolist()) == expected
        assert len(library) <= 50
        assert len(library.sizes) <= 5
        assert sorted(np.concatenate([m.ids for m in library.meta_cases])) == list(library)
        members = [
            [(m.id, m.centre, m.ids.tolist()) for m in each.meta_cases] for each in (library, twin)
        ]
        assert members[0] == members[1]
        assert twin.prediction_rule == library.prediction_rule


def test_centres_stay_the_means_through_merges_moves_and_edits():
    library = dacl.DACL(CASES[:600], target="y", max_libraries=6)
    for case_id in range(0, 600, 7):
        library.revise(case_id, {"x": -float(case_id % 5)})
    library.forget(range(100, 200))
    for meta in library.meta_cases:
        members = [library[case_id] for case_id in meta.ids]
        assert meta.centre["x"] == pytest.approx(
            np.mean([c["x"] for c in members if c["x"] is not None])
        )
        colours = Counter(case["colour"] for case in members)
        assert colours[meta.centre["colour"]] == max(colours.values())


def test_an_empty_library():
    library = dacl.DACL(target="y")
    assert library.predict({"x": 1}) is library.meta_case_of({"x": 1}) is None
    assert (library.meta_cases, library.novelty({"x": 1})) == ([], 1)
    library.retain_many([{"x": 0, "y": "a"}, {"x": 10, "y": "b"}, {"x": None, "y": "b"}])
    assert [library.novelty({"x": x}) for x in (0, 2, 40)] == [0, 0.2, 0.75]


def test_adaptive_routing_finds_clusters():
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=1_500)
    library = dacl.DACL(np.eye(5)[labels] * 12 + rng.normal(size=(1_500, 5)), max_libraries=5)
    assert [len(set(labels[meta.ids])) for meta in library.meta_cases] == [1] * 5


def placed(routing, values):
    library = dacl.DACL({"x": values}, attributes={"x": dacl.Numeric(span=100)}, routing=routing)
    return [[values[i] for i in meta.ids] for meta in library.meta_cases]


def test_the_published_routings_by_hand():
    # 10 is within 8.5 of both centres, 2 and 17. With no solutions the nearer, 17, wins. It is
    # also the nearer real meta-case, since of 0 and 4 the earlier stands for the first.
    values = [0, 4, 17, 10]
    assert placed(p.Virtual(0.085), values) == [[0, 4], [17, 10]]
    assert placed(p.Real(0.085), values) == [[0, 4], [17, 10]]
    assert placed(p.Real(0.085), [4, 0, 17, 10]) == [[4, 0, 10], [17]]
    # The centre moves to 7.5, which leaves 0 further from it than alpha.
    values = [0, 6, 8, 10, 10, 11, 14.5]
    assert placed(p.Virtual(0.061), values) == [values[:-1], [14.5]]
    assert placed(p.Radius(0.061), values) == [values]


def test_stochastic_routing_parts_equal_cases_into_periods():
    library = dacl.DACL({"x": [1.0] * 80}, routing=p.Stochastic(0.1, horizon=50))
    # The gap to a period's middle counts half, beside the one attribute.
    # Its root mean square is length / sqrt(12) / 2 / 50, which passes 0.1 at a length of 35.
    spans = [(meta.first_arrival, meta.last_arrival) for meta in library.meta_cases]
    assert spans == [(0, 33), (34, 67), (68, 79)]


def test_a_tiny_threshold_stays_bounded():
    assert len(dacl.DACL({"x": np.arange(2_000.0)}, routing=p.Virtual(0)).sizes) == 256
    assert dacl.DACL({"x": [1, 2, 3]}, routing=p.Virtual(0), max_libraries=1).sizes == {0: 3}


def test_retention():
    cases = {"x": [0, 100, 1, 2, 50, 3], "y": ["a", "b", "a", "b", "a", None]}
    relevant = dacl.DACL(target="y", retention=p.Relevant(0.05))
    assert relevant.retain_many(cases).tolist() == [0, 1, None, 2, 3, 4]
    assert (len(relevant), relevant.arrivals) == (5, 6)
    mistakes = dacl.DACL(target="y", retention="mistakes", k=1)
    assert mistakes.retain_many(cases).tolist() == [0, 1, None, 2, 3, 4]
    assert mistakes.retain({"x": 99, "y": "b"}) is None
    numbers = dacl.DACL(target="y", retention=p.Mistakes(tolerance=1))
    assert numbers.retain_many({"x": [0, 1, 2], "y": [5, 5.5, 7]}).tolist() == [0, None, 1]


def test_forgetting():
    line = {"x": np.arange(30.0)}
    assert len(dacl.DACL(line, forgetting="random")) == 30
    assert list(dacl.DACL(line, max_cases=3)) == list(dacl.DACL(line, max_age=3)) == [27, 28, 29]
    crowded = dacl.DACL(
        {"x": [0, 50, 51, 100, 25, 26, 75]}, max_cases=5, forgetting="most_redundant"
    )
    assert list(crowded) == [0, 2, 3, 5, 6]
    useful = dacl.DACL({"x": np.arange(100.0)}, max_cases=100, forgetting="least_useful")
    useful.feedback(0)
    useful.feedback(60, helped=False)
    useful.retain_many({"x": [200.0, 201.0]})
    assert set(range(100)) - set(useful) == {1, 60}
    with pytest.raises(KeyError):
        useful.feedback(60)


def test_random_forgetting_is_even():
    kept = [
        dacl.DACL({"x": np.arange(40.0)}, max_cases=20, forgetting=p.Random(s)).ids
        for s in range(200)
    ]
    shares = np.bincount(np.concatenate(kept)) / 200
    assert shares[:10].mean() == pytest.approx(0.95**20, abs=0.04)
    assert shares[10:20].mean() == pytest.approx(0.95**20, abs=0.04)


@pytest.mark.parametrize("upkeep", [p.Disturbance(), p.Introspection(every=16)], ids=repr)
def test_events_tell_which_sub_libraries_exist(upkeep):
    alive, kinds = set(), Counter()

    def follow(event):
        kinds[event.kind] += 1
        assert (event.meta_case in alive) == (event.kind != "opened")
        assert len(library) <= 150
        if event.kind != "rebuilt":
            alive.symmetric_difference_update({event.meta_case})

    library = dacl.DACL(target="y", max_cases=150, max_libraries=6, upkeep=upkeep, on_event=follow)
    for case in CASES:
        library.retain(case)
        assert alive == set(library.sizes)
    library.forget(library.ids)
    assert not alive
    assert set(kinds) == {"opened", "merged", "rebuilt", "removed"}


def test_disturbances_follow_welford():
    values, events = np.random.default_rng(0).normal(size=200), []
    dacl.DACL({"x": values}, max_libraries=1, upkeep="disturbance", on_event=events.append)
    expected, count = [], 0
    for i in range(1, 200):
        count += abs(values[i] - values[:i].mean()) >= values[:i].std()
        if count >= 0.2 * (i + 1):
            expected, count = [*expected, i + 1], 0
    assert [event.arrivals for event in events if event.kind == "rebuilt"] == expected


def test_introspection_adopts_the_index_that_works_least():
    upkeep = p.Introspection(({"search": "scan"}, {"search": "exact", "leaf_size": 32}))
    points = np.random.default_rng(0).random((1_100, 2))
    assert dacl.DACL(points, max_libraries=1, upkeep=upkeep).meta_case(0).index["leaf_size"] == 32


class Own:
    def keep(self, arrival):
        self.arrival = arrival
        return 1 / arrival.case["x"] > 0

    def route(self, arrival):
        return next((c for c in arrival.nearest(9) if c.size < 2), None)

    def worth(self, arrival):
        return arrival.case["x"]


def test_a_policy_can_ask_for_the_nearest_member_of_a_sub_library():
    seen = []

    class Joining:
        def route(self, arrival):
            seen.extend(each.distance_to_member for each in arrival.nearest(1))
            return next(iter(arrival.nearest(1)), None)

    library = dacl.DACL(routing=Joining(), attributes={"x": dacl.Numeric(span=10)})
    library.retain_many({"x": [0, 8, 7]})
    assert seen == pytest.approx([0.8, 0.1])


def test_own_policies():
    own = Own()
    library = dacl.DACL(max_cases=3, routing=own, retention=own, forgetting=own)
    library.retain_many({"x": [5, -1, 1, 7, 2]})
    assert [case["x"] for _, case in library.items()] == [5, 7, 2]
    assert library.sizes == {0: 1, 1: 2}
    with pytest.raises(RuntimeError, match="only while"):
        own.arrival.nearest()
    with pytest.raises(ZeroDivisionError):
        library.retain({"x": 0, "new": 1})
    assert (library.arrivals, library.columns, library.retain({"x": 9})) == (5, ["x"], 4)


@pytest.mark.parametrize(
    "bad", [{"x": "text"}, {"x": np.inf, "new": 1}, {"colour": "z", "late": []}, {}]
)
def test_a_bad_case_changes_nothing(bad):
    library, twin = (dacl.DACL(target="y", max_cases=99) for _ in range(2))
    for case in CASES[:200]:
        library.retain(case), twin.retain(case)
    with pytest.raises(ValueError, match=r"column|empty"):
        library.retain(bad)
    if bad:
        with pytest.raises(ValueError, match="row 1"):
            library.retain_many([CASES[0], bad])
    assert library._settings() == twin._settings()
    assert library.meta_cases == twin.meta_cases
    assert library.retain(CASES[0]) == 200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"routing": "virtual"}, r"Virtual\(alpha\)"),
        ({"forgetting": "olderst"}, "did you mean 'oldest'"),
        ({"retention": p.Oldest()}, "method 'keep'"),
        ({"retention": "mistakes"}, "needs a target"),
        ({"max_cases": 0}, "at least 1"),
        ({"max_libraries": 10**6}, "at most 4,096"),
        ({"on_event": 3}, "a function"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dacl.DACL(**options)


def test_memory_stays_flat_with_rising_times_and_changing_categories():
    library, sizes = dacl.DACL(max_cases=500), []
    for start in range(0, 40_000, 4_000):
        times = np.arange(start, start + 4_000)
        library.retain_many({"time": times + 1.7e9, "visitor": [f"v{t // 3}" for t in times]})
        sizes.append(library.nbytes)
    assert max(sizes[5:]) < 1.5 * max(sizes[:2])
    assert len(library._schema.columns[1].categories) < 2_000


@pytest.mark.parametrize("forgetting", FORGETTINGS, ids=repr)
def test_files_resume_exactly_and_recover_after_a_kill(tmp_path, forgetting):
    twin = dacl.DACL(target="y", max_cases=300, max_libraries=6, forgetting=forgetting)
    twin.save(tmp_path / "a.dacl")
    with dacl.open(tmp_path / "a.dacl") as library:
        for case in CASES[:500]:
            library.retain(case), twin.retain(case)
        (tmp_path / "killed").mkdir()
        for path in tmp_path.glob("a.dacl*"):
            shutil.copy(path, tmp_path / "killed")
    recovered, resumed = dacl.load(tmp_path / "killed/a.dacl"), dacl.load(tmp_path / "a.dacl")
    assert list(recovered.centres.values()) == list(twin.centres.values())
    for case in CASES[500:]:
        assert recovered.retain(case) == resumed.retain(case) == twin.retain(case)
    assert (resumed.meta_cases, resumed.prediction_rule) == (twin.meta_cases, twin.prediction_rule)
    assert sum(recovered.sizes.values()) == 300


def test_test_then_train_takes_the_query_options():
    library, twin = (dacl.DACL(target="y", routing=p.Virtual(0.1), drift=False) for _ in range(2))
    cases, hits = [{"x": case["x"] or 0, "y": case["y"] or "a"} for case in CASES], []
    for case in cases:
        hits.append(twin.predict(case, probe=1) == case["y"])
        twin.retain(case)
    assert library.test_then_train(cases, probe=1).score == np.mean(hits[1:])
    assert dacl.DACL(target="y", drift=False).test_then_train(cases).score != np.mean(hits[1:])
    for bad in ({"probe": 0}, {"prob": 1}, {"where": {"z": 1}}, {"search": "best"}):
        with pytest.raises((TypeError, ValueError), match=r"probe|'z'|search"):
            library.test_then_train(cases, **bad)
    assert len(library) == len(cases)


@pytest.mark.parametrize("scale", [1e-250, 1e-160, 1e160, 1e290])
def test_clusters_are_found_at_any_scale(scale):
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [12, 0], [-12, 12]])[rng.integers(3, size=1500)]
    points = (centres + rng.normal(size=(1500, 2))) * scale
    assert len(dacl.DACL({"a": points[:, 0], "b": points[:, 1]}).meta_cases) == 3
