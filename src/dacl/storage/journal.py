"""Writing each change of an open library through to its file."""

import atexit
import os
import weakref
from contextlib import ExitStack
from typing import Any

from dacl._core.engine.journal import Journal
from dacl.storage import snapshots
from dacl.storage.compaction import CompactFile
from dacl.storage.errors import explained
from dacl.storage.settings import SettingsEncoder
from dacl.storage.storable import Amendable, Storable
from dacl.storage.writer import FileLost


class FileJournal(Journal):
    def __init__(self, library: Storable, file: CompactFile) -> None:
        self.file, self.path = file, file.writer.path
        # No cycle, so that a library that is dropped without `close` frees its file at once.
        self.library = weakref.ref(library)
        self.refusal: str | None = None
        # Whether the file may hold another library than memory does, so that no change fits it.
        self.has_diverged = False
        # That of the fixed state in the file, or None if that state cannot change.
        self.revision = library._revision() if isinstance(library, Amendable) else None
        journals.add(self)

    def check(self, value: object, place: str) -> None:
        snapshots.check(value, place)

    def check_column(self, name: object, attribute: object) -> None:
        SettingsEncoder().column((name, attribute), 2)

    def is_behind(self) -> bool:
        return bool(self.touched) or self.reconfigured or self.learned or self.has_diverged

    def check_not_refused(self) -> None:
        if self.refusal is not None:
            raise ValueError(f"{self.refusal}; copy.copy gives a library in memory to change")

    def begin(self) -> None:
        self.check_not_refused()
        try:
            self.file.check()
            if self.is_behind():
                self.flush()
            self.file.make_room()
        except OSError as error:
            raise self.failure(error, "nothing was changed") from error

    def commit(self) -> None:
        try:
            if self.is_behind() and self.refusal is None:
                # A change may take long, and a backup put here meanwhile must not be written to.
                self.file.check()
                self.flush()
        except OSError as error:
            raise self.failure(
                error,
                "this change is made in memory only, and no other is taken until it is written",
            ) from error

    def flush(self) -> None:
        library: Any = self.library()
        if self.has_diverged:
            self.file.rewrite(library)
        else:
            state = []
            if self.revision is not None and library._revision() != self.revision:
                state.append(snapshots.amendment_of(library, self.revision))
            if self.reconfigured:
                state.append(snapshots.settings_of(library))
            elif self.learned:
                state.append(snapshots.learned_of(library))
            self.file.append(library, sorted(set(self.touched)), state)
        self.caught_up(library)

    def caught_up(self, library: Any) -> None:
        """Note that memory has nothing that the file lacks."""
        self.revision = None if self.revision is None else library._revision()
        self.reconfigured = self.learned = self.has_diverged = False
        self.touched.clear()

    def supersede(self, successor: Storable) -> None:
        """The file goes first, so that a full disk leaves both it and memory as they were."""
        file, writer, tip = self.file, self.file.writer, self.file.writer.tip
        self.has_diverged = True
        try:
            file.rewrite(successor)
        except Exception as error:
            if file.writer is writer and writer.tip == tip and file.successor is None:
                self.has_diverged = False
            if isinstance(error, OSError):
                raise self.failure(error, "nothing was changed") from error
            raise

    def superseded(self) -> None:
        self.has_diverged = False

    def close(self, library: Storable) -> None:
        """The caller holds the lock. Everything is written afresh, for not all state is noted."""
        if self.refusal is not None:
            return
        try:
            self.refusal = f"the library of {self.path!r} is closed"
            self.file.check()
            if self.is_behind():
                self.flush()  # a small write may fit where the whole does not
            self.file.rewrite(library)
        except FileLost as error:
            raise self.failure(error, "the path does not have its cases") from error
        except OSError as error:
            kept = "lacks the last change" if self.is_behind() else "has every case"
            raise self.failure(error, f"the file is whole, and {kept}") from error
        finally:
            self.file.close()

    def is_stale(self) -> bool:
        return False  # Nobody else writes the file.

    def catch_up_now(self, library: Storable) -> None:
        """Take in the changes of other processes, of which there are none here."""

    def forked(self) -> None:
        self.refusal = self.refusal or f"only the process that opened {self.path!r} writes it"

    def failure(self, error: OSError, consequence: str) -> OSError:
        if isinstance(error, FileLost):
            consequence += ". The library is still in memory, so save it"
        return explained(error, self.path, consequence)


journals: weakref.WeakSet[FileJournal] = weakref.WeakSet()


def tell_of_fork() -> None:
    for journal in list(journals):
        journal.forked()


@atexit.register
def close_all() -> None:
    """One that fails is reported, and does not keep the others open."""
    with ExitStack() as closes:
        for journal in list(journals):
            if (library := journal.library()) is not None:
                closes.callback(library.close)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=tell_of_fork)
