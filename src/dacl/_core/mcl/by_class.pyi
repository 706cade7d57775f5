from collections.abc import Hashable
from typing import Self

from dacl._core.engine.case_base import CaseBase
from dacl._core.mcl.sub_libraries import SubLibraries

class ByClass(SubLibraries):
    def __new__(cls, cases: CaseBase, group_by: Hashable | None) -> Self: ...
    @property
    def group_by(self) -> Hashable | None: ...
