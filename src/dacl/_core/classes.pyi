from typing import Any

from dacl._core.grouped import Grouped

class ByValue(Grouped):
    _group_by: Any
