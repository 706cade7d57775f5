import numpy as np
import pytest

from dacl.learning.triplets import LEARNERS, learner, order_positions, restore, solve

TRUTH = np.array([0.5, 0.3, 0.2, 0, 0, 0])
each_method = pytest.mark.parametrize("method", LEARNERS)


def judged(count, seed=0, truth=TRUTH):
    a, b, c = np.random.default_rng(seed).random((3, count, len(truth)))
    triplets = abs(a - c) - abs(a - b)
    return triplets * np.sign(triplets @ truth)[:, None]


def test_the_perceptron_takes_the_steps_of_a_plain_version():
    t = judged(150)
    t[:30] *= -1
    squares = (t**2).sum(axis=1)
    softness = 10 * squares.mean()
    u, counts = np.zeros(6), np.zeros(len(t))
    for _ in range(3 * len(t)):
        margins = t @ u + softness * counts
        i, j = margins.argmin(), np.where(counts > 0, margins, -np.inf).argmax()
        swap = counts[j] > 0 and margins[j] - margins[i] > 4 * (squares.max() + softness)
        counts[i] += 1 + swap
        counts[j] -= swap
        u = np.maximum(u + (1 + swap) * t[i] - swap * t[j], 0)
    assert solve(t, "perceptron") == pytest.approx(u / u.sum())


@pytest.mark.parametrize("order", [[], [(3, 0)], [(4, 2), (2, 1), (4, 0)], [(0, 5), (5, 0)]])
def test_the_direct_solver_finds_the_optimum(order):
    optimize = pytest.importorskip("scipy.optimize")
    t = judged(400)
    softness = 10 * (t**2).sum(axis=1).mean()
    best = optimize.minimize(
        lambda u: (softness * u @ u + (np.maximum(0, 1 - t @ u) ** 2).sum()) / len(t),
        np.ones(6),
        bounds=[(0, None)] * 6,
        constraints=[{"type": "ineq", "fun": lambda u, i=i, j=j: u[i] - u[j]} for i, j in order],
        tol=1e-12,
    ).x
    assert solve(t, order=order) == pytest.approx(best / best.sum(), abs=1e-3)


@each_method
def test_weights_are_recovered_and_an_order_is_obeyed(method):
    assert solve(judged(1000), method) == pytest.approx(TRUTH, abs=0.06)
    weights = solve(judged(500), method, [(5, 4), (4, 0)])
    assert weights[5] >= weights[4] >= weights[0] > 0
    assert weights.sum() == pytest.approx(1)


@each_method
def test_empty_hopeless_and_contradictory_triplets_give_weights(method):
    t = judged(20)
    for triplets in (t[:0], t * 0, -abs(t), t * 1e-200):
        assert solve(triplets, method) == pytest.approx(np.full(6, 1 / 6))
    weights = solve(np.vstack([t, -t]), method)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)


@each_method
def test_old_triplets_leave_and_a_restored_learner_goes_on_alike(method):
    first = learner(method, 6, [(0, 1)], capacity=300).add(judged(300, truth=TRUTH[::-1]))
    second = restore(first.state())
    for seed in range(40):
        first.add(judged(20, seed))
        second.add(judged(20, seed))
    assert len(first.triplets) == 300
    assert first.weights().tolist() == second.weights().tolist()
    assert first.weights() == pytest.approx(TRUTH, abs=0.1)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="rows of 2 finite"):
        learner("direct", 2).add([[1, np.nan]])
    with pytest.raises(ValueError, match="positions below 2"):
        learner("direct", 2, [(0, 2)])
    with pytest.raises(ValueError, match="did you mean 'price'"):
        order_positions([("prise", "colour")], ["colour", "price"])
    assert order_positions([("c", "a", "b")], "abc") == [[2, 0], [0, 1]]
