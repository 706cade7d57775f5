"""`describe`, and the commands that show or change a library's columns."""

import json
import os
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from generate import EVERY, draw_case

import dacl


def test_every_kind_of_column_is_described_as_text_html_and_json(make):
    rng = np.random.default_rng(0)
    cases = [
        draw_case(rng, list(EVERY)) | {"sold": date(2024, 1, 1 + i % 9), "took": timedelta(i)}
        for i in range(50)
    ]
    library = make(cases, target="label", attributes={n: EVERY[n][0] for n in EVERY})
    description = library.describe()
    facts = json.loads(json.dumps(description.as_dict(), allow_nan=False))
    assert [column["name"] for column in facts["columns"]] == library.columns
    assert facts["columns"][-2]["range"] == ["2024-01-01", "2024-01-09"]
    assert description.sub_libraries == getattr(library, "sizes", None)
    for name in EVERY:
        blanks = [c[name] is None or repr(c[name]) == "nan" for c in cases]
        assert description.columns[name].missing == sum(blanks)
        assert name in str(description)
        assert name in description._repr_html_()
    assert "CaseLibrary of 0 cases" in str(dacl.CaseLibrary().describe())
    assert dacl.DACL(target="y", attributes={"at": dacl.Location()}).describe().hints == []


def test_equal_texts_and_tags_count_once():
    table = {"text": ["a b", "c", "c"], "tags": [["x"], ["x", "y"], {"y", "x"}]}
    columns = dacl.CaseLibrary(table, attributes={"text": dacl.Words()}).describe().columns
    assert (columns["text"].distinct, columns["text"].commonest) == (2, ["c", "a b"])
    assert (columns["tags"].distinct, columns["tags"].commonest[1]) == (2, ["x"])


def test_wild_values_and_row_numbers_are_pointed_out(make):
    rng = np.random.default_rng(0)
    table = {
        "row": rng.permutation(100) + 1,
        "year": [*rng.integers(1990, 2020, 97).tolist(), 0, 9999, 9999],
        "miles": np.arange(100) * 1000,
        "at": [(0, 0), *(rng.random((99, 2)) + 50).tolist()],
        "y": ["a", "b"] * 50,
    }
    library = make(table, target="y", attributes={"at": dacl.Location()})
    library.forget(range(20, 30))
    description = library.describe()
    assert description.hints == [
        "'row' seems only to number the rows. If so, pass it to ignore=.",
        "'year' has 3 wild values, left out of its range: 9999, 0.",
        "'at' has 1 wild value, left out of its range: (0, 0).",
    ]
    assert description.columns["year"].range == (0, 9999)
    library.alter(ignore=["row", "at"], attributes={"year": dacl.Numeric(span=10)})
    assert library.describe().hints == []


def test_sentences_that_followed_a_short_first_text_are_pointed_out():
    library = dacl.CaseLibrary()
    for text in ("Help", *(f"printer {n} is out of paper" for n in range(5))):
        library.retain({"text": text})
    assert "holds sentences" in library.describe().hints[0]
    library.alter(attributes={"text": None})
    assert (library.attributes["text"], library.describe().hints) == (dacl.Words(), [])


def test_text_stays_text():
    name = "<b>$x$\x1b"
    library = dacl.CaseLibrary({name: range(20), "v": ["<script>\n"] * 20})
    html, text = library.describe()._repr_html_(), str(library.describe())
    assert "<b>" not in html
    assert "<script>" not in html
    assert "&lt;script&gt;" in html
    assert "\x1b" not in html + text
    assert len(text.splitlines()) == 5


def test_info_shows_the_description(sh):
    info, described = sh.json("info cars.dacl"), dacl.load("cars.dacl").describe().as_dict()
    assert {key: info.pop(key) for key in described} == described
    assert list(info) == ["voting", "adaptation", "class_weight", "case_weight"]
    Path("rows.csv").write_text("n,y\n" + "".join(f"{n},{n % 2}\n" for n in range(20)))
    shown = sh("info rows.csv --target y")
    assert "pass it to --ignore." in shown
    assert "pass --task classification." in shown


def test_the_alter_command(sh):
    Path("m.toml").write_text('[attributes]\nmodel_year = "nominal"\ncolour = "nominal"')
    sh("alter cars.dacl --model m.toml --ignore Make,zip --drop sold --metric euclidean")
    sh("alter cars.dacl --compare zip")
    cars = dacl.load("cars.dacl")
    nominal = dict.fromkeys(["Model year", "zip", "used", "colour"], dacl.Nominal())
    assert (cars.attributes, cars.metric) == (nominal, "euclidean")
    assert sh.ids("cars.dacl zip=94105 -k 1") == [3]
    sh("learn cars.dacl", stdin='{"colour": "red", "price": 1}')
    for model in ("k = 3", "[attributes]\nzip = 2", '[attributes]\nmake = "numeric"'):
        Path("m.toml").write_text(model)
        sh("alter cars.dacl --model m.toml", status=1)
    assert "case 0, column 'make': 'audi' is not a number" in sh.err
    sh("alter cars.dacl", status=1)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot share a file")
def test_commands_join_those_who_share_a_file(sh):
    with dacl.open("cars.dacl", shared=True) as served:
        size = len(served)
        sh("learn cars.dacl", stdin='{"price": 1}')
        assert served.retain({"price": 2}) == size + 1
    with dacl.open("cars.dacl"):
        assert "open for writing" in sh("learn cars.dacl", stdin='{"price": 1}', status=1) + sh.err


def test_learn_can_upsert(sh):
    Path("a.csv").write_text("sku,price,size\n007,5,S\n008,6,M\n")
    Path("b.csv").write_text("sku,price\n008,7\n009,8\n")
    sh("build a.csv --id sku")
    sh("learn a.dacl b.csv", status=1)
    assert sh.json("learn a.dacl b.csv --upsert")["ids"] == ["008", "009"]
    sh("learn a.dacl --upsert", stdin='{"sku": "007", "size": "L"}\n{"sku": null}', status=1)
    assert "line 2: column 'sku': every case needs an id" in sh.err
    columns = dacl.load("a.dacl").to_columns()
    assert (list(columns["price"]), list(columns["size"])) == ([5, 7, 8], ["L", "M", None])
