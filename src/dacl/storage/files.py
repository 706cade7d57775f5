"""Whole files: saving a library to a path, and reading or opening what is there."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TypeAlias, TypeVar

from dacl.storage import claims, drafts, layout, reader, side_files, snapshots, system
from dacl.storage.claims import Handle
from dacl.storage.compaction import CompactFile
from dacl.storage.drafts import Draft
from dacl.storage.errors import BadFile, FileInUse, explained
from dacl.storage.following import FollowedFile
from dacl.storage.journal import FileJournal
from dacl.storage.reader import Contents
from dacl.storage.settings import SettingsDecoder
from dacl.storage.sharing import SharedJournal
from dacl.storage.storable import Storable
from dacl.storage.writer import FileLost, Writer

AnyPath: TypeAlias = str | os.PathLike[str]
Built = TypeVar("Built", bound=Storable)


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
    with closing(drafts.for_saving(located(path), lasting=False)) as draft:
        save_by(draft, lambda: library)


def create(path: str, make: Callable[[], Storable], shared: bool) -> None:
    """Save a new library, unless another process has just done so. Sharers wait for each other."""
    with closing(drafts.for_saving(path, lasting=not shared)) as draft:
        if not os.path.exists(path):
            save_by(draft, make)


def save_by(draft: Draft, make: Callable[[], Storable]) -> None:
    path, old = draft.writer.path, None
    with ExitStack() as held:
        with suppress(FileNotFoundError):
            old = held.enter_context(closing(claims.claim(path, lasting=False)))
        held.enter_context(side_files.superseding(path, old))
        library = make()
        try:
            if old is not None:
                draft.inherit(old)
            library._engine.studying(draft.complete, snapshots.records_of(library))
            draft.sync()
            drafts.clear_leftovers(path, drafts.COMPACTING)
            if old is not None and system.PINS_OPEN_FILES:
                old.close()
            draft.take_place()
        except FileInUse:
            raise
        except OSError as error:
            raise explained(error, path, "the file is as it was") from error
        system.sync_name(path)


def read(path: str) -> Contents:
    """One whole state of a file of any format, which is not changed by a byte."""
    for _ in range(reader.ATTEMPTS):
        with closing(claims.open_regular(path, os.O_RDONLY)) as handle:
            if not side_files.is_format1(handle):
                return reader.read(handle.descriptor, path)
            # Format 1 is read by its name and with no lock, so a writer may have come meanwhile.
            try:
                contents = read_format1(handle, path, is_claimed=False)
                if side_files.has_old_writer(path) or is_unchanged(handle, path):
                    return contents
            except (BadFile, OSError):
                if is_unchanged(handle, path):
                    raise
    raise claims.in_use(path)


def is_unchanged(handle: Handle, path: str) -> bool:
    return handle.is_at(path) and os.stat(path).st_mtime_ns == handle.status.st_mtime_ns


def read_format1(handle: Handle, path: str, is_claimed: bool) -> Contents:
    from dacl.storage import format1  # SQLite loads only for those who have such files

    return format1.read(path, system.read_at(handle.descriptor, 100, 0), is_claimed)


def open_library(path: str, build: Callable[[Contents], Built], sync: bool) -> Built:
    """The library that `build` makes of a file, with each of its changes written there."""
    with ExitStack() as undo:
        handle = undo.enter_context(closing(claims.claim(path, lasting=True)))
        with side_files.superseding(path, handle):
            # Of format 1 nothing is kept, and whatever replaces it in place must go after its end.
            writer = Writer(handle, path, layout.empty_series(0, handle.status.st_size))
            if side_files.is_format1(handle):
                contents = read_format1(handle, path, is_claimed=True)
            else:
                contents = reader.read(handle.descriptor, path)
            writer.tip = contents.tip or writer.tip
            library = build(contents)
            file = undo.enter_context(closing(CompactFile(writer, sync)))
            try:
                prepare(file, library, contents)
            except OSError as error:
                raise explained(error, path, "it was not opened") from error
        drafts.clear_leftovers(path, drafts.SAVING, drafts.COMPACTING, drafts.TURN)
        library._engine.journal = FileJournal(library, file)
        undo.pop_all()
    return library


def share_library(
    path: str,
    build: Callable[[Contents, SettingsDecoder], Storable],
    own: SettingsDecoder,
    sync: bool,
    read_only: bool,
) -> Storable:
    """The library that `build` makes of a file, which then follows it and takes turns to write."""
    if os.name == "nt":
        raise NotImplementedError("shared=True needs the locks of Linux or macOS")

    def read_whole(handle: Handle) -> Contents:
        return read(path) if side_files.is_format1(handle) else reader.read(handle.descriptor, path)

    if not read_only:
        convert_patiently(path, lambda contents: build(contents, own.again()))
    flags = os.O_RDONLY if read_only else os.O_RDWR
    with ExitStack() as undo:
        file = undo.enter_context(closing(FollowedFile(path, flags, sync, own, read_whole, build)))
        library, adopt = file.load()
        adopt()
        library._engine.journal = SharedJournal(library, file, read_only)
        undo.pop_all()
    return library


def convert_patiently(path: str, build: Callable[[Contents], Storable]) -> None:
    """Give a file of format 1 the present format, or wait for another process that is doing so."""
    deadline = time.monotonic() + claims.PATIENCE
    while True:
        with closing(claims.open_regular(path, os.O_RDONLY)) as handle:
            if not side_files.is_format1(handle):
                return
        try:
            open_library(path, build, sync=False).close()
        except FileInUse:
            is_old_writer = side_files.has_old_writer(path) and not claims.has_writer(path)
            if is_old_writer or time.monotonic() > deadline:
                raise


def prepare(file: CompactFile, library: Storable, contents: Contents) -> None:
    """Make a file ready for changes: of format 2, and compact if there is room for that."""
    file.check()
    if contents.tip is None:
        file.rewrite(library)
        return
    file.amendments += [(layout.Kind.AMENDMENT, data) for data in contents.amendments]
    file.writer.resume(contents.tip)
    file.start_counting(len(library._engine))
    if contents.changes > 1:
        try:
            file.rewrite(library)
        except FileLost:
            raise
        except OSError:
            pass  # the file is whole as it is, and small changes may still fit
