"""Tastes over a catalogue: the compiled sampler against plain numpy, and what a library learns."""

import itertools
import math

import numpy as np
import pytest

import dacl
from dacl._core.learning.tastes import Gauge, Sampler
from dacl.preferences.catalogue import Catalogue
from dacl.preferences.positions import ANCHORS

LAPSE = 0.1
SINGLE = np.float32


class Toy:
    """Six items, with a number that may be missing, a category, and a column that has a table."""

    def __init__(self):
        rng = np.random.default_rng(0)
        columns = [[0, 0.2, np.nan, 0.5, 0.9, 1], [0, 1, 2, 0, 1, 1], [0, 1, 2, 0, 1, 2]]
        self.positions = np.array(columns, SINGLE).T.copy()
        self.tables = rng.integers(2**16, size=(6, 1, 5), dtype=np.uint16)
        caps, unknowns = np.array([[2, 1, 1], [0.3, 1, 1]], SINGLE)
        self.gauge = Gauge(
            self.positions, caps, unknowns, np.array([-1, -1, 0], np.intc), self.tables
        )
        self.ends = np.array([[0, 1, -0.5, 1.5], [0, 1, 0, 1], [3, 4, 3, 4]], SINGLE)
        self.levels = np.array([[0, 6], [0, 2], [0, 4]], SINGLE)
        self.chances = rng.dirichlet(np.ones(12), (2, 3))
        totals = self.chances.cumsum(axis=2).astype(SINGLE)
        self.sampler = Sampler(self.gauge, totals, self.levels, self.ends, np.arange(6))

    def distances(self, wanted, weights):
        number, category = self.positions[:, :1], self.positions[:, 1:2]
        gaps = np.where(np.isnan(number), 0.3, np.abs(number - wanted[0]))
        local = [
            np.where(np.isnan(wanted[0]), 0, gaps),
            category != wanted[1],
            self.tables[:, 0, wanted[2].astype(int)] / 65535,
        ]
        return sum(each * weight for each, weight in zip(local, weights, strict=True))

    def log_likelihoods(self, wanted, weights, pairs):
        distances = self.distances(wanted, weights)
        chances = 1 / (1 + np.exp(distances[pairs[:, 0]] - distances[pairs[:, 1]]))
        return np.log(LAPSE + (1 - 2 * LAPSE) * chances).sum(axis=0)


def test_distances_and_likelihoods():
    toy, rng = Toy(), np.random.default_rng(1)
    *_, wanted, weights = toy.sampler.draw(np.zeros(96, np.int64), 0)
    items, expected = rng.integers(6, size=300), toy.distances(wanted, weights)
    assert toy.gauge.distances(wanted, weights, items) == pytest.approx(expected[items], abs=1e-5)
    totals = toy.gauge.distances(wanted, weights, items, True)[:, 0]
    assert totals == pytest.approx(expected[items].sum(axis=1), rel=1e-5)
    for count in (0, 1, 16, 150):
        found = toy.gauge.log_likelihoods(wanted, weights, items[: 2 * count], LAPSE)
        plain = toy.log_likelihoods(wanted, weights, items[: 2 * count].reshape(-1, 2))
        assert found == pytest.approx(plain, abs=2e-3 * count)


@pytest.mark.parametrize("kind", [0, 1])
def test_moves_reach_the_posterior_that_enumeration_gives(kind):
    toy, trusts = Toy(), np.array([0, 0.5], SINGLE)
    pairs = np.array([[0, 5], [1, 4], [3, 2], [3, 0], [3, 1], [4, 5], [3, 5]])
    total, sums = 0, 0
    for ideal in range(6):
        choices = []
        for attribute in range(3):
            values = toy.positions[:, attribute]
            shapes = [[values[ideal]], values, *toy.ends[attribute, :, None]]
            chances = toy.chances[kind, attribute].reshape(6, 2)
            choices.append(
                [
                    (wanted, toy.levels[attribute, level], chances[shape, level] / len(each))
                    for shape, each in enumerate(shapes)
                    for wanted, level in itertools.product(each, range(2))
                ]
            )
        wanted, weights, priors = np.array(list(itertools.product(*choices))).T
        logs = toy.log_likelihoods(wanted, weights, pairs[:3])
        logs += trusts[kind] * toy.log_likelihoods(wanted, weights, pairs[3:])
        chances = priors.prod(axis=0) * np.exp(logs)
        total, sums = total + chances.sum(), sums + toy.distances(wanted, weights) @ chances
    tastes = toy.sampler.draw(np.full(16_384, kind), 1)
    before = toy.distances(*tastes[3:]).mean(axis=1)
    for seed in range(15):
        toy.sampler.move(tastes, pairs.ravel(), 3, trusts, LAPSE, 6, seed)
    assert toy.distances(*tastes[3:]).mean(axis=1) == pytest.approx(sums / total, abs=0.08)
    assert before != pytest.approx(sums / total, abs=0.3)


def test_the_core_refuses_what_does_not_fit():
    toy, items, trusts = Toy(), np.arange(6), np.zeros(2, SINGLE)
    tastes = toy.sampler.draw(np.zeros(32, np.int64), 0)
    *_, wanted, weights = tastes
    for call in [
        lambda: toy.gauge.distances(wanted, weights, items + 1),
        lambda: toy.gauge.distances(wanted[:2], weights[:2], items),
        lambda: toy.gauge.distances(wanted[:, :5].copy(), weights[:, :5].copy(), items),
        lambda: toy.gauge.log_likelihoods(wanted, weights, items - 1, LAPSE),
        lambda: toy.sampler.draw(items, 0),
        lambda: toy.sampler.move(tastes, items, 4, trusts, LAPSE, 1, 0),
        lambda: toy.sampler.move(tastes, items, 1, trusts[:1], LAPSE, 1, 0),
        lambda: toy.sampler.move(
            (tastes[0], tastes[1] + 6, *tastes[2:]), items, 1, trusts, 0, 1, 0
        ),
    ]:
        with pytest.raises((IndexError, ValueError)):
            call()


def test_tables_hold_each_column_s_own_measure():
    rng = np.random.default_rng(2)
    table = {"title": [f"w{a} w{b}" for a, b in rng.integers(30, size=(400, 2))]}
    table["size"] = rng.integers(20, size=400).tolist()
    items = dacl.CaseLibrary(table, attributes={"title": dacl.Words(), "size": dacl.Threshold(3)})
    positions = Catalogue(items).within(None).positions
    assert [len(anchors) for _, anchors, _ in positions.tabled] == [ANCHORS, 20]
    for place, name in enumerate(table):
        anchors = positions.tabled[place][1][:9]
        wanted, weights = np.zeros((2, 2, 32), SINGLE)
        wanted[place, :9], weights[place] = positions.values[anchors, place], 1
        found = positions.gauge.distances(wanted, weights, positions.filled(np.arange(400)))
        for lane, anchor in enumerate(anchors):
            matches = items.retrieve({name: table[name][anchor]}, 400)
            assert found[matches.ids, lane] == pytest.approx(matches.distances, abs=1e-4)


def test_places_that_mirror_each_other_are_told_apart():
    places = [(10, 20), (-10, 20), (10, -20), (-10, -20)]
    library = dacl.PreferenceLibrary(
        catalogue={"at": places}, attributes={"at": dacl.Location()}, seed=0
    )
    for place in places:
        best = library.solve(
            {"x": 1},
            lambda a, b, at=place: min(a, b, key=lambda item: math.dist(item["at"], at)),
            store=False,
        )
        assert best == {"at": place}


def test_a_shortlist_finds_the_different_items_among_many_alike():
    library = dacl.PreferenceLibrary(catalogue={"a": [1, 2, 3, 4] * 2000}, seed=0)
    assert sorted(item["a"] for item in library.start({"x": 1}).shortlist(9)) == [1, 2, 3, 4]


def cars(size=600):
    """One in twenty has a wild mileage, and another a wild year."""
    rng = np.random.default_rng(3)
    table = {"row": np.arange(size), "year": rng.integers(1995, 2016, size).astype(float)}
    table |= {"miles": rng.gamma(4, 4e4, size), "price": rng.lognormal(8, 0.8, size)}
    table |= {"doors": rng.integers(2, 6, size), "fuel": rng.choice(["gas", "oil"], size)}
    table["miles"][::20] = rng.uniform(3e6, 9e6, size // 20)
    table["year"][1::20] = rng.uniform(100, 1500, size // 20)
    return table


def shares_better(library, costs_for, count, store):
    """What share of the items beats the answer, for people who err one time in ten."""
    rng, shares = np.random.default_rng(len(library)), []
    for budget in rng.uniform(1500, 8000, count).tolist():
        costs = costs_for(budget)

        def choose(a, b, costs=costs):
            return a if (costs[a["row"]] < costs[b["row"]]) != (rng.random() < LAPSE) else b

        best = library.solve({"budget": budget}, choose, store=store)
        shares.append(np.mean(costs < costs[best["row"]]))
    return np.array(shares)


def test_less_and_more_are_learned_beside_an_ideal_point():
    table = cars()
    library = dacl.PreferenceLibrary(catalogue=table, ignore=["row"], seed=0)

    def costs_for(budget):
        return table["miles"] / 8e4 - table["year"] / 6 + np.abs(table["price"] - budget) / 1500

    # Without a wrong answer, the winner of 17 random items would be beaten by 5.6%.
    assert shares_better(library, costs_for, 20, store=False).mean() < 0.056
    assert library.directions == {}
    shares_better(library, costs_for, 40, store=True)
    assert shares_better(library, costs_for, 20, store=False).mean() < 0.015
    assert library.directions == {"miles": "low", "year": "high"}
    weights = library.solution_weights
    assert min(weights["miles"], weights["year"], weights["price"]) > 2 * weights["fuel"]


@pytest.mark.parametrize("measure", [dacl.Numeric(), dacl.Numeric(span=5000)])
def test_a_given_direction_holds_from_the_first_guess(measure):
    table, options = cars(), {"ignore": ["row"], "attributes": {"price": measure}, "seed": 0}
    library = dacl.PreferenceLibrary(catalogue=table, prefer={"price": "low"}, **options)
    assert library.directions == {"price": "low"}
    assert library.start({"x": 1}).best()["price"] < np.quantile(table["price"], 0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prefer": {"prize": "low"}}, "did you mean 'price'"),
        ({"prefer": {"price": "cheap"}}, "unknown preference 'cheap'"),
        ({"prefer": {"fuel": "low"}}, "'fuel' have no order"),
        ({"prefer": ["price"]}, "must be a dict"),
        ({"max_cases": 0}, "max_cases must be at least 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dacl.PreferenceLibrary(catalogue=cars(40), **options)


def test_the_best_of_a_large_catalogue_need_not_be_in_the_pool():
    values = np.random.default_rng(4).random((30_000, 2))
    library = dacl.PreferenceLibrary(catalogue=values, seed=0)
    for where, allowed in [(None, values[:, 1] < 2), ({1: {"<": 0.01}}, values[:, 1] < 0.01)]:
        best = library.solve({"x": 1}, lambda *pair: max(pair, key=lambda x: x[0]), 40, where=where)
        assert np.mean(values[allowed, 0] > best[0]) < 0.01
        assert where is None or best[1] < 0.01
    directed = dacl.PreferenceLibrary(catalogue=values[:, :1], prefer={0: "high"}, seed=0)
    assert directed.start({"x": 1}).best()[0] == values[:, 0].max()
