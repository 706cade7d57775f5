"""The command line that the suites and the studies share."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any


def parser(description: str | None, *, data: bool = False) -> argparse.ArgumentParser:
    """A command line that has `--quick`, and with `data` also `--data FOLDER`."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument(
        "--quick", action="store_true", help="a smoke test of every part on tiny inputs"
    )
    if data:
        result.add_argument(
            "--data",
            type=_folder,
            metavar="FOLDER",
            help="a folder of public tables; without it, tables are generated",
        )
    return result


def parse(command: argparse.ArgumentParser, **quick_defaults: Any) -> argparse.Namespace:
    """A study's arguments, among them `shrink`, the number by which it divides its sizes.

    `--quick` changes only defaults, so an option that is given still holds.
    """
    command.set_defaults(shrink=1)
    if command.parse_args().quick:
        command.set_defaults(**{"shrink": 50, **quick_defaults})
    return command.parse_args()


def run_parts(description: str | None, parts: Mapping[str, Callable[..., None]]) -> None:
    """The whole of a study whose parts each take its arguments. `--only` chooses one."""
    command = parser(description, data=True)
    command.add_argument("--only", choices=parts)
    arguments = parse(command)
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder")
    return Path(text).resolve()
