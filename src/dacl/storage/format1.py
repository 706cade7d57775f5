"""Reading format 1, the SQLite database of dacl 0.1.0, without changing it or its folder.

The database has pages of 4,096 bytes, the `application_id` "dacl" and the `user_version` 1. It has
exactly three tables, each of numbered rows with a checksum and data. The checksum is the CRC-32 of
the data, started from the row's number. Numbers are little-endian.

- `head` has three rows. Row 0 is the manifest, of three int64: the first block, the end of the
  blocks, and the first entry of the journal. Row 1 is `[class name, settings]` as JSON. Row 2 is
  the state that never changes, such as a catalogue, or `null`.
- `blocks` has the cases as of the last snapshot.
- `journal` has the changes since then, also as blocks.

Rows outside the manifest's ranges do not count, and none inside them may be missing. Blocks and
JSON are as in docs/reference/file-format.md, with one axis for each column. A writer that was
killed left its latest changes in SQLite's log, which `side_files` describes.
"""

import errno
import os
import shutil
import sqlite3
import struct
import tempfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from dacl.storage.errors import BadFile
from dacl.storage.reader import Contents
from dacl.storage.side_files import LOG, has_old_writer

PAGE_SIZE = 4096
SCHEMA = [
    f"CREATE TABLE {table} (number INTEGER PRIMARY KEY, checksum INTEGER, data BLOB)"
    for table in ("head", "blocks", "journal")
]
# SQLite then takes no lock, makes no side file, and does not look for a log.
ALONE = "immutable=1"
SYSTEM_ERRORS = {
    sqlite3.SQLITE_FULL: errno.ENOSPC,
    sqlite3.SQLITE_IOERR: errno.EIO,
    sqlite3.SQLITE_CANTOPEN: errno.EACCES,
    sqlite3.SQLITE_READONLY: errno.EACCES,
    sqlite3.SQLITE_PERM: errno.EACCES,
    sqlite3.SQLITE_BUSY: errno.EBUSY,
}


class Tables(NamedTuple):
    manifest: bytes
    settings: bytes
    fixed: bytes
    blocks: list[bytes]
    journal: list[bytes]


def read(path: str, header: bytes, is_claimed: bool) -> Contents:
    """`header` is the file's first 100 bytes. If it `is_claimed`, the lock beside it is ours."""
    size = os.path.getsize(path)
    if len(header) == 100 and header[68:72] != b"dacl":
        raise BadFile(path, "foreign", "it is some other SQLite database")
    # `save` and `close` left a file that says it has no log, so one beside it is another's.
    expects_log = header[18:20] != b"\1\1"
    has_log = expects_log and os.path.exists(path + LOG) and os.path.getsize(path + LOG) > 0
    if len(header) < 100 or (not has_log and size < PAGE_SIZE * int.from_bytes(header[28:32])):
        raise BadFile(path, "truncated", f"it ends after {size:,} bytes")
    if not has_log:
        tables = tables_in(path, ALONE, path)
    elif not is_claimed and has_old_writer(path):
        tables = tables_in(path, "mode=ro", path)  # the side files are there, and are the writer's
    else:
        tables = tables_with_log(path)
    return Contents(tables.fixed, tables.settings, blocks=tables.blocks + tables.journal)


def tables_with_log(path: str) -> Tables:
    """SQLite writes as it recovers a log, so it gets a copy."""
    advice = f"if it was restored from a backup, remove {path + LOG!r}"
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "copy")
        for ending in ("", LOG):
            shutil.copyfile(path + ending, copy + ending)
        try:
            logged = tables_in(copy, "mode=ro", path)
        except BadFile as error:
            raise BadFile(path, error.cause, f"with its log, {error.detail}; {advice}") from None
    try:
        alone = tables_in(path, ALONE, path)
    except BadFile:
        return logged  # the kill came while the log was being moved into the file
    is_same_base = alone.manifest == logged.manifest and alone.blocks == logged.blocks
    if lacks_pages(path) or (is_same_base and not continues(alone, logged.journal)):
        raise BadFile(path, "damaged", f"its log belongs to another state of it; {advice}")
    return logged


def lacks_pages(path: str) -> bool:
    """Whether the log's first transaction began from a larger file than this one."""
    pages = os.path.getsize(path) // PAGE_SIZE + 1  # SQLite leaves one page of a large file unused
    with Path(path + LOG).open("rb") as log:
        log.seek(32)
        while frame := log.read(24 + PAGE_SIZE):
            pages += 1
            if size_at_commit := int.from_bytes(frame[4:8]):
                return size_at_commit > pages
    return False


def continues(alone: Tables, journal: list[bytes]) -> bool:
    """Whether a journal goes on from a file. Nothing else ties SQLite's log to its database."""
    known = len(alone.journal)
    if journal[:known] != alone.journal[: len(journal)]:
        return False
    if len(journal) <= known:
        return True
    try:
        next_id = max(struct.unpack_from("<q", each)[0] for each in alone.blocks + alone.journal)
        then, count, gone = struct.unpack_from("<qii", journal[known])
        ids = struct.unpack_from(f"<{count + gone}q", journal[known], 32)
    except (struct.error, ValueError):
        return False
    # Format 1 skipped no id, so the first new entry names no later one without naming the next.
    return then >= next_id and (max(ids, default=-1) < next_id or next_id in ids)


def tables_in(file: str, options: str, path: str) -> Tables:
    try:
        uri = f"{Path(file).absolute().as_uri()}?{options}"
        with closing(sqlite3.connect(uri, 30, isolation_level=None, uri=True)) as connection:
            connection.execute("PRAGMA cell_size_check = ON")
            connection.execute("BEGIN")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            # A view or a trigger would be code, so the tables must be exactly ours.
            schema = connection.execute("SELECT sql FROM sqlite_master ORDER BY rowid")
            if [sql for (sql,) in schema] != SCHEMA or version != 1:
                raise ValueError("its tables are not those that dacl writes")
            manifest, settings, fixed = rows(connection, "head", 0, 3)
            first_block, end_block, first_entry = struct.unpack("<3q", manifest)
            blocks = rows(connection, "blocks", first_block, end_block)
            journal = rows(connection, "journal", first_entry, None)
            return Tables(manifest, settings, fixed, blocks, journal)
    except (sqlite3.Error, ValueError, struct.error) as error:
        number = SYSTEM_ERRORS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if number is not None:
            raise OSError(number, str(error), path) from error
        raise BadFile(path, "damaged", str(error)) from None


def rows(connection: sqlite3.Connection, table: str, first: int, end: int | None) -> list[bytes]:
    """The checked data of the rows numbered from `first` up to `end`, or up to the last."""
    query = f"SELECT * FROM {table} WHERE number >= ? AND number < ? ORDER BY number"
    found: list[bytes] = []
    for number, stated, data in connection.execute(query, (first, 2**62 if end is None else end)):
        if number != first + len(found):
            raise ValueError(f"row {first + len(found)} of its {table} table is missing")
        if type(data) is not bytes or zlib.crc32(data, number & 0xFFFFFFFF) != stated:
            raise ValueError(f"row {number} of its {table} table fails its checksum")
        found.append(data)
    if end is not None and first + len(found) != end:
        raise ValueError(f"row {first + len(found)} of its {table} table is missing")
    return found
