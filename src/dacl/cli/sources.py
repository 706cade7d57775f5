"""The files that commands read and write: libraries and tables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dacl
from dacl.cli.model import arguments_of, kinds_in, new_library
from dacl.cli.options import Design, Reading
from dacl.cli.output import progress
from dacl.cli.places import joined_table
from dacl.cli.tables import kind_for, read, remember, remember_flags
from dacl.reading.rules import Precedents
from dacl.storage import FileInUse
from dacl.storage.layout import SIGNATURES
from dacl.tables.spelling import alike, loose


def is_library(path: Path) -> bool:
    """A damaged library goes by its name, so that the error is about the damage."""
    if str(path) == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
        return False  # A pipe can be read only once, so its first bytes cannot be checked.
    with path.open("rb") as file:
        return file.read(16).startswith(SIGNATURES) or path.suffix == ".dacl"


def check_library(path: Path) -> None:
    if not is_library(path):
        raise ValueError(f"{path} is not a library: make one with dacl build {path}")


def check_table(path: Path) -> None:
    if is_library(path):
        raise ValueError(f"{path} is a library, and a table is needed: dacl export writes one")


def table_for(
    path: Path, reading: Reading, arguments: dict[str, Any], precedents: Precedents
) -> dict[str, Any]:
    """Read the table of a new library.

    Args:
        path: The file, or - for standard input.
        reading: The flags to read it with.
        arguments: The library's arguments, which may ask for the kinds of some columns.
        precedents: This is filled with how each column is spelled.
    """
    check_table(path)
    kinds = kinds_in(arguments)
    table = read(path, reading, lambda name: kinds.get(alike(name, kinds)), precedents)
    for name, column in table.items():
        if kind_for(name, reading) == "tags":
            # A library would ask whether lists of numbers are vectors, and sets leave no doubt.
            table[name] = [None if tags is None else set(tags) for tags in column]
    return joined_table(table, arguments.get("joins", {}))


def built(path: Path, reading: Reading, design: Design) -> dacl.CaseLibrary:
    arguments = arguments_of(design, reading)
    precedents: Precedents = {}
    table = table_for(path, reading, arguments, precedents)
    with progress("Indexing"):
        library = new_library(table, arguments)
    remember_flags(library, path, reading)
    remember(library, precedents=precedents)
    return library


def library_of(path: Path, reading: Reading, design: Design) -> dacl.CaseLibrary:
    """A saved library or one made from a table, in memory."""
    if not is_library(path):
        return built(path, reading, design)
    with progress(f"Loading {path.name}"):
        return _checked(dacl.load(path), path, design)


@contextmanager
def opened(path: Path, design: Design, sync: bool = False) -> Iterator[dacl.CaseLibrary]:
    """A saved library that writes each change through."""
    check_library(path)
    try:
        library = dacl.open(path, sync=sync)
    except FileInUse:
        if os.name == "nt":
            raise
        library = dacl.open(path, sync=sync, shared=True)  # as beside `dacl serve --write`
    with library:
        yield _checked(library, path, design)


def _checked(library: Any, path: Path, design: Design) -> dacl.CaseLibrary:
    if not isinstance(library, dacl.CaseLibrary):
        raise ValueError(f"{path} holds a {type(library).__name__}: use it from Python")
    for name, value in design.given().items():
        if name != "target" or loose(value) != loose(library.target):
            flag = name.replace("_", "-")
            raise ValueError(f"{path} is already built: --{flag} needs a table to build from")
    return library


def check_output(output: Path, force: bool, source: Path) -> None:
    """Refuse before the work rather than after it."""
    if not output.parent.is_dir():
        raise ValueError(f"there is no folder {output.parent}")
    if output.exists() and not output.is_file():
        raise ValueError(f"{output} is not a file: give a file's name")
    if output.exists() and source.exists() and output.samefile(source):
        raise ValueError(f"{output} is the file being read: write to another")
    if os.path.lexists(output) and not force:
        raise ValueError(f"{output} exists: pass --force to overwrite it")


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """A path to write, which takes the place of `output` once it is whole."""
    from shutil import copymode
    from tempfile import TemporaryDirectory

    output = output.resolve()
    with TemporaryDirectory(prefix=".dacl-", dir=output.parent) as folder:
        draft = Path(folder, output.name)
        yield draft
        if output.exists():
            copymode(output, draft)
        draft.replace(output)
