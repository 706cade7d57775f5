"""Categories, names and encodings as people type and save them."""

import pytest

from dacl.reading import TableWarning, read_table

pytest.importorskip("duckdb")
pytest.importorskip("charset_normalizer")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def column(tmp_path):
    def read(cells, saved_as="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_text("Gear box,n\n" + "".join(f"{cell},1\n" for cell in cells), saved_as)
        return read_table(path, **options)["Gear box"]

    return read


@pytest.mark.parametrize("slip", ["Semi auto", "semi  auto", "semi auto.", "\uff53emi auto"])
def test_a_category_takes_its_commonest_spelling(column, slip):
    cells = [slip, "manual", "semi auto", "", "semi auto"]
    with pytest.warns(TableWarning, match="'Gear box': took .* for 'semi auto'; text="):
        assert column(cells) == ["semi auto", "manual", "semi auto", None, "semi auto"]
    assert column(cells, text=["gear_box"])[0] == slip
    assert column(cells, text=lambda name: name != "n")[0] == slip


def test_short_codes_stay_apart_unless_one_is_rare(column):
    genotypes = ["AA", "Aa", "aa", "Aa"] * 5
    with pytest.warns(TableWarning, match="kept apart"):
        assert column(genotypes) == genotypes
    with pytest.warns(TableWarning, match="took 'm' for 'M'"):
        assert column(["m"] + ["M", "F"] * 10) == ["M"] + ["M", "F"] * 10


def test_labels_stay_as_they_are(column):
    labels = ["La Paz", "la Paz", *(f"town {number}" for number in range(200))]
    assert column(labels) == labels


def test_missing_codes_for_all_columns_and_for_one(column):
    cells = column(["lost", "gone", "manual"], missing={None: "lost", "gear box": "gone"})
    assert cells == [None, None, "manual"]


@pytest.mark.parametrize("cell", ["\N{MINUS SIGN}±", "€€", "東京½é", "😀"])
def test_valid_utf_8_is_never_taken_for_anything_else(column, cell):
    assert column([cell]) == [cell]


def test_a_guessed_code_page_is_never_silent(column):
    with pytest.warns(TableWarning, match="Windows-1252; if 'Citroën,1' looks wrong"):
        assert column(["Citroën"], "cp1252") == ["Citroën"]
    with pytest.warns(TableWarning, match="encoding="):
        assert column(["Łódka"], "cp1250") != ["Łódka"]
    assert column(["Łódka"], "cp1250", encoding="cp1250") == ["Łódka"]
