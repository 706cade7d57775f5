"""Case-based reasoning in microseconds."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from dacl._core.search.searcher import VARIANT, VARIANTS
from dacl.attributes import (
    Attribute,
    Custom,
    Cyclic,
    Exponential,
    Nominal,
    Numeric,
    Ordinal,
    Sigmoid,
    Table,
    Tags,
    Taxonomy,
    Text,
    Threshold,
)
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.kdtree import KDTree
from dacl.results.matches import Explanation, Match, Matches, Prediction, Reason

# The rest loads on first use, which keeps `import dacl` quick.
if TYPE_CHECKING:
    from dacl.libraries.dacl import DACL
    from dacl.libraries.mcl import MCL
    from dacl.preferences import PreferenceLibrary
    from dacl.reading import read_table
    from dacl.storage import load, open
else:
    _HOMES = {
        "DACL": "libraries.dacl",
        "MCL": "libraries.mcl",
        "PreferenceLibrary": "preferences",
        "load": "storage",
        "open": "storage",
        "read_table": "reading",
    }
    _MODULES = ("dask", "plot", "policies", "preferences", "river", "sklearn", "storage")

    def __getattr__(name):
        if name in _MODULES:
            return import_module(f"dacl.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'dacl' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"dacl.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return __all__


__all__ = [
    "DACL",
    "MCL",
    "VARIANT",
    "VARIANTS",
    "Attribute",
    "CaseLibrary",
    "Custom",
    "Cyclic",
    "Explanation",
    "Exponential",
    "KDTree",
    "Match",
    "Matches",
    "Nominal",
    "Numeric",
    "Ordinal",
    "Prediction",
    "PreferenceLibrary",
    "Reason",
    "Sigmoid",
    "Table",
    "Tags",
    "Taxonomy",
    "Text",
    "Threshold",
    "load",
    "open",
    "read_table",
]

# A pickle names the module of its class, and those that 0.1.0 wrote name these.
for _module in ("dacl.kdtree", "dacl.library", "dacl.mcl", "dacl.stream.library"):
    sys.modules[_module] = sys.modules["dacl"]
sys.modules["dacl._core.coded"] = sys.modules["dacl._core.encoding.coded"]
