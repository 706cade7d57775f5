"""`dacl impute` and `dacl outliers`."""

from pathlib import Path

import pytest

import dacl


@pytest.fixture
def people(sh):
    """Weight and place follow height, but for one odd person and one of unknown weight."""
    lines = [f"{150 + n},{50 + n},{'sl'[n > 24]},{50 + n / 10},13.5" for n in range(50)]
    lines += ["155,98,l,50.5,13.5", "170,,s,52.0,13.5"]
    Path("people.csv").write_text("\n".join(["cm,kg,size,lat,lon", *lines]))
    Path("model.toml").write_text('attributes.at = { kind = "location", columns = ["lat", "lon"] }')
    sh("build people.csv --model model.toml")
    return dacl.load("people.dacl")


def test_impute_fills_the_cases_themselves(sh, people):
    rows = sh.json("impute people.dacl")
    assert [row["kg"] for row in rows[:-1]] == [people[n]["kg"] for n in range(51)]
    assert rows[-1]["kg"] == pytest.approx(70, abs=4)
    assert "filled 1 cell" in sh.err


def test_impute_keeps_a_tables_names_spellings_and_other_columns(sh, people):
    Path("new.csv").write_text("note,CM,kg,size,lat,lon\n,190,90,L,,\nx,,60,,51.0,13.5\n")
    first, second = sh.json("impute people.dacl new.csv")
    assert list(first) == ["note", "CM", "kg", "size", "lat", "lon"]
    assert (first["note"], first["size"], second["size"]) == (None, "L", "s")
    assert (first["lat"], first["lon"], second["CM"]) == pytest.approx((54, 13.5, 160), rel=0.02)
    sh("impute people.dacl new.csv -o new.csv --force", status=1)
    assert "being read" in sh.err


def test_outliers_are_scored_as_in_python(sh, people):
    scores = [row["outlier_score"] for row in sh.json("outliers people.dacl")]
    assert scores == people.outlier_scores(people.to_columns()).tolist()
    assert [row["id"] for row in sh.json("outliers people.dacl --above", max(scores))] == [50]
    Path("new.csv").write_text("who,cm,kg\na,175,75\nb,199,50\n")
    out = sh("outliers people.dacl new.csv --above 0.9")
    assert [line.split(",")[0] for line in out.splitlines()] == ["who", "b"]
