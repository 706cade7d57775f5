from collections.abc import Iterator, Sequence
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

class Cells:
    """A read-only sequence of values, kept as numbers and not as Python objects.

    Args:
        values: A float64 for each row: the number, the time in seconds, or a place in `categories`.
        forms: A `Form` for each row, which says what its value stands for.
        categories: What the values of CATEGORY and TAG_SET cells refer to.
        originals: The values of ORIGINAL cells, by row.
    """
    def __new__(
        cls,
        values: NDArray[np.float64],
        forms: NDArray[np.uint8],
        categories: Sequence[Any],
        originals: dict[int, Any],
    ) -> Self: ...
    @property
    def values(self) -> NDArray[np.float64]: ...
    @property
    def forms(self) -> NDArray[np.uint8]: ...
    @property
    def categories(self) -> Sequence[Any]: ...
    @property
    def originals(self) -> dict[int, Any]: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...
    @overload
    def __getitem__(self, rows: int | np.integer[Any], /) -> Any: ...
    @overload
    def __getitem__(self, rows: slice | list[int] | NDArray[Any], /) -> Cells: ...
    def tolist(self, absent: Any = None) -> list[Any]:
        """The values as a list.

        Args:
            absent: What stands for a case that has no such key.
        """
    def present(self) -> NDArray[np.bool_]:
        """Which rows have a value, as an array of booleans."""
