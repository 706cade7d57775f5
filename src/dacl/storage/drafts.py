"""A new file that is written beside a path, and then takes its place whole or not at all.

A `save` holds shared locks on its draft and on the old file. A draft that nobody has locked was
left by a kill, and anyone may remove it.
"""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

from dacl.storage import claims, layout, system
from dacl.storage.claims import Handle
from dacl.storage.writer import Writer

SAVING, COMPACTING = "-saving", "-compacting"  # the endings of the names of drafts
# Where a draft must be closed to be renamed, its lock cannot keep other saves waiting to the end.
# There an empty file with this ending does that.
TURN = "-saving-turn"
NEW_FILE = os.O_RDWR | os.O_CREAT | os.O_EXCL


class Draft:
    """Its `writer` is already that of the file at `path`, and its lock goes with it."""

    def __init__(self, handle: Handle, path: str, ending: str, turn: Handle | None = None) -> None:
        self.name, self.turn = path + ending, turn
        self.writer = Writer(handle, path, layout.empty_series())
        self.writer.name_is_synced = False

    def extend(self, records: Iterable[layout.Record]) -> None:
        """Add a part of the first change, which is the whole library."""
        self.writer.tip = self.writer.write(self.writer.tip, records, whole=False)

    def complete(self, records: Iterable[layout.Record]) -> None:
        """End the first change. The draft must then be synced before it takes its place."""
        self.writer.put_header(self.writer.write(self.writer.tip, records))
        self.writer.note_status()

    def sync(self) -> None:
        system.sync(self.writer.handle.descriptor)

    def inherit(self, old: Handle) -> bool:
        """Take on a file's permissions, and say whether its owner and attributes came as well."""
        if sys.platform == "win32":
            return False
        descriptor, status, is_alike = self.writer.handle.descriptor, os.fstat(old.descriptor), True
        try:
            os.fchown(descriptor, -1, status.st_gid)
            os.fchown(descriptor, status.st_uid, -1)
            copy_attributes(old.descriptor, descriptor)
        except OSError:
            is_alike = False
        # A file system that has no permissions may refuse to set even those that it shows.
        if os.fstat(descriptor).st_mode != status.st_mode:
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
        return is_alike

    def take_place(self) -> None:
        if not self.writer.handle.is_at(self.name):
            raise FileNotFoundError(errno.ENOENT, "Its draft was removed", self.name)
        if system.PINS_OPEN_FILES:
            self.writer.handle.close()
            replace_between_readers(self.name, self.writer.path)
        else:
            os.replace(self.name, self.writer.path)

    def discard(self) -> None:
        """Remove the draft, if it still is one."""
        with suppress(OSError):
            self.writer.handle.remove(self.name)

    def close(self) -> None:
        self.discard()
        self.writer.handle.close()
        if self.turn is not None:
            clear_leftovers(self.writer.path, SAVING)  # `discard` knows no draft that was closed.
            end_turn(self.turn, self.writer.path)


def replace_between_readers(name: str, path: str) -> None:
    """Wait for a moment at which nobody has either file open."""
    deadline = time.monotonic() + claims.PATIENCE
    while True:
        try:
            os.replace(name, path)
            return
        except PermissionError:
            if claims.has_writer(path):
                raise claims.in_use(path) from None
            if time.monotonic() > deadline:
                raise
        time.sleep(claims.PAUSE)


def end_turn(turn: Handle, path: str) -> None:
    with suppress(OSError):
        turn.remove(path + TURN)
    turn.close()


def attributes_of(descriptor: int) -> dict[str, bytes]:
    """A file's extended attributes, among which is its access control list."""
    if sys.platform == "linux":
        with suppress(OSError):
            return {name: os.getxattr(descriptor, name) for name in os.listxattr(descriptor)}
    return {}


def copy_attributes(source: int, target: int) -> None:
    if sys.platform != "linux":
        return
    wanted, present = attributes_of(source), attributes_of(target)
    for name in present.keys() - wanted.keys():
        os.removexattr(target, name)
    for name, value in wanted.items() - present.items():
        os.setxattr(target, name, value)


def for_saving(path: str, lasting: bool) -> Draft:
    """Saves to one path take turns, since their drafts have one name."""
    if not os.path.isdir(os.path.dirname(path)):
        raise FileNotFoundError(errno.ENOENT, "No such folder", os.path.dirname(path))
    turn = new_beside(path, TURN, lasting) if system.PINS_OPEN_FILES else None
    try:
        return Draft(new_beside(path, SAVING, lasting), path, SAVING, turn)
    except BaseException:
        if turn is not None:
            end_turn(turn, path)
        raise


def new_beside(path: str, ending: str, lasting: bool) -> Handle:
    """Make and claim a file, once nobody else has claimed one of that name."""
    name = path + ending

    def attempt() -> Handle | None:
        clear_away(name)
        try:
            # Nobody else may open a draft before it has the permissions of the file.
            handle = Handle(name, NEW_FILE, 0o600 if os.path.exists(path) else 0o666)
        except FileExistsError:
            return None
        return handle.claim(name, lasting)

    return claims.patiently(attempt, name, path)


def for_compacting(path: str) -> Draft:
    """The caller has claimed the file, which makes this name its own."""
    name = path + COMPACTING
    with suppress(FileNotFoundError):
        os.unlink(name)
    handle = claims.patiently(lambda: Handle(name, NEW_FILE, 0o600).claim(name, True), name, path)
    return Draft(handle, path, COMPACTING)


def clear_away(name: str) -> None:
    """Remove a draft that a kill has left, but not one that is being written."""
    with suppress(FileNotFoundError):
        try:
            handle = Handle(name, os.O_RDONLY | claims.NO_LINK).claim(name, lasting=True)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.ELOOP):
                raise
            os.unlink(name)  # if it is in use after all, its writer notices and changes nothing
            return
        if handle is not None:
            handle.remove(name)
            handle.close()


def clear_leftovers(path: str, *endings: str) -> None:
    """A draft that cannot be removed does no harm, for nothing reads one."""
    for ending in endings:
        with suppress(OSError):
            clear_away(path + ending)
