"""A whole library into a file's tables, and out of them."""

import sqlite3
import zoneinfo
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from dacl._core.engine import file_blocks as blocks
from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.engine import Engine
from dacl.storage import database
from dacl.storage.database import FIXED, SETTINGS, Contents, Manifest, put
from dacl.storage.errors import BadFile, NotSupplied
from dacl.storage.settings import SettingsDecoder, encode_fixed, encode_settings
from dacl.storage.storable import State, Storable
from dacl.storage.values import Decoder, Encoder, as_bytes

BLOCK_CELLS = 32_768  # writing one block is the longest that folding holds up a change
ENCODER = Encoder()
Built = TypeVar("Built", bound=Storable)


def block_rows(engine: Engine) -> int:
    return max(16, BLOCK_CELLS // (engine.width + 2))


def block_of(engine: Engine, ids: list[int]) -> bytes:
    data, objects = blocks.pack(engine, ids)
    try:
        return data + as_bytes(ENCODER.each(objects, 0)) if objects else data
    except TypeError:
        if isinstance(engine, CaseBase):
            check_cases(engine, ids)
        raise


def check_cases(engine: CaseBase, ids: list[int]) -> None:
    """Say where the value is that a file cannot hold."""
    for case_id in engine.user_ids(np.intersect1d(ids, engine.arrival_ids())).tolist():
        for name, value in engine.case(case_id).items():
            check(value, f"case {case_id!r}, column {name!r}")


def check(value: object, place: str) -> None:
    try:
        ENCODER.encode(value, 1)
    except TypeError as error:
        raise TypeError(f"{place}: {error}") from None


def write(connection: sqlite3.Connection, library: Storable) -> None:
    """Replace all that the tables hold. The caller holds the lock and a transaction."""
    for table in database.TABLES:
        connection.execute(f"DELETE FROM {table}")
    put(connection, "head", SETTINGS, encode_settings(library))
    put(connection, "head", FIXED, encode_fixed(library))
    engine, count, cursor = library._engine, 0, 0
    # Even an empty library has a block, which carries the next id.
    while (ids := blocks.ids_from(engine, cursor, block_rows(engine))) or not count:
        put(connection, "blocks", count, block_of(engine, ids))
        count, cursor = count + 1, ids[-1] + 1 if ids else 0
    database.put_manifest(connection, Manifest(0, count, 0))


def rebuild(
    path: str, contents: Contents, own: SettingsDecoder, class_for: Callable[[str], type[Built]]
) -> Built:
    """The library that a file describes. Its blocks are given up on the way, to save memory."""
    try:
        name, state = own.state(contents.settings, contents.fixed)
        kind = class_for(name)
        state["cases"] = cases_of(contents, state["settings"], Decoder(own.enums.values()))
        return kind._from_state(state)
    except (NotSupplied, MemoryError, ImportError, zoneinfo.ZoneInfoNotFoundError):
        raise
    except Exception as error:
        # The checksums held, so something other than dacl wrote these rows.
        raise BadFile(path, "damaged", f"{type(error).__name__}: {error}") from error


def cases_of(contents: Contents, settings: State, decoder: Decoder) -> State:
    names = [name for name, *_ in settings.get("columns", ())]
    width = len(names) if "columns" in settings else settings["width"]
    cases = blocks.merge(contents.blocks + contents.entries, width, decoder.decode)
    contents.blocks.clear()
    contents.entries.clear()
    if "columns" in cases:
        cases["columns"] = dict(zip(names, cases["columns"], strict=True))
    return cases
