"""`dacl query` and `dacl predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import dacl
from dacl.cli import options
from dacl.cli.matches import match_records, show_matches
from dacl.cli.options import Asking, Design, Reading
from dacl.cli.output import count, note, progress, say, show_json, show_table
from dacl.cli.questions import options_of, query_of
from dacl.cli.sources import check_output, library_of
from dacl.cli.values import Interpreter
from dacl.cli.writing import check_format, write_table
from dacl.results.display import cell_text, unused_name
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
    explain: options.Explain = False,
    output: options.Output = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Predict the target for one case, or for each row of a table."""
    if cases is None and pairs and "=" not in pairs[0] and Path(pairs[0]).is_file():
        cases = Path(pairs.pop(0))
    if cases is not None and (pairs or explain or asking.like is not None):
        raise ValueError(
            "NAME=VALUE, --like and --explain are for one case, not for a table of them"
        )
    if output is not None:
        if cases is None:
            raise ValueError("--output is for the predictions of a table: name it with --from")
        check_format(output)
        for path in (source, cases):
            check_output(output, force, path)
    library = library_of(source, reading, design)
    need_target(library)
    typed = Interpreter(library, reading)
    settings = options_of(typed, asking)
    if cases is None:
        prediction = library.reuse(query_of(typed, pairs, asking), k, **settings)
        show_prediction(prediction, library.target, explain, json)
        return
    table = typed.read(cases)
    queries = typed.table(table)
    for name in [name for name in queries if name not in typed.columns]:
        typed.tell(f"the library has no column {name!r}, so it is not compared")
        del queries[name]
    if not queries:
        raise ValueError(f"{cases} has none of the library's columns")
    with progress("Predicting"):
        predictions = library.predict_many(queries, k, workers=-1, **settings)
    if unmatched := sum(map(is_missing, predictions.tolist())):
        note(f"no case matches {count(unmatched, 'row')}, so the prediction is blank there")
    write_table(table | {unused_name("prediction", table): predictions}, output, json)


def need_target(library: dacl.CaseLibrary) -> None:
    if library.target is None:
        raise ValueError("there is no target: build from a table with --target NAME")


def show_prediction(prediction: dacl.Prediction, target: Any, explain: bool, json: bool) -> None:
    value, shares, matches = prediction
    if json:
        evidence = match_records(matches, explain)
        show_json({"prediction": value, "probabilities": shares, "matches": evidence})
        return
    shown = value if isinstance(value, str) else cell_text(value)
    say(f"{target}: {shown} (from {count(len(matches), 'case')})", "bold")
    voted = sorted(filter(shares.__getitem__, shares), key=lambda name: -shares[name])
    if voted:
        say()
        show_table({"class": voted, "share": [f"{shares[name]:.1%}" for name in voted]})
    if explain:
        say()
        show_matches(matches, explain)
