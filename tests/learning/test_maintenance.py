"""Competence and editing against plain versions on a full matrix of distances."""

import copy
from functools import cache
from itertools import islice

import numpy as np
import pytest
from generate import EVERY, PLAIN, draw_case
from oracle import missing, probabilities, scan, vote_weights

import dacl

METHODS = ["footprint", "cnn", "renn", "bbnr"]


def blobs(size, seed=0, noise=0.0, grid=None):
    rng = np.random.default_rng(seed)
    x, y = rng.random((2, size)) if grid is None else rng.integers(grid, size=(2, size)) / grid
    label = (x > 0.5) + 2 * (y > 0.6)
    label = np.where(rng.random(size) < noise, (label + rng.integers(1, 4, size)) % 4, label)
    return {"x": x, "y": y, "label": np.array(list("abcd"))[label]}


class Plain:
    """Every ranking, from the oracle's scan."""

    def __init__(self, library, tolerance=None):
        cases, attributes = dict(library.items()), library.attributes
        self.tolerance = tolerance
        self.label = {i: case.get(library.target) for i, case in cases.items()}
        self.ids = [
            i
            for i, case in cases.items()
            if not missing(self.label[i]) and not all(missing(case.get(n)) for n in attributes)
        ]
        self.ranking = {
            i: list(zip(*scan(cases, attributes, cases[i]), strict=True)) for i in self.ids
        }

    def fits(self, solution, case):
        if self.tolerance is None:
            return solution == self.label[case]
        return abs(solution - self.label[case]) <= self.tolerance

    def nearest(self, case, held, k):
        return list(islice(((d, i) for d, i in self.ranking[case] if i != case and i in held), k))

    def is_right(self, case, held, k):
        voters = self.nearest(case, held, k)
        distances, labels = [d for d, _ in voters], [self.label[i] for _, i in voters]
        if self.tolerance is not None:
            return self.fits(vote_weights(distances) @ labels, case)
        stored = [label for label in self.label.values() if not missing(label)]
        chances = probabilities(distances, labels, stored)
        return self.fits(max(chances, key=lambda label: round(chances[label], 11)), case)

    def reachability(self, case, cap):
        solvers, blocked = [case], False
        for distance, other in self.nearest(case, set(self.ids), cap):
            if not self.fits(self.label[other], case):
                blocked = True
            elif not blocked or distance == 0:
                solvers.append(other)
        return solvers

    @cache  # noqa: B019
    def renn(self, k):
        held = set(self.ids)
        while wrong := {case for case in held if not self.is_right(case, held, k)}:
            held -= wrong
        return sorted(set(self.ids) - held)

    @cache  # noqa: B019
    def bbnr(self, k):
        held = set(self.ids)
        covers, misleads = {i: [] for i in held}, {i: [] for i in held}
        for case in self.ids:
            right = self.is_right(case, held, k)
            for _, other in self.nearest(case, held, k):
                if self.fits(self.label[other], case) == right:
                    (covers if right else misleads)[other].append(case)
        for case in sorted(self.ids, key=lambda i: -len(misleads[i])):
            rest = held - {case}
            helps = any(self.is_right(i, rest, k) for i in misleads[case] if i in held)
            if helps and all(self.is_right(i, rest, k) for i in covers[case] if i in held):
                held = rest
        return sorted(set(self.ids) - held)


def mixed(make, names, seed, size=90):
    rng = np.random.default_rng(seed)
    cases = [draw_case(rng, names) for _ in range(size)]
    for case in cases:
        case["label"] = None if rng.random() < 0.1 else f"k{case['stock'] % 2}"
    attributes = {name: EVERY[name][0] for name in names}
    library = make(cases, target="label", ignore=["stock"], attributes=attributes, leaf_size=8)
    library.forget([3, 20, 21])
    return library


SAMPLES = {
    "noisy": lambda make: (make(blobs(150, noise=0.15), target="label", leaf_size=8), None),
    "twins": lambda make: (make(blobs(150, noise=0.15, grid=8), target="label"), None),
    "plain": lambda make: (mixed(make, list(PLAIN), 1), None),
    "rich": lambda make: (mixed(make, ["tags", "family", "own", "decay"], 2), None),
    "blank": lambda make: (mixed(make, ["real"], 3), None),
    "numeric": lambda _: (dacl.CaseLibrary(blobs(120), target="y", ignore=["label"]), 0.45),
}


@cache
def plain_for(name):
    return Plain(*SAMPLES[name](dacl.CaseLibrary))


@pytest.fixture(params=SAMPLES)
def sample(request, make):
    """A library, the tolerance for its solutions, and its plain counterpart."""
    return *SAMPLES[request.param](make), plain_for(request.param)


@pytest.mark.parametrize("cap", [3, 32])
def test_competence_equals_the_definitions(sample, cap):
    library, tolerance, plain = sample
    found = library.competence(tolerance=tolerance, neighbours=cap)
    reach = {i: plain.reachability(i, cap) for i in plain.ids}
    covers = {i: {j for j in reach if i in reach[j]} for i in reach}
    related = {i: covers[i] | set(reach[i]) for i in reach}
    relative = {i: sum(1 / len(reach[j]) for j in covers[i]) for i in reach}
    assert found.ids.tolist() == plain.ids
    for i in plain.ids:
        assert found.reachability(i).tolist() == reach[i]
        assert found.coverage(i).tolist() == sorted(covers[i])
        assert found.related(i).tolist() == sorted(related[i])
    assert found.relative_coverage == pytest.approx(list(relative.values()))
    assert found.pivotal.tolist() == [i for i in reach if reach[i] == [i]]
    assert found.auxiliary.tolist() == [
        i for i in reach if any(covers[i] <= covers[j] for j in reach[i][1:])
    ]
    footprint = set()
    for i in sorted(reach, key=lambda i: -round(relative[i], 9)):
        if not footprint & set(reach[i]):
            footprint.add(i)
    assert found.footprint.tolist() == sorted(footprint)
    groups = []
    for members in related.values():
        groups = [g for g in groups if not g & members] + [
            members.union(*(g for g in groups if g & members))
        ]
    expected = sorted(map(sorted, groups), key=lambda group: (-len(group), group))
    assert [group.tolist() for group in found.groups] == expected


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("method", ["renn", "bbnr"])
def test_noise_editors_equal_the_definitions(sample, method, k):
    library, tolerance, plain = sample
    expected = getattr(plain, method)(k)
    pruned = library.prune(method, k=k, tolerance=tolerance, keep_classes=False)
    assert pruned.ids.tolist() == expected != []


@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.parametrize("method", ["footprint", "cnn"])
def test_condensing_keeps_every_right_prediction_and_every_distance(sample, method, k):
    library, tolerance, plain = sample
    whole = copy.copy(library)
    pruned = library.prune(method, k=k, tolerance=tolerance)
    assert len(pruned) > 0
    assert set(pruned.ids) <= set(plain.ids)
    for case_id, case in zip(pruned.ids.tolist(), pruned.cases, strict=True):
        if plain.fits(whole.predict(case, k), case_id):
            assert plain.fits(library.predict(case, k), case_id)
        match = library.retrieve(case, 1)[0]
        assert (match.distance, match.id) in plain.ranking[case_id]


@pytest.mark.parametrize("method", METHODS)
def test_a_preview_changes_nothing_and_names_what_goes(make, method):
    table = blobs(200, noise=0.1) | {"name": [f"n{i}" for i in range(200)]}
    library = make(table, target="label", id="name")
    before = dict(library.items())
    preview = library.prune(method, preview=True)
    assert dict(library.items()) == before
    pruned = library.prune(method)
    assert 0 < len(pruned) == 200 - len(library) == 200 - preview.remaining
    assert pruned.ids.tolist() == preview.ids.tolist() == [i for i in before if i not in library]
    assert pruned.cases == [before[i] for i in pruned.ids]
    library.retain_many(pruned.cases)
    assert dict(library.items()) == before


@pytest.mark.parametrize("method", METHODS)
def test_pme_prunes_much_as_exact_search_does(make, method):
    library = make(blobs(2_000, noise=0.05), target="label", leaf_size=16)
    exact, rough = (
        set(library.prune(method, preview=True, search=s).ids) for s in ("exact", "pme")
    )
    assert len(exact & rough) > 0.7 * len(exact | rough)


def test_a_prune_is_written_through(make, tmp_path):
    make(blobs(200), target="label").save(tmp_path / "cases.dacl")
    with dacl.open(tmp_path / "cases.dacl") as library:
        removed = library.prune().ids
    assert (
        set(dacl.load(tmp_path / "cases.dacl")) == set(range(200)) - set(removed) != set(range(200))
    )


def test_competence_speaks_of_users_ids_and_outlives_changes(make):
    table = {"x": [0, 1, 2, 10, 11], "label": list("aaabc"), "name": list("vwxyz")}
    library = make(table, target="label", id="name")
    found = library.competence()
    library.forget("v")
    assert found.reachability("x").tolist() == ["x", "w", "v"]
    assert found.pivotal.tolist() == ["y", "z"]
    assert [group.tolist() for group in found.groups] == [["v", "w", "x"], ["y"], ["z"]]
    assert repr(found).splitlines()[1].split() == ["v", "3", "3", "1", "0", "True", "False", "True"]
    with pytest.raises(KeyError, match="'q'"):
        found.coverage("q")


def test_a_class_is_wiped_out_only_on_request(make):
    table = blobs(200)
    table["label"][[5, 9]] = "z"
    library = make(table, target="label")
    assert library.prune("renn").spared == ["z"]
    assert {5, 9} <= set(library)
    assert {5, 9} <= set(library.prune("renn", keep_classes=False).ids)


@pytest.mark.parametrize("method", ["footprint", "cnn"])
def test_twins_that_disagree_shrink_and_keep_their_vote(make, method):
    table = blobs(5_000, noise=0.2, grid=4)
    library = make(table, target="label")
    before = library.predict_many(table)
    library.prune(method)
    assert len(library) < 200
    assert (library.predict_many(table) == before).all()


@pytest.mark.parametrize("labels", ["", "a", "ab", "aa", "aab"])
@pytest.mark.parametrize("method", METHODS)
def test_tiny_libraries_keep_each_class(make, method, labels):
    library = make({"x": list(range(len(labels))), "label": list(labels)}, target="label")
    assert len(library.competence()) == sum(map(len, library.competence().groups)) == len(labels)
    library.prune(method)
    assert {case["label"] for _, case in library.items()} == set(labels)


def test_a_library_that_awaits_its_first_case():
    library = dacl.CaseLibrary(target="label")
    assert len(library.competence()) == len(library.prune()) == len(library.find({"x": 1})) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "footprints"}, "did you mean 'footprint'"),
        ({"search": "fast"}, "unknown search"),
        ({"k": 0}, "k must be at least 1"),
        ({"k": 1_001}, "at most 1,000"),
        ({"tolerance": 1}, "holds classes"),
        ({"margin": -1}, "margin must be finite"),
        ({"method": "renn", "margin": 1}, "not to renn"),
    ],
)
def test_bad_options_change_nothing(make, options, message):
    library = make(blobs(1_100), target="label")
    with pytest.raises(ValueError, match=message):
        library.prune(**options)
    assert len(library) == 1_100


def test_solutions_must_be_there_and_comparable():
    with pytest.raises(ValueError, match="target="):
        dacl.CaseLibrary(blobs(9)).competence()
    with pytest.raises(ValueError, match="'y' is numeric: give tolerance="):
        dacl.CaseLibrary(blobs(9), target="y").prune()


@pytest.mark.parametrize("method", METHODS)
def test_a_failing_measure_changes_nothing(method):
    library = dacl.CaseLibrary(blobs(30), target="label", attributes={"x": lambda a, b: 1 / 0})
    with pytest.raises(ZeroDivisionError):
        library.prune(method)
    assert len(library) == 30


@pytest.mark.parametrize("name", ["letter", "shuttle"])
def test_editing_on_public_tables(table, name):
    frame = table(name).sample(frac=1, random_state=1)
    target, cut = frame.columns[-1], len(frame) * 4 // 5
    train, test = frame[:cut], frame[cut:]

    def accuracy(library, k=None):
        return np.mean(library.predict_many(test, k) == test[target])

    library = dacl.CaseLibrary(train, target=target)
    full, clean = accuracy(library), accuracy(library, 1)
    library.prune()
    assert len(library) <= cut / 4
    assert accuracy(library) >= full - 0.02
    assert accuracy(library) > accuracy(dacl.CaseLibrary(train[: len(library)], target=target))

    rng = np.random.default_rng(0)
    classes, codes = np.unique(train[target], return_inverse=True)
    codes += (rng.random(cut) < 0.1) * rng.integers(1, len(classes), cut)
    noisy = dacl.CaseLibrary(train.assign(**{target: classes[codes % len(classes)]}), target=target)
    hurt = accuracy(noisy, 1)
    noisy.prune("renn")
    assert accuracy(noisy, 1) >= (hurt + clean) / 2
