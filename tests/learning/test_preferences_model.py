"""The compiled likelihood and the learners of PreferenceLibrary, against plain numpy."""

import itertools

import numpy as np
import pytest
from generate import EVERY, PLAIN, draw_case

import dacl
from dacl._core.learning import preference_likelihood as ideals
from dacl._core.learning.logistic import information_gains, log_sigmoid_sums
from dacl.preferences.box import Box
from dacl.preferences.catalogue import Catalogue
from dacl.preferences.ensemble import Ensemble
from dacl.preferences.ideals import IdealPosterior
from dacl.preferences.searches import Answer
from dacl.preferences.space import ChoiceModel, chances_from

BOUNDS = {"a": (0, 1), "b": (-50, 150), "c": (1.7e9, 1.7e9 + 600)}
RANGES = np.array([1, 200, 600])
MODEL = ChoiceModel(np.array([0.5, 0.3, 0.2]), 30.0)


def log_sigmoid(z):
    return -np.logaddexp(0, -z)


def plain_features(centres, pairs):
    gaps = np.abs(centres[:, None, None] - pairs) / RANGES
    return gaps[:, :, 1] - gaps[:, :, 0]


def some_pairs(box, count, rng):
    return box.sample(2 * count, rng).reshape(count, 2, 3)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (5, 129), (3000, 2)])
@pytest.mark.parametrize("scale", [1e-3, 1, 30, 1e6])
def test_log_sigmoid_sums(shape, scale):
    margins = np.random.default_rng(0).normal(size=shape) * scale
    assert log_sigmoid_sums(margins) == pytest.approx(log_sigmoid(margins).sum(axis=0), 1e-10, 1e-9)


@pytest.mark.parametrize("count", [1, 7, 600])
def test_likelihood_in_a_box(count):
    rng, box = np.random.default_rng(count), Box(BOUNDS)
    centres, pairs = box.sample(300, rng), some_pairs(box, count, rng)
    features = plain_features(centres, pairs)
    assert box.features(centres, pairs) == pytest.approx(features, abs=1e-8)
    margins = features @ MODEL.weights
    expected = log_sigmoid(MODEL.beta * margins).sum(axis=1)
    assert box.log_likelihood(centres, pairs, MODEL) == pytest.approx(expected, abs=1e-5)
    fits = log_sigmoid(margins[..., None] * 2.0 ** np.arange(8)).sum(axis=1)
    point, beta = box.likeliest(centres, pairs, MODEL)
    found = fits[(centres == point).all(axis=1), int(np.log2(beta))]
    assert found == pytest.approx(fits.max(), abs=1e-6)


def mixed_catalogue(kinds, size=150):
    rng = np.random.default_rng(1)
    rows = [draw_case(rng, list(kinds)) for _ in range(size)]
    attributes = {name: attribute for name, (attribute, _) in kinds.items()}
    return Catalogue(dacl.CaseLibrary(rows, attributes=attributes, ignore=["label", "stock"])), rows


@pytest.mark.parametrize("kinds", [PLAIN, EVERY], ids=["plain", "every"])
def test_catalogue_distances_are_those_of_retrieval(kinds):
    catalogue, rows = mixed_catalogue(kinds)
    model = ChoiceModel(np.random.default_rng(2).dirichlet(np.ones(len(kinds))), 20)
    found = catalogue.distances(np.arange(len(rows)), np.arange(len(rows)), model)
    weights = dict(zip(catalogue.attributes, model.weights, strict=True))
    distances, ids = catalogue.library.retrieve_many(rows, len(rows), weights=weights)
    assert np.take_along_axis(found, ids, 1) == pytest.approx(distances, abs=1e-8)


def test_the_information_in_each_pair():
    def entropy(q):
        return -q * np.log(q) - (1 - q) * np.log1p(-q)

    def gain(pair):
        q = 1 / (1 + np.exp(-25 * (distances[:, pair[1]] - distances[:, pair[0]])))
        return entropy(q.mean()) - entropy(q).mean()

    for distances in np.random.default_rng(4).random((10, 64, 16)):
        expected = [gain(pair) for pair in itertools.combinations(range(16), 2)]
        found = information_gains(distances, 25)[np.triu_indices(16, 1)]
        assert found == pytest.approx(expected, abs=1e-7)


def test_refreshed_points_follow_the_posterior():
    rng, box = np.random.default_rng(5), Box(BOUNDS)
    pairs, grid = some_pairs(box, 25, rng), box.sample(100_000, rng)
    wrong = plain_features(grid[:1], pairs)[0] @ MODEL.weights < 0
    pairs[wrong] = pairs[wrong, ::-1]
    fits = log_sigmoid(MODEL.beta * plain_features(grid, pairs) @ MODEL.weights)
    expected = chances_from(0.1 * fits[:, :15].sum(axis=1) + fits[:, 15:].sum(axis=1)) @ grid
    means = []
    for seed in range(20):
        search = IdealPosterior(box, MODEL, pairs[:15], seed)
        for pair in pairs[15:]:
            search.tell(Answer("win", pair))
        assert 1 / (search.chances @ search.chances) >= 125
        means.append(search.best())
    assert (np.mean(means, axis=0) - expected) / RANGES == pytest.approx(0, abs=0.015)


def test_the_ensemble_weighs_particles_by_their_marginal_likelihood():
    rng, box = np.random.default_rng(6), Box(BOUNDS)
    prior, pairs, centres = Ensemble.prior(box, rng), some_pairs(box, 4, rng), box.sample(8, rng)
    assert prior.model.beta == pytest.approx(20)
    features = plain_features(centres, pairs)
    each = np.exp(log_sigmoid(features @ prior.particles.T).sum(axis=1))
    current = np.exp(log_sigmoid(MODEL.beta * features @ MODEL.weights).sum(axis=1))
    weights = (each / current[:, None]).mean(axis=0)
    expected = weights @ prior.particles / weights.sum()
    assert prior.updated(box, pairs, centres, MODEL, rng).estimate == pytest.approx(expected, 1e-5)


def test_the_core_refuses_wrong_shapes():
    library, good = Box(BOUNDS).library._engine, np.ones((2, 3))
    for weights, centres, rows in [
        (np.ones(2), good, good),
        (np.ones(3), np.ones((2, 4)), good),
        (np.ones(3), good, np.ones((2, 2))),
        (np.ones(3), None, good),
    ]:
        with pytest.raises((TypeError, ValueError)):
            ideals.distances(library, weights, centres, rows)
    with pytest.raises(ValueError, match="doubled"):
        ideals.log_likelihoods(library, np.ones(3), good, good, 1, 99)


def test_the_ensemble_does_not_collapse_to_one_particle():
    rng, box = np.random.default_rng(7), Box(BOUNDS)
    pairs, centre = some_pairs(box, 5000, rng), box.sample(1, rng)
    ensemble = Ensemble.prior(box, rng).updated(box, pairs, centre, MODEL, rng)
    assert np.log(ensemble.particles).std(axis=0).min() > 0.01
