"""`impute` on every class of library, and on every kind of table."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dacl

START = datetime(2024, 1, 1)


def rows(count=60):
    return [
        {
            "x": float(i),
            "twice": 2 * i,
            "side": "low" if i < 30 else "high",
            "is_high": i >= 30,
            "day": (START + timedelta(i)).date(),
            "at": (START + timedelta(hours=i)).replace(tzinfo=UTC),
            "took": timedelta(seconds=i),
        }
        for i in range(count)
    ]


def with_blanks():
    """Each column is blank in one row, which lies well inside its side."""
    truth = [rows()[i] for i in (10, 12, 14, 45, 47, 49, 51, 20)]
    return truth, [row | dict.fromkeys(list(row)[i : i + 1]) for i, row in enumerate(truth)]


def related(size, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(size, 2)) @ [[1, 1, 0, 2], [0, 1, 1, -1]] + random.normal(
        0, 0.05, (size, 4)
    )


def by_column(listed):
    return {name: [row[name] for row in listed] for name in listed[0]}


KINDS = {
    "dicts": (list, list),
    "columns": (by_column, lambda table: pa.table(table).to_pylist()),
    "pandas": (pd.DataFrame, lambda table: table.to_dict("records")),
    "nullable": (lambda r: pd.DataFrame(r).convert_dtypes(), lambda t: t.to_dict("records")),
    "backed": (
        lambda r: pa.Table.from_pylist(r).to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: table.to_dict("records"),
    ),
    "polars": (pl.DataFrame, pl.DataFrame.to_dicts),
    "lazy": (pl.LazyFrame, lambda table: table.collect().to_dicts()),
    "arrow": (pa.Table.from_pylist, pa.Table.to_pylist),
    "batch": (pa.RecordBatch.from_pylist, pa.RecordBatch.to_pylist),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_comes_back_filled_as_the_kind_it_was(make, kind):
    (convert, listed), (truth, blanked) = KINDS[kind], with_blanks()
    table = convert(blanked)
    before = repr(listed(table))
    result = make(rows(), target="side").impute(table)
    assert type(result) is type(table)
    assert repr(listed(table)) == before
    if isinstance(table, pd.DataFrame):
        assert result.dtypes.equals(table.dtypes)
    elif kind in ("polars", "arrow", "batch"):
        assert result.schema == table.schema
    near = {"x": 1, "twice": 2, "day": timedelta(1), "at": timedelta(hours=1)}
    near["took"] = timedelta(seconds=1)
    for found, expected, given in zip(listed(result), truth, blanked, strict=True):
        for name, value in expected.items():
            if given[name] is None and name in near:
                assert abs(found[name] - value) <= near[name]
            else:
                assert found[name] == value


@pytest.mark.parametrize("kind", ["dicts", "pandas", "polars", "arrow"])
def test_columns_that_are_wholly_blank_take_the_stored_type(kind):
    convert, listed = KINDS[kind]
    (found,) = listed(
        dacl.CaseLibrary(rows()).impute(convert([dict.fromkeys(rows()[0]) | {"x": 9.0}]))
    )
    assert (type(found["twice"]), type(found["day"]), found["side"]) == (int, date, "low")


def test_pandas_keeps_its_index_and_gains_a_category():
    frame = pd.DataFrame(
        {"x": np.float32([5, 50, np.nan]), "side": pd.Categorical(["low", None, "low"])},
        index=["b", "a", "a"],
    )
    library = dacl.CaseLibrary(rows())
    result = library.impute(frame)
    assert result.index.equals(frame.index)
    assert (result["x"].dtype, result["side"].dtype.name) == (np.float32, "category")
    assert result["side"].tolist() == ["low", "high", "low"]
    assert library.impute(pd.DataFrame({"x": [50], "side": [np.nan]}))["side"].tolist() == ["high"]


def test_coded_categories_of_polars_and_arrow():
    library, sides = dacl.CaseLibrary(rows()), ["low", None]
    for dtype in (pl.Categorical, pl.Enum(["low"])):
        frame = pl.DataFrame({"x": [5, 50], "side": pl.Series(sides, dtype=dtype)})
        assert library.impute(frame)["side"].to_list() == ["low", "high"]
    table = pa.table({"x": [5, 50], "side": pa.array(sides).dictionary_encode()})
    assert library.impute(table).schema == table.schema
    assert library.impute(table)["side"].to_pylist() == ["low", "high"]


def test_arrays_and_rows_without_names():
    library = dacl.CaseLibrary(np.arange(40.0)[:, None] * [1, 2])
    table = np.float32([[10, np.nan], [np.nan, 40]])
    masked = np.ma.array([[10, 0], [0, 40]], mask=np.isnan(table))
    for given in (table, masked, table.tolist(), [(10, None), (None, 40)], iter(table.tolist())):
        result = library.impute(given)
        assert getattr(result, "dtype", None) == getattr(given, "dtype", None)
        np.testing.assert_allclose(np.ma.filled(result, -1), [[10, 20], [20, 40]], atol=1)
    fields = np.array([(50.0, None)], [("x", "f8"), ("side", "O")])
    assert dacl.CaseLibrary(rows()).impute(fields).tolist() == [(50, "high")]


@pytest.mark.parametrize("stored_is_complete", [True, False])
def test_a_fifth_of_blanks_is_filled_far_better_than_by_means(make, stored_is_complete):
    truth = related(400)
    blank = np.random.default_rng(1).random(truth.shape) < 0.2
    table = np.where(blank, np.nan, truth)
    result = make(related(400, 2) if stored_is_complete else table).impute(table)
    assert (result[~blank] == truth[~blank]).all()
    assert (result - truth)[blank].std() < 0.4 * truth[blank].std()


def test_a_dict_gains_attributes_but_not_a_target_that_it_leaves_out(make):
    library = make(rows(), target="side")
    (found,) = library.impute([{"x": 50.0}])
    assert found.keys() == rows()[0].keys() - {"side"}
    assert library.impute([{"x": 50.0, "side": None}])[0]["side"] == "high"


def test_what_gives_no_clue_gets_the_mean_or_the_commonest():
    library = dacl.CaseLibrary({"x": [1.0, 2.0, 6.0], "kind": list("abb"), "void": [None] * 3})
    assert library.impute([{"void": None}]) == [{"void": None, "x": 3, "kind": "b"}]
    assert dacl.CaseLibrary({"x": [1.0, 3.0]}).impute({"x": [None, 7]}) == {"x": [2, 7]}


def test_empty_libraries_tables_and_ids_are_left_alone():
    assert dacl.CaseLibrary().impute({"x": [None, 1]}) == {"x": [None, 1]}
    library = dacl.CaseLibrary({"sku": ["a"], "x": [3], "y": [4]}, id="sku")
    assert library.impute([]) == []
    assert library.impute([{"sku": None, "x": 9}]) == [{"sku": None, "x": 9, "y": 4}]
    library.forget("a")
    assert library.impute({"x": [1], "y": [None]}) == {"x": [1], "y": [None]}


def test_what_has_no_mean_is_not_averaged():
    table = {"x": [0, 1, 2, 50], "hour": [23, 1, 23, 12], "tags": [{"a"}, {"b"}, {"b"}, {"c"}]}
    table["at"] = [(1.0, 2.0), (3.0, 4.0), (5.0, 6.0), (7.0, 8.0)]
    library = dacl.CaseLibrary(table, attributes={"hour": dacl.Cyclic(24), "at": dacl.Location()})
    (found,) = library.impute([{"x": 2}])
    assert found == {"x": 2, "hour": 23, "tags": {"b"}, "at": (5, 6)}


def test_ignored_columns_are_filled_but_are_no_clue():
    table = {"x": [0, 1, 9], "note": [{"a": 1}, {"b": 2}, {"c": 3}], "code": [5, 5, 8]}
    library = dacl.CaseLibrary(table, ignore=["note", "code"])
    assert library.impute([{"x": 8, "note": None}]) == [{"x": 8, "note": {"c": 3}}]
    assert library.impute({"x": [None] * 2, "code": [5, 8]})["x"] == [3, 3]


def test_it_follows_changes_without_tuning_again(make, monkeypatch):
    library = make([{"x": i, "kind": str(i // 10)} for i in range(100)])
    query = [{"x": 55, "kind": None}]
    assert library.impute(query)[0]["kind"] == "5"
    monkeypatch.setattr(dacl.CaseLibrary, "tune", lambda *_, **__: pytest.fail("tuned again"))
    for case_id in range(50, 60):
        library.revise(case_id, {"kind": "4"})
    assert library.impute(query)[0]["kind"] == "4"
    library.retain_many([{"x": 300, "kind": "new"}] * 10)
    assert library.impute([{"x": 300}])[0]["kind"] == "new"
    monkeypatch.undo()
    for case_id in range(100, 110):
        library.forget(case_id)
    assert library.impute([{"x": 300}])[0]["kind"] == "9"
    library.alter(add={"z": None})
    library.retain({"x": 1, "kind": "0", "z": 7})
    assert library.impute([{"x": 1}]) == [{"x": 1, "kind": "0", "z": 7}]


def test_a_wide_table_finds_its_one_clue():
    table = np.random.default_rng(0).normal(size=(300, 60))
    table[:, 0] = table[:, -1]
    asked = table[:20].copy()
    asked[:, 0] = np.nan
    assert (dacl.CaseLibrary(table[20:]).impute(asked) - table[:20])[:, 0].std() < 0.3


def test_copies_and_threads_agree_and_the_library_is_unchanged(make):
    library, (_, table) = make(rows(), target="side"), with_blanks()
    before = library.options, library.weights
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(library.impute, [table] * 3)
    others += [pickle.loads(pickle.dumps(library)).impute(table), copy.copy(library).impute(table)]
    assert others == [first] * 4
    assert (library.options, library.weights) == before


def test_bad_input_is_named(make):
    library = make(rows(), target="side")
    with pytest.raises(ValueError, match=r"row 1.*'x'"):
        library.impute({"x": [1, "far"], "twice": [2, None]})
    with pytest.raises(ValueError, match="'twise'"):
        library.impute({"x": [1], "twise": [None]})
    with pytest.raises(TypeError, match=r"\[case\]"):
        library.impute({"x": 1, "twice": None})


@pytest.mark.parametrize("kind", ["UInt64", "Int64", "period[M]"])
def test_the_greatest_integers_and_periods_are_filled_in_every_kind_of_frame(kind):
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    last = {"UInt64": 2**64 - 1, "Int64": 2**63 - 1, "period[M]": pd.Period("2020-01")}[kind]
    values = pd.array([last - i for i in range(30)] + [None], kind)
    frame = pd.DataFrame({"x": [*range(30), 0.3], "value": values})
    assert dacl.CaseLibrary(frame).impute(frame)["value"].notna().all()
    table = pa.Table.from_pandas(frame)
    filled = dacl.CaseLibrary(table).impute(table)
    assert (filled.schema, filled["value"].null_count) == (table.schema, 0)


def test_a_column_named_collect_does_not_make_a_frame_lazy():
    library = dacl.CaseLibrary({"collect": ["yes", "no"], "km": [1, 90]})
    filled = library.impute(pd.DataFrame({"collect": [None, "no"], "km": [1, 90]}))
    assert filled["collect"].tolist() == ["yes", "no"]
