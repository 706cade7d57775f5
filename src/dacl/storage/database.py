"""The SQLite side of a file: its tables, their checksums, and what its errors mean."""

import errno
import os
import sqlite3
import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from dacl.storage.errors import BadFile, FileInUse

VERSION = 2
APPLICATION_ID = int.from_bytes(b"dacl")
PAGE_SIZE = 4096
PATIENCE = 30.0  # seconds of waiting for SQLite's locks
MAGIC = b"SQLite format 3\0"
TABLES = ("head", "blocks", "journal")
SCHEMA = [
    f"CREATE TABLE {table} (number INTEGER PRIMARY KEY, checksum INTEGER, data BLOB)"
    for table in TABLES
]
PUT = {table: f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)" for table in TABLES}
MANIFEST, SETTINGS, FIXED = range(3)  # the rows of `head`


class Manifest(NamedTuple):
    """Which rows count, so that a missing one is noticed."""

    first_block: int
    end_block: int
    first_entry: int


class Contents(NamedTuple):
    manifest: Manifest
    settings: bytes
    fixed: bytes
    blocks: list[bytes]
    entries: list[bytes]


def connect(path: str, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{Path(path).as_uri()}?mode={mode}",
        timeout=PATIENCE,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )


def create_tables(connection: sqlite3.Connection) -> None:
    connection.execute(f"PRAGMA page_size = {PAGE_SIZE}")
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")
    for statement in SCHEMA:
        connection.execute(statement)


def checksum(number: int, data: bytes) -> int:
    return zlib.crc32(data, number & 0xFFFFFFFF)


def put(connection: sqlite3.Connection, table: str, number: int, data: bytes) -> None:
    connection.execute(PUT[table], (number, checksum(number, data), data))


def put_manifest(connection: sqlite3.Connection, manifest: Manifest) -> None:
    put(connection, "head", MANIFEST, struct.pack("<3q", *manifest))


def manifest_of(connection: sqlite3.Connection) -> Manifest:
    return Manifest(*struct.unpack("<3q", rows(connection, "head", MANIFEST, MANIFEST + 1)[0]))


def rows(connection: sqlite3.Connection, table: str, first: int, end: int | None) -> list[bytes]:
    """The checked data of the rows numbered from `first` up to `end`, or up to the last."""
    query = f"SELECT * FROM {table} WHERE number >= ? AND number < ? ORDER BY number"
    found: list[bytes] = []
    for number, stated, data in connection.execute(query, (first, 2**62 if end is None else end)):
        if number != first + len(found):
            raise ValueError(f"row {first + len(found)} of its {table} table is missing")
        if type(data) is not bytes or checksum(number, data) != stated:
            raise ValueError(f"row {number} of its {table} table fails its checksum")
        found.append(data)
    if end is not None and first + len(found) != end:
        raise ValueError(f"row {first + len(found)} of its {table} table is missing")
    return found


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def regular_file(path: str) -> os.stat_result:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        number = errno.EISDIR if stat.S_ISDIR(status.st_mode) else errno.EINVAL
        raise OSError(number, "Not a regular file", path)
    return status


def read(path: str) -> Contents:
    """One whole state of a file, which is not changed by a byte."""
    status = regular_file(path)
    if status.st_size == 0:
        raise BadFile(path, "truncated", "it is empty")
    try:
        with closing(connect(path, "ro")) as connection:
            connection.execute("PRAGMA cell_size_check = ON")
            connection.execute("BEGIN")
            check_kind(connection, path)
            manifest = manifest_of(connection)
            settings, fixed = rows(connection, "head", SETTINGS, FIXED + 1)
            return Contents(
                manifest,
                settings,
                fixed,
                rows(connection, "blocks", manifest.first_block, manifest.end_block),
                rows(connection, "journal", manifest.first_entry, None),
            )
    except BadFile:
        raise
    except (sqlite3.Error, ValueError, struct.error) as error:
        if not os.path.samestat(status, os.stat(path)):
            return read(path)  # it was replaced meanwhile, and the log may have been the new one's
        if code_of(error) in SYSTEM_ERRORS:
            raise system_error(error, path) from error
        raise diagnosis(path, str(error)) from None


def check_kind(connection: sqlite3.Connection, path: str) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise ValueError("it is some other SQLite database")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise BadFile(path, "newer", f"its format is {version}, and this one reads up to {VERSION}")
    # A view or a trigger would be code, so the tables must be exactly ours.
    schema = [sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master ORDER BY rowid")]
    if version < 1 or schema != SCHEMA:
        raise ValueError("its tables are not those that dacl writes")
    # A full disk may cut short a page on its way from the log, which then still has it.
    if os.path.getsize(path) % PAGE_SIZE and not os.path.exists(f"{path}-wal"):
        raise ValueError("it does not end with a whole page")


def diagnosis(path: str, detail: str) -> BadFile:
    """Tell the causes apart by SQLite's header, which is readable when the database is not."""
    with Path(path).open("rb") as file:
        header, size = file.read(100), os.fstat(file.fileno()).st_size
    if not MAGIC.startswith(header[:16]):
        return BadFile(path, "foreign", "dacl.read_table reads tables, and pickle.load pickles")
    if len(header) == 100 and int.from_bytes(header[68:72]) != APPLICATION_ID:
        return BadFile(path, "foreign", "it is some other SQLite database")
    if size < PAGE_SIZE * max(1, int.from_bytes(header[28:32])):
        return BadFile(path, "truncated", f"it ends after {size:,} bytes")
    return BadFile(path, "damaged", detail)


SYSTEM_ERRORS = {
    sqlite3.SQLITE_FULL: errno.ENOSPC,
    sqlite3.SQLITE_IOERR: errno.EIO,
    sqlite3.SQLITE_CANTOPEN: errno.EACCES,
    sqlite3.SQLITE_READONLY: errno.EACCES,
    sqlite3.SQLITE_PERM: errno.EACCES,
    sqlite3.SQLITE_BUSY: errno.EBUSY,
}


def code_of(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def system_error(error: Exception, path: str, consequence: str = "") -> OSError:
    number = SYSTEM_ERRORS.get(code_of(error), errno.EIO)
    kind = FileInUse if number == errno.EBUSY else OSError
    return kind(number, f"{error}{consequence}", path)
