"""Each policy wins on some stream. bench/studies/stream_policies.py has them at full size."""

import pickle
from collections import Counter

import numpy as np
import pytest

import dacl
from dacl import policies as p

SIZE = 3_000
NEAREST_CASE = {"target": "y", "drift": False, "k": 1}


def as_table(points, labels):
    return dict(enumerate(points.T)) | {"y": labels.astype(int).astype(str)}


def clouds(rng, labels, spread=0.02):
    centres = rng.random((labels.max() + 1, 4))
    return as_table(centres[labels] + spread * rng.normal(size=(len(labels), 4)), labels)


def passing(rng):
    return clouds(rng, (np.arange(SIZE) + rng.integers(200, size=SIZE)) // 4, spread=0.1)


def noisy(rng):
    points = rng.random((2 * SIZE, 2))
    return as_table(points, (np.floor(4 * points).sum(axis=1) + (rng.random(2 * SIZE) < 0.2)) % 2)


def long_tail(rng):
    return clouds(rng, rng.zipf(1.5, SIZE) % 200)


def rota(rng):
    return clouds(rng, np.arange(SIZE) % 240)


def accuracy(table, **policy):
    return dacl.DACL(max_cases=200, **NEAREST_CASE, **policy).test_then_train(table).score


@pytest.mark.parametrize(
    ("winner", "stream"),
    [("oldest", passing), ("least_useful", noisy), ("most_redundant", long_tail), ("random", rota)],
)
def test_each_way_to_forget_beats_the_others_somewhere(winner, stream):
    table = stream(np.random.default_rng(0))
    names = "oldest", "least_useful", "most_redundant", "random"
    scores = {name: accuracy(table, forgetting=name) for name in names}
    assert scores.pop(winner) > max(scores.values()) + 0.01


def test_a_case_that_its_neighbours_could_replace_earns_nothing():
    table = {"x": np.random.default_rng(0).random(300), "y": ["same"] * 300}
    library = dacl.DACL(table, target="y", max_cases=20, forgetting="least_useful")
    assert list(library) == list(range(280, 300))


def test_keeping_mistakes_leaves_room_for_rare_classes():
    table = long_tail(np.random.default_rng(0))
    assert accuracy(table, retention="mistakes") > accuracy(table) + 0.05


def test_adaptive_routing_parts_clusters_that_no_one_threshold_does():
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=1_000)
    centres = np.array([[0, 0], [2, 0], [0, 2], [14, 0], [0, 24]])[labels]
    points = centres + np.array([0.2, 0.2, 0.2, 1.5, 3])[labels, None] * rng.normal(size=(1_000, 2))

    def is_right(routing):
        library = dacl.DACL(points, routing=routing)
        return len(library.sizes) == 5 and purity(library, labels) > 0.99

    assert is_right(p.Adaptive())
    assert not any(is_right(p.Virtual(alpha)) for alpha in np.geomspace(0.01, 0.5, 12))


def test_balance_keeps_a_tree_shallowest_where_all_columns_rise():
    points = (
        np.random.default_rng(0).normal(size=(30_000, 4)) + np.linspace(0, 300, 30_000)[:, None]
    )
    balanced, *others = (
        dacl.DACL(points, max_libraries=1, leaf_size=32, upkeep=upkeep).tree_statistics().depth
        for upkeep in ("balance", "incremental", "disturbance")
    )
    assert balanced < 0.7 * min(others)


# Impasses.


def purity(library, labels):
    return sum(max(Counter(labels[m.ids]).values()) for m in library.meta_cases) / len(library)


def test_the_gain_in_competence_is_that_of_a_plain_count():
    rng, gains = np.random.default_rng(0), []
    points, labels = rng.random((120, 2)), rng.integers(2, size=120)
    distances = np.abs(points[:, None] - points).sum(axis=2) + np.diag([np.inf] * 120)

    class Watching(p.Virtual):
        def route(self, arrival):
            self.seen.update({each.id: each.competence_gain for each in arrival.nearest(2)})
            return super().route(arrival)

    def solved(cases, members):
        return sum(
            bool(others) and labels[others[distances[case, others].argmin()]] == labels[case]
            for case in cases
            for others in [[member for member in members if member != case]]
        )

    Watching.seen = seen = {}
    attributes = dict.fromkeys("ab", dacl.Numeric(span=1))
    library = dacl.DACL(target="y", attributes=attributes, routing=Watching(0.25))
    for new, (a, b) in enumerate(points.tolist()):
        members = {meta.id: meta.ids.tolist() for meta in library.meta_cases}
        near = np.argsort(distances[new, :new])[:16]
        homes = [library.meta_case_of(library[case]) for case in near]
        seen.clear()
        library.retain({"a": a, "b": b, "y": str(labels[new])})
        for name, gain in seen.items():
            asked = [case for case, home in zip(near, homes, strict=True) if home == name]
            assert gain == solved(asked, [*members[name], new]) - solved(asked, members[name])
            gains.append(gain)
    assert min(gains) < 0 < max(gains)


@pytest.mark.parametrize("kind", [p.Virtual, p.Radius])
def test_an_impasse_goes_to_the_sub_library_that_gains(kind):
    def home(label):
        table = {"x": [0, 7, 16, 10.5], "y": ["a", "b", "c", label]}
        measures = {"x": dacl.Numeric(span=100)}
        library = dacl.DACL(table, target="y", attributes=measures, routing=kind(0.085))
        return next(meta.ids.tolist() for meta in library.meta_cases if 3 in meta.ids)

    # Of the centres 3.5 and 16, the second is nearer. But as a "b", the new case would solve 7.
    assert home("b") == [0, 1, 3]
    assert home("c") == home("d") == home(None) == [2, 3]


@pytest.mark.parametrize("kind", [p.Virtual, p.Radius])
def test_the_gain_does_no_worse_than_joining_the_nearer(table, kind):
    nearer, figures = type("Nearer", (kind,), {"_merit": lambda self, candidate: 0}), []
    for name in ("iris", "ecoli", "balance", "pima"):
        frame = table(name)
        frame = frame.iloc[:, :-1].assign(y=frame.iloc[:, -1].astype(str))
        distances = dacl.CaseLibrary(frame, target="y").retrieve_many(frame, len(frame))[0]
        alpha = 0.75 * np.median(distances)
        for seed in range(5):
            order = frame.sample(frac=1, random_state=seed)
            for routing in (kind(alpha), nearer(alpha)):
                library = dacl.DACL(routing=routing, **NEAREST_CASE)
                score = library.test_then_train(order, probe=1).score
                figures.append([score, purity(library, order["y"].to_numpy())])
    gain = np.mean(figures[::2], axis=0) - np.mean(figures[1::2], axis=0)
    assert gain[0] > -0.002
    assert gain[1] > 0


# Introspection.


def classes(count=3_000):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=count)
    return as_table(rng.normal(size=(count, 4)) + labels[:, None], labels)


def work(library):
    visits = [library.visits(library[case]) for case in range(0, len(library), 30)]
    return sum(each.cases + 64 * len(each.leaves) + 160 * each.nodes for each in visits)


@pytest.mark.parametrize("index", [{"search": "scan"}, {"axis": "cycle", "leaf_size": 1}])
def test_an_mcl_leaves_a_poor_index_and_keeps_its_answers(index):
    table = classes()
    library = dacl.MCL(table, target="y", **index)
    before, answers = work(library), library.retrieve_many(table)
    changed = library.introspect()
    assert changed == {
        meta.id: meta.index for meta in pickle.loads(pickle.dumps(library)).meta_cases
    }
    assert work(library) < 0.7 * before
    np.testing.assert_equal(library.retrieve_many(table), answers)
    assert library.introspect() == {}


@pytest.mark.parametrize(
    "index", [{"search": "descent"}, {"search": "pme"}, {"search": "scan"}, {"leaf_size": 1}]
)
def test_an_index_that_is_slower_or_may_miss_is_never_adopted(index):
    assert dacl.MCL(classes(), target="y").introspect([index]) == {}
    library = dacl.DACL(classes(), target="y", upkeep=p.Introspection((index,)))
    assert [meta.index for meta in library.meta_cases] == [library._engine.index_settings()]


def test_small_leaves_are_not_adopted_where_large_ones_are_sifted(table):
    letter = table("letter").sample(frac=1, random_state=0)[2_000:]
    library = dacl.DACL(letter, target=letter.columns[-1], drift=False, upkeep="introspection")
    assert min(meta.index["leaf_size"] for meta in library.meta_cases) >= 128


def test_an_approximate_index_gives_way_only_to_an_exact_one():
    library = dacl.MCL(classes(), target="y", search="pme", leaf_size=255)
    assert {index["search"] for index in library.introspect().values()} <= {"exact"}


@pytest.mark.parametrize("measure", [dacl.Vector(), dacl.Tags()], ids=repr)
def test_values_that_lie_outside_the_trees_can_be_tried(measure):
    values = np.random.default_rng(0).integers(1, 30, size=(700, 8)).astype(float).tolist()
    table = {"v": values, "y": ["a", "b"] * 350}
    library = dacl.MCL(table, target="y", attributes={"v": measure}, leaf_size=2)
    answers = library.retrieve_many(table)
    library.introspect()
    np.testing.assert_equal(library.retrieve_many(table), answers)


@pytest.mark.parametrize(
    ("indexes", "message"),
    [
        ([], "at least one"),
        ({"leaf_size": 4}, "list of dicts"),
        ([{"leaf": 4}], "did you mean 'leaf_size'"),
        ([{}, {"axis": ["nothing"]}], "unknown column"),
    ],
)
def test_bad_indexes_change_nothing(indexes, message):
    library = dacl.MCL(classes(900), target="y", search="scan")
    before = library.meta_cases
    with pytest.raises((TypeError, ValueError), match=message):
        library.introspect(indexes)
    assert library.meta_cases == before
