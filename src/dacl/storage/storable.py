"""What a file needs of a library. `dacl.libraries.stored` provides it."""

from typing import Any, Protocol, Self, TypeAlias, runtime_checkable

from dacl._core.engine.engine import Engine

State: TypeAlias = dict[str, Any]


@runtime_checkable
class Storable(Protocol):
    @property
    def _engine(self) -> Engine: ...
    def _settings(self) -> State: ...
    def _learned(self) -> State: ...
    def _fixed(self) -> State | None: ...
    @classmethod
    def _from_state(cls, state: State) -> Self: ...
    def close(self) -> None: ...


@runtime_checkable
class Amendable(Protocol):
    """A library whose fixed state can change. `_restore` then also gets the "amendments"."""

    def _revision(self) -> Any:
        """A small value that changes whenever `_fixed` does."""

    def _amendment(self, since: Any) -> State:
        """How `_fixed` has changed since a revision."""
