"""Lookup of an identical case, against a comparison with every case."""

import numpy as np
import pytest
from generate import EVERY, draw_case
from oracle import missing

import dacl


@pytest.mark.parametrize("index", [{}, {"leaf_size": 1, "axis": "cycle"}, {"leaf_size": 4}])
@pytest.mark.parametrize("names", [list(EVERY), ["flag", "size"], ["whole", "soft"], ["tags"]])
def test_find_equals_a_comparison_with_every_case(make, names, index):
    rng = np.random.default_rng(0)
    cases = [draw_case(rng, names, blank=0.2) for _ in range(260)]
    attributes = {name: EVERY[name][0] for name in names}
    library = make(cases[:120], target="label", ignore=["stock"], attributes=attributes, **index)
    for case in cases[120:220]:
        library.retain(case)
    library.forget(list(range(0, 220, 7)))
    if len(names) > 1:
        library.set_weights({names[0]: 0})
    values = [[None if missing(case[n]) else case[n] for n in names] for case in cases]
    ids = list(library)
    for case, wanted in zip(cases, values, strict=True):
        assert library.find(case).tolist() == [i for i in ids if values[i] == wanted]


def test_what_is_left_out_must_be_missing(make):
    table = {"x": [1, 1, 1], "y": ["p", None, "p"], "label": list("abb"), "name": list("uvw")}
    library = make(table, target="label", id="name")
    assert library.find({"x": 1, "y": "p", "label": "a"}).tolist() == ["u", "w"]
    assert library.find({"x": 1.0}).tolist() == ["v"]
    assert library.find({"x": 1, "y": "new"}).tolist() == library.find({}).tolist() == []
    with pytest.raises(ValueError, match="unknown"):
        library.find({"xx": 1})


def test_values_that_cannot_be_hashed():
    cases = [{"path": [1, 2]}, {"path": [2, 1]}, {"path": [1, 2]}]
    library = dacl.CaseLibrary(cases, attributes={"path": lambda a, b: float(a == b)})
    assert library.find({"path": [1, 2]}).tolist() == [0, 2]
    assert library.find({"path": [3]}).tolist() == []
