"""docs/reference/api.md names everything public."""

import re
from pathlib import Path

import pytest

import dacl

PAGE = (Path(__file__).resolve().parents[2] / "docs/reference/api.md").read_text("utf-8")
NAMED = set(re.findall(r"`(\w+)[`(]", PAGE))
MODULES = ["dask", "plot", "policies", "preferences", "reading", "river", "sklearn", "storage"]
MODULES += ["serve", "stream"]
CLASSES = ["KDTree", "CaseLibrary", "MCL", "DACL", "PreferenceLibrary", "Matches"]


@pytest.mark.parametrize("name", ["dacl", *(f"dacl.{name}" for name in MODULES)])
def test_every_export_is_named(name):
    module = pytest.importorskip(name, exc_type=ImportError)
    assert set(module.__all__) - NAMED == set()


@pytest.mark.parametrize("name", CLASSES)
def test_every_member_is_named(name):
    assert {member for member in dir(getattr(dacl, name)) if member[0] != "_"} - NAMED == set()
