"""Case-based reasoning in microseconds."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from dacl._core.search.searcher import VARIANT as VARIANT
from dacl._core.search.searcher import VARIANTS as VARIANTS
from dacl.attributes import *  # noqa: F403 (a new measure is then exported in one place)
from dacl.libraries.case_library import CaseLibrary as CaseLibrary
from dacl.libraries.kdtree import KDTree as KDTree
from dacl.options import QueryOptions as QueryOptions
from dacl.results import Explanation as Explanation
from dacl.results import Match as Match
from dacl.results import Matches as Matches
from dacl.results import Prediction as Prediction
from dacl.results import Reason as Reason
from dacl.reuse import PerUnit as PerUnit
from dacl.reuse import Proportion as Proportion
from dacl.reuse import Voting as Voting

__version__ = "0.2.0"


def get_include() -> str:
    """Give the folder of `dacl.h`, for the C compiler of a module that calls dacl."""
    return os.path.join(os.path.dirname(__file__), "include")


# The rest loads on first use, which keeps `import dacl` quick.
if TYPE_CHECKING:
    from dacl import compiled as compiled
    from dacl import dask as dask
    from dacl import plot as plot
    from dacl import policies as policies
    from dacl import preferences as preferences
    from dacl import river as river
    from dacl import sklearn as sklearn
    from dacl import storage as storage
    from dacl import stream as stream
    from dacl.files import load as load
    from dacl.files import open as open
    from dacl.libraries.dacl import DACL as DACL
    from dacl.libraries.mcl import MCL as MCL
    from dacl.preferences import PreferenceLibrary as PreferenceLibrary
    from dacl.reading import read_table as read_table
else:
    _HOMES = {
        "DACL": "libraries.dacl",
        "MCL": "libraries.mcl",
        "PreferenceLibrary": "preferences",
        "load": "files",
        "open": "files",
        "read_table": "reading",
    }
    # "serve" builds on this module, so a type checker needs `import dacl.serve`.
    _MODULES = ("compiled", "dask", "plot", "policies", "preferences", "river", "serve")
    _MODULES += ("sklearn", "storage", "stream")
    __all__ = ["VARIANT", "VARIANTS", "CaseLibrary", "KDTree", "QueryOptions"]
    __all__ += ["Explanation", "Match", "Matches", "Prediction", "Reason"]
    __all__ += ["PerUnit", "Proportion", "Voting", "get_include"]
    __all__ += [*_HOMES, *import_module("dacl.attributes").__all__]

    def __getattr__(name):
        if name in _MODULES:
            return import_module(f"dacl.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'dacl' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"dacl.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return __all__


# A pickle names the module of its class, and those that 0.1.0 wrote name these.
for _module in ("dacl.kdtree", "dacl.library", "dacl.mcl", "dacl.stream.library"):
    sys.modules[_module] = sys.modules["dacl"]
sys.modules["dacl._core.coded"] = sys.modules["dacl.tables"]
