"""Writing a whole file, so that it is replaced whole or not at all."""

import errno
import os
import sqlite3
import stat
from contextlib import closing, suppress
from typing import TypeAlias

from dacl.storage import database, snapshots
from dacl.storage.claims import Claim
from dacl.storage.errors import FileInUse
from dacl.storage.storable import Storable

AnyPath: TypeAlias = str | os.PathLike[str]


def located(path: AnyPath) -> str:
    """Where a path leads: a link to a library stays a link, and `chdir` changes nothing."""
    return os.path.realpath(os.fsdecode(path))


def save(library: Storable, path: AnyPath) -> None:
    """Write a snapshot that `dacl.load` reads.

    Args:
        library: A library of any class, or a KDTree.
        path: The file, which is replaced whole or not at all.
    """
    if not isinstance(library, Storable):
        raise TypeError(f"only a library or a KDTree can be saved, not a {type(library).__name__}")
    path = located(path)
    claim = Claim(path, lasting=False)
    try:
        replace(library, path)
    finally:
        claim.release()


def replace(library: Storable, path: str) -> None:
    # The claim makes this name ours, so each save clears up after one that was killed.
    draft, old = f"{path}-saving", database.regular_file(path) if os.path.exists(path) else None
    if old is not None and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
    remove(draft)
    descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
    try:
        try:
            with closing(database.connect(draft, "rw")) as connection:
                connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                database.create_tables(connection)
                with database.transaction(connection):
                    library._engine.reading(snapshots.write, connection, library)
            if old is not None:
                inherit_permissions(draft, old)
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        retire_log(path)
        os.replace(draft, path)
    except sqlite3.Error as error:
        raise database.system_error(error, path, "; the file is as it was") from error
    finally:
        remove(draft)
    if os.name == "posix":
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def inherit_permissions(draft: str, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    os.chmod(draft, stat.S_IMODE(old.st_mode))


def retire_log(path: str) -> None:
    """SQLite would apply the log of a killed writer to the new file, so empty it into the old."""
    if os.path.exists(path) and os.path.exists(f"{path}-wal"):
        try:
            with closing(database.connect(path, "rw")) as connection:
                if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise FileInUse(errno.EBUSY, "Another program keeps it busy", path)
        except sqlite3.DatabaseError as error:
            if database.code_of(error) in database.SYSTEM_ERRORS:
                raise
    for suffix in ("-wal", "-shm", "-journal"):
        remove(path + suffix)
