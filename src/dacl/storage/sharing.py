"""One file that several processes read and change.

They take turns at the file's lock, which a kill releases. A turn lasts for one change, and begins
by catching up with the others. In between, a thread looks for their changes, so a query does
nothing more than in any other library.
"""

import _thread
import os
import time
import traceback
import warnings
import weakref
from contextlib import suppress
from typing import Any

from dacl._core.engine.rwlock import wait_a_moment
from dacl.storage import claims, drafts, snapshots, system
from dacl.storage.claims import Handle
from dacl.storage.errors import FileInUse, NotSupplied
from dacl.storage.following import FollowedFile
from dacl.storage.journal import FileJournal
from dacl.storage.storable import State, Storable

LOOK_EVERY = 0.01  # seconds
# Each look that fails doubles the pause, and after this many in a row the user is warned.
MOST_FAILURES = 7
BRIEF_PATIENCE = 0.5  # seconds of waiting for a lock whose holder does not seem to take turns


class SharedJournal(FileJournal):
    file: FollowedFile

    def __init__(self, library: Storable, file: FollowedFile, read_only: bool) -> None:
        super().__init__(library, file)
        self.is_closed = False
        self.has_one_writer = library._has_one_writer
        self.presence: Handle | None = None
        self.unreadable: object = None  # how the file appeared when it could not be followed
        self.has_turn = self.has_joined = self.may_hold_lock = False
        if read_only:
            self.refusal = f"{self.path!r} was opened with read_only=True"
        elif not self.has_one_writer:
            library._engine.unrecorded(self.pass_once)
        self.start_watching()

    # Taking turns.

    def take_turn(self, library: Storable) -> None:
        """Hold the lock of the file that is at the path, with all its changes in memory."""
        file = self.file
        if self.has_turn and not file.writer.handle.is_at(self.path):
            self.end_turn()
        while not (self.has_turn and file.is_in_step):
            handle = file.writer.handle
            if self.lock(library, handle):
                self.join()
            self.catch_up(library)
            if self.has_one_writer and file.has_replayed:
                file.is_in_step = False  # only a load mends what a stream leaves out of its changes
            # A file that was compacted meanwhile has a lock of its own.
            elif handle is file.writer.handle and handle.is_at(self.path):
                file.writer.take_over(file.header_of(handle)[1])
                self.has_turn = True

    def lock(self, library: Storable, handle: Handle) -> bool:
        """Take the lock of a file, unless another has taken its place at the path."""
        start, self.may_hold_lock = time.monotonic(), True
        while handle.is_at(self.path):
            if system.try_lock(handle.descriptor, lasting=True):
                return True
            library._engine.beside_readers(self.wait_for, handle, start)
        return False

    def wait_for(self, handle: Handle, start: float) -> None:
        """Wait until the lock is free, or of no use since the file has lost its name.

        It is not kept, for a long read that began meanwhile would hold up the other processes too.
        """
        last_excused, attempts = time.monotonic(), 0
        while handle.is_at(self.path) and not system.try_lock(handle.descriptor, lasting=True):
            wait_a_moment(attempts)
            attempts, now = attempts + 1, time.monotonic()
            if now - last_excused < BRIEF_PATIENCE:
                continue
            if self.has_one_writer and claims.has_writer(self.path):
                raise FileInUse(
                    f"another process writes {self.path!r}, and a DACL has one writer at a time; "
                    "this one can write once that has closed it or ended"
                )
            takes_turns = self.has_joined or claims.has_sharers(self.path)
            if now - start > claims.PATIENCE or (not takes_turns and claims.has_writer(self.path)):
                raise claims.in_use(self.path)
            last_excused = now
        handle.unlock()

    def join(self) -> None:
        if self.has_joined:
            return
        if not self.has_one_writer:
            self.presence = claims.join_sharers(self.path, self.file.writer.handle)
        drafts.clear_leftovers(self.path, drafts.COMPACTING)
        self.has_joined = True

    def keeps_turn(self) -> bool:
        return self.has_turn and self.has_one_writer and self.file.writer.handle.is_at(self.path)

    def end_turn(self) -> None:
        self.has_turn = False
        with suppress(OSError):
            self.file.settle()
        self.file.writer.handle.unlock()
        self.may_hold_lock = False

    def pass_once(self) -> None:
        """Join the others at once, so that no `save` or plain `open` comes between."""
        try:
            self.begin()
        finally:
            self.end_turn()

    def catch_up(self, library: Storable) -> None:
        if self.is_behind():  # a change was made here that the file may not have
            self.file.is_in_step = False
        try:
            self.file.catch_up(library)
            self.unreadable = None
        finally:
            self.caught_up(library)

    # The journal's own methods.

    def begin(self) -> None:
        self.check_not_refused()
        try:
            self.take_turn(self.library())  # type: ignore[arg-type]
            self.file.check()
            self.file.make_room()
        except BaseException as error:
            self.end_turn()
            if isinstance(error, OSError) and not isinstance(error, FileInUse):
                raise self.failure(error, "nothing was changed") from error
            raise

    def commit(self) -> None:
        """Others cannot wait for a change that fails to be written, so it is taken back."""
        try:
            if self.is_behind() and self.has_turn:
                self.file.check()
                self.flush()
                self.file.wrote()
        except BaseException as error:
            self.file.is_in_step = False
            self.end_turn()
            if isinstance(error, Exception):
                with suppress(OSError, ValueError):
                    self.catch_up(self.library())  # type: ignore[arg-type]
            if isinstance(error, OSError):
                consequence = "the change stands only if it reached the file whole"
                raise self.failure(error, consequence) from error
            raise
        if not self.keeps_turn():
            self.end_turn()

    def flush(self) -> None:
        if self.reconfigured:
            self.check_code(self.library())  # type: ignore[arg-type]
        super().flush()

    def supersede(self, successor: Storable) -> None:
        self.check_code(successor)
        super().supersede(successor)

    def check_code(self, library: Storable) -> None:
        """A file holds no code, so the others would go on with what they gave to `open`."""
        saved = snapshots.settings_of(library)[1]
        if b'{"own' not in saved:
            return
        with suppress(NotSupplied):
            theirs = self.file.own.again().state(saved, None, b"null")[1]["settings"]
            if code_in(theirs) == code_in(library._settings()):
                return
        raise ValueError(
            "a shared library cannot take new functions of your own, since other processes would "
            "not get them; open the file plainly to do that, and then pass them to each dacl.open"
        )

    def superseded(self) -> None:
        super().superseded()
        self.file.wrote()

    def close(self, library: Storable) -> None:
        """The last to leave compacts the file."""
        if self.is_closed:
            return
        self.is_closed, self.refusal = True, f"the library of {self.path!r} is closed"
        try:
            if self.has_joined and (self.has_turn or not self.has_one_writer):
                self.take_turn(library)
                if self.presence is None or system.try_lock(self.presence.descriptor, lasting=True):
                    self.file.compact(library)
                    with suppress(OSError):
                        os.unlink(self.path + claims.SHARERS)
        except OSError as error:
            raise self.failure(error, "it was not compacted") from error
        finally:
            if self.presence is not None:
                self.presence.close()
            self.file.close()

    def forked(self) -> None:
        """The child has closed its parent's handles, and has none of its threads."""
        self.has_turn = self.has_joined = False
        self.presence = self.file.retiring = None
        if not self.is_closed:
            self.start_watching()

    # Watching.

    def start_watching(self) -> None:
        _thread.start_new_thread(watch, (weakref.ref(self),))

    def look(self, seen: object) -> object:
        """Catch up unless the file appears as it was `seen`, and say how it appears."""
        library: Any = self.library()
        appearance = self.file.appearance()
        is_due = appearance != seen or self.may_hold_lock or not self.file.is_in_step
        if is_due and library is not None and not self.keeps_turn():
            try:
                library._engine.unrecorded(self.catch_up_between_changes, library)
            except RuntimeError:
                return None  # Under gevent, another greenlet of this thread is using the library.
        return appearance

    def catch_up_between_changes(self, library: Storable) -> None:
        if self.is_closed or self.keeps_turn():
            return
        self.end_turn()  # Ctrl-C may have cut a change short before it did so
        appearance = self.file.appearance()
        try:
            self.catch_up(library)
        except Exception:
            self.unreadable = appearance
            raise

    # Catching up on request. These two take no lock unless there is something to read.

    def is_stale(self) -> bool:
        # Nobody else writes during this process's turn, so a query need not wait for that to end.
        if self.is_closed or (self.has_turn and self.file.writer.handle.is_at(self.path)):
            return False
        return self.file.appearance() not in (self.file.taken_in, self.unreadable)

    def catch_up_now(self, library: Storable) -> None:
        if self.is_stale() or self.unreadable is not None:
            library._engine.unrecorded(self.catch_up_between_changes, library)


def code_in(settings: State) -> tuple[Any, Any]:
    """The settings that can be changed, and may hold a user's functions."""
    rules = settings["reuse"]["adaptation"]
    return settings["columns"], rules if isinstance(rules, list) else None


def watch(reference: "weakref.ref[SharedJournal]") -> None:
    """The thread keeps no library alive, so one that is dropped frees its file."""
    seen: object = None
    failures = 0
    while (journal := reference()) is not None and not journal.is_closed:
        try:
            seen, failures = journal.look(seen), 0
        except Exception as error:
            failures += 1
            # A file that is being copied into place is not whole for a while.
            if failures == MOST_FAILURES:
                message = f"{journal.path!r} cannot be followed, so answers may be old: {error}"
                try:
                    warnings.warn(message, RuntimeWarning, stacklevel=1)
                except RuntimeWarning:  # A filter that raises warnings must not end the watch.
                    traceback.print_exc()
        del journal
        time.sleep(LOOK_EVERY * 2 ** min(failures, MOST_FAILURES))
