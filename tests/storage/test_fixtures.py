"""Files of every released format still open. tests/fixtures/make.py wrote them."""

import datetime
import json
import math
import shutil
from pathlib import Path

import pytest
from fuzz import rich_library
from subjects import SUBJECTS
from test_files import POLICIES, Colour, plain_values

import dacl
from dacl.storage.layout import VERSION

FOLDERS = [Path(__file__).parents[1] / "fixtures" / f"format{n}" for n in range(1, VERSION + 1)]
EXPECTED = {folder: json.loads((folder / "expected.json").read_text()) for folder in FOLDERS}
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


@pytest.mark.parametrize(
    ("folder", "name"),
    [(folder, name) for folder in FOLDERS for name in EXPECTED[folder]],
    ids=lambda part: getattr(part, "name", part),
)
def test_a_file_opens_and_goes_on(folder, name, tmp_path):
    subject = SUBJECTS[EXPECTED[folder][name]["class"]]
    # One object stands for NaN, so that it equals itself inside a dict.
    cases = eval(EXPECTED[folder][name]["cases"], {"nan": math.nan, "datetime": datetime})
    assert same_nans(subject.contents(dacl.load(folder / f"{name}.dacl"))) == cases
    with dacl.open(shutil.copy(folder / f"{name}.dacl", tmp_path)) as library:
        assert type(library).__name__ == subject.name
        assert same_nans(subject.contents(library)) == cases
        if name in SUBJECTS:
            if subject.expected:
                assert subject.answer(library, 1)[1] == subject.expected(cases, 1)[1]
            assert subject.add(library, subject.case(40)) == 40
        subject.remove(library, list(cases)[:1])
    assert len(dacl.load(tmp_path / f"{name}.dacl")) == len(library)


def same_nans(value):
    if isinstance(value, dict):
        return {key: same_nans(each) for key, each in value.items()}
    return math.nan if value != value else value


@each_folder
def test_measures_and_policies(folder):
    attributes = dacl.load(folder / "measures.dacl").attributes
    assert attributes == rich_library(dacl.CaseLibrary).attributes
    for number, policies in enumerate(POLICIES[1:]):
        expected = dacl.DACL(target="label", max_cases=20, **policies).policies
        assert dacl.load(folder / f"policies{number}.dacl").policies == expected


@each_folder
def test_a_journal_with_a_value_of_each_type(folder):
    library = dacl.load(folder / "journal.dacl", enums=[Colour])
    found = [case["note"] for _, case in library.items()]
    assert repr(found) == repr(["first", *plain_values()])


@pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda folder: folder.name)
def test_what_an_open_stream_had_learned(folder):
    left, closed = (dacl.load(folder / f"stream_{state}.dacl") for state in ("open", "closed"))
    assert left.arrivals == closed.arrivals == 80
    assert left.prediction_rule == closed.prediction_rule
    assert left.sizes == closed.sizes
