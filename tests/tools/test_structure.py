"""The rules of docs/internals/architecture.md that no other test would miss."""

import ast
import graphlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import dacl

SOURCE = Path(__file__).resolve().parents[2] / "src"
ADAPTERS = ("cli", "dask", "plot", "river", "serve", "sklearn")
IMPORT = re.compile(r"^\s*from (dacl[\w.]*) c?import \(?\s*(\w+)|^\s*import (dacl)\b", re.M)
# What namedtuple makes public under an underscore.
NAMEDTUPLE = {"_asdict", "_replace", "_fields"}


def modules():
    """The text of each module, by name. A compiled module's includes and declarations count."""
    found = {}
    for path in sorted([*SOURCE.glob("dacl/**/*.py"), *SOURCE.glob("_core/*/*.p*")]):
        parts = path.relative_to(SOURCE).with_suffix("").parts
        name = ".".join(parts if parts[0] == "dacl" else ("dacl", *parts))
        name = name.removesuffix(".__init__")
        found[name] = found.get(name, "") + path.read_text("utf-8")
    return found


def imports():
    """What each module imports, even inside a function or only for a type checker."""
    texts = modules()
    return {
        name: {
            plain or (f"{home}.{first}" if f"{home}.{first}" in texts else home)
            for home, first, plain in IMPORT.findall(text)
        }
        for name, text in texts.items()
    }


def room(module):
    return ".".join(module.split(".")[: 3 if module.startswith("dacl._core") else 2])


def test_no_module_imports_itself_by_way_of_others():
    graph = imports()
    assert "dacl._core.tree.layout" in graph["dacl._core.tree.store"]
    graphlib.TopologicalSorter(graph).prepare()


def test_no_room_imports_itself_by_way_of_others():
    graph = {}
    for module, imported in imports().items():
        graph.setdefault(room(module), set()).update({room(each) for each in imported})
    graphlib.TopologicalSorter({name: graph[name] - {name} for name in graph}).prepare()


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_adapters_use_public_names_only(adapter):
    for name, text in modules().items():
        if room(name) != f"dacl.{adapter}":
            continue
        assert not [each for each in imports()[name] if "._" in each], name
        private = {
            f"{ast.unparse(node.value)}.{node.attr}"
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.Attribute)
            and re.fullmatch(r"_[^_].*", node.attr)
            and node.attr not in NAMEDTUPLE
        }
        # `_meta` is how Dask documents the columns of a frame.
        assert not [each for each in private if not re.match(r"self\.\w+$|.*\._meta$", each)], name


def test_a_dacl_inherits_from_at_most_five_classes():
    assert len(dacl.DACL.__mro__[1:]) <= 5


def test_a_single_query_runs_no_python_frame(make):
    table = {"x": np.arange(200.0), "colour": list("ab") * 100, "y": list("pq") * 100}
    library, tree = make(table, target="y"), dacl.KDTree(np.eye(3))
    query, point, frames = {"x": 3.5, "colour": "a"}, np.ones(3), []

    def note(frame, event, argument):
        if event == "call":
            frames.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        library.retrieve(query, 3, weights={"x": 2}, where={"x": (0, 50)})
        library.predict(query)
        library.predict_proba(query)
        tree.query(point)
    finally:
        sys.setprofile(None)
    assert frames == []
