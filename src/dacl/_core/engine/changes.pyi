from typing import final

from dacl._core.engine.ranges import Ranges

@final
class Changes:
    @property
    def ranges(self) -> Ranges: ...
    def take_over(self, other: Changes) -> None: ...
