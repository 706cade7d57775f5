"""What every class that can be saved has in common: one state behind files, pickles and copies.

The state is {"settings": _settings(), "cases": ...}, with "fixed": _fixed() if the class has
such. A file takes the cases straight from the engine that holds them, as blocks.

In a library from `dacl.open` that engine has a `_journal`, and calls its `begin()` and `commit()`
around each outermost change. In between, the journal is told:

    check(value, place)   before anything changes: raises if a file cannot hold a user's value
    touched(ids)          the cases with these arrival ids came, changed, moved or went
    reconfigured()        the settings changed

What it is not told is written at the next fold and at `close`. So after a kill the cases are
current but the settings may be older, and `_restore` must bring the two together.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeAlias, TypeVar

# Plain values, containers, numpy arrays, Cells, and dataclasses such as attributes and policies.
# A user's own object is left out of a file, and asked for at load by the dict key above it.
State: TypeAlias = dict[str, Any]
P = ParamSpec("P")
R = TypeVar("R")


class Stored:
    if TYPE_CHECKING:

        def _reading(
            self, function: Callable[P, R], /, *arguments: P.args, **options: P.kwargs
        ) -> R: ...

    @property
    def _holder(self) -> Any:
        """The engine that holds the cases, the lock and the journal."""
        return self

    def _settings(self) -> State:
        """The state that may change, apart from the cases."""
        raise NotImplementedError

    def _fixed(self) -> State | None:
        """The state that never changes, and may be too large to write with the settings."""
        return None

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
        # dacl's own fields are all private, so public ones are those of a user's subclass.
        own = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return type(self)._from_state, (self._reading(self._state),), own

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a snapshot that `dacl.load` reads. The file is replaced whole or not at all."""
        from dacl.storage import save

        save(self, path)

    def close(self) -> None:
        """Finish with the file of `dacl.open`. Queries still work afterwards; changes do not."""
        if self._holder._journal is not None:
            self._holder._close_journal(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
