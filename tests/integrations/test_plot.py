import io
from datetime import date

import numpy as np
import pytest
from generate import COMPOSITE, draw_case

import dacl

pytest.importorskip("matplotlib")
from matplotlib import pyplot

from dacl import plot
from dacl.plot.projection import excerpt

pyplot.switch_backend("agg")
ODD = ["_hidden", r"$\frac{$", "a $5 or $6 b"]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def legend_of(ax):
    ax.figure.savefig(io.BytesIO())  # bad mathtext fails only when it is drawn
    return [text.get_text() for text in ax.get_legend().get_texts()]


def odd_cases():
    return [{ODD[0]: i % 7 or None, ODD[1]: ODD[i % 3], "y": ODD[i % 2]} for i in range(60)]


def test_bars_add_up_to_distances_and_text_stays_text(make):
    found = make(odd_cases(), target="y").retrieve({ODD[0]: 2.5, ODD[1]: ODD[1]}, k=40)
    ax = plot.matches(found, name="y")
    assert np.allclose(sum(bars.datavalues for bars in ax.containers), found.distances[:30])
    assert set(legend_of(ax)) == {"_hidden = 2.5", f"{ODD[1]} = {ODD[1]}"}


def test_a_map_of_mixed_cases_names_every_category(make):
    _, ax = pyplot.subplots()
    assert plot.case_map(make(odd_cases(), target="y"), colour=ODD[1], ax=ax) is ax
    assert set(legend_of(ax)) == set(ODD)


def test_a_map_of_a_plane_keeps_its_distances():
    points = np.random.default_rng(0).random((300, 2))
    ax = plot.case_map(dacl.CaseLibrary(points, metric="euclidean"))

    def gaps(rows):
        return np.sort(np.linalg.norm(rows[:, None] - rows, axis=2), axis=None)

    drawn = np.array(ax.collections[0].get_offsets())
    assert np.allclose(gaps(drawn), gaps(points / np.ptp(points, axis=0)) / np.sqrt(2))


def test_a_sample_still_shows_a_rare_meta_case():
    library = dacl.MCL({"x": np.arange(5_000.0), "y": ["rare"] + ["usual"] * 4_999}, target="y")
    ax = plot.case_map(library, sample=20)
    assert {text.get_text() for text in ax.texts} == {"rare", "usual"}
    assert len(ax.collections[0].get_offsets()) <= 21


def test_a_map_of_one_case_with_a_numeric_target():
    ax = plot.case_map(dacl.CaseLibrary([{"x": 1, ODD[1]: 2.5}], target=ODD[1]))
    ax.figure.savefig(io.BytesIO())
    assert ax.figure.axes[1].get_ylabel() == ODD[1]


def test_a_stream_draws_its_history():
    result = dacl.DACL(target="y", max_cases=25).test_then_train(odd_cases(), every=10)
    scores, sizes, _ = plot.stream(result)
    assert scores.lines[1].get_ydata()[-1] == result.score
    assert list(sizes.lines[0].get_ydata()) == [10, 20, 25, 25, 25, 25]
    with pytest.raises(ValueError, match="three axes"):
        plot.stream(result, ax=scores)


def test_the_shaded_leaves_hold_the_points_visited():
    points = np.random.default_rng(0).random((400, 2))
    index = dacl.KDTree(points, leaf_size=8)
    cells = plot.tree(index, (0.4, 0.6), k=9).collections[0]
    shaded = [p for p, c in zip(cells.get_paths(), cells.get_facecolor(), strict=True) if c[3]]
    leaves = index.visits((0.4, 0.6), 9).leaves
    assert len(shaded) == len(leaves)
    for leaf in leaves:
        assert any(path.contains_point(points[leaf].mean(axis=0)) for path in shaded)


def test_a_tree_of_equal_points():
    ax = plot.tree(dacl.KDTree(np.zeros((500, 2))), (0, 0), k=3)
    assert "3 found" in legend_of(ax)


def test_dates_colour_a_map_as_dates():
    library = dacl.CaseLibrary({"day": [date(2020, month, 1) for month in range(1, 13)]})
    figure = plot.case_map(library, colour="day").figure
    figure.savefig(io.BytesIO())
    assert figure.axes[1].get_yticklabels()[1].get_text().startswith("2020-")


def test_bad_input_opens_no_figure():
    library = dacl.CaseLibrary(odd_cases())
    for call, message in [
        (lambda: plot.tree(dacl.KDTree(np.zeros((3, 3)))), "2 coordinates"),
        (lambda: plot.case_map(dacl.DACL()), "no cases"),
        (lambda: plot.case_map(library, colour="hidden"), "_hidden"),
        (lambda: plot.matches(library), "retrieve"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    assert not pyplot.get_fignums()


def composite_library(make, names):
    rng = np.random.default_rng(0)
    cases = [draw_case(rng, names) for _ in range(120)]
    attributes = {name: COMPOSITE[name][0] for name in names}
    return make(cases, target="label", ignore=["stock"], attributes=attributes)


@pytest.mark.parametrize("name", COMPOSITE)
def test_a_maps_sample_is_measured_as_the_whole_library(name):
    library = composite_library(dacl.CaseLibrary, [name])
    some, query = (
        excerpt(library, np.arange(6)),
        {name: COMPOSITE[name][1](np.random.default_rng(0))},
    )
    whole, found = library.retrieve(query, 120), some.retrieve(query, 6)
    assert found.distances == pytest.approx(whole.distances[whole.ids < 6], abs=1e-12)


def test_a_wild_place_does_not_shrink_a_map():
    places = [*np.random.default_rng(0).random((99, 2)) + 50, (0, 0), None]
    library = dacl.CaseLibrary({"at": places}, attributes={"at": dacl.Location()})
    assert excerpt(library, np.array([3, 99])).ranges == library.ranges


def test_vectors_places_and_words_are_drawn_and_labelled_briefly(make):
    library = composite_library(make, ["picture", "world", "title"])
    query = {"picture": np.ones(150, "f4"), "world": (52.523456789, 13), "title": "w1 w2"}
    assert set(legend_of(plot.matches(library.retrieve(query), name="world"))) == {
        "picture = 150 numbers",
        "world = (52.5235, 13)",
        "title = w1 w2",
    }
    for colour in (None, "world", "title"):
        assert legend_of(plot.case_map(library, colour=colour, sample=50))
    with pytest.raises(ValueError, match="'picture' holds vectors"):
        plot.case_map(library, colour="picture")


def test_a_cosine_tree_is_drawn_on_the_unit_circle():
    tree = dacl.KDTree(np.random.default_rng(0).normal(size=(200, 2)), "cosine", leaf_size=8)
    ax = plot.tree(tree, [30, 40], 5)
    _, points, found, star = (each.get_offsets() for each in ax.collections)
    assert np.allclose(np.hypot(*points.T), 1)
    assert np.allclose(star, [0.6, 0.8])
    assert np.allclose(
        np.hypot(*(ax.patches[0].get_xy() - star).T), np.hypot(*(found - star).T).max()
    )


@pytest.mark.parametrize("kind", [dacl.CaseLibrary, dacl.DACL])
@pytest.mark.parametrize("offset", [(30, 0), (20, 20), (15, 0, 15, 0, 0)])
def test_a_round_cluster_is_drawn_round(kind, offset):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(800, len(offset))) + np.outer(rng.integers(2, size=800), offset)
    drawn = np.array(plot.case_map(kind(points)).collections[0].get_offsets())
    for side in (drawn[:, 0] < drawn[:, 0].mean(), drawn[:, 0] > drawn[:, 0].mean()):
        narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(drawn[side].T)))
        assert wide < 1.25 * narrow


def test_a_timeline_has_a_bar_for_each_spell():
    kinds = [ODD[1]] * 100 + [ODD[2]] * 50 + [ODD[1]] * 100
    ax = plot.timeline(dacl.MCL({ODD[1]: kinds, "y": kinds}, target="y"))
    ax.figure.savefig(io.BytesIO())
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [
        (0, 100),
        (150, 100),
        (100, 50),
    ]
    assert [text.get_text() for text in ax.get_yticklabels()] == ODD[1:]
    with pytest.raises(ValueError, match="no cases"):
        plot.timeline(dacl.DACL())
    with pytest.raises(TypeError, match="DACL or an MCL"):
        plot.timeline(dacl.CaseLibrary({"x": [1]}))


def test_adjustments_lead_from_each_solution_to_its_result():
    rng = np.random.default_rng(0)
    table = dict(zip([*ODD, *"abcde"], rng.random((8, 300)), strict=True))
    library = dacl.CaseLibrary(table | {"y": sum(table.values())}, target="y")
    library.tune(k=20)
    prediction = library.reuse(dict.fromkeys(table, 0.5))
    ax, grid = plot.adjustments(prediction, coverage=0.8), prediction.adjustments[:15]
    ends = [bar.get_x() + bar.get_width() for bar in ax.containers[-1]]
    assert [bar.get_x() for bar in ax.containers[0]] == [line.solution for line in grid]
    assert ends == pytest.approx([line.adjusted for line in grid])
    band = ax.patches[-1]
    assert (band.get_x(), band.get_x() + band.get_width()) == pytest.approx(
        prediction.interval(0.8)
    )
    assert "2 more" in legend_of(ax)
    assert "first 15 of 20" in ax.get_title("left")


def test_adjustments_of_classes_of_few_cases_and_of_none():
    library = dacl.CaseLibrary(odd_cases(), target="y")
    prediction = library.reuse({ODD[0]: 2})
    ax = plot.adjustments(prediction)
    assert legend_of(ax) == ["Vote", "Probability"]
    assert list(ax.containers[1].datavalues) == list(prediction.probabilities.values())
    few = dacl.CaseLibrary({ODD[1]: [1], "y": [2]}, target="y", adaptation={ODD[1]: 3})
    ax = plot.adjustments(few.reuse({ODD[1]: 2}))
    assert legend_of(ax) == ["Own solution", ODD[1], "Adjusted", "Estimate: 5"]
    with pytest.raises(ValueError, match="no case voted"):
        plot.adjustments(library.reuse({ODD[0]: 2}, where={"y": "none"}))
    with pytest.raises(TypeError, match="what reuse returns"):
        plot.adjustments(prediction.matches)
