"""What every class that can be saved has in common: one state behind files, pickles and copies."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeAlias

# Plain values, containers, numpy arrays, Cells, and dataclasses such as attributes and policies.
State: TypeAlias = dict[str, Any]


class Stored:
    if TYPE_CHECKING:

        def _reading(self, function: Callable[[], State], /) -> State: ...

    def _state(self) -> State:
        """Everything needed to go on exactly as before. The caller holds the lock."""
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Become what `_state` described, in place of `__init__`."""
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: State) -> Self:
        restored = cls.__new__(cls)
        restored._restore(state)
        return restored

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._from_state, (self._reading(self._state),)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a snapshot that `dacl.load` reads. The file is replaced whole or not at all."""
        from dacl.storage import save

        save(self, path)
