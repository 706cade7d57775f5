"""`dacl learn`."""

import sys
from contextlib import nullcontext
from json import JSONDecodeError, loads
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dacl
from dacl.cli.model import arguments_of, new_library
from dacl.cli.options import Design, Json, Reading
from dacl.cli.output import note, progress, say, show_json
from dacl.cli.sources import opened, table_for
from dacl.cli.tables import remember, remember_flags
from dacl.cli.values import Interpreter
from dacl.reading.rules import Precedents
from dacl.results.lines import count
from dacl.tables.spelling import column_named


def learn(
    library: Annotated[Path, Argument(help="The saved library to add to.")],
    reading: Reading,
    design: Design,
    table: Annotated[
        Path | None, Argument(help="The new cases. Without it, JSON Lines on standard input.")
    ] = None,
    create: Annotated[
        bool, Option("--create", help="Start an empty library if there is none.")
    ] = False,
    upsert: Annotated[
        bool, Option("--upsert", help="Let a row whose id is stored change that case.")
    ] = False,
    sync: Annotated[bool, Option("--sync", help="Also survive a loss of power.")] = False,
    json: Json = False,
) -> None:
    """Add cases to a saved library: a table all at once, or a stream line by line."""
    path = None if str(table) == "-" else table
    rows = None
    if not library.exists():
        if not create:
            raise ValueError(f"there is no library {library}: use dacl build, or pass --create")
        arguments = arguments_of(design, reading)
        empty = new_library({}, arguments)
        remember_flags(empty, path, reading)
        if path is not None:
            precedents: Precedents = {}
            rows = table_for(path, reading, arguments, precedents)
            remember(empty, precedents=precedents)
            # An empty library takes any name, so a misspelt one in a flag must be caught here.
            for name in empty.columns:
                column_named(name, rows)
        dacl.open(library, create=lambda: empty).close()
    with opened(library, Design() if create else design, sync) as cases:
        typed = Interpreter(cases, reading, learning=True)
        if path is None:
            with progress("Learning") if not json and not sys.stdin.isatty() else nullcontext():
                learned = learn_lines(typed, json, upsert)
        else:
            rows = typed.table(rows or typed.read(path))
            try:
                with progress("Learning"):
                    ids = cases.upsert(rows) if upsert else cases.retain_many(rows)
            except ValueError as error:
                raise ValueError(f"{table}: {error} (no case was learned)") from None
            typed.keep_precedents()
            learned = len(ids)
            if json:
                show_json({"learned": learned, "cases": len(cases), "ids": ids})
    if learned and cases.target is not None and not cases.task:
        note(f"no case has a value for the target {cases.target!r}")
    if not json:
        say(f"Learned {count(learned, 'case')}; {library} has {len(cases):,}.")


def learn_lines(typed: Interpreter, acknowledge: bool, upsert: bool) -> int:
    """Each case is in the file before it is acknowledged, and before the next line is read."""
    if sys.stdin.isatty():
        note("type one JSON object a line, and end with Ctrl-D")
    learned = 0
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            if (record := record_on(line)) is None:
                continue
            case = typed.case(record)
            case_id = typed.library.upsert([case])[0] if upsert else typed.library.retain(case)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            problem = str(error).removeprefix("row 0, ")  # The line says which it is.
            raise ValueError(
                f"line {number}: {problem} (stopped after learning {count(learned, 'case')})"
            ) from None
        typed.keep_precedents()
        learned += 1
        if acknowledge:
            show_json({"line": number, "id": case_id})
            sys.stdout.flush()
    return learned


def record_on(line: bytes) -> dict[str, Any] | None:
    try:
        text = line.decode("utf-8-sig").strip()
        record = loads(text or "{}")
    except UnicodeError:
        raise ValueError("this is not UTF-8 text") from None
    except JSONDecodeError as error:
        hint = error.msg if text.startswith("{") else "give a table as a file"
        raise ValueError(f"{text[:60]!r} is not a JSON object: {hint}") from None
    if not isinstance(record, dict):
        raise ValueError(f"{text[:60]!r} is not a JSON object")
    return record or None
