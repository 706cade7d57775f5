"""`axis=` with an order of columns, which gives the thesis's discriminant tree."""

import copy
import pickle

import numpy as np
import pytest

import dacl

ORDER = ["shape", "size", "colour"]


def shapes(count=400):
    rng = np.random.default_rng(0)
    return {
        "mass": 100 * rng.random(count),
        "colour": rng.choice(["red", "green", "blue"], count).tolist(),
        "size": rng.random(count),
        "shape": rng.choice(list("abcde"), count).tolist(),
        "y": rng.choice(["p", "q"], count).tolist(),
    }


def paths(tree, above=()):
    """The axes that are cut on the way to each leaf, and the leaf's ids."""
    if isinstance(tree, list):
        yield above, tree
    else:
        for side in tree[2:]:
            yield from paths(side, (*above, tree[0]))


def cuts(library):
    """The names of the columns that are cut on the way to each leaf."""
    names = {column.axis: column.name for column in library._schema.columns}
    roots = library._engine.describe_tree()
    return [
        ([names.get(axis) for axis in axes], ids) for root in roots for axes, ids in paths(root)
    ]


def test_the_columns_of_a_kd_tree_take_turns_in_the_order_given():
    points = np.random.default_rng(0).random((64, 3))
    tree = dacl.KDTree(points, split="median", axis=np.array([2, 0]), leaf_size=4)
    for each in (tree, pickle.loads(pickle.dumps(tree))):
        assert {axes for axes, _ in paths(each.splits()[0])} == {(2, 0, 2, 0)}
    np.testing.assert_equal(tree.query(points, 3), dacl.KDTree(points).query(points, 3))


def test_a_category_has_a_branch_for_each_value_before_the_next_column_is_cut():
    table = shapes()
    library = dacl.CaseLibrary(table, target="y", axis=["shape", "colour"], leaf_size=255)
    assert len(cuts(library)) < 5
    library = dacl.CaseLibrary(table, target="y", axis=["shape", "colour"], leaf_size=2)
    branches = {}
    for names, ids in cuts(library):
        ranks = [{"shape": 0, "colour": 1}.get(name, 2) for name in names]
        assert ranks == sorted(ranks)
        assert set(ranks) == {0, 1, 2}
        assert len({(table["shape"][i], table["colour"][i]) for i in ids}) == 1
        branches.setdefault(table["shape"][ids[0]], set()).add(ranks.count(0))
    assert [len(depths) for depths in branches.values()] == [1] * 5


@pytest.mark.parametrize("order", [ORDER, ["size"], ("colour",)])
def test_answers_stay_exact_through_changes(make, order):
    table = shapes()
    library, plain = make(table, target="y", axis=order, leaf_size=3), make(table, target="y")
    for each in (library, plain):
        each.retain_many(shapes(60) | {"shape": ["new", None] * 30})
        each.forget(range(0, 300, 2))
    np.testing.assert_equal(library.retrieve_many(table, 4), plain.retrieve_many(table, 4))


def test_the_order_is_kept_by_copies_and_files(make, tmp_path):
    library = make(shapes(), target="y", axis=ORDER, leaf_size=8)
    library.save(tmp_path / "file")
    copies = (
        dacl.load(tmp_path / "file"),
        pickle.loads(pickle.dumps(library)),
        copy.deepcopy(library),
    )
    for each in (library, *copies):
        assert each.options["axis"] == ORDER
        assert {name for names, _ in cuts(each) for name in names} == set(ORDER)
    assert library.empty_copy().options["axis"] == ORDER


def test_the_order_follows_its_columns_through_alter(make):
    library = make(shapes(), target="y", axis=["size", "shape"], leaf_size=8)
    library.alter(drop=["mass"], ignore=["shape"])
    assert library.options["axis"] == ["size"]
    assert {name for names, _ in cuts(library) for name in names} == {"size"}
    library.alter(attributes={"shape": None})
    assert library.options["axis"] == ["size", "shape"]
    library.alter(drop=["size", "shape"])
    assert library.options["axis"] == "spread"


def test_a_stream_may_list_columns_that_are_yet_to_come():
    library, rng = dacl.DACL(axis=["late"], leaf_size=4, max_libraries=1), np.random.default_rng(0)
    library.retain_many({"early": rng.random(50)})
    assert library.options["axis"] == "spread"
    library = pickle.loads(pickle.dumps(library))
    library.retain_many({"early": rng.random(200), "late": rng.random(200)})
    library.forget(range(50))
    library.set_index(0)
    assert {name for names, _ in cuts(library) for name in names} == {"late"}


def test_a_sub_library_has_its_own_order_while_it_has_cases():
    library = dacl.MCL(shapes(), target="y", axis=["mass"], leaf_size=8)
    library.set_index("p", axis=["size", "colour"])
    library.alter(drop=["colour"])
    library = pickle.loads(pickle.dumps(library))
    assert {m.id: m.index["axis"] for m in library.meta_cases} == {"p": ["size"], "q": ["mass"]}
    with pytest.raises(ValueError, match="did you mean 'size'"):
        library.set_index("p", leaf_size=2, axis=["sise"])
    assert library.meta_case("p").index["leaf_size"] == 8
    library.forget(library.meta_case("p").ids)
    library.retain({"mass": 1, "y": "r"})
    assert library.meta_case("r").index["axis"] == ["mass"]


def test_a_place_is_cut_along_each_of_its_directions():
    rng = np.random.default_rng(0)
    table = {"x": rng.random(99), "at": rng.uniform(-60, 60, (99, 2)).tolist()}
    library = dacl.CaseLibrary(table, attributes={"at": dacl.Location()}, axis=["at"], leaf_size=4)
    assert {axis for axes, _ in paths(library._engine.describe_tree()[0]) for axis in axes} == {
        1,
        2,
        3,
    }


@pytest.mark.parametrize(
    ("axis", "message"),
    [
        ("cycel", "did you mean 'cycle'"),
        ("size", "as a list"),
        ({"size", "mass"}, "as a list"),
        (3, "as a list"),
        ([], "at least one"),
        (["sise"], "did you mean 'size'"),
        (["size", "size"], "twice"),
        ([["size"]], "cannot name one"),
        (["y"], "not compared by 'y'"),
        (["mass"], "not compared by 'mass'"),
        (["v"], "cannot cut vectors"),
    ],
)
def test_bad_orders(make, axis, message):
    table = shapes(9) | {"v": np.eye(9).tolist()}
    with pytest.raises((TypeError, ValueError), match=message):
        make(table, target="y", ignore=["mass"], axis=axis)


@pytest.mark.parametrize("axis", [[3], [-1], ["x"], [0.5], [True], [2**70]])
def test_a_kd_tree_takes_only_its_own_column_numbers(axis):
    with pytest.raises(ValueError, match="from 0 to 2"):
        dacl.KDTree(np.eye(3), axis=axis)
