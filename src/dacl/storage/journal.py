"""Writing each change of an open library through to its file."""

import atexit
import os
import sqlite3
import weakref
from contextlib import suppress
from typing import Any

from dacl._core.engine import rwlock
from dacl._core.engine.journal import Journal
from dacl.storage import database, snapshots
from dacl.storage.claims import Claim
from dacl.storage.database import SETTINGS, Contents, put, system_error, transaction
from dacl.storage.folding import Fold
from dacl.storage.settings import SettingsEncoder, encode_settings
from dacl.storage.storable import Storable

# Replaying an entry costs about as much as loading this many cases, beside the cases in it.
ENTRY_COST = 16
LEAST_DEBT = 32_768


class FileJournal(Journal):
    def __init__(self, path: str, claim: Claim, contents: Contents, sync: bool) -> None:
        self.connection: sqlite3.Connection | None = None
        self.path, self.claim, self.sync = path, claim, sync
        self.entry = contents.manifest.first_entry + len(contents.entries)
        self.debt = ENTRY_COST * len(contents.entries) + sum(map(len, contents.entries)) // 64
        self.steps = 1
        self.folding: Fold | None = None
        self.refusal: str | None = None

    def attach(self, library: Storable) -> None:
        # No cycle, so that a library that is dropped without `close` frees its file at once.
        self.library = weakref.ref(library)
        try:
            self.connect()
        except sqlite3.Error as error:
            raise system_error(error, self.path) from error
        library._engine.journal = self
        journals.add(self)

    def connect(self) -> sqlite3.Connection:
        if self.connection is None:
            connection = database.connect(self.path, "rw")
            try:
                if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                    # The switch changes one page. A rollback file for that would, after a kill,
                    # keep out readers, which do not write.
                    connection.execute("PRAGMA journal_mode = MEMORY")
                    connection.execute("PRAGMA journal_mode = WAL")
                connection.execute(f"PRAGMA synchronous = {'FULL' if self.sync else 'NORMAL'}")
                connection.execute("PRAGMA fullfsync = ON")
                connection.execute("PRAGMA secure_delete = FAST")
                connection.execute(f"PRAGMA journal_size_limit = {1 << 24}")
                # A database that cannot be written opens all the same, and says so only here.
                connection.executescript("BEGIN IMMEDIATE; ROLLBACK")
                if connection.execute("PRAGMA user_version").fetchone() != (database.VERSION,):
                    connection.execute(f"PRAGMA user_version = {database.VERSION}")
            except BaseException:
                connection.close()
                raise
            self.connection = connection
        elif self.connection.in_transaction:
            self.connection.rollback()  # left by Ctrl-C
        return self.connection

    def disconnect(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            connection.close()

    def __del__(self) -> None:
        self.disconnect()

    def check(self, value: object, place: str) -> None:
        snapshots.check(value, place)

    def check_column(self, name: object, attribute: object) -> None:
        SettingsEncoder().column((name, attribute), 2)

    def begin(self) -> None:
        if self.refusal is not None:
            raise ValueError(f"{self.refusal}; copy.copy gives a library in memory to change")
        try:
            if self.touched or self.reconfigured:
                self.flush()
            if self.folding is not None or self.debt > LEAST_DEBT:
                self.fold_a_little()
        except sqlite3.Error as error:
            raise system_error(error, self.path, "; nothing was changed") from error

    def commit(self) -> None:
        try:
            if (self.touched or self.reconfigured) and self.refusal is None:
                self.flush()
        except sqlite3.Error as error:
            raise system_error(
                error,
                self.path,
                "; this change is made in memory only, and no other is taken until it is written",
            ) from error

    def flush(self) -> None:
        library: Any = self.library()
        connection, engine, ids, count = self.connect(), library._engine, self.touched, 1
        if len(ids) > 1:
            ids = sorted(set(ids))
        if len(ids) <= 16 and not self.reconfigured:
            put(connection, "journal", self.entry, snapshots.block_of(engine, ids))
        else:
            rows = snapshots.block_rows(engine) if ids else 1
            count = -(-len(ids) // rows)
            with transaction(connection):
                if self.reconfigured:
                    put(connection, "head", SETTINGS, encode_settings(library))
                for part in range(count):
                    block = snapshots.block_of(engine, ids[part * rows : (part + 1) * rows])
                    put(connection, "journal", self.entry + part, block)
            self.reconfigured = False
        self.entry += count
        self.debt += ENTRY_COST * count + len(ids)
        self.steps = 2 * count or 1  # so that folding keeps up with large changes
        self.touched.clear()

    def fold_a_little(self) -> None:
        library: Any = self.library()
        if self.folding is None:
            if self.debt < len(library):
                return
            self.folding, self.debt = Fold(self.connect(), library, self.entry), 0
        for _ in range(self.steps):
            if not self.folding.step(self.connect(), library):
                self.folding = None
                return

    def close(self, library: Storable) -> None:
        """The caller holds the lock. Everything is written afresh, for not all state is noted."""
        if self.refusal is not None:
            return
        try:
            self.refusal = f"the library of {self.path!r} is closed"
            connection = self.connect()
            if self.touched or self.reconfigured:
                self.flush()  # a small write may fit where the whole does not
            with transaction(connection):
                snapshots.write(connection, library)
            # At rest the file stands alone. If a reader is in the way, it is as good as it is.
            connection.execute("PRAGMA busy_timeout = 200")
            with suppress(sqlite3.OperationalError):
                connection.execute("PRAGMA journal_mode = MEMORY")
        except sqlite3.Error as error:
            kept = (
                "lacks the last change" if self.touched or self.reconfigured else "has every case"
            )
            raise system_error(error, self.path, f"; the file is whole, and {kept}") from error
        finally:
            self.folding = None
            self.disconnect()
            self.claim.release()


journals: weakref.WeakSet[FileJournal] = weakref.WeakSet()


def disconnect_all() -> None:
    """SQLite's connections must not cross a fork. The parent makes new ones as it needs them."""
    for journal in list(journals):
        journal.disconnect()


def refuse_in_child() -> None:
    for journal in list(journals):
        journal.refusal = (
            journal.refusal or f"only the process that opened {journal.path!r} writes it"
        )


@atexit.register
def close_all() -> None:
    for journal in list(journals):
        if (library := journal.library()) is not None:
            library.close()


rwlock.before_forking.append(disconnect_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=refuse_in_child)
