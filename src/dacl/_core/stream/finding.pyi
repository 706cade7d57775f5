from typing import final

from dacl._core.stream.dacl import ByStream

@final
class ByDensity(ByStream):
    def watches(self) -> list[list[int]]:
        """What tells when each cluster is next reviewed, and how far the sweep has come."""
    def restore_watches(self, watches: list[list[int]]) -> None: ...
