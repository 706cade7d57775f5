"""`dacl query` and `dacl predict`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import dacl
from dacl.cli import options
from dacl.cli.matches import match_records, show_matches
from dacl.cli.options import Asking, Design, Reading
from dacl.cli.output import note, progress, show_json
from dacl.cli.predictions import adjustment_columns, show_prediction
from dacl.cli.questions import options_of, queries_in, query_of
from dacl.cli.sources import library_of
from dacl.cli.values import Interpreter
from dacl.cli.writing import check_destination, write_table
from dacl.results.display import unused_name
from dacl.results.intervals import checked_coverage
from dacl.results.lines import count
from dacl.tables import is_missing


def query(
    source: options.Source,
    asking: Asking,
    reading: Reading,
    design: Design,
    pairs: options.Pairs = None,
    k: Annotated[
        int | None, Option("-k", min=1, help="How many cases to show.", show_default="5")
    ] = None,
    radius: Annotated[float | None, Option(min=0, help="All cases within this distance.")] = None,
    explain: options.Explain = False,
    json: options.Json = False,
) -> None:
    """Find the most similar cases: dacl query cars.csv year=2012 fuel=diesel"""
    library = library_of(source, reading, design)
    typed = Interpreter(library, reading)
    wanted = query_of(typed, pairs, asking)
    matches = library.retrieve(wanted, k, radius=radius, **options_of(typed, asking))
    if json:
        show_json(match_records(matches, explain))
    else:
        show_matches(matches, explain)


def predict(
    source: options.Source,
    asking: Asking,
    reading: Reading,
    design: Design,
    pairs: options.Pairs = None,
    cases: Annotated[
        Path | None, Option("--from", help="Predict each row of this table; - is standard input.")
    ] = None,
    k: options.Neighbours = None,
    coverage: Annotated[
        float | None,
        Option(help="The share that an interval should hold.", show_default="0.9 for one case"),
    ] = None,
    explain: options.Explain = False,
    output: options.Output = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Predict the target for one case, or for each row of a table."""
    if cases is None and pairs and "=" not in pairs[0] and Path(pairs[0]).is_file():
        cases = Path(pairs.pop(0))
    if cases is not None and (pairs or asking.like is not None):
        raise ValueError("NAME=VALUE and --like are for one case, not for a table of them")
    if coverage is not None:
        checked_coverage(coverage)
    if output is not None and cases is None:
        raise ValueError("--output is for the predictions of a table: name it with --from")
    check_destination(output, force, source, cases)
    library = library_of(source, reading, design)
    need_target(library)
    if coverage is not None and library.task == "classification":
        raise ValueError(f"--coverage: {library.target!r} holds classes, which have no interval")
    typed = Interpreter(library, reading)
    settings = options_of(typed, asking)
    if cases is None:
        prediction = library.reuse(query_of(typed, pairs, asking), k, **settings)
        show_prediction(prediction, library.target, coverage or 0.9, explain, json)
        return
    table, queries = queries_in(typed, cases)
    with progress("Predicting"):
        predictions = library.predict_many(queries, k, workers=-1, **settings)
        added: dict[Any, Any] = {"prediction": predictions}
        if coverage is not None:
            ends = library.predict_interval_many(queries, coverage, k, workers=-1, **settings)
            if np.isinf(ends).any():
                note("there are too few cases to tell that interval, so it is blank")
            added["low"], added["high"] = np.where(np.isinf(ends), np.nan, ends)
        if explain:
            added |= adjustment_columns(library, queries, predictions, k, settings)
    if unmatched := sum(map(is_missing, predictions.tolist())):
        note(f"no case matches {count(unmatched, 'row')}, so the prediction is blank there")
    write_table(table | {unused_name(name, table): added[name] for name in added}, output, json)


def need_target(library: dacl.CaseLibrary) -> None:
    if library.target is None:
        raise ValueError("there is no target: build from a table with --target NAME")
