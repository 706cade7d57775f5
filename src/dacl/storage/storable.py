"""What a file needs of a library. `dacl.libraries.stored` provides it."""

from typing import Any, Protocol, Self, TypeAlias, runtime_checkable

from dacl._core.engine.engine import Engine

State: TypeAlias = dict[str, Any]


@runtime_checkable
class Storable(Protocol):
    @property
    def _engine(self) -> Engine: ...
    def _settings(self) -> State: ...
    def _fixed(self) -> State | None: ...
    @classmethod
    def _from_state(cls, state: State) -> Self: ...
    def close(self) -> None: ...
