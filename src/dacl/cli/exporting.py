"""`dacl export`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import dacl
from dacl.cli.model import READ_AS
from dacl.cli.options import Design, Force, Json, Output, Reading, Source
from dacl.cli.output import note
from dacl.cli.sources import library_of
from dacl.cli.writing import check_destination, write_table
from dacl.results.display import unused_name
from dacl.tables import Cells, is_missing
from dacl.tables.frames import FLOATS


def export(
    source: Source,
    reading: Reading,
    design: Design,
    file: Annotated[Path | None, Argument(help="The same as --output.")] = None,
    ids: Annotated[bool, Option("--ids", help="Start each row with its case's id.")] = False,
    output: Output = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write the cases as .csv, .tsv, .jsonl, .json, .parquet or .xlsx, or print them as CSV."""
    if file and output:
        raise ValueError("name one file to write, not two")
    output = output or file
    check_destination(output, force, source)
    write_table(columns_of(library_of(source, reading, design), ids), output, json)


def columns_of(library: dacl.CaseLibrary, ids: bool = False) -> dict[Any, Any]:
    """The cases as they are written. With `ids` their numbers lead, unless they have own ids."""
    case_ids = library.ids
    columns = {name: values_of(cells) for name, cells in library.to_columns().items()}
    for name, column in library.schema.items():
        if column.holds in ("vector", "place"):
            columns[name] = [None if is_missing(v) else np.asarray(v) for v in columns[name]]
            if any(each is not None and len(each) <= 2 for each in columns[name]):
                flag = f"--as '{name}={READ_AS[column.holds]}'"
                note(f"column {name!r} needs {flag} or a model to be built again")
    own = {unused_name("id", columns): case_ids} if ids and library.options["id"] is None else {}
    return own | columns


def values_of(cells: Cells) -> list[Any]:
    """A library gives a float32 as a float, but filters compare it at its own precision."""
    forms = np.unique(cells.forms[cells.present()]).tolist()
    if forms and all(FLOATS.get(form) is np.float32 for form in forms):
        return [None if is_missing(value) else np.float32(value) for value in cells]
    return cells.tolist()
