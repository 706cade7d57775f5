"""Case-based reasoning in microseconds."""

from importlib import import_module
from typing import TYPE_CHECKING

from dacl._core.search import VARIANT, VARIANTS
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
from dacl.kdtree import KDTree
from dacl.library import CaseLibrary
from dacl.results import Explanation, Match, Matches, Prediction, Reason

# The rest loads on first use, which keeps `import dacl` quick.
if TYPE_CHECKING:
    from dacl.mcl import MCL
    from dacl.preferences import PreferenceLibrary
    from dacl.reading import read_table
    from dacl.storage import load, open
    from dacl.stream import DACL
else:
    _HOMES = {
        "DACL": "stream",
        "MCL": "mcl",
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
