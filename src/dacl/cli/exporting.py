"""`dacl export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dacl.cli.options import Design, Force, Json, Output, Reading, Source
from dacl.cli.sources import check_output, library_of
from dacl.cli.writing import check_format, write_table
from dacl.results.display import unused_name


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
    if output := output or file:
        check_format(output)
        check_output(output, force, source)
    library = library_of(source, reading, design)
    case_ids = library.ids
    columns = {name: cells.tolist() for name, cells in library.to_columns().items()}
    own = {unused_name("id", columns): case_ids} if ids and library.options["id"] is None else {}
    write_table(own | columns, output, json)
