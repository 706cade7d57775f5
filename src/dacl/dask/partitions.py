"""The library of one partition."""

import hashlib
import re
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl.attributes.measure import WordCounts
from dacl.extras import require
from dacl.libraries.case_library import CaseLibrary
from dacl.reuse import Effects
from dacl.tables import DOMAINS, Cells
from dacl.tables.columns import Read, read

# Told what a library weighs, the scheduler sends queries to it and leaves it where it is.
require("dask.sizeof", "dask").sizeof.register(CaseLibrary, lambda library: library.nbytes)

NUMBERS = frozenset(filter(None, DOMAINS))  # These are what columns of numbers and times hold.


class Summary(NamedTuple):
    size: int
    packed: int  # the bytes of its vectors, places, texts and tags
    ranged: list[Hashable]  # the columns whose range a measure or `prefer` may use
    word_counts: dict[Hashable, WordCounts]
    digest: str  # of the cases
    classes: dict[Any, int]  # how many cases have each, in the order of their codes
    solved: int
    valued: dict[Hashable, list[Any]]  # its categories that have a learned effect


Encoded: TypeAlias = tuple[dict[Any, Cells], Summary]


class Cases(NamedTuple):
    columns: dict[Any, Cells]
    numbers: NDArray[np.int64] | None  # their rows in the whole frame, unless they have own ids


def as_columns(frame: Any) -> Read:
    return read(frame, range)


def encode(blank: CaseLibrary, number: int, table: Read) -> Encoded:
    """Check and encode a partition, in the columns of the whole table."""
    library = blank.empty_copy()
    try:
        library.retain_many(table)
    except ValueError as error:
        raise ValueError(f"partition {number}: {error}") from None
    columns, target = library.to_columns(), library.target
    worded = [name for name in library.attributes if library.schema[name].holds == "words"]
    return columns, Summary(
        size=len(library),
        packed=sum(len(v) for c in columns.values() for v in c.categories if type(v) is bytes),
        ranged=[name for name in library.attributes if has_range(library, name)],
        word_counts={name: library.word_counts(name) for name in worded},
        digest=digest_of(library, columns),
        classes=count_classes(library, columns),
        solved=0 if target is None else int(columns[target].present().sum()),
        valued=valued_categories(library),
    )


def valued_categories(library: CaseLibrary) -> dict[Hashable, list[Any]]:
    effects = library.adaptation.effects if isinstance(library.adaptation, Effects) else ()
    valued = {}
    for each in effects:
        if (
            each.attribute in library.attributes
            and library.schema[each.attribute].holds == "category"
        ):
            levels = set(each.levels)
            valued[each.attribute] = [c for c in library.categories(each.attribute) if c in levels]
    return valued


def count_classes(library: CaseLibrary, columns: dict[Any, Cells]) -> dict[Any, int]:
    if library.task != "classification":
        return {}
    cells, counts = columns[library.target], dict.fromkeys(library.categories(library.target), 0)
    for code, count in zip(
        *np.unique(cells.values[cells.present()], return_counts=True), strict=True
    ):
        counts[cells.categories[int(code)]] += int(count)
    return counts


def has_range(library: CaseLibrary, name: Hashable) -> bool:
    """`prefer` uses the range of any numbers on a line, even where their measure has a span."""
    is_on_a_line = library.attributes[name].measure().kind in ("linear", "shaped")
    return name in library.ranges or (is_on_a_line and library.schema[name].holds in NUMBERS)


def digest_of(library: CaseLibrary, columns: dict[Any, Cells]) -> str:
    """The same for the same cases in any process, so that a partition that changed is noticed."""
    digest = hashlib.blake2b()
    for name, cells in columns.items():
        if library.schema[name].holds == "tags":
            values = cells.tolist()  # Their codes follow the order in which a set gave them up.
        else:
            digest.update(np.nan_to_num(cells.values).tobytes() + cells.forms.tobytes())
            values = [*cells.categories, *cells.originals.values()]
        for value in map(spelled, values):
            digest.update(b"%d:%b" % (len(value), value))
    return digest.hexdigest()


def spelled(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.tobytes()  # its text leaves out digits, and the middle of a long one
    if isinstance(value, set | frozenset):
        value = sorted(map(repr, value))  # their order differs between processes
    # The default text of an object gives its address, which differs too.
    text = value if isinstance(value, str) else re.sub(" at 0x\\w+", "", repr(value))
    return text.encode(errors="surrogatepass")


def summary_of(encoded: Encoded) -> Summary:
    return encoded[1]


def assemble(blank: CaseLibrary, parts: Iterable[Cases]) -> CaseLibrary:
    """A library of these cases, which keep their ids."""
    library = blank.empty_copy()
    for part in parts:
        library.retain_many(part.columns, ids=part.numbers)
    return library


def has_own_ids(library: CaseLibrary) -> bool:
    return library.options["id"] is not None


def build(start: int, size: int, digest: str, blank: CaseLibrary, encoded: Encoded) -> CaseLibrary:
    columns, summary = encoded
    if summary.digest != digest:
        raise RuntimeError("a partition was lost, and came back with other rows when recomputed")
    numbers = None if has_own_ids(blank) else np.arange(start, start + size)
    return assemble(blank, [Cases(columns, numbers)])


def candidates(library: CaseLibrary, table: Any, asks: list[dict[str, Any]]) -> Cases:
    """The cases that answer any row of a table under any of these options, in order of arrival."""
    found = []
    for ask in asks:
        distances, ids = library.retrieve_many(table, **ask)
        found += ids if isinstance(ids, list) else [ids[distances < np.inf]]
    return copied(library, np.concatenate([np.zeros(0, np.int64), *found]))


def candidates_like(library: CaseLibrary, case_id: Any, case: Any, ask: dict[str, Any]) -> Cases:
    """The cases most like a stored one, and that case itself if this partition holds it."""
    if case_id in library:
        return copied(library, [case_id, *library.similar(case_id, **ask).ids])
    return copied(library, library.retrieve(case, **ask).ids)


def copied(library: CaseLibrary, ids: Iterable[Any]) -> Cases:
    ids = library.in_order(ids)
    return Cases(library.to_columns(ids), None if has_own_ids(library) else ids)


def case_by_id(library: CaseLibrary, case_id: Any) -> list[dict[Any, Any]]:
    return [library[case_id]] if case_id in library else []
