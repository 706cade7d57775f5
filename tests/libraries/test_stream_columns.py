"""Columns leave a stream with their last case, and new ones take their place in the rows."""

import pickle

import numpy as np
import pytest
from oracle import scan

import dacl


def passing_feature(rng, step):
    """Each name lives for a while, and has one kind of value."""
    number = step // 3 + int(rng.integers(4))
    value = [
        1.7e9 + float(rng.random()),
        f"w{rng.integers(3)}",
        {f"t{rng.integers(3)}", "all"},
        float(rng.random()),
    ][number % 7 % 4]
    return f"f{number}", None if rng.random() < 0.1 else value


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("on_file", [False, True])
def test_answers_stay_exact_while_features_come_and_go(seed, on_file, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "stream.dacl"

    def create():
        return dacl.DACL(target="y", max_cases=15, leaf_size=2)

    with dacl.open(path, create=create) if on_file else create() as library:
        offered = []
        for step in range(0, 400, 2):
            pair = [dict(passing_feature(rng, step) for _ in range(3)) | {"y": "a"} for _ in "ab"]
            offered += pair
            library.retain_many(pair) if step % 5 == 0 else [library.retain(each) for each in pair]
            cases = {i: offered[i] for i in library}
            assert set(library.columns) == {name for case in cases.values() for name in case}
            copy = dacl.load(path) if on_file else pickle.loads(pickle.dumps(library))
            query = {n: v for n, v in (pair[0] | pair[1]).items() if v is not None}
            for each in (library, copy):
                assert dict(each.items()) == cases
                matches = each.retrieve(query, 4)
                found = matches.distances.tolist(), matches.ids.tolist()
                assert found == scan(cases, library.attributes, query, 4)
                assert matches.cases == [cases[i] for i in matches.ids]
        assert library._engine.width < 20


def test_a_query_may_still_name_a_column_that_has_left():
    library = dacl.DACL([], max_cases=1)
    library.retain({"x": 1, "once": 5})
    library.retain({"x": 2})
    for each in (library, pickle.loads(pickle.dumps(library))):
        assert each.columns == ["x"]
        assert each.retrieve({"x": 2, "once": 5}, weights={"once": 3}).distances.tolist() == [0]
        assert each.retrieve_many({"x": [2], "once": [5]})[1].tolist() == [[1]]
        assert len(each.retrieve({"x": 2}, where={"once": 5, "x": 2})) == 0
        with pytest.raises(ValueError, match="unknown column 'never'"):
            each.retrieve({"never": 1})
    library.retain({"x": 3, "once": "now text"})
    assert library.attributes["once"] == dacl.Nominal()


def test_columns_that_someone_has_spoken_for_stay():
    options = {"ignore": ["note"], "attributes": {"declared": dacl.Numeric()}, "max_cases": 1}
    library = dacl.DACL(target="y", **options)
    library.retain({"x": 0, "declared": 1, "weighted": 2, "note": 3, "y": 4})
    library.set_weights({"weighted": 1})
    library.retain({"x": 1})
    assert set(library.columns) == {"x", "declared", "weighted", "note", "y"}
    from_table = dacl.DACL({"x": [0], "z": [1]}, max_cases=1)
    from_table.retain({"x": 1})
    assert from_table.columns == ["x", "z"]


def test_a_declined_case_leaves_no_column_behind():
    library = dacl.DACL(target="y", retention="mistakes")
    assert [library.retain({"x": 0, f"f{n}": 1, "y": "a"}) for n in range(3)] == [0, None, None]
    assert set(library.columns) == {"x", "f0", "y"}


def test_a_stream_may_bring_a_new_type_to_declared_categories():
    library = dacl.DACL(target="y", attributes={"code": dacl.Nominal()})
    cases = [{"code": code, "y": "a"} for code in (404, "timeout", (1, 2))]
    assert library.test_then_train(cases).score == 1


def test_a_query_that_gives_only_a_column_that_has_left_has_no_match():
    library = dacl.DACL(target="y", max_age=3)
    library.retain({"x": 0, "promo": "a", "y": "p"})
    for x in range(9):
        library.retain({"x": x, "y": "q"})
    assert "promo" not in library.columns
    assert library.predict({"promo": "a"}) is None
    assert library.predict_many([{"promo": "a"}]).tolist() == [None]
    assert len(library.retrieve({"promo": "a"})) == len(library.find({"x": 8, "promo": "a"})) == 0
    assert len(library.find({"x": 8, "promo": None})) == 1
