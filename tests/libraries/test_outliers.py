"""`outlier_scores` on every class of library."""

import numpy as np
import pytest

import dacl


def ordinary(size, seed, blanks=0.0, width=4):
    random = np.random.default_rng(seed)
    points = random.normal(size=(size, width))
    return np.where(random.random(points.shape) < blanks, np.nan, points)


def test_scores_are_the_share_of_stored_cases_that_are_less_isolated(make):
    stored = ordinary(300, 0)
    library = make(stored)
    gaps = np.abs(stored[:, None] - stored) / np.ptp(stored, axis=0)
    isolations = np.sort(gaps.mean(axis=2))[:, 1:11].mean(axis=1)
    shares = (isolations[:, None] > isolations).mean(axis=1)
    np.testing.assert_allclose(library.outlier_scores(stored), shares, atol=2 / 300)


@pytest.mark.parametrize(("size", "repeats"), [(20, 150), (100, 60), (1000, 8), (10_000, 2)])
def test_one_in_a_hundred_is_flagged_at_any_size(size, repeats):
    scores = np.array(
        [
            dacl.CaseLibrary(ordinary(size, seed)).outlier_scores(
                ordinary(20_000 // repeats, 999 + seed)
            )
            for seed in range(repeats)
        ]
    )
    assert 0.004 < (scores >= 0.99).mean() < 0.018
    assert 0.45 < (scores >= 0.5).mean() < 0.55


@pytest.mark.parametrize(("stored", "asked"), [(0, 0.3), (0.2, 0.2), (0.2, 0)])
def test_blanks_do_not_shift_the_scores(stored, asked):
    library, table = dacl.CaseLibrary(ordinary(2000, 0, stored)), ordinary(4000, 1, asked)
    scores = library.outlier_scores(table)
    assert 0.004 < (scores >= 0.99).mean() < 0.02
    assert 0.42 < (scores >= 0.5).mean() < 0.58
    assert [library.outlier_score(row) for row in table[:20]] == pytest.approx(scores[:20])


@pytest.mark.parametrize("size", [20, 500])
def test_an_outlier_is_flagged_whether_or_not_it_is_stored(make, size):
    library, far = make(ordinary(size, 0)), [12.0] * 4
    assert library.outlier_score(far) > 0.99
    assert library.outlier_score({0: 12.0}) > 0.99
    library.retain(far)
    assert library.outlier_score(far) > 0.99


def test_ties_and_duplicates_are_not_outliers(make):
    grid = [{"a": a, "b": b} for a in "xyz" for b in "pq"]
    for copies in (1, 3, 30):
        library = make(grid * copies)
        assert library.outlier_scores(grid).max() < 0.2
    assert library.outlier_score(grid[0]) == 0
    assert library.outlier_score({"a": "x", "b": "new"}) > 0.99


def test_nothing_to_judge_by_scores_zero():
    library = dacl.CaseLibrary()
    for x in (1, 2):
        assert library.outlier_score({"x": 100}) == 0
        library.retain({"x": x})
    assert 0 < library.outlier_score({"x": 100}) < 0.99
    assert library.outlier_scores({"x": [None]}).tolist() == [0]
    assert library.outlier_scores([]).shape == (0,)


def test_scores_follow_the_cases_the_weights_and_the_ranges(make):
    stored = ordinary(400, 0)
    library, asked = make(stored), ordinary(50, 1)

    def agrees_with_a_new_library():
        fresh = dacl.CaseLibrary(library.to_columns(), attributes=library.attributes)
        assert library.outlier_scores(asked) == pytest.approx(fresh.outlier_scores(asked))

    agrees_with_a_new_library()
    library.retain([8.0] * 4)
    agrees_with_a_new_library()
    library.set_weights({0: 9, 1: 0})
    agrees_with_a_new_library()
    library.retain_many(ordinary(200, 2))
    agrees_with_a_new_library()
    library.alter(ignore=[2])
    fresh = dacl.CaseLibrary(library.to_columns(), attributes=library.attributes, ignore=[2])
    assert library.outlier_scores(asked) == pytest.approx(fresh.outlier_scores(asked))


def test_texts_tags_and_places_with_blanks():
    table = [
        {"name": f"item {i}", "tags": {"a", str(i % 3)}, "at": (50 + i / 100, 8.0), "x": i}
        for i in range(80)
    ]
    measures = {"name": dacl.Words(), "at": dacl.Location()}
    library = dacl.CaseLibrary(table, attributes=measures)
    scores = library.outlier_scores([table[40], {"tags": {"z"}}, {"at": (0.0, 0.0), "x": 3}])
    assert (scores > 0.99).tolist() == [False, True, True]


def test_bad_input_is_named(make):
    library = make({"x": [1, 2, 3], "y": [4, 5, 6]})
    with pytest.raises(ValueError, match=r"row 1.*'x'"):
        library.outlier_scores({"x": [1, "far"]})
    with pytest.raises(ValueError, match="'z'"):
        library.outlier_score({"z": 1})
