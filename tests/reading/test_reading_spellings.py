"""Categories, names and encodings as people type and save them."""

import pytest

from dacl.reading import TableWarning, read_table

pytest.importorskip("pyarrow")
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
def test_spellings_are_merged_only_on_request(column, slip):
    cells = [slip, "manual", "semi auto", "", "semi auto"]
    with pytest.warns(TableWarning, match="'Gear box': .* kept apart.*merge_spellings=True"):
        assert column(cells)[0] == slip
    assert column(cells, merge_spellings=True) == [
        "semi auto",
        "manual",
        "semi auto",
        None,
        "semi auto",
    ]
    assert column(cells, text=["gear_box"], merge_spellings=True)[0] == slip
    assert column(cells, text=lambda name: name != "n")[0] == slip


@pytest.mark.parametrize(("rare", "usual"), [("mW", "MW"), ("mPa", "MPa"), ("Polish", "polish")])
def test_letter_case_may_have_a_meaning(column, rare, usual):
    with pytest.warns(TableWarning, match="kept apart"):
        assert column([rare] + [usual] * 30) == [rare] + [usual] * 30


def test_a_few_repeated_words_among_numbers_are_never_silent(column):
    doors = ["2", "3", "4", "5more", "5more"]
    with pytest.warns(TableWarning, match="'5more' in data row 4.*read as text"):
        assert column(doors) == doors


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
    with pytest.warns(TableWarning, match="Windows-1252; if 'Citroën' is wrong"):
        assert column(["Citroën"], "cp1252") == ["Citroën"]
    with pytest.warns(TableWarning, match="encoding="):
        assert column(["Łódka"], "cp1250") != ["Łódka"]
    assert column(["Łódka"], "cp1250", encoding="cp1250") == ["Łódka"]
