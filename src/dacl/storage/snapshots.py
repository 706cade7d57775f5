"""A whole library into a file's tables, and out of them."""

import sqlite3
import zoneinfo
from typing import Any

from dacl._core import blocks
from dacl._core.library import Library
from dacl._core.points import Points
from dacl.storage.database import SETTINGS, TABLES, Contents, Manifest, put, put_manifest
from dacl.storage.errors import BadFile, NotSupplied
from dacl.storage.settings import SettingsDecoder, encode_settings
from dacl.storage.values import Decoder, Encoder, as_bytes
from dacl.stored import Stored

BLOCK_CELLS = 32_768  # writing one block is the longest that folding holds up a change
ENCODER = Encoder()


def has_cases(library: object) -> bool:
    return isinstance(library, Library | Points)


def block_rows(library: Any) -> int:
    return max(16, BLOCK_CELLS // (blocks.extent(library)[0] + 2))


def settings_of(library: Any) -> bytes:
    return encode_settings(library, library._settings() if has_cases(library) else library._state())


def block_of(library: Any, ids: list[int]) -> bytes:
    data, objects = blocks.pack(library, ids)
    try:
        return data + as_bytes(ENCODER.each(objects, 0)) if objects else data
    except TypeError:
        check_cases(library, ids)
        raise


def check_cases(library: Any, ids: list[int]) -> None:
    """Say where the value is that a file cannot hold."""
    for case_id in library._user_ids(ids):
        for name, value in library[case_id].items():
            check(value, f"case {case_id!r}, column {name!r}")


def check(value: object, place: str) -> None:
    try:
        ENCODER.encode(value, 1)
    except TypeError as error:
        raise TypeError(f"{place}: {error}") from None


def write(connection: sqlite3.Connection, library: Any) -> None:
    """Replace all that the tables hold. The caller holds the lock and a transaction."""
    for table in TABLES:
        connection.execute(f"DELETE FROM {table}")
    put(connection, "head", SETTINGS, settings_of(library))
    count, cursor = 0, 0 if has_cases(library) else None
    # Even an empty library has a block, which carries the next id.
    while cursor is not None:
        ids = blocks.ids_from(library, cursor, block_rows(library))
        put(connection, "blocks", count, block_of(library, ids))
        count, cursor = count + 1, ids[-1] + 1 if len(ids) == block_rows(library) else None
    put_manifest(connection, Manifest(0, count, 0))


def rebuild(path: str, contents: Contents, cls: type[Stored] | None, own: SettingsDecoder) -> Any:
    """The library that a file describes. Its blocks are given up on the way, to save memory."""
    try:
        kind, state = own.settings(contents.settings)
        if cls is not None and not (isinstance(cls, type) and issubclass(cls, kind)):
            raise NotSupplied(f"the file holds a {kind.__name__}, which {cls!r} does not extend")
        if issubclass(kind, Library | Points):
            state = {"settings": state, "cases": cases_of(contents, state, own)}
        return (cls or kind)._from_state(state)
    except (NotSupplied, MemoryError, ImportError, zoneinfo.ZoneInfoNotFoundError):
        raise
    except Exception as error:
        # The checksums held, so something other than dacl wrote these rows.
        raise BadFile(path, "damaged", f"{type(error).__name__}: {error}") from error


def cases_of(contents: Contents, settings: Any, own: SettingsDecoder) -> dict[str, Any]:
    names = [name for name, *_ in settings.get("columns", ())]
    decode = Decoder(own.enums.values()).decode
    width = settings.get("width", len(names))
    cases = blocks.merge(contents.blocks + contents.entries, width, decode)
    contents.blocks.clear()
    contents.entries.clear()
    if "columns" in cases:
        cases["columns"] = dict(zip(names, cases["columns"], strict=True))
    return cases
