"""Filters, ids, groups and `find` compare the values that were given, and not their float64."""

import datetime as dt
import pickle
import re
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import dacl

pd = pytest.importorskip("pandas")

NOON = pd.Timestamp("2031-07-09 12:00")
# Each makes a value from a whole number, and keeps their order. Many share one float64.
VALUES = {
    "small integers": lambda i: i - 20,
    "floats": lambda i: i / 10,
    "long integers": lambda i: 4_611_686_018_427_387_000 + 37 * i,
    "negative long integers": lambda i: -(2**53) - 20 + i,
    "integers past int64": lambda i: 10**30 + i,
    "unsigned": lambda i: np.uint64(2**64 - 100 + i),
    "decimals": lambda i: Decimal("19.99") + Decimal(i) / 10**20,
    "fractions": lambda i: Fraction(1, 3) + Fraction(i, 10**25),
    "float32": lambda i: np.float32(7.3 + i / 10),
    "float16": lambda i: np.float16(1.1 + i / 10),
    "long doubles": lambda i: np.longdouble(1) + i * np.finfo(np.longdouble).eps,
    "dates": lambda i: dt.date(2031, 1, 20) + dt.timedelta(i),
    "datetimes": lambda i: dt.datetime(2031, 1, 1) + dt.timedelta(microseconds=i),
    "far datetimes": lambda i: dt.datetime(9000, 1, 1) + dt.timedelta(microseconds=i),
    "timestamps": lambda i: NOON + pd.Timedelta(45 * i),
    "zoned timestamps": lambda i: NOON.tz_localize("Asia/Tokyo") + pd.Timedelta(45 * i),
    "zoned datetimes": lambda i: dt.datetime(2031, 1, 1, 0, 0, 0, i, ZoneInfo("Europe/Oslo")),
    "datetime64": lambda i: np.datetime64("2031-07-09T12:00", "ns") + 45 * i,
    "durations": lambda i: pd.Timedelta(days=9000) + pd.Timedelta(i),
    "times of day": lambda i: dt.time(23, 59, 59, i),
}
NOT_TYPED = {"integers past int64", "fractions", "long doubles"}


def as_frame(kind):
    def convert(columns):
        frame = pd.DataFrame(columns)
        if kind == "pandas":
            return frame
        table = pytest.importorskip("pyarrow").Table.from_pandas(frame)
        return table if kind == "arrow" else pytest.importorskip("polars").from_arrow(table)

    return convert


TABLES = {
    "lists": lambda columns: columns,
    "records": lambda columns: [
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ],
    "arrays": lambda columns: {name: np.array(values) for name, values in columns.items()},
    **{kind: as_frame(kind) for kind in ("pandas", "arrow", "polars")},
}
ROLES = [{}, {"ignore": ["v"]}, {"attributes": {"v": dacl.Nominal()}}]


def passing(library, condition, name="v"):
    return sorted(library.retrieve({"x": 0}, len(library), where={name: condition}).ids.tolist())


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("kind", VALUES)
def test_filters_agree_with_pythons_comparison(make, kind, table):
    if kind in NOT_TYPED and table in ("pandas", "arrow", "polars"):
        table = "arrays"
    rng, value = np.random.default_rng([len(kind), len(table)]), VALUES[kind]
    values = [value(int(i)) for i in rng.integers(40, size=rng.choice([30, 300]))]
    given = TABLES[table]({"x": rng.random(len(values)).tolist(), "v": values})
    for role in ROLES:
        library = make(given, leaf_size=8, **role)
        if rng.random() < 0.5:
            library = pickle.loads(pickle.dumps(library))
        for _ in range(4):
            low, middle, high = (value(int(i)) for i in np.sort(rng.integers(40, size=3)))
            for condition, test in [
                (middle, lambda v: v == middle),  # noqa: B023
                ([high, low], lambda v: v in (low, high)),  # noqa: B023
                ((low, high), lambda v: low <= v <= high),  # noqa: B023
                ((None, middle), lambda v: v <= middle),  # noqa: B023
                ((middle, None), lambda v: v >= middle),  # noqa: B023
            ]:
                expected = [row for row, each in enumerate(values) if test(each)]
                assert passing(library, condition) == expected, (role, condition)
                found = library.retrieve_many({"x": [0, 1]}, 999, where={"v": condition}, workers=2)
                assert sorted(found[1][1].tolist()) == expected


@pytest.mark.parametrize("kind", VALUES)
def test_ids_groups_and_find_tell_every_value_apart(kind):
    values = [VALUES[kind](i % 10) for i in range(30)]
    grouped = dacl.MCL({"v": values[:20]}, group_by="v")
    for value in values[20:]:
        grouped.retain({"v": value})
    for library in (grouped, pickle.loads(pickle.dumps(grouped))):
        assert library.sizes == dict.fromkeys(values, 3)
        assert library.find({"v": values[4]}).tolist() == [4, 14, 24]
    grouped.revise(0, {"v": values[1]})
    assert [grouped.sizes[value] for value in values[:3]] == [2, 4, 3]
    keyed = dacl.CaseLibrary({"v": values[:10], "x": range(10)}, id="v")
    assert [keyed[value]["x"] for value in values[:10]] == list(range(10))


def test_one_instant_is_one_id_whoever_spells_it():
    times = pd.to_datetime([1_900_000_000_000_000_007, 1_900_000_000_000_000_027, 86_400 * 10**9])
    frame = pd.DataFrame({"at": times, "x": [0, 1, 2]})
    library = dacl.CaseLibrary(frame, id="at")
    assert [library[each]["x"] for each in times] == [0, 1, 2]
    assert library[dt.datetime(1970, 1, 2)]["x"] == 2
    with pytest.raises(ValueError, match="duplicate"):
        library.retain({"at": times[1], "x": 5})
    compared = dacl.CaseLibrary(frame)
    assert compared.retrieve({"at": times[0]}, 1).distances.tolist() == [0]
    assert passing(compared, times[1], "at") == [1]


def test_a_long_integer_after_small_ones_is_told_apart(make):
    library = make([{"x": 0, "v": 7}], ignore=["v"])
    library.retain_many({"x": [1, 2, 3], "v": [2**62 + 1, 2**62 + 2, float("inf")]})
    assert passing(library, 2**62 + 2) == [2]
    assert passing(library, (2**62 + 2, None)) == [2, 3]
    assert passing(library, (None, 10**400)) == [0, 1, 2]


def test_a_long_bound_is_not_rounded_to_a_stored_float(make):
    library = make({"x": [0, 1], "v": [2.0**60, 0.1]})
    assert passing(library, 2**60 + 1) == passing(library, Decimal("0.1")) == []
    assert passing(library, 2**60) == [0]
    with pytest.raises(ValueError, match="backwards"):
        passing(library, (2**60 + 1, 2**60))


@pytest.mark.parametrize("table", ["arrays", "records", "pandas", "arrow", "polars"])
@pytest.mark.parametrize("role", ROLES)
def test_a_float32_equals_the_number_that_was_typed(make, table, role, tmp_path):
    columns = {"x": [0, 1, 2, 3], "v": list(np.float32([8.6, 8.7, 8.8, 8.9]))}
    make(TABLES[table](columns), **role).save(tmp_path / "a.dacl")
    library = dacl.load(tmp_path / "a.dacl")
    assert passing(library, 8.7) == passing(library, library[1]["v"]) == [1]
    assert passing(library, (8.6, 8.8)) == [0, 1, 2]
    assert passing(library, 8.70001) == []
    if "ignore" not in role:
        assert library.find({"x": 3, "v": 8.9}).tolist() == [3]


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("fine", [0, 1])
def test_a_date_stands_for_its_whole_day(make, role, fine):
    stamps = ["2031-05-30 09:00", "2031-05-31", "2031-05-31 23:59:59.999999", "2031-06-01"]
    times = pd.to_datetime(stamps, format="ISO8601").as_unit("ns") + pd.Timedelta(999 * fine)
    library = make(pd.DataFrame({"x": range(4), "v": times}), **role)
    for day in (dt.date(2031, 5, 31), np.datetime64("2031-05-31")):
        assert passing(library, day) == passing(library, (day, day)) == [1, 2]
        assert passing(library, (None, day)) == [0, 1, 2]
        assert passing(library, (day, None)) == [1, 2, 3]
    assert passing(library, [dt.date(2031, 6, 1), dt.date(2031, 5, 30)]) == [0, 3]
    assert passing(library, np.datetime64("2031-05")) == [0, 1, 2]
    assert passing(library, (dt.datetime(2031, 5, 31, 8), dt.date(2031, 5, 31))) == [2]


@pytest.mark.parametrize(
    ("name", "condition", "message"),
    [
        ("shop", ("s1", "s2"), "no order"),
        ("shop", (None, "s2"), "no order"),
        ("shop", (1, 2), "holds text"),
        ("shop", re.compile("s.*"), "give a value"),
        ("shop", 1, "holds text"),
        ("shop", ["s1", b"s2"], "holds text"),
        ("open", "true", "holds numbers or booleans"),
        ("zip", "10115", "holds numbers or booleans"),
        ("tags", [1], "holds text"),
        ("x", "1", "not a number"),
    ],
)
def test_a_condition_that_could_match_nothing_is_refused(make, name, condition, message):
    table = {"x": [0, 1], "shop": ["s1", "s10"], "open": [True, False], "zip": [10115, 20095]}
    library = make(table | {"tags": [{"a"}, {"1"}]}, attributes={"zip": dacl.Nominal()})
    with pytest.raises((ValueError, TypeError), match=f"'{name}'.*{message}"):
        passing(library, condition, name)


@pytest.mark.parametrize(
    "query", [{"shop": ("s1", "s2")}, {"shop": 1}, {"open": "yes"}, {"tags": {1.5}}]
)
def test_a_query_value_of_a_foreign_type_is_refused(make, query):
    library = make({"shop": ["s1", "s2"], "open": [True, False], "tags": [{"a"}, {"b"}]})
    for ask in (library.retrieve, library.find, lambda q: library.retrieve_many([q])):
        with pytest.raises(ValueError, match=f"column '{next(iter(query))}'.*the column holds"):
            ask(query)
    assert library.retrieve({"shop": "unseen", "open": 1}).distances.tolist() == [0.5, 1]


def test_own_ids_are_found_among_very_many():
    names = [f"n{i}" for i in range(25_000)]
    library = dacl.CaseLibrary({"name": names, "v": [2**60 + i for i in range(25_000)]}, id="name")
    library.forget(names[::2])
    library.retain({"name": "new", "v": 1})
    assert [name in library for name in names] == [False, True] * 12_500
    assert library["n24999"]["v"] == 2**60 + 24_999
    assert library["new"]["v"] == 1


@pytest.mark.parametrize("table", ["pandas", "arrow", "polars"])
@pytest.mark.parametrize("kind", ["float32", "timestamps", "durations", "long integers", "dates"])
def test_a_series_names_values_as_exactly_as_a_list(kind, table):
    values = [VALUES[kind](i) for i in range(30)]
    typed = [float(str(value)) for value in values] if kind == "float32" else values
    library = dacl.CaseLibrary({"x": range(30), "v": typed})
    series = TABLES[table]({"v": values[3:6]})["v"]
    assert passing(library, series) == [3, 4, 5]
    if kind != "float32":
        library = dacl.CaseLibrary({"x": range(30), "v": values}, id="v")
        library.forget(series)
        assert [case["x"] for case in map(library.__getitem__, library.ids)][2:4] == [2, 6]


@pytest.mark.parametrize("narrow_first", [True, False])
@pytest.mark.parametrize("task", [None, "classification"])
def test_a_float32_and_the_number_that_was_typed_are_one_group(narrow_first, task):
    tables = [{"x": [0, 1], "v": np.array([4.1, 4.2], width)} for width in ("f4", "f8")]
    first, second = tables if narrow_first else tables[::-1]
    library = dacl.MCL(first, target="v", task=task, group_by=None if task else "v")
    library.retain_many(second)
    library.retain({"x": 2, "v": 4.2})
    for each in (library, pickle.loads(pickle.dumps(library))):
        assert [meta_case.size for meta_case in each.meta_cases] == [2, 3]
        assert [each[i]["v"] for i in (0, 2)] == [first["v"][0].item(), second["v"][0].item()]


def test_levels_take_a_float32_column():
    table = {"v": np.array([4.1, 4.3], np.float32)}
    library = dacl.CaseLibrary(table, attributes={"v": dacl.Ordinal([4.1, 4.2, 4.3])})
    assert library.retrieve({"v": 4.3}).distances.tolist() == [0, 1]


@pytest.mark.parametrize("backend", ["polars", "pyarrow"])
@pytest.mark.parametrize("kind", ["timestamps", "zoned timestamps", "durations"])
def test_times_with_and_without_nanoseconds_share_a_typed_column(kind, backend):
    pytest.importorskip(backend)
    whole, finer = VALUES[kind](0), VALUES[kind](1)
    plain = whole.to_pytimedelta() if kind == "durations" else whole.to_pydatetime()
    frame = dacl.CaseLibrary({"x": [0, 1], "v": [plain, finer]}).to_frame(backend)
    assert passing(dacl.CaseLibrary(frame), finer) == [1]


@pytest.mark.parametrize("zone", ["", "+02:00"])
def test_a_filter_keeps_the_nanoseconds_of_a_text(zone):
    texts = [f"2024-01-01T00:00:00.123456{last}{zone}" for last in ("789", "000", "001")]
    library = dacl.CaseLibrary({"t": [pd.Timestamp(text) for text in texts], "x": [1, 2, 3]})
    for case_id, text in enumerate(texts):
        assert library.retrieve({"x": 1}, where={"t": text}).ids.tolist() == [case_id]
    assert library.retrieve({"x": 1}, where={"t": {">": texts[2]}}).ids.tolist() == [0]


def test_a_time_of_day_with_nanoseconds_is_refused():
    pl = pytest.importorskip("polars")
    with pytest.raises(ValueError, match="row 1, column 't'"):
        dacl.CaseLibrary(pl.DataFrame({"t": pl.Series([1000, 5]).cast(pl.Time)}))
