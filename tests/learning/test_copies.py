"""A held-out case does not find its copies, but it does find the twins that chance gave it."""

import numpy as np
import pytest

import dacl
from dacl.learning.cases import Solved


def noisy(count, seed):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, count))
    return {"a": a, "b": b, "y": a + b + noise}


def coded(count, levels, seed=0):
    """The solution follows from three categories, but no simpler rule gives it."""
    rng = np.random.default_rng(seed)
    codes, prices = rng.integers(levels, size=(3, count)), rng.normal(size=[levels] * 3)
    return dict(zip("abc", codes.astype(str), strict=True)) | {"y": prices[tuple(codes)]}


def taken(table, rows):
    return {name: values[rows] for name, values in table.items()}


def originals(table):
    engine = dacl.CaseLibrary(table, target="y")._engine
    return Solved(engine, np.random.default_rng(0), 1).originals


@pytest.mark.parametrize(
    "rows",
    [
        np.tile(np.arange(300), 2),
        np.random.default_rng(0).integers(300, size=900),
        np.append(np.arange(300), np.tile(np.arange(100), 4)),
    ],
    ids=["doubled", "resampled", "oversampled"],
)
def test_copies_flatter_neither_errors_nor_intervals(make, rows):
    library, unseen = make(taken(noisy(300, 0), rows), target="y"), noisy(2000, 1)
    for tunes in (False, True):
        reported = library.tune().after if tunes else library.evaluate(5).score
        error = np.abs(library.predict_many(unseen) - unseen["y"]).mean()
        low, high = library.predict_interval_many(unseen)
        assert [reported, library.evaluate().score] == pytest.approx([error] * 2, rel=0.2)
        assert 0.84 < np.mean((low <= unseen["y"]) & (unseen["y"] <= high)) < 0.96


@pytest.mark.parametrize("levels", [2, 4, 10, 16])
def test_repeats_by_chance_are_still_found(levels):
    assert originals(coded(1000, levels)) is None


def test_a_doubled_table_of_few_different_rows_keeps_its_other_twins():
    found = originals(taken(coded(500, 6), np.tile(np.arange(500), 2)))
    assert set(np.bincount(found)[found]) == {2}


def test_copies_of_texts_and_vectors_are_told_and_every_case_may_be_a_fold():
    rng = np.random.default_rng(0)
    table = {"v": list(rng.random((30, 20))) * 2, "y": list(rng.choice(["a", "b"], 30)) * 2}
    library = dacl.CaseLibrary(table, target="y", attributes={"v": dacl.Vector()})
    assert library.evaluate(60, k=1).score == library.evaluate(k=1).score < 0.8
