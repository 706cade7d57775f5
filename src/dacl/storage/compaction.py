"""Keeping an open file small, by writing the library afresh a little with each change.

A draft gets the cases from memory in order of id, and again those that change behind it. The file
has every change all the while, so a draft may be given up at any moment. The disk is waited for on
another thread, and then the draft takes the file's place with its lock already held.

A compaction starts when the file is 1 MB larger than twice its last compact size, which is scaled
down if cases have gone. Each change counts as 1 kB more than it is, for the time that it takes to
load. Each change then writes about 256 kB of the draft, or twice its own size if that is more.

Where no draft can take the file's place, the library is written after the records and the header is
pointed at it. It is then copied to the front, the header is pointed there, and the file is cut.
Each of these moves is synced, and raises the generation.

`alter` writes the whole of the new library at once, before it changes anything in memory.
"""

import itertools
import math
import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress

from dacl._core.engine import file_blocks
from dacl.storage import drafts, layout, reader, snapshots, system
from dacl.storage.chores import Chore
from dacl.storage.claims import Handle
from dacl.storage.drafts import Draft
from dacl.storage.layout import Kind, Record
from dacl.storage.storable import Storable
from dacl.storage.writer import FileLost, Writer

CHANGE_COST = 1024  # a change takes about as long to load as this many more bytes would
LEAST_WASTE = 1 << 20  # bytes, below which a new file would cost more than it saves
PACE = 2  # bytes of the draft for each byte of a change, so that the draft catches up


class Irreplaceable(OSError):
    """No other file can take this one's place and leave its names and its owner as they are."""


class Compaction:
    """One draft, from its first record until it is on the disk."""

    def __init__(self, draft: Draft, old: Writer, amendments: list[Record]) -> None:
        self.draft = draft
        self.amendments = amendments  # the list grows
        self.amended = 0  # so many are in the draft
        self.fixed = fixed_records(old)
        self.cursor: float = 0  # the cases below this id are in the draft
        self.rows = snapshots.LEAST_ROWS
        self.syncing: Chore | None = None

    def __del__(self) -> None:
        self.draft.discard()  # for a library that is dropped without `close`

    def follow(self, library: Storable, ids: list[int], state: list[Record], size: int) -> None:
        """Take in a change of this many bytes, and go on by at least one record."""
        engine, writer = library._engine, self.draft.writer
        blocks = snapshots.blocks_of(engine, ids[: bisect_left(ids, self.cursor)])
        if self.syncing is not None:
            writer.append(itertools.chain(state, blocks), sync=False)
            return
        self.draft.extend(blocks)
        goal = writer.tip.end + PACE * size
        while self.syncing is None and writer.tip.end <= goal:
            self.step(library)

    def step(self, library: Storable) -> None:
        if (record := next(self.fixed, None)) is not None:
            self.draft.extend([record])
            return
        if self.amended < len(self.amendments):
            self.draft.extend([self.amendments[self.amended]])
            self.amended += 1
            return
        engine = library._engine
        ids = file_blocks.ids_from(engine, int(self.cursor), self.rows)
        block = snapshots.block_of(engine, ids)
        if len(ids) < self.rows:
            self.draft.complete([(Kind.CASES, block), snapshots.settings_of(library)])
            self.draft.writer.make_room()
            self.cursor, self.syncing = math.inf, Chore(self.draft.sync)
        else:
            self.draft.extend([(Kind.CASES, block)])
            # Cases may hold long texts, so a step is measured in bytes.
            rows = min(
                len(ids) * snapshots.RECORD_BYTES // len(block), snapshots.block_rows(engine)
            )
            self.cursor, self.rows = ids[-1] + 1, max(1, rows)

    def is_ready(self) -> bool:
        """Whether the draft is on the disk, or has waited so long that it is time to wait too."""
        if self.syncing is None:
            return False
        writer = self.draft.writer
        waste = writer.tip.end - writer.synced
        if not self.syncing.is_done and waste < max(LEAST_WASTE, writer.synced // 2):
            return False
        self.syncing.finish()
        return True


def fixed_records(file: Writer) -> Iterator[Record]:
    """Those of a file, with which it begins. Encoding a catalogue again would be a long pause."""
    generation, start, end, _ = file.tip
    series = layout.empty_series(generation, start)
    for kind, data, _ in reader.records(file.handle.descriptor, series, end):
        if kind != Kind.FIXED:
            return
        yield kind, data
    raise OSError("The file does not hold what was written to it")


class CompactFile:
    """The file of an open library, through all its compactions."""

    def __init__(self, writer: Writer, sync: bool) -> None:
        self.writer, self.sync = writer, sync
        self.successor: Writer | None = None
        self.compaction: Compaction | None = None
        self.retiring: Chore | None = None
        # These follow the fixed records of the file, and a draft that copies those needs them too.
        self.amendments: list[Record] = []
        self.start_counting(0)

    def start_counting(self, cases: int) -> None:
        self.base_size, self.base_cases, self.changes = self.writer.tip.end, cases, 0

    def check(self) -> None:
        """Raise unless the path still leads to what has been written."""
        if self.successor is not None:
            self.settle()
        try:
            self.writer.check()
        except FileLost:
            self.give_up()
            raise

    def make_room(self) -> None:
        try:
            self.writer.make_room()
        except OSError:
            self.give_up()
            self.writer.make_room()

    def append(self, library: Storable, ids: list[int], state: list[Record]) -> None:
        """Record one change: to the cases with these sorted ids, and to the rest of the state."""
        # It is put back only once it has the change too, so an interruption ends it.
        compaction, self.compaction = self.compaction, None
        try:
            end, blocks = self.writer.tip.end, snapshots.blocks_of(library._engine, ids)
            self.amendments += [record for record in state if record[0] == Kind.AMENDMENT]
            self.writer.append(itertools.chain(state, blocks), self.sync)
            self.changes += 1
            try:
                if compaction is None and self.is_wasteful(len(library._engine)):
                    compaction = self.begin(library)
                    ids, state = [], []
                if compaction is not None:
                    compaction.follow(library, ids, state, self.writer.tip.end - end)
                    if compaction.is_ready():
                        self.switch_to(compaction.draft, library)
                    else:
                        self.compaction = compaction
            except FileLost:
                raise
            except (OSError, TypeError, MemoryError):
                # The change is safe. Another try comes when the file has doubled, or at `close`.
                self.start_counting(len(library._engine))
        finally:
            if compaction is not None and self.compaction is None:
                compaction.draft.discard()

    def is_wasteful(self, cases: int) -> bool:
        needed = self.base_size
        if cases < self.base_cases:
            needed = needed * cases // self.base_cases
        return self.writer.tip.end + CHANGE_COST * self.changes > 2 * needed + LEAST_WASTE

    def begin(self, library: Storable) -> Compaction | None:
        try:
            return Compaction(self.new_draft(), self.writer, self.amendments)
        except Irreplaceable:
            self.rewrite_in_place(library)
            return None

    def new_draft(self) -> Draft:
        if system.PINS_OPEN_FILES or os.fstat(self.writer.handle.descriptor).st_nlink > 1:
            raise Irreplaceable
        try:
            draft = drafts.for_compacting(self.writer.path)
        except OSError as error:
            raise Irreplaceable from error
        if not draft.inherit(self.writer.handle):
            draft.discard()
            raise Irreplaceable
        return draft

    def switch_to(self, draft: Draft, library: Storable, last: Sequence[Record] = ()) -> None:
        """Put a synced draft in the file's place."""
        if self.sync:
            draft.sync()
        # The file may have gained a name or an owner since the draft was begun.
        old = self.writer
        is_alike = draft.inherit(old.handle) and os.fstat(old.handle.descriptor).st_nlink == 1
        old.check()
        if is_alike:
            self.successor = draft.writer
            # A file that is mounted by itself, as in a container, cannot be renamed over.
            with suppress(OSError):
                draft.take_place()
            self.settle()
        if self.writer is old:
            draft.discard()
            self.rewrite_in_place(library, last)
        self.start_counting(len(library._engine))

    def settle(self) -> None:
        """Go on with the successor if it has taken the path, which Ctrl-C may have left unsaid."""
        old, new = self.writer, self.successor
        if new is not None and new is not old and new.handle.is_at(old.path):
            self.writer = new
            self.retire(old.handle)
        self.successor = None

    def retire(self, handle: Handle) -> None:
        """Its last close frees a file's space, which takes long if it is large."""
        self.finish_retiring()
        self.retiring = Chore(handle.close)

    def rewrite_in_place(self, library: Storable, last: Sequence[Record] = ()) -> None:
        self.writer.rewrite_in_place(itertools.chain(snapshots.records_of(library), last))
        self.amendments.clear()
        self.start_counting(len(library._engine))

    def rewrite(self, library: Storable, last: Sequence[Record] = ()) -> None:
        """Leave nothing in the file but the library and `last`, all at once and durably."""
        self.give_up()
        try:
            draft = self.new_draft()
        except Irreplaceable:
            self.rewrite_in_place(library, last)
            return
        try:
            draft.complete(itertools.chain(snapshots.records_of(library), last))
            draft.sync()
            self.switch_to(draft, library, last)
            self.amendments.clear()
        finally:
            draft.discard()
        system.sync_name(self.writer.path)

    def give_up(self) -> None:
        compaction, self.compaction = self.compaction, None
        if compaction is not None:
            compaction.draft.discard()

    def finish_retiring(self) -> None:
        if self.retiring is not None:
            self.retiring.run()

    def close(self) -> None:
        self.give_up()
        self.settle()
        self.writer.handle.close()
        self.finish_retiring()
