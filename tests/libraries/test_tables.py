"""Every kind of table gives the same library."""

import datetime as dt
from collections import namedtuple

import numpy as np
import pytest

import dacl
from dacl._core.encoding.cells import number_of
from dacl._core.encoding.survey import word_counts

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

COLUMNS = {
    "count": [3, 1, 2],
    "share": [0.5, None, 0.25],
    "sold": [True, False, True],
    "word": ["a", None, "NA"],
    "day": [dt.date(2020, 1, 1), dt.date(2021, 5, 6), None],
    "when": [dt.datetime(2020, 1, 1, 1), None, dt.datetime(2020, 1, 1, 2, 0, 0, 5)],
    "zoned": [dt.datetime(2020, 1, d, tzinfo=dt.UTC) for d in (1, 2, 9)],
    "took": [dt.timedelta(days=1), dt.timedelta(hours=1), None],
    "tags": [["a"], ["a", "b"], None],
}
ROWS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
TABLES = {
    "rows": lambda: ROWS,
    "iterator": lambda: iter(ROWS),
    "pandas": lambda: pd.DataFrame(COLUMNS, index=[9, 8, 7]),
    "nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas arrow": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "series": lambda: dict(pd.DataFrame(COLUMNS).items()),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "lazy": lambda: pl.LazyFrame(COLUMNS),
    "arrow": lambda: pa.table(COLUMNS),
    "batch": lambda: pa.record_batch(COLUMNS),
    "arrow arrays": lambda: {name: pa.array(values) for name, values in COLUMNS.items()},
}


@pytest.mark.parametrize("kind", TABLES)
def test_each_table_gives_the_same_library(kind):
    library, reference = dacl.CaseLibrary(TABLES[kind]()), dacl.CaseLibrary(COLUMNS)
    assert library.attributes == reference.attributes
    assert library[0] == ROWS[0]
    assert type(library[0]["count"]) is int
    expected = reference.retrieve_many(ROWS, 3)[0]
    assert np.array_equal(library.retrieve_many(TABLES[kind](), 3)[0], expected)


@pytest.mark.parametrize("kind", ["pandas", "nullable", "pandas arrow", "polars", "arrow"])
def test_long_tables_equal_short_ones(kind):
    short = TABLES[kind]()
    join = {"polars": pl.concat, "arrow": pa.concat_tables}.get(kind, pd.concat)
    long = join([short] * 400)
    library, reference = dacl.CaseLibrary(long), dacl.CaseLibrary(short)
    assert library.attributes == reference.attributes
    assert repr([library[row] for row in (1197, 1198, 1199)]) == repr(
        [*dict(reference.items()).values()]
    )
    expected = np.tile(reference.retrieve_many(ROWS, 3)[0], (400, 1))
    assert np.array_equal(reference.retrieve_many(long, 3)[0], expected)


def coded_tables(words):
    plain, coded = pd.DataFrame({"x": words}), pd.DataFrame({"x": pd.Categorical(words)})
    frames = (plain, coded, pa.table(plain), pa.table(coded), pl.DataFrame({"x": words}))
    return (*frames, pl.DataFrame({"x": words}, {"x": pl.Categorical}))


def test_coded_words_are_counted_and_asked():
    words = np.random.default_rng(0).choice(["a", "b", "c", None], 1500).tolist()
    known = dacl.CaseLibrary({"x": ["c", "a"], "y": [0, 0]})
    asked = [word or "new" for word in words]
    for table, queries in zip(coded_tables(words), coded_tables(asked), strict=True):
        library = dacl.CaseLibrary(table)
        assert [None if pd.isna(case["x"]) else case["x"] for _, case in library.items()] == words
        library.forget([row for row, word in enumerate(words) if word == "a"][1:])
        assert library[words.index("a")] == {"x": "a"}
        library.forget(words.index("a"))
        assert set(library._schema.columns[0].categories) == {None, "b", "c"}
        distances, ids = known.retrieve_many(queries, 1)
        assert distances[:, 0].tolist() == [word not in "ac" for word in asked]
        assert ids[:, 0].tolist() == [word == "a" for word in asked]


def test_a_bad_coded_word_is_named():
    library = dacl.CaseLibrary({"x": ["a"]}, attributes={"x": dacl.Ordinal(["a", "b"])})
    for table in coded_tables(["a"] * 1400 + ["odd"]):
        for call in (library.retain_many, library.retrieve_many):
            with pytest.raises(ValueError, match="row 1400, column 'x': 'odd'"):
                call(table)
    assert len(library) == 1
    unused = pd.DataFrame({"x": pd.Categorical(["a"], ["odd", "a"])})
    assert library.retrieve_many(unused, 1)[0].tolist() == [[0]]


def test_two_columns_of_one_name():
    with pytest.raises(ValueError, match="two columns named 'x'"):
        dacl.CaseLibrary(pd.DataFrame([[1, 2, 3]], columns=["y", "x", "x"]))


def test_moments_count_seconds_from_the_epoch():
    rng, epoch = np.random.default_rng(0), dt.datetime(1970, 1, 1)
    zone = dt.timezone(-dt.timedelta(hours=3, minutes=30, microseconds=7))
    for count in rng.integers(-62 * 10**15, 253 * 10**15, 500).tolist():
        when = epoch + dt.timedelta(microseconds=count)
        assert number_of(when) == number_of(pd.Timestamp(when)) == float(count) / 1e6
        assert number_of(when.date()) == (when.date() - epoch.date()).days * 86400
        assert number_of(when.replace(tzinfo=zone)) == float(count + 12_600_000_007) / 1e6
    for far in (np.datetime64("12000-02-29", "s"), np.datetime64("-0401-03-01", "s")):
        assert number_of(pd.Timestamp(far)) == far.astype(np.int64)


def test_queries_may_change_their_keys():
    library = dacl.CaseLibrary()
    library.retain({"a": 0, "b": 1})
    library.retain({"a": 1, "b": 0})
    for query, nearest in (({"a": 1}, 1), ({"b": 1}, 0), ({"b": 0, "a": 1}, 1), ([0, 1], 0)):
        assert library.retrieve(query, 1).ids.tolist() == [nearest]
    library.retain({"c": "new"})
    assert library.retrieve({"c": "new"}, 1).ids.tolist() == [2]


def test_text_in_bulk_equals_single_calls():
    similarity = pytest.importorskip("rapidfuzz.distance").Levenshtein.normalized_similarity
    words = ["".join(word) for word in np.random.default_rng(0).choice(list("abé"), (600, 7))]
    library = dacl.CaseLibrary({"x": words}, attributes={"x": dacl.Text()})
    library.forget(list(range(100)))
    expected = sorted(1 - similarity("abba", word) for word in words[100:])
    assert library.retrieve({"x": "abba"}, 500).distances == pytest.approx(expected, rel=1e-15)


def test_words_are_counted_as_python_splits_them():
    texts = ["a", " a ", " ", "a\tb\n", "é\u2003€\x1f😀", np.str_("a  b c d"), "a b c d e f"]
    assert word_counts(texts, most=4) == [min(len(text.split()), 4) for text in texts]


def test_kinds_are_inferred():
    kinds = {name: type(a).__name__ for name, a in dacl.CaseLibrary(COLUMNS).attributes.items()}
    assert kinds == dict.fromkeys(COLUMNS, "Numeric") | {
        "sold": "Nominal",
        "word": "Nominal",
        "tags": "Tags",
    }


def test_ordered_categoricals_are_ordinal():
    levels, values = ["low", "mid", "high"], ["high", "low", None]
    ordered = pd.DataFrame({"x": pd.Categorical(values, levels, ordered=True)})
    for table in (ordered, pa.table(ordered), pl.DataFrame({"x": values}, {"x": pl.Enum(levels)})):
        library = dacl.CaseLibrary(table)
        assert library.attributes["x"] == dacl.Ordinal(levels)
        assert library.retrieve({"x": "mid"}).distances.tolist() == [0.5, 0.5, 1]
    codes = pd.DataFrame({"x": pd.Categorical([1, 5]), "y": pd.Categorical([1, 2])})
    library = dacl.CaseLibrary(codes, target="y")
    assert (library.attributes["x"], library.task) == (dacl.Nominal(), "classification")


def test_nullable_integers_stay_integers():
    for table in (pl.DataFrame({"x": [1, None]}), {"x": np.ma.array([1, 9], mask=[0, 1])}):
        assert repr(dict(dacl.CaseLibrary(table).items())) == "{0: {'x': 1}, 1: {'x': None}}"


def test_digits_beyond_float64_come_back():
    stamp = pd.Timestamp("2020-01-01 00:00:00.000000001")
    library = dacl.CaseLibrary(pd.DataFrame({"n": [2**62 + 1], "t": [stamp]}))
    assert library[0] == {"n": 2**62 + 1, "t": stamp}


def test_arrays_and_rows_of_frames():
    library = dacl.CaseLibrary(np.array([[0, 0, 1], [4, 2, 3]]), target=2)
    assert library.predict([4, 2], 1) == library.predict({0: 4}, 1) == 3
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})
    for query in (frame.iloc[1], [*frame.itertuples(index=False)][1], frame.to_records(False)[1]):
        assert dacl.CaseLibrary(frame).retrieve(query, 1).ids.tolist() == [1]


@pytest.mark.parametrize(
    "blank", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT")]
)
def test_every_missing_marker(blank):
    library = dacl.CaseLibrary({"x": [blank, 1, 2], "w": [blank, "a", "b"]})
    assert library.retrieve({"x": 1, "w": blank}).distances.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"x": [1, 2, "?"]}, {}, r"row 2, column 'x': '\?' is not a number"),
        ({"x": ["?", 1, 2]}, {}, "row 1, column 'x'.*Nominal"),
        ({"x": np.array([1, np.inf])}, {}, "row 1, column 'x': inf"),
        ({"x": [dt.datetime(2020, 1, 1), dt.datetime.now(dt.UTC)]}, {}, "row 1, column 'x'.*zone"),
        ({"x": [dt.date.today()]}, {"attributes": {"x": dacl.Numeric(30)}}, "'x'.*timedelta"),
        ({"x": [1]}, {"target": "X"}, "did you mean 'x'"),
        ({"x": [1]}, {"target": "x"}, "no column is left"),
        ({"x": [1], "y": ["a"]}, {"target": "y", "task": "regression"}, "'a' is not a number"),
        ({"x": ["big"]}, {"attributes": {"x": dacl.Ordinal(["small"])}}, "'big' is not one of"),
    ],
)
def test_bad_tables_are_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        dacl.CaseLibrary(table, **options)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_export_and_back(backend):
    library = dacl.CaseLibrary(COLUMNS)
    again = dacl.CaseLibrary(library.to_frame(backend))
    assert np.array_equal(again.retrieve_many(ROWS)[0], library.retrieve_many(ROWS)[0])
    matches = library.retrieve({"count": 1, "word": "a"})
    assert matches.to_frame(backend).shape == (3, 3 + len(COLUMNS))
    assert matches.explain().to_frame(backend).shape == (6, 9)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_a_long_export_equals_a_frame_of_lists(backend):
    columns = {name: values * 100 for name, values in (COLUMNS | {"n": [1, None, 2]}).items()}
    build = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}[backend]
    expected = build(columns)
    if backend == "pandas":  # before version 3 it would count in nanoseconds
        expected = expected.astype({"when": "M8[us]", "took": "m8[us]"})
    assert dacl.CaseLibrary(columns).to_frame(backend).equals(expected)


def test_own_ids_are_shown_once():
    library = dacl.CaseLibrary({"x": [1, 2], "stock": ["p", "q"]}, id="stock")
    assert repr(library.retrieve({"x": 2}, 1)).split() == [
        *["stock", "distance", "similarity", "x"],
        *["q", "0", "1", "2"],
    ]


def test_cell_text_stays_text():
    matches = dacl.CaseLibrary({"<b>": ["<script>\x1b[31m\n"], "id": [7]}).retrieve({"id": 7})
    assert repr(matches).split() == [
        *["id_", "distance", "similarity", "<b>", "id"],
        *["0", "0", "1", r"<script>\x1b[31m\n", "7"],
    ]
    assert "<script>" not in matches._repr_html_()
    assert "&lt;b&gt;" in matches._repr_html_()


def test_adult_equals_a_scan(table):
    from oracle import scan

    frame = table("adult")
    library = dacl.CaseLibrary(frame[:-3], target="income")
    cases = dict(enumerate(frame[:-3].to_dict("records")))
    for query in frame[-3:].to_dict("records"):
        matches = library.retrieve(query)
        expected = scan(cases, library.attributes, query, 5)
        assert (matches.distances.tolist(), matches.ids.tolist()) == expected


def test_options_that_are_kept_for_later_may_be_series_and_arrays():
    library = dacl.CaseLibrary({"x": [1, 2, 3, 4], "y": [4, 3, 2, 1]})
    options = {
        "weights": pd.Series({"x": 3}),
        "where": {"x": pa.array([2, 3, 4])},
        "exclude": pd.Series([1]),
    }
    distances, ids = dacl.compiled.Searcher(library, 4, **options)([1, 1])
    assert ids.tolist() == [2, 3]
    assert distances.tolist() == library.retrieve({"x": 1, "y": 1}, **options).distances.tolist()


def test_a_named_tuple_in_a_filter_that_is_kept_does_not_become_a_range():
    library = dacl.CaseLibrary({"x": [1, 2, 3]})
    where = {"x": namedtuple("Choice", "first second")(1, 3)}
    _, ids = dacl.compiled.Searcher(library, 3, where=where)([1])
    assert ids.tolist() == library.retrieve({"x": 1}, where=where).ids.tolist() == [0, 2]
