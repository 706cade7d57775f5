from typing import Self

from dacl._core.engine.case_base import CaseBase

class Placement:
    def __new__(cls, cases: CaseBase) -> Self: ...
    def serve(self, cases: CaseBase) -> None: ...
