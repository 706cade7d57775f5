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

FOLDER = Path(__file__).parents[1] / "fixtures" / "format1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_opens_and_goes_on(name, tmp_path):
    subject = SUBJECTS[EXPECTED[name]["class"]]
    # One object stands for NaN, so that it equals itself inside a dict.
    cases = eval(EXPECTED[name]["cases"], {"nan": math.nan, "datetime": datetime})
    with dacl.open(shutil.copy(FOLDER / f"{name}.dacl", tmp_path)) as library:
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


def test_measures_and_policies():
    attributes = dacl.load(FOLDER / "measures.dacl").attributes
    assert attributes == rich_library(dacl.CaseLibrary).attributes
    for number, policies in enumerate(POLICIES[1:]):
        expected = dacl.DACL(target="label", max_cases=20, **policies).policies
        assert dacl.load(FOLDER / f"policies{number}.dacl").policies == expected


def test_a_journal_with_a_value_of_each_type():
    library = dacl.load(FOLDER / "journal.dacl", enums=[Colour])
    found = [case["note"] for _, case in library.items()]
    assert repr(found) == repr(["first", *plain_values()])
