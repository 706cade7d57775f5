from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Found:
    """The compiled part of `Matches`."""
    def __len__(self) -> int: ...
    @property
    def query(self) -> dict[Any, Any]: ...
    @property
    def distances(self) -> NDArray[np.float64]:
        """The distance of each match, nearest first."""
    @property
    def ids(self) -> NDArray[Any]:
        """The id of each match."""
    @property
    def cases(self) -> list[dict[Any, Any]]:
        """Each match as a dict, as it was when it was retrieved."""
    @property
    def _squared(self) -> bool: ...
    @property
    def _key(self) -> Hashable | None: ...
    def _gaps(self) -> tuple[list[str | None], NDArray[np.float64]]: ...
    def _terms(self) -> tuple[list[Hashable], NDArray[np.float64], NDArray[np.float64]]: ...
