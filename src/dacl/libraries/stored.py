"""What every class that can be saved has in common: one state behind files, pickles and copies.

The state is {"settings": _settings(), "cases": ...}, with "fixed": _fixed() if the class has such.
A file takes the cases straight from the engine. After a kill its cases and what it learned are
current, but the rest of its settings may be older, so `_restore` must bring them together.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeAlias, TypeVar

from dacl._core.engine.engine import Engine

# Plain values, containers, numpy arrays, Cells, and dataclasses such as attributes and policies.
# A user's own object is left out of a file, and asked for at load by the dict key above it.
State: TypeAlias = dict[str, Any]
P = ParamSpec("P")
R = TypeVar("R")


class Stored:
    """A subclass has an `_engine`, which holds its cases, its lock and its journal."""

    _has_one_writer = False  # whether processes that share a file cannot take turns to change it

    if TYPE_CHECKING:

        @property
        def _engine(self) -> Engine: ...
        def _become(self, other: Any) -> None: ...

    def _settings(self) -> State:
        """The state that may change, apart from the cases."""
        raise NotImplementedError

    def _learned(self) -> State:
        """The part of the settings, under "learned", that changes in passing. It stays small."""
        return {}

    def _fixed(self) -> State | None:
        """The state that never changes, and may be too large to write with the settings."""
        return None

    def _state(self) -> State:
        """Everything needed to go on exactly as before. The caller holds the lock."""
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Become what `_state` described, in place of `__init__`."""
        raise NotImplementedError

    # A library on a shared file calls these with the lock held for writing. `_become` takes
    # the whole state of a new library of its class.

    def _layout(self) -> State:
        """The part of the settings that says where a block of cases has each column."""
        raise NotImplementedError

    def _can_follow(self, settings: State) -> bool:
        """Whether `_follow` can take these settings in place of its own."""
        raise NotImplementedError

    def _follow(self, news: State) -> bool:
        """Take in new "cases", "settings", "learned" state and "amendments", where they are given.

        False means that it has not become what the file holds.
        """
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: State) -> Self:
        restored = cls.__new__(cls)
        restored._restore(state)
        return restored

    if not TYPE_CHECKING:  # a type checker would take this to allow any name

        def __setattr__(self, name, value):
            is_ours = type(self).__module__.startswith("dacl.")
            if is_ours and not name.startswith("_") and not hasattr(type(self), name):
                raise AttributeError(
                    f"setting {name!r} would not change a {type(self).__name__}; "
                    "its options are given when it is made"
                )
            super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        # dacl's own fields are all private, so public ones are those of a user's subclass.
        own = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return type(self)._from_state, (self._engine.reading(self._state),), own

    def while_unchanged(
        self, function: Callable[P, R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> R:
        """Call a function while no thread can change the cases, so that all it reads agrees.

        Args:
            function: What to call. It may read this library, but not change it.
            *arguments: Passed to the function.
            **keywords: Passed to the function.

        Returns:
            What the function returns.
        """
        return self._engine.reading(function, *arguments, **keywords)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a snapshot that `dacl.load` reads.

        It follows symbolic links, and keeps the permissions of the file that it replaces. Two saves
        to one path take turns, and on Windows a save also waits up to a minute for readers. A value
        that the format cannot hold is refused, with its case and column.

        Args:
            path: The file, which is replaced whole or not at all.
        """
        from dacl.storage import save  # it loads only for those who use files

        save(self, path)

    def catch_up(self) -> None:
        """Take in now what other processes have written to a shared file.

        A thread does that anyway within some milliseconds. Call this before a read that must see
        every change that has returned elsewhere. It does nothing unless the library is from
        `dacl.open(shared=True)`, and only glances at the file if that is as it was.

        If there are changes, it waits for reads under way as a change does, so it cannot be called
        inside one. It raises `OSError` or `BadFile` if the file is gone or damaged.

        Example:
            >>> one = dacl.open("shared.dacl", create=dacl.CaseLibrary, shared=True)
            >>> with one, dacl.open("shared.dacl", shared=True) as other:
            ...     case_id = one.retain({"page": "home"})
            ...     other.catch_up()
            ...     other[case_id]
            {'page': 'home'}
        """
        journal: Any = self._engine.journal
        if journal is not None:
            journal.catch_up_now(self)

    @property
    def is_stale(self) -> bool:
        """Whether a shared file has changed since this library last read it, or failed to.

        It never waits, so an event loop can ask, and leave `catch_up` to a thread.
        """
        journal: Any = self._engine.journal
        return journal is not None and journal.is_stale()

    def close(self) -> None:
        """Finish with the file of `dacl.open`. Queries still work afterwards; changes do not.

        It raises `OSError` if the file was deleted, moved or overwritten. `save` still works then.
        """
        if self._engine.journal is not None:
            self._engine.unrecorded(self._engine.journal.close, self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
