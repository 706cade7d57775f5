"""`dacl build` and `dacl info`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from typer import Argument

import dacl
from dacl.cli.model import entry_of
from dacl.cli.options import Design, Force, Json, Output, Reading, Source
from dacl.cli.output import brief, count, progress, say, show_json, show_table
from dacl.cli.sources import built, check_output, library_of
from dacl.results.display import cell_text

FEW_CLASSES = 10
SHOWN_CATEGORIES = 3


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


def describe(library: dacl.CaseLibrary, name: Any, attribute: Any) -> dict[str, Any]:
    column, cells = library.schema[name], library.to_columns(columns=[name])[name]
    present = np.flatnonzero(cells.present())
    facts: dict[str, Any] = {
        "name": name,
        "role": column.role,
        "kind": type(attribute).__name__.lower() if attribute else None,
        "holds": column.holds,
        "weight": float(attribute.weight) if attribute else None,
        "missing": len(library) - len(present),
    }
    if attribute:
        facts["parameters"] = {key: v for key, v in entry_of(attribute).items() if key != "kind"}
    numbers = cells.values[present]

    def values_at(positions: NDArray[np.intp] | list[int]) -> list[Any]:
        return cells[present[positions]].tolist()

    first: Any = values_at([0])[0] if len(present) else None
    if column.holds == "place" and first is not None:
        places = np.array(cells[present].tolist(), float)
        return facts | {"range": [places.min(0), places.max(0)]}
    is_carried = isinstance(first, np.ndarray) and column.role == "ignored"
    if is_carried or (column.holds == "vector" and first is not None):
        return facts | {"dimensions": np.size(first)}
    if column.holds in ("category", "tags", "text", "words"):
        _, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
        commonest = firsts[np.lexsort((firsts, -counts))[:SHOWN_CATEGORIES]]
        return facts | {"distinct": len(firsts), "commonest": values_at(commonest)}
    if np.isnan(numbers).all():
        return facts
    return facts | {"range": values_at([int(np.nanargmin(numbers)), int(np.nanargmax(numbers))])}


def kind_text(facts: dict[str, Any], task: str | None) -> str:
    if facts["role"] == "target":
        return f"target ({task or 'empty'})"
    if facts["role"] != "attribute" or facts["kind"] is None:
        return str(facts["role"]).replace("attribute", "empty")
    is_time = facts["holds"] in ("date", "zoned date", "time of day", "duration")
    return f"{facts['kind']} ({facts['holds']})" if is_time else str(facts["kind"])


def values_text(facts: dict[str, Any]) -> str:
    if "dimensions" in facts:
        return count(facts["dimensions"], "number")
    if "distinct" not in facts:
        return " to ".join(map(brief, facts.get("range", ())))
    some = ", ".join(map(brief, facts["commonest"]))
    if facts["distinct"] > SHOWN_CATEGORIES:
        some += ", ..."
    return cell_text(f"{facts['distinct']:,}: {some}")


def show_library(library: dacl.CaseLibrary, path: Path, json: bool) -> None:
    attributes = library.attributes
    columns = [describe(library, name, attributes.get(name)) for name in library.columns]
    sizes, kind = getattr(library, "sizes", None), type(library).__name__
    if json:
        settings = {name: getattr(library, name) for name in ("target", "task", "metric", "k")}
        parts = {} if sizes is None else {"sub_libraries": sizes}
        show_json({"library": kind, "cases": len(library), **settings, "columns": columns, **parts})
        return
    parted = "" if sizes is None else f" under {count(len(sizes), 'meta-case')}"
    say(f"{path}: {kind} of {count(len(library), 'case')}{parted}, k={library.k}", "bold")
    say()
    show_table(
        {
            "column": [str(facts["name"]) for facts in columns],
            "kind": [kind_text(facts, library.task) for facts in columns],
            "weight": [facts["weight"] for facts in columns],
            "missing": [facts["missing"] or None for facts in columns],
            "values": list(map(values_text, columns)),
        },
        shorten=False,
    )
    for hint in filter(None, (hint_for(facts, library) for facts in columns)):
        say(hint, "yellow")


def hint_for(facts: dict[str, Any], library: dacl.CaseLibrary) -> str | None:
    """Advice on a column that may have been inferred wrongly, which only the user can tell."""
    name, (low, high) = facts["name"], facts.get("range", (None, None))
    whole = type(low) is type(high) is int
    if facts["role"] == "target" and whole and high - low < FEW_CLASSES:
        if library.options["task"] is None:
            return f"{name!r} is averaged. If its numbers are classes, pass --task classification."
    elif facts["kind"] == "nominal" and facts["distinct"] > max(20, 0.9 * len(library)):
        return f"{name!r} differs in nearly every case. If it is a label, pass it to --ignore."
    return None
