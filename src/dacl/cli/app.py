"""The commands, and the one place where an error becomes a line and a status."""

import typer

from dacl.cli.demo import demo

app = typer.Typer(add_completion=False, help="Case-based reasoning in microseconds.")
app.callback()(lambda: None)
app.command()(demo)


def run(arguments: list[str]) -> int:
    app(arguments, prog_name="dacl")
    return 0
