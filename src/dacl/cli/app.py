"""The commands, and the one place where an error becomes a line and a status."""

import io
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

import dacl
from dacl.cli.errors import reworded
from dacl.cli.options import with_groups
from dacl.cli.output import note

# Each command is the function of that name in this module.
COMMANDS = {
    "demo": "demo",
    "build": "building",
    "info": "building",
    "query": "asking",
    "predict": "asking",
    "learn": "learning",
    "alter": "altering",
    "tune": "improving",
    "evaluate": "improving",
    "prune": "improving",
    "impute": "cleaning",
    "outliers": "cleaning",
    "export": "exporting",
    "plot": "plotting",
    "serve": "serving",
}
FAILED, MISUSED, INTERRUPTED = 1, 2, 130


def show_version(asked: bool) -> None:
    if asked:
        print(f"dacl {dacl.__version__}")
        raise typer.Exit


def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, help="Show the version.")
    ] = False,
) -> None:
    """Case-based reasoning in microseconds. Start with: dacl demo"""


def app_for(first_word: str) -> typer.Typer:
    # Setting up every command would take longer than most of them run.
    names = [first_word] if first_word in COMMANDS else list(COMMANDS)
    app = typer.Typer(
        add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(overview)
    for name in names:
        app.command()(with_groups(getattr(import_module(f"dacl.cli.{COMMANDS[name]}"), name)))
    return app


def run(arguments: list[str]) -> int:
    """Run one command, and give its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        if isinstance(sys.stdout.buffer, io.RawIOBase):
            # Unbuffered text drops what a short write leaves over, as on a disk that fills up.
            sys.stdout = open(sys.stdout.fileno(), "w", 1, sys.stdout.encoding, closefd=False)  # noqa: SIM115
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(reworded(message))
            arguments = arguments or ["--help"]
            status = app_for(arguments[0])(arguments, prog_name="dacl", standalone_mode=False)
        sys.stdout.flush()
        return int(status or 0)
    except BrokenPipeError:
        pass  # The reader has left, as `head` does.
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except MemoryError:
        note("out of memory")
    except (ValueError, TypeError, KeyError, OverflowError, OSError, ModuleNotFoundError) as error:
        note(reworded(error))
    except Exception as error:
        # typer does not export the class of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        path = getattr(getattr(error, "ctx", None), "command_path", "dacl")
        note(f"{error.format_message()} (see {path} --help)")
        return MISUSED
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again on its way out, and then end with a traceback and status 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return FAILED
