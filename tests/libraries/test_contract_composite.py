"""Vectors, places, words, texts and tags are attributes like any other, in every library."""

import copy
import gc
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from generate import COMPOSITE, EVERY, draw_case, draw_query
from oracle import scan

import dacl

VECTORS = np.random.default_rng(0).normal(size=(40, 6)).astype(np.float32)
LABELS = ["a", "b"] * 20
DECLARED = {"v": dacl.Vector(), "at": dacl.Location(span=100), "title": dacl.Words()}
GOOD = {"v": [1.0, 2.0, 3.0], "at": (52.5, 13.4), "title": "the printer jams", "label": "a"}


def answer(library, query, k=5, **options):
    found = library.retrieve(query, k, **options)
    return found.distances.tolist(), found.ids.tolist()


def spelled(case):
    """A case with its types, in a form that `==` can compare."""
    return {
        name: (value.dtype, value.tolist()) if isinstance(value, np.ndarray) else repr(value)
        for name, value in case.items()
    }


TABLES = {
    "a matrix": lambda: {"v": VECTORS},
    "a matrix by columns": lambda: {"v": np.asfortranarray(VECTORS)},
    "dicts": lambda: [{"v": row} for row in VECTORS],
    "pandas": lambda: pd.DataFrame({"v": list(VECTORS)}),
    "pandas on Arrow": lambda: pa.table({"v": list(VECTORS)}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars arrays": lambda: pl.DataFrame({"v": VECTORS}),
    "polars lists": lambda: pl.DataFrame({"v": VECTORS}).cast(pl.List(pl.Float32)),
    "Arrow lists": lambda: pa.table(
        {"v": pa.chunked_array([list(VECTORS[:9]), list(VECTORS[9:])])}
    ),
    "Arrow, sliced": lambda: pl.DataFrame({"v": np.vstack([VECTORS] * 2)}).to_arrow()[40:],
}


@pytest.mark.parametrize("kind", TABLES)
def test_float32_vectors_are_inferred_from_any_table_and_stay_float32(kind):
    library = dacl.CaseLibrary(TABLES[kind]())
    assert library.attributes["v"] == dacl.Vector()
    assert spelled(library[7]) == spelled({"v": VECTORS[7]})
    assert library.retrieve_many(TABLES[kind](), 1)[1].ravel().tolist() == list(range(40))


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_a_frame_gives_the_library_back(make, backend):
    table = {"v": [None, *VECTORS[1:]], "at": [(i, -i / 3) for i in range(39)] + [None]}
    table |= {"title": [f"case number {i}" for i in range(40)], "label": LABELS}
    library = make(table, target="label", attributes=DECLARED)
    again = make(library.to_frame(backend), target="label", attributes=DECLARED)
    assert (again[0]["v"], spelled(again[3])["v"]) == (None, spelled(library[3])["v"])
    assert answer(again, library[5]) == answer(library, library[5])
    assert len(library.retrieve(library[5], 3).to_frame(backend)) == 3
    assert len(library.retrieve(library[5], 3).explain().to_frame(backend)) == 9


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([[0, 0.5, 1], [1.5, 2, 3]], dacl.Vector),
        ([None, np.ones(3), np.ones(3, np.float16)], dacl.Vector),
        ([["a", "b", "c"], ["d", "e", "f"]], dacl.Tags),
        ([[1, 2, 3], [4]], dacl.Tags),
        ([(1, 2, 3), (1, 2, 4)], dacl.Nominal),
        ([f"the printer {i} jams" for i in range(30)], dacl.Words),
        ([f"принтер номер {i}" for i in range(30)] + [None], dacl.Words),
        ([f"the printer {i % 5} jams" for i in range(30)], dacl.Nominal),
        ([f"Ann Lee{i}" for i in range(30)], dacl.Nominal),
        (["New York City", "Salt Lake City"], dacl.Nominal),
    ],
)
def test_plain_cases_are_inferred(values, kind):
    for table in ({"x": values}, pd.DataFrame({"x": values})):
        assert type(dacl.CaseLibrary(table).attributes["x"]) is kind


@pytest.mark.parametrize(
    "values", [[[52.5, 13.4]], [(52.5, 13.4)], np.ones((3, 2)), [[1, 2, 3]], [(0.5, 1.0, 2.0)]]
)
def test_a_cell_that_could_be_two_things_is_asked_about_by_name(values):
    with pytest.raises(ValueError, match=r"column 'x'.*dacl.Vector\(\), dacl.Location\(\)"):
        dacl.CaseLibrary({"x": values})


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("v", [1.0, 2.0], "have 3 numbers, but this has 2"),
        ("v", [1.0, np.nan, 2.0], "nan at place 1"),
        ("v", np.array([1, 2, -np.inf], np.float32), "-inf at place 2"),
        ("v", [0, 0, -0.0], "zeros"),
        ("v", [1e-200] * 3, "1e-75"),
        ("v", [], "from 1 to 16,384"),
        ("v", np.ones((1, 3)), "not a vector"),
        ("v", ["1", "2", "3"], "not a vector"),
        ("v", "abc", "not a vector"),
        ("v", {1.0, 2.0, 3.0}, "not a vector"),
        ("v", 3.0, "not a vector"),
        ("at", (90.5, 0), "latitude"),
        ("at", (0, -181), "longitude"),
        ("at", (0, np.inf), "longitude"),
        ("at", (np.nan, np.nan), "use None"),
        ("at", (1, 2, 3), "not a place"),
        ("at", "Berlin", "not a place"),
        ("title", 12, "not text"),
        ("title", ["a", "b"], "not text"),
        pytest.param("title", "a" * 5_000_001, "longer than 5,000,000", id="long"),
    ],
)
def test_a_bad_cell_is_named_and_changes_nothing(make, name, value, message):
    library, bad = make([GOOD], target="label", attributes=DECLARED), GOOD | {name: value}
    before = answer(library, GOOD), library.word_counts("title")
    novel = GOOD | {"title": "something new", "v": [3.0, 2.0, 1.0]}
    for verb in (library.retain_many, library.retrieve_many):
        with pytest.raises(ValueError, match=f"row 1, column '{name}'.*{message}"):
            verb([novel, bad])
    for verb in (library.retain, library.retrieve, lambda case: library.revise(0, case)):
        with pytest.raises(ValueError, match=f"column '{name}'.*{message}"):
            verb(bad)
    assert (answer(library, GOOD), library.word_counts("title")) == before
    assert dict(library.items()) == {0: GOOD}


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: dacl.Vector("euclidean"), "give the span"),
        (lambda: dacl.Vector(span=1), "euclidean"),
        (lambda: dacl.Vector("dot"), "cosine"),
        (lambda: dacl.Location(span=0), "above 0"),
        (lambda: dacl.Location(span=(1, 2)), "one number"),
        (lambda: dacl.Location(2, tolerance=2), "exceed"),
        (lambda: dacl.Location(2, curve=dacl.Threshold(1)), "either"),
        (lambda: dacl.Location(curve=dacl.Nominal()), "such as"),
        (lambda: dacl.Location(curve=dacl.Threshold(1, free="above")), "sides"),
        (lambda: dacl.Words("english"), "function"),
        (lambda: dacl.Words(b=2), "from 0 to 1"),
    ],
)
def test_bad_parameters_are_refused(declare, message):
    with pytest.raises((TypeError, ValueError), match=message):
        declare()


def test_values_come_back_as_given_from_files_and_copies(make, tmp_path):
    vectors = [VECTORS[0, :3], np.array([0.1, 0.2, 0.3]), [0.5, 0.25, 1.0], (0.1, 2.0, 3.0), None]
    places = [
        (52.5, 13.4),
        [-90.0, 180.0],
        np.array([1.1, 2.2], "f4"),
        np.array([0.0, 359.0]),
        None,
    ]
    titles = ["", "Straße \ud83d", "a\0b", np.str_("text"), float("nan")]
    table = {"v": vectors, "at": places, "title": titles, "label": list("ababa")}
    cases = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    path = tmp_path / "library"
    with dacl.open(
        path, create=lambda: make(target="label", task="classification", attributes=DECLARED)
    ) as library:
        for case in cases:
            library.retain(case)
        twins = [library, dacl.load(path), copy.copy(library), pickle.loads(pickle.dumps(library))]
    for twin in [*twins, dacl.load(path)]:
        assert [spelled(case) for _, case in twin.items()] == list(map(spelled, cases))
        assert answer(twin, GOOD) == answer(library, GOOD)


def test_a_stored_vector_is_a_copy(make):
    vector = np.array([1.0, 0.0, 0.0])
    library = make([{"v": vector, "label": "a"}], target="label")
    vector[:] = library[0]["v"][:] = library.retrieve({"v": vector}).cases[0]["v"][:] = 7
    assert library[0]["v"].tolist() == [1, 0, 0]


def test_a_vector_is_one_reason(make):
    library = make({"v": VECTORS, "n": range(40), "label": LABELS}, target="label")
    matches = library.retrieve({"v": VECTORS[3], "n": 9}, 2)
    reasons = matches.explain()
    assert sorted(reason.attribute for reason in reasons) == ["n", "n", "v", "v"]
    assert sum(reason.contribution for reason in reasons) == pytest.approx(sum(matches.distances))
    assert len(repr(matches).splitlines()) == 3


def test_a_column_that_has_emptied_takes_another_length(make):
    library = make({"v": VECTORS, "label": LABELS}, target="label")
    library.forget(list(library))
    library.retain({"v": None, "label": "a"})
    assert answer(library, {"v": np.ones(300)}) == ([1], [40])
    library.retain({"v": np.ones(200), "label": "a"})
    assert answer(library, {"v": np.ones(200)}) == ([0, 1], [41, 40])


@pytest.mark.parametrize(
    ("query", "case"),
    [
        ("STRASSE über", "Über, Straße!"),
        ("принтер сломался", "Сломался? ПРИНТЕР"),
        ("प्रिंटर खराब है", "है खराब प्रिंटर।"),
        ("caf\u00e9", "cafe\u0301"),
        ("", "..."),
    ],
)
def test_words_are_found_in_any_script_and_case(query, case):
    library = dacl.CaseLibrary({"t": ["प र ट", case]}, attributes={"t": dacl.Words()})
    assert answer(library, {"t": query}) == ([0, 1], [1, 0])


def test_a_tokenizer_that_fails_changes_nothing(make):
    def split(text):
        return 1 / 0 if "bad" in text else text.split("|")

    table = {"t": ["a b|c", "a|b"], "label": ["a", "b"]}
    library = make(table, target="label", attributes={"t": dacl.Words(split)})
    with pytest.raises(ZeroDivisionError):
        library.retain_many([{"t": "d|e", "label": "a"}, {"t": "bad", "label": "a"}])
    assert library.word_counts("t") == (2, 4, {"a b": 1, "c": 1, "a": 1, "b": 1})
    assert library.retrieve({"t": "A B"}, 1).ids.tolist() == [0]


def test_very_long_and_repetitive_texts_equal_the_scan():
    texts = ["a " * 300, "a " * 256 + "b", "b " * 70_000 + "a", "a b", "c", "b " * 66_000]
    cases = {i: {"t": text} for i, text in enumerate(texts)}
    library = dacl.CaseLibrary(list(cases.values()), attributes={"t": dacl.Words()})
    for text in [*texts, "a", "b c"]:
        distances, ids = scan(cases, library.attributes, {"t": text}, 2)
        assert answer(library, {"t": text}, 2) == (pytest.approx(distances, abs=1e-12), ids)


def test_places_meet_across_the_date_line_and_at_the_poles(make):
    table = {"at": [(0, 179.9), (0, 179), (90, 10), (0, -180)], "label": list("abab")}
    library = make(table, target="label", attributes={"at": dacl.Location(span=1000)})
    degree = 6371.0088 * np.pi / 180 / 1000
    assert answer(library, {"at": (0, -179.9)}, 2) == (
        pytest.approx([degree / 10, degree / 5]),
        [3, 0],
    )
    assert answer(library, {"at": (90, -123)}, 1) == ([0], [2])
    assert answer(library, {"at": (0, 180)}, 1) == ([0], [3])


def test_a_wild_place_does_not_switch_its_column_off(make):
    places = (np.random.default_rng(0).random((200, 2)) / 10 + (52, 13)).tolist()
    options = {"target": "label", "attributes": {"at": dacl.Location()}}
    library = make({"at": [*places, (0, 0)], "label": ["a"] * 201}, **options)
    assert 13 < library.ranges["at"][1] < 20


@pytest.mark.parametrize("name", ["picture", "world", "title", "tags"])
def test_filters_and_find_compare_whole_values(make, name):
    rng = np.random.default_rng(0)
    cases = [draw_case(rng, [name, "real"], blank=0) for _ in range(30)]
    cases += [cases[4], cases[4] | {name: None}]
    library = make(cases, target="label", ignore=["stock"], attributes={name: EVERY[name][0]})
    assert library.find({name: cases[4][name], "real": cases[4]["real"]}).tolist() == [4, 30]
    if name == "title":
        assert answer(library, {"real": 0}, where={name: cases[4][name]})[1] == [4, 30]
    elif name != "tags":
        with pytest.raises(ValueError, match=name):
            library.retrieve({"real": 0}, where={name: cases[4][name]})


@pytest.mark.parametrize("name", ["picture", "world", "title"])
def test_tuning_finds_the_attribute_that_matters(make, name):
    rng = np.random.default_rng(0)
    draw = {
        "picture": lambda side: rng.normal(size=20) + side,
        "world": lambda side: (rng.normal() * 9 + 20 * side, rng.normal() * 9),
        "title": lambda side: " ".join(f"w{i}" for i in rng.integers(12, size=5) + 6 * side),
    }
    sides = rng.choice([-1, 1], 300)
    table = {each: [draw[each](side * (each == name)) for side in sides] for each in draw}
    attributes = {each: COMPOSITE[each][0] for each in draw}
    library = make(table | {"label": sides > 0}, target="label", attributes=attributes)
    weights = library.tune().weights
    assert library.evaluate().score > 0.93
    assert weights[name] == max(weights.values())


def test_meta_cases_have_mean_vectors_and_places():
    table = {"v": [[2.0, 0, 0], [0, 5.0, 0], [0, 0, 1.0]], "at": [(0, 179), (0, -179), (50, 0)]}
    table |= {"title": ["red car", "red car", "blue bus"], "label": list("aab")}
    library = dacl.MCL(table, target="label", attributes=DECLARED)
    centre = library.centres["a"]
    assert (centre["v"].tolist(), centre["title"]) == ([0.5, 0.5, 0], "red car")
    assert np.abs(centre["at"]) == pytest.approx([0, 180])
    for name, value in [("v", [1, 1, 0.5]), ("at", (0.1, 180)), ("title", "a red bike")]:
        assert library.meta_case_of({name: value}) == "a"
    assert library.meta_case_distances()[0, 1] == pytest.approx(2.5 / 3)
    library.forget(1)
    assert library.centres["a"]["v"].tolist() == [1, 0, 0]


def test_a_bounded_stream_does_not_grow():
    rng, names = np.random.default_rng(0), ["spiky", "world", "title", "tags", "name"]
    attributes = {name: EVERY[name][0] for name in names}
    stream = dacl.DACL(target="label", ignore=["stock"], attributes=attributes, max_cases=50)
    sizes = []
    for number in range(4000):
        stream.retain(draw_case(rng, names) | {"title": f"word{number} and more"})
        sizes.append(stream.nbytes)
    assert max(sizes[3000:]) < 1.2 * max(sizes[:1500])
    query = draw_query(rng, names)
    distances, ids = scan(dict(stream.items()), attributes, query, 5)
    assert answer(stream, query) == (pytest.approx(distances), ids)


def test_matches_outlive_their_cases_and_their_library(make):
    library = make([GOOD], target="label", attributes=DECLARED)
    matches = library.retrieve(GOOD)
    library.forget(0)
    library.retain({"v": [9.0] * 5, "at": (1, 1), "title": "other", "label": "b"})
    del library
    gc.collect()
    assert matches.cases == [GOOD]
    assert [reason.distance for reason in matches.explain()] == [0, 0, 0]


@pytest.mark.parametrize(
    ("query", "case", "distance"),
    [
        ("acme", "Acme™", 0),
        ("istanbul kırmızı", "İstanbul KIRMIZI", 0),  # noqa: RUF001
        ("thanks \u2714\ufe0f", "love \u2764\ufe0f", 1),
    ],
)
def test_signs_are_no_part_of_a_word(query, case, distance):
    library = dacl.CaseLibrary({"t": [case]}, attributes={"t": dacl.Words()})
    assert library.retrieve({"t": query}).distances.tolist() == [distance]
