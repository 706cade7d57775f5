"""`dacl plot`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dacl.cli import options
from dacl.cli.model import arguments_of, new_library
from dacl.cli.options import Asking, Design, Reading
from dacl.cli.output import note, progress
from dacl.cli.questions import is_query, options_of, query_of
from dacl.cli.sources import check_output, library_of, replacing, table_for
from dacl.cli.values import Interpreter
from dacl.extras import require
from dacl.tables.spelling import column_named

FORMATS = (".png", ".svg", ".pdf")
CHECKPOINTS = 100


def plot(
    source: options.Source,
    asking: Asking,
    reading: Reading,
    design: Design,
    output: Annotated[Path, Option("--output", "-o", help="A .png, .svg or .pdf file.")],
    pairs: options.Pairs = None,
    k: Annotated[int, Option("-k", min=1, help="How many matches to draw.")] = 5,
    by: Annotated[
        str | None, Option(metavar="NAME", help="The column that colours or labels the cases.")
    ] = None,
    stream: Annotated[
        bool, Option("--stream", help="Draw how a DACL learns a table's rows, in order.")
    ] = False,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Draw a map of the cases, or with NAME=VALUE why its matches match."""
    if output.suffix.lower() not in FORMATS:
        raise ValueError(f"{output}: end the name in {', '.join(FORMATS)}")
    if stream and (is_query(pairs, asking) or by):
        raise ValueError("--stream takes neither a query nor --by")
    if asking.given() and not is_query(pairs, asking):
        raise ValueError(f"--{next(iter(asking.given()))} needs a query: NAME=VALUE or --like ID")
    check_output(output, force, source)
    require("matplotlib", "plot").use("agg")  # This backend works without a screen.
    from dacl import plot as pictures

    axes: Any
    if stream:
        axes = pictures.stream(replay(source, reading, design))[0]
    else:
        library = library_of(source, reading, design)
        typed, column = Interpreter(library, reading), by and column_named(by, library.columns)
        if is_query(pairs, asking):
            found = library.retrieve(query_of(typed, pairs, asking), k, **options_of(typed, asking))
            axes = pictures.matches(found, name=column)
        else:
            with progress("Drawing"):
                axes = pictures.case_map(library, colour=column, seed=seed)
    with replacing(output) as draft:
        axes.figure.savefig(draft, dpi=150)
    require("matplotlib.pyplot", "plot").close(axes.figure)
    note(f"wrote {output}")


def replay(source: Path, reading: Reading, design: Design) -> Any:
    arguments = arguments_of(design, reading)
    table = table_for(source, reading, arguments, {})
    if arguments.setdefault("kind", "dacl") != "dacl":
        raise ValueError("--stream needs --kind dacl")
    library: Any = new_library({name: column[:0] for name, column in table.items()}, arguments)
    every = max(map(len, table.values())) // CHECKPOINTS + 1
    with progress("Learning"):
        return library.test_then_train(table, every=every)
