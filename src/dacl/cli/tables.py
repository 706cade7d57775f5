"""Tables as the flags say to read them, and as a library remembers that its own was read.

Flags that say what cells mean apply to later tables, lines and queries. Flags that say how a file
is laid out apply to the same file, and to any other that cannot be read without them. `--footer`
applies only to the same file.

Units are remembered too. After `7.5%`, a table of bare numbers is an error, but `7.5` in a query
stands for 7.5%.
"""

import shlex
import warnings
import zlib
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, cast

import dacl
from dacl.cli import places
from dacl.cli.options import Reading
from dacl.cli.output import note, progress
from dacl.reading.rules import Kind, Precedents
from dacl.tables.spelling import alike, column_named, loose

KEY = "dacl.reading"  # This is where a library's metadata has the flags and the precedents.
LISTS = ("missing", "text", "kinds")
CONVENTIONS = ("decimal", "dayfirst", "quote", "escape", "comment")
# These say what cells mean. The other flags say where one file has its table.
MEANINGS = (*LISTS, *CONVENTIONS, "first_year", "merge_spellings")

KindOf = Callable[[str], Kind | None]


def owned(entries: list[str] | None) -> list[tuple[str, str]]:
    """Each NAME=VALUE as a pair, with an empty name for a bare value."""
    return [(name, value) for name, _, value in (entry.rpartition("=") for entry in entries or ())]


def codes_for(name: Any, reading: Reading) -> list[str]:
    return [code for owner, code in owned(reading.missing) if loose(owner) in ("", loose(name))]


def kind_for(name: Any, reading: Reading) -> Kind | None:
    """The kind that the flags give a column. The reader refuses one that it does not know."""
    given = dict(owned(reading.kinds)) | dict.fromkeys(reading.text or (), "text")
    if "" in given:
        raise ValueError(f"--as takes NAME=KIND, not {given['']!r}")
    return cast(Kind | None, given.get(alike(name, given)))


def read(
    path: Path,
    reading: Reading,
    kind_of: KindOf,
    precedents: Precedents,
    typed: Reading | None = None,
) -> dict[str, Any]:
    """Read a table.

    Args:
        path: The file, or - for standard input.
        reading: The flags to read it with.
        kind_of: The kind of each column for which the flags give none.
        precedents: What earlier tables showed, to which this one's are added.
        typed: The flags whose columns must all be there: by default `reading`.
    """
    options = replace(reading, text=None, afresh=False).given()
    options["precedents"] = precedents
    options["missing"] = lambda name: codes_for(name, reading)
    if reading.names:
        options["names"] = [name.strip() for name in reading.names.split(",")]
    if reading.separator is not None:
        spelled = {"tab": "\t", r"\t": "\t", "space": " "}
        options["separator"] = spelled.get(reading.separator, reading.separator)
    names: dict[str, None] = {}

    def kind(name: str) -> Kind | None:
        names[name] = None
        return kind_for(name, reading) or kind_of(name)

    options["kinds"] = kind
    try:
        with progress(f"Reading {path.name}"):
            return dacl.read_table("/dev/stdin" if str(path) == "-" else path, **options)
    finally:
        # A misspelt name comes first, as it may be why a column could not be read.
        typed = typed or reading
        named = [
            *(typed.text or ()),
            *(name for name, _ in owned(typed.missing) + owned(typed.kinds)),
        ]
        for name in filter(None, named if names else ()):
            column_named(name, names)


def checksum(path: Path) -> int | None:
    return zlib.crc32(path.read_bytes()) if path.is_file() else None


def memory_of(library: dacl.CaseLibrary, reading: Reading) -> dict[str, Any]:
    return {} if reading.afresh else dict(library.metadata.get(KEY, {}))


def remember(library: dacl.CaseLibrary, **facts: Any) -> None:
    """Add to what a library knows of how its tables were read.

    Args:
        library: The library, in whose metadata this goes.
        **facts: Any of "flags", "checksum" and "precedents". Empty ones are left out.
    """
    known = library.metadata.get(KEY, {})
    if (entry := known | {key: fact for key, fact in facts.items() if fact}) != known:
        library.metadata = {**library.metadata, KEY: entry}


def remember_flags(library: dacl.CaseLibrary, path: Path | None, reading: Reading) -> None:
    flags = replace(reading, afresh=False).given()
    has_layout = flags.keys() - MEANINGS
    remember(library, flags=flags, checksum=checksum(path) if path and has_layout else None)


def remembered(library: dacl.CaseLibrary, reading: Reading) -> dict[str, Any]:
    flags = memory_of(library, reading).get("flags", {})
    return {field.name: flags[field.name] for field in fields(Reading) if field.name in flags}


def with_flags(reading: Reading, flags: dict[str, Any]) -> Reading:
    """The flags that were typed, over remembered ones. Lists add up."""
    merged = flags | reading.given()
    for key in flags.keys() & LISTS:
        merged[key] = [*flags[key], *(getattr(reading, key) or ())]
    return Reading(**merged)


def with_meanings(library: dacl.CaseLibrary, reading: Reading) -> Reading:
    flags = remembered(library, reading)
    return with_flags(reading, {key: flags[key] for key in MEANINGS if key in flags})


def as_typed(flags: dict[str, Any]) -> str:
    words = []
    for key, value in flags.items():
        flag = "--as" if key == "kinds" else f"--{key.replace('_', '-')}"
        if isinstance(value, bool):
            words.append(flag if value else "--monthfirst")
        else:
            for each in value if isinstance(value, list) else [value]:
                words += [flag, shlex.quote(str(each))]
    return " ".join(words)


def attempts(flags: dict[str, Any], is_same_file: bool) -> list[dict[str, Any]]:
    """The remembered flags to try, in order.

    Another file need not be laid out as the first was, and `--skip` would then cost it rows. So it
    gets those flags only if it cannot do without them, and `--footer`, which nothing checks, never.
    """
    if is_same_file:
        return [flags]
    meanings = {key: flags[key] for key in MEANINGS if key in flags}
    laid_out = {key: value for key, value in flags.items() if key != "footer"}
    own_conventions = {key: value for key, value in meanings.items() if key not in CONVENTIONS}
    return [meanings, *(each for each in (laid_out, own_conventions) if each != meanings)]


def read_for(
    library: dacl.CaseLibrary, path: Path, reading: Reading, kind_of: KindOf, precedents: Precedents
) -> dict[str, Any]:
    """Read a table of more cases or of queries as the library's own table was read.

    Args:
        library: The library that remembers the flags.
        path, kind_of, precedents: As for `read`.
        reading: The flags that were typed, which take precedence.
    """
    flags = remembered(library, reading)
    known = library.metadata[KEY].get("checksum") if flags else None
    tried = attempts(flags, known is not None and known == checksum(path))
    names = [*library.schema, *places.parts_of(library.metadata.get(places.KEY, {}))]
    outcomes: list[tuple[dict[str, Any], Any, Precedents, list[warnings.WarningMessage]]] = []
    for used in tried if path.is_file() else tried[:1]:  # A pipe can be read only once.
        # With a code page remembered, text that is not UTF-8 must fail, and not be guessed at.
        strict = {"encoding": "utf-8"} if "encoding" in flags and used is tried[0] else {}
        found = dict(precedents)  # An attempt that is given up must leave no trace.
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always")
            try:
                table: Any = read(path, with_flags(reading, strict | used), kind_of, found, reading)
            except ValueError as error:
                table = error
        outcomes.append((used, table, found, doubts))
        if isinstance(table, dict) and any(alike(name, names) in names for name in table):
            del outcomes[:-1]
            break
    used, table, found, doubts = outcomes[0]
    used = {key: value for key, value in used.items() if key in LISTS or key not in reading.given()}
    if used:
        note(f"reading {path} with {as_typed(used)}, as the library's table was; --afresh does not")
    if isinstance(table, ValueError):
        raise table
    if flags.get("footer") and "footer" not in used and reading.footer is None:
        note(f"the library's table had --footer {flags['footer']}, but all of {path} is read")
    for doubt in doubts:
        warnings.warn(doubt.message, stacklevel=1)
    precedents.update(found)
    return cast(dict[str, Any], table)
