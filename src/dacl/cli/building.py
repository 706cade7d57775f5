"""`dacl build` and `dacl info`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import dacl
from dacl.cli.errors import reworded
from dacl.cli.options import Design, Force, Json, Output, Reading, Source
from dacl.cli.output import progress, say, show_json, show_table
from dacl.cli.rules import entries_of
from dacl.cli.sources import built, check_output, library_of


def build(
    table: Annotated[Path, Argument(help="A CSV, TSV, JSON, Parquet or xlsx file.")],
    reading: Reading,
    design: Design,
    output: Output = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Make a library from a table, and save it, by default as ./TABLE.dacl."""
    if output is None and str(table) == "-":
        raise ValueError("name the library with --output")
    output = output or Path(Path(table.name.removesuffix(".gz")).stem + ".dacl")
    # If a library was given in place of a table, reading it gives the more helpful error.
    if output.name != table.name or table.suffix != ".dacl":
        check_output(output, force, table)
    library = built(table, reading, design)
    with progress(f"Saving {output.name}"):
        library.save(output)
    show_library(library, output, json)


def info(source: Source, reading: Reading, design: Design, json: Json = False) -> None:
    """Show a library's columns, and the kind that each was taken for."""
    show_library(library_of(source, reading, design), source, json)


def show_library(library: dacl.CaseLibrary, path: Path, json: bool) -> None:
    description = library.describe()
    hints = list(map(reworded, description.hints))
    if json:
        show_json(description.as_dict() | entries_of(library) | {"hints": hints})
        return
    say(f"{path}: {description.heading}", "bold")
    say()
    show_table(description.to_columns(), shorten=False)
    for hint in hints:
        say(hint, "yellow")
