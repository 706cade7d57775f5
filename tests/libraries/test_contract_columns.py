"""What every library tells of its columns, and how it hands its cases to another."""

import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

import dacl

TABLE = {
    "x": [0, 4, Decimal("9.5"), None],
    "day": [date(2024, 1, day) for day in (1, 2, 3, 4)],
    "size": ["S", "L", "S", "S"],
    "note": ["a", None, "c", "d"],
    "y": list("ppqq"),
}
OPTIONS = {"target": "y", "ignore": ["note"], "attributes": {"size": dacl.Ordinal(list("SML"))}}


def test_schema_and_categories(make):
    library = make(TABLE, **OPTIONS)
    assert dict(library.schema) == {
        "x": ("attribute", "number"),
        "day": ("attribute", "date"),
        "size": ("attribute", "category"),
        "note": ("ignored", "category"),
        "y": ("target", "category"),
    }
    assert (library.categories("size"), library.categories("x")) == (list("SML"), [])


def test_options_build_its_like(make):
    library = make(TABLE, metric="euclidean", k=2, **OPTIONS)
    like, query = dacl.CaseLibrary(TABLE, **library.options), {"x": 3, "size": "M"}
    assert like.options == library.options
    assert list(like.retrieve(query)) == list(library.retrieve(query))


def test_columns_are_sequences_of_the_values_given(make):
    library = make(TABLE, **OPTIONS)
    assert {name: list(cells) for name, cells in library.to_columns().items()} == TABLE
    (x,) = pickle.loads(pickle.dumps(library.to_columns([2, 0, 3], ["x"]))).values()
    assert (len(x), x[0], x[-1], list(x[::-1])) == (3, Decimal("9.5"), None, [None, 0, x[0]])
    with pytest.raises(KeyError, match="7"):
        library.to_columns([7])


def test_an_empty_copy_takes_cases_under_their_ids(make):
    library = make(TABLE, **OPTIONS)
    part = library.empty_copy({"x": dacl.Numeric(span=2)})
    ids = library.in_order([3, 1, 3])
    assert part.retain_many(library.to_columns(ids), ids=ids).tolist() == [1, 3]
    assert (dict(part.items()), part.next_id) == ({1: library[1], 3: library[3]}, 4)
    assert part.retrieve({"x": 5}, 1).distances.tolist() == [0.5]
    for bad in ([2], [5, 6]):
        with pytest.raises(ValueError, match="id"):
            part.retain_many([{"x": 1}], ids=bad)
    assert len(part) == 2


def test_similar_many_leaves_out_the_case_itself(make):
    library = make({"x": [0, 0, 0, 5, 9], "key": list("abcde")}, id="key")
    distances, ids = library.similar_many(["c", "e"], 2)
    assert ids.tolist() == [["a", "b"], ["d", "a"]]
    assert distances.tolist() == [[0, 0], [4 / 9, 1]]
    assert library.similar_many(["e"], 2, where={"x": 0})[1].tolist() == [["a", "b"]]
    assert library.similar_many(["a"], 9)[1].tolist() == [list("bcde")]


def test_a_misspelt_option_is_named(make):
    library = make(TABLE, **OPTIONS)
    for verb in (library.retrieve, library.predict, library.reuse, library.visits):
        with pytest.raises(TypeError, match="did you mean 'where'"):
            verb({"x": 1}, were={"x": 1})
    with pytest.raises(TypeError, match="radius"):
        library.predict_many({"x": np.ones(2)}, radius=1)
