"""The query and its options, from the flags of the commands that ask a library."""

from pathlib import Path
from typing import Any

import dacl
from dacl.checks import choice
from dacl.cli.filters import where_of
from dacl.cli.options import Asking
from dacl.cli.values import Interpreter
from dacl.options import Preference
from dacl.tables.spelling import column_named

SIDES: tuple[Preference, ...] = ("low", "high")


def is_query(pairs: list[str] | None, asking: Asking) -> bool:
    """Whether anything says what to look for.

    Args:
        pairs: Each NAME=VALUE.
        asking: The flags.
    """
    return bool(pairs or asking.prefer) or asking.like is not None


def query_of(typed: Interpreter, pairs: list[str] | None, asking: Asking) -> dict[Any, Any]:
    """Give the values to look for: those of the `--like` case, and over them the typed ones.

    Args:
        typed: Reads names and values for the library.
        pairs: Each NAME=VALUE.
        asking: The flags.
    """
    if not is_query(pairs, asking):
        names = ", ".join(map(str, list(typed.attributes)[:12]))
        raise ValueError(
            f"say what to look for, as NAME=VALUE or --like ID; the names include {names}"
        )
    case = {} if asking.like is None else typed.library[stored_id(typed, asking.like)]
    return {name: case[name] for name in typed.attributes if name in case} | typed.query(pairs)


def queries_in(typed: Interpreter, path: Path) -> tuple[dict[str, Any], dict[Any, Any]]:
    """Give a table as it was read, and those of its columns that the library has, as it has them.

    Args:
        typed: Reads names and values for the library.
        path: The file, or - for standard input.
    """
    table = typed.read(path)
    queries = typed.table(table)
    for name in [name for name in queries if name not in typed.columns]:
        typed.tell(f"the library has no column {name!r}, so it is not compared")
        del queries[name]
    if not queries:
        raise ValueError(f"{path} has none of the library's columns")
    return table, queries


def options_of(typed: Interpreter, asking: Asking) -> dacl.QueryOptions:
    """Give the keywords for any verb that retrieves or predicts.

    Args:
        typed: Reads names and values for the library.
        asking: The flags.
    """
    excluded = [case_id for text in asking.exclude or () for case_id in known_ids(typed, text)]
    if asking.like is not None:
        excluded.append(stored_id(typed, asking.like))
    return dacl.QueryOptions(
        weights=typed.weights(asking.weight),
        where=where_of(typed, asking.where),
        exclude=excluded or None,
        prefer=preferences(typed, asking.prefer) or None,
        distinct=None if asking.distinct is None else column_named(asking.distinct, typed.columns),
        diversity=asking.diversity,
    )


def preferences(typed: Interpreter, pairs: list[str] | None) -> dict[Any, Preference]:
    sides: dict[Any, Preference] = {}
    if bare := [pair for pair in pairs or () if "=" not in pair]:
        raise ValueError(f"--prefer takes NAME=low or NAME=high, not {bare[0]!r}")
    for name, text in typed.pairs(pairs):
        if name in sides:
            raise ValueError(f"--prefer names {name!r} twice")
        sides[name] = SIDES[choice("preference", text.strip().lower(), SIDES)]
    return sides


def id_of(typed: Interpreter, text: str) -> Any:
    """The id that a text spells, or None if no case has it."""
    key = typed.library.options["id"]
    try:
        case_id = int(text) if key is None else typed.held(key, text)
    except ValueError:
        return None
    return case_id if case_id in typed.library else None


def stored_id(typed: Interpreter, text: str) -> Any:
    if (case_id := id_of(typed, text)) is None:
        raise ValueError(f"--like: {no_case(typed, text)}")
    return case_id


def known_ids(typed: Interpreter, text: str) -> list[Any]:
    """The ids in a list with commas. One that no case has gets a note, since it may have gone."""
    is_own = typed.library.options["id"] is not None
    is_one = is_own and text in typed.categories_of(typed.library.options["id"]).known
    ids = {part: id_of(typed, part) for part in ([text] if is_one else text.split(","))}
    for part, case_id in ids.items():
        if case_id is None:
            typed.tell(f"--exclude: {no_case(typed, part)}")
    return [case_id for case_id in ids.values() if case_id is not None]


def no_case(typed: Interpreter, text: str) -> str:
    is_numbered = typed.library.options["id"] is None and not text.strip().isdigit()
    hint = "; the cases are numbered, unless --id names a column of ids" * is_numbered
    return f"no case has the id {text!r}{hint}"
