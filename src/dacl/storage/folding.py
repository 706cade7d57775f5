"""Folding the journal into the blocks, a little at each change (a fuzzy checkpoint).

New blocks are written from memory in order of id, each taking the place of those that it covers.
Once all are new, the entries from before the first are not needed. An entry states cases as they
were, so replaying one that a block already includes does no harm, and a fold may stop anywhere.
"""

import sqlite3
import struct

from dacl._core.engine import file_blocks as blocks
from dacl.storage import snapshots
from dacl.storage.database import SETTINGS, Manifest, manifest_of, put, put_manifest, transaction
from dacl.storage.settings import encode_settings
from dacl.storage.storable import Storable

HEADER_BYTES = 32
SWEPT_ROWS = 512
SWEPT_BYTES = 1 << 20


class Fold:
    """`entry` is the number of the journal's next entry. A step that fails can be taken again."""

    def __init__(self, connection: sqlite3.Connection, library: Storable, entry: int) -> None:
        self.old_end, self.entry = manifest_of(connection).end_block, entry
        self.cursor, self.end = 0, library._engine.next_id
        self.replaced = False

    def step(self, connection: sqlite3.Connection, library: Storable) -> bool:
        """Take one transaction's worth. False means that the fold is done."""
        if self.replaced:
            return sweep(connection, "blocks", self.old_end) or sweep(
                connection, "journal", self.entry
            )
        engine = library._engine
        ids = blocks.ids_from(engine, self.cursor, snapshots.block_rows(engine))
        done = not ids or ids[-1] + 1 >= self.end
        with transaction(connection):
            first, end, entry = manifest_of(connection)
            put(connection, "blocks", end, snapshots.block_of(engine, ids))
            while first < self.old_end and ids and last_id(connection, first) <= ids[-1]:
                first += 1
            connection.execute("DELETE FROM blocks WHERE number < ?", (first,))
            if done:
                put(connection, "head", SETTINGS, encode_settings(library))
                first, entry = self.old_end, self.entry
            put_manifest(connection, Manifest(first, end + 1, entry))
        self.cursor, self.replaced = self.end if done else ids[-1] + 1, done
        return True


def last_id(connection: sqlite3.Connection, number: int) -> int:
    with connection.blobopen("blocks", "data", number, readonly=True) as block:
        _, count = struct.unpack("<qi", block.read(12))
        block.seek(HEADER_BYTES + 8 * (count - 1))
        return int.from_bytes(block.read(8), "little") if count else -1


def sweep(connection: sqlite3.Connection, table: str, end: int) -> bool:
    """Delete some rows that no longer count. False means that there were none."""
    query = f"SELECT number, length(data) FROM {table} WHERE number < ? ORDER BY number LIMIT ?"
    last, size = None, 0
    for number, length in connection.execute(query, (end, SWEPT_ROWS)).fetchall():
        if size < SWEPT_BYTES:
            last, size = number, size + length
    if last is not None:
        connection.execute(f"DELETE FROM {table} WHERE number <= ?", (last,))
    return last is not None
