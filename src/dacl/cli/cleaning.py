"""`dacl impute` and `dacl outliers`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from dacl.cli.exporting import columns_of
from dacl.cli.options import Design, Force, Json, Output, Reading, Source
from dacl.cli.output import note, progress
from dacl.cli.questions import queries_in
from dacl.cli.sources import library_of
from dacl.cli.values import Interpreter
from dacl.cli.writing import check_destination, write_table
from dacl.reading.columns import listed
from dacl.results.display import unused_name
from dacl.results.lines import count
from dacl.tables import is_missing
from dacl.tables.spelling import alike

Rows = Annotated[
    Path | None,
    Argument(help="The rows to work on, or - for standard input. By default the cases."),
]


def impute(
    source: Source,
    reading: Reading,
    design: Design,
    table: Rows = None,
    output: Output = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a table with its blanks filled from similar cases."""
    check_destination(output, force, source, table)
    typed = Interpreter(library_of(source, reading, design), reading)
    rows, known = (columns_of(typed.library),) * 2 if table is None else queries_in(typed, table)
    with progress("Filling"):
        filled = typed.library.impute(known, workers=-1)
    for name, parts in typed.joins.items():
        if name in filled:
            for side, part in enumerate(parts):
                filled[part] = [None if is_missing(at) else at[side] for at in filled[name]]
    result, changed = dict(rows), 0
    for name, column in rows.items():
        if (own := alike(name, filled)) not in filled:
            continue
        pairs = list(zip(listed(column), listed(filled[own]), strict=True))
        changed += sum(is_missing(old) and not is_missing(new) for old, new in pairs)
        # Known cells keep their spelling, but seconds cannot share a column with durations.
        is_duration = own in typed.columns and typed.columns[own].holds == "duration"
        result[name] = [new if is_duration or is_missing(old) else old for old, new in pairs]
    write_table(result, output, json)
    note(f"filled {count(changed, 'cell')}")


def outliers(
    source: Source,
    reading: Reading,
    design: Design,
    table: Rows = None,
    above: Annotated[
        float, Option(min=0, max=1, help="Only rows that score at least this, such as 0.99.")
    ] = 0,
    output: Output = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Score each row from 0 to 1, by the share of the cases that are less isolated."""
    check_destination(output, force, source, table)
    library = library_of(source, reading, design)
    if table is None:
        rows, known = columns_of(library, ids=True), library.to_columns()
    else:
        rows, known = queries_in(Interpreter(library, reading), table)
    with progress("Scoring"):
        scores = library.outlier_scores(known, workers=-1)
    scored: dict[Any, Any] = rows | {unused_name("outlier_score", rows): scores}
    kept = np.flatnonzero(scores >= above).tolist()
    columns = {name: listed(column) for name, column in scored.items()}
    write_table(
        {name: [cells[row] for row in kept] for name, cells in columns.items()}, output, json
    )
