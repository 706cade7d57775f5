"""A library as the records of a file, and out of them."""

import zoneinfo
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from dacl._core.engine import file_blocks as blocks
from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.engine import Engine
from dacl.storage.errors import BadFile, NotSupplied
from dacl.storage.layout import Kind, Record
from dacl.storage.reader import Contents
from dacl.storage.settings import SettingsDecoder, encode_fixed, encode_learned, encode_settings
from dacl.storage.storable import Amendable, State, Storable
from dacl.storage.values import Decoder, Encoder, as_bytes

# Writing one record is the longest that compaction holds up a change.
BLOCK_CELLS = 32_768
RECORD_BYTES = 1 << 18
LEAST_ROWS = 16
ENCODER = Encoder()
Built = TypeVar("Built", bound=Storable)


def block_rows(engine: Engine) -> int:
    # Vectors and texts lie outside their rows, and may take far more than those.
    cells = engine.width + 2 + engine.packed_bytes // (8 * max(1, len(engine)))
    return max(LEAST_ROWS, BLOCK_CELLS // cells)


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


def blocks_of(engine: Engine, ids: list[int]) -> Iterator[Record]:
    rows = block_rows(engine)
    for first in range(0, len(ids), rows):
        yield Kind.CASES, block_of(engine, ids[first : first + rows])


def settings_of(library: Storable) -> Record:
    return Kind.SETTINGS, encode_settings(library)


def learned_of(library: Storable) -> Record:
    return Kind.LEARNED, encode_learned(library)


def amendment_of(library: Amendable, since: object) -> Record:
    return Kind.AMENDMENT, encode_fixed(library._amendment(since))


def records_of(library: Storable) -> Iterator[Record]:
    """A whole library. Whoever takes the records holds the lock."""
    fixed = encode_fixed(library._fixed())
    for first in range(0, len(fixed), RECORD_BYTES):
        yield Kind.FIXED, fixed[first : first + RECORD_BYTES]
    yield settings_of(library)
    engine, cursor = library._engine, 0
    # Even an empty library has a block, which carries the next id.
    while (ids := blocks.ids_from(engine, cursor, block_rows(engine))) or cursor == 0:
        yield Kind.CASES, block_of(engine, ids)
        cursor = ids[-1] + 1 if ids else 1


def rebuild(
    path: str, contents: Contents, own: SettingsDecoder, class_for: Callable[[str], type[Built]]
) -> Built:
    """The library that a file describes. Its blocks are given up on the way, to save memory."""
    try:
        name, state = own.state(contents.settings, contents.learned, contents.fixed)
        state["amendments"] = [own.decode(each) for each in contents.amendments]
        kind = class_for(name)
        state["cases"] = cases_of(contents, state["settings"], Decoder(own.enums.values()))
        return kind._from_state(state)
    except (NotSupplied, MemoryError, ImportError, zoneinfo.ZoneInfoNotFoundError):
        raise
    except Exception as error:
        # The checksums held, so something other than dacl wrote these records.
        raise BadFile(path, "damaged", f"{type(error).__name__}: {error}") from error


def replay(library: Storable, news: Contents, own: SettingsDecoder) -> bool:
    """Make some changes of a file in the library that it held before them, if that can be done."""
    settings, cases = None, None
    learned = None if news.learned is None else own.decode(news.learned)
    if news.settings:
        settings = own.state(news.settings, news.learned, b"null")[1]["settings"]
        if not library._can_follow(settings):
            return False
        learned = settings.get("learned")
    if news.blocks:
        cases = {"gone": blocks.gone_ids(news.blocks)}
        cases |= cases_of(news, library._layout(), Decoder(own.enums.values()))
    amendments = [own.decode(each) for each in news.amendments]
    state = {"settings": settings, "learned": learned, "cases": cases, "amendments": amendments}
    return library._follow(state)


def cases_of(contents: Contents, settings: State, decoder: Decoder) -> State:
    names = [name for name, *_ in settings.get("columns", ())]
    # In format 1 each column had one cell, in order.
    width, axes = settings.get("width", len(names)), settings.get("axes", range(len(names)))
    cases = blocks.merge(contents.blocks, width, decoder.decode)
    if "columns" in cases:
        cases["columns"] = {n: cases["columns"][axis] for n, axis in zip(names, axes, strict=True)}
    return cases
