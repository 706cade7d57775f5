"""A library keeps its user's notes wherever it goes."""

import copy
import pickle
from datetime import date
from pathlib import Path

import numpy as np
import pytest

import dacl

NOTES = {"source": "cars.csv", "columns": [1, 2.5, None, True], "by": {"näme": "Ann"}}


@pytest.fixture
def library(make):
    return make({"x": [1, 2], "y": ["a", "b"]}, target="y")


def test_metadata_is_in_files_pickles_and_copies(library, tmp_path):
    assert library.metadata == {}
    library.metadata = NOTES
    library.save(tmp_path / "noted.dacl")
    others = [dacl.load(tmp_path / "noted.dacl"), pickle.loads(pickle.dumps(library))]
    assert [other.metadata for other in [*others, copy.copy(library)]] == [NOTES] * 3


def test_an_open_file_has_the_metadata_at_once(library, tmp_path):
    library.save(tmp_path / "noted.dacl")
    with dacl.open(tmp_path / "noted.dacl") as opened:
        opened.metadata = NOTES
        assert dacl.load(tmp_path / "noted.dacl").metadata == NOTES


def test_metadata_changes_only_by_assignment(library):
    library.metadata = NOTES
    with pytest.raises(TypeError):
        library.metadata["source"] = "other"
    library.metadata["columns"].clear()
    assert library.metadata == NOTES
    library.metadata = {**library.metadata, "more": 1}
    assert library.metadata == NOTES | {"more": 1}


@pytest.mark.parametrize("value", [date(2024, 1, 31), (1, 2), {1: 2}, np.arange(2), len])
def test_only_plain_values_are_taken(library, value):
    with pytest.raises(TypeError, match="metadata cannot hold 'when'"):
        library.metadata = {"when": value}
    with pytest.raises(TypeError, match="must be a mapping"):
        library.metadata = [value]
    assert library.metadata == {}


def test_a_format_1_file_has_no_metadata():
    assert dacl.load(Path(__file__).parents[1] / "fixtures/format1/CaseLibrary.dacl").metadata == {}
