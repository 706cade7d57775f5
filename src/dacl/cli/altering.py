"""`dacl alter`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dacl
from dacl.cli.building import show_library
from dacl.cli.model import read_model, split_names
from dacl.cli.options import Design, Json, Names
from dacl.cli.output import progress
from dacl.cli.sources import opened
from dacl.options import Metric
from dacl.tables.spelling import alike, column_named


def alter(
    library: Annotated[Path, Argument(help="The saved library to change.")],
    model: Annotated[
        Path | None, Option(help="New measures, in TOML. A name that is no column is added.")
    ] = None,
    ignore: Annotated[Names, Option(metavar="NAME", help="A column to stop comparing.")] = None,
    compare: Annotated[Names, Option(metavar="NAME", help="A column to compare again.")] = None,
    drop: Annotated[Names, Option(metavar="NAME", help="A column to remove for good.")] = None,
    metric: Annotated[Metric | None, Option(help="How local distances add up.")] = None,
    json: Json = False,
) -> None:
    """Change the columns of a saved library, or how they are compared."""
    if not (model or ignore or compare or drop or metric):
        raise ValueError("say what to change: --model, --ignore, --compare, --drop or --metric")
    measures = {} if model is None else measures_in(model)
    with opened(library, Design()) as cases:
        known = cases.columns

        def named(names: Names) -> list[Any]:
            return [column_named(name, known) for name in split_names(names or [], known)]

        measures = {alike(name, known): measure for name, measure in measures.items()}
        attributes = {name: measure for name, measure in measures.items() if name in known}
        with progress("Indexing"):
            cases.alter(
                attributes=dict.fromkeys(named(compare)) | attributes,
                add={name: measure for name, measure in measures.items() if name not in known},
                ignore=named(ignore),
                drop=named(drop),
                metric=metric,
            )
    show_library(cases, library, json)


def measures_in(path: Path) -> dict[str, dacl.Attribute]:
    """The rest of a model is for a new library, and must not be passed over in silence."""
    model = read_model(path)
    measures: dict[str, Any] = model.pop("attributes")
    if model.pop("joins") or model:
        raise ValueError(f"{path}: alter takes only [attributes], and joins no columns")
    for name, measure in measures.items():
        if not isinstance(measure, dacl.Attribute):
            raise ValueError(f"{path}: give {name!r} a kind as well as a weight")
    return measures
