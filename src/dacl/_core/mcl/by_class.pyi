from typing import Any

from dacl._core.mcl.sub_libraries import Grouped

class ByValue(Grouped):
    _group_by: Any
