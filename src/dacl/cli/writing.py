"""Tables as files, from which `dacl build` makes the same cases again."""

import io
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

from dacl.cli.cells import as_json, simple, sorts_of, spelled
from dacl.cli.delimited import write_delimited
from dacl.cli.output import note, progress
from dacl.cli.parquet import write_parquet
from dacl.cli.sources import check_output, replacing
from dacl.cli.workbook import write_workbook
from dacl.reading.columns import listed
from dacl.reading.values import are_iso_times
from dacl.results.lines import count

Columns: TypeAlias = dict[str, list[Any]]


def json_lines(columns: Columns) -> Iterator[str]:
    for name, values in columns.items():
        if sorts_of(values) == {"text"} and are_iso_times(values):
            note(f"column {name!r} is text that reads back as times, unless it is in --text")
    keys = [f"{json.dumps(name)}: " for name in columns]
    for row in zip(*columns.values(), strict=True):
        yield "{" + ", ".join(map(str.__add__, keys, map(as_json, row))) + "}"


def write_json_lines(columns: Columns, file: IO[str]) -> None:
    file.writelines(f"{line}\n" for line in json_lines(columns))


def write_json(columns: Columns, file: IO[str]) -> None:
    file.write("[" + ",\n".join(json_lines(columns)) + "]\n")


TEXT_WRITERS: dict[str, Callable[[Columns, IO[str]], None]] = {
    ".csv": write_delimited,
    ".tsv": lambda columns, file: write_delimited(columns, file, "\t"),
    ".jsonl": write_json_lines,
    ".json": write_json,
}
FILE_WRITERS = {".parquet": write_parquet, ".xlsx": write_workbook}


def check_format(path: Path) -> str:
    """The suffix that gives a file's format."""
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in TEXT_WRITERS and not (suffix in FILE_WRITERS and name.endswith(suffix)):
        raise ValueError(f"{path}: end the name in {', '.join([*TEXT_WRITERS, *FILE_WRITERS])}")
    return suffix


def check_destination(path: Path | None, force: bool, *sources: Path | None) -> None:
    """Refuse, before the work, a file to which no table may be written."""
    if path is not None:
        check_format(path)
        for source in filter(None, sources):
            check_output(path, force, source)


def simple_columns(table: Mapping[Any, Any], may_mix: bool) -> Columns:
    """Each column under a name of text. Only JSON may mix sorts of values in one."""
    columns: Columns = {}
    for name, column in table.items():
        if str(name) in columns:
            raise ValueError(f"two columns would both be named {str(name)!r}")
        values = list(map(simple, listed(column)))
        if len(sorts := sorts_of(values)) > 1 or "object" in sorts:
            note(f"column {name!r} mixes types or holds objects, so it does not read back the same")
            if not may_mix:
                values = [None if value is None else spelled(value) for value in values]
        columns[str(name)] = values
    return columns


def write_table(table: Mapping[Any, Any], path: Path | None, in_json: bool) -> None:
    """To a file in the format that its name gives, or else to standard output."""
    import gzip

    suffix = check_format(path) if path else ".json" if in_json else ".csv"
    columns = simple_columns(table, may_mix=suffix in (".json", ".jsonl"))
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")  # A table must not depend on the locale.
        TEXT_WRITERS[suffix](columns, sys.stdout)
        return
    with replacing(path) as draft, progress(f"Writing {path.name}"):
        if suffix in FILE_WRITERS:
            FILE_WRITERS[suffix](columns, draft)
        else:
            start: Any = gzip.open if path.suffix.lower() == ".gz" else open
            with start(draft, "wt", encoding="utf-8", newline="") as file:
                TEXT_WRITERS[suffix](columns, file)
    note(f"wrote {count(max(map(len, columns.values()), default=0), 'row')} to {path}")
