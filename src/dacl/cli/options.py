"""The flags that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def _reading(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Reading a table", **more)


def _design(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Making a library", **more)


Names = list[str] | None
Source = Annotated[Path, Argument(help="A saved library, or a table.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Force = Annotated[bool, Option("--force", "-f", help="Overwrite the file if it exists.")]
Output = Annotated[Path | None, Option("--output", "-o", help="The file to write.")]
Neighbours = Annotated[int | None, Option("-k", min=1, help="How many cases to use.")]
Seed = Annotated[int, Option(min=0, help="Seeds the choice of cases.")]
Pairs = Annotated[Names, Argument(metavar="[NAME=VALUE]...", help="What is known of the case.")]
Weights = Annotated[
    Names, Option("--weight", "-w", metavar="NAME=NUMBER", help="A weight, for this run.")
]
Where = Annotated[
    Names,
    Option(
        metavar="FILTER",
        help="Only cases with NAME=A,B, NAME=LOW..HIGH, 'NAME>=A', 'NAME!=A' or a filter in JSON.",
    ),
]
Explain = Annotated[bool, Option("--explain", help="Show why each case matches.")]


@dataclass(frozen=True)
class Flags:
    """A group of flags, which a command takes as one parameter."""

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults, by the name of the field."""
        unset = {field.name: field.default for field in fields(self)}
        return {n: value for n, value in vars(self).items() if value not in (unset[n], [])}


@dataclass(frozen=True)
class Asking(Flags):
    """The options of a query."""

    like: Annotated[
        str | None, Option(metavar="ID", help="Ask with a stored case's values, and leave it out.")
    ] = None
    weight: Weights = None
    where: Where = None
    exclude: Annotated[Names, Option(metavar="ID,ID", help="Cases to leave out.")] = None
    prefer: Annotated[
        Names, Option(metavar="NAME=low|high", help="Less, or more, of this is better.")
    ] = None
    distinct: Annotated[
        str | None, Option(metavar="NAME", help="Only the nearest case for each value of this.")
    ] = None
    diversity: Annotated[
        float | None, Option(min=0, max=1, help="How much it counts that the matches differ.")
    ] = None


@dataclass(frozen=True)
class Testing(Flags):
    """How cases are held out, and where their predictions go."""

    groups: Annotated[
        str | None, Option(metavar="NAME", help="Cases that share this do not predict each other.")
    ] = None
    time: Annotated[
        str | None, Option(metavar="NAME", help="Predict only from cases that are earlier in this.")
    ] = None
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write each held-out case's prediction here.")
    ] = None


@dataclass(frozen=True)
class Reading(Flags):
    """The options of `read_table`."""

    missing: Annotated[Names, _reading("A code for missing: -999, or glucose=0.")] = None
    text: Annotated[Names, _reading("A column to keep as written.", metavar="NAME")] = None
    kinds: Annotated[
        Names,
        _reading(
            "numeric, decimal, nominal, tags, text, vector or location.",
            "--as",
            metavar="NAME=KIND",
        ),
    ] = None
    decimal: Annotated[str | None, _reading("The decimal mark: . or ,")] = None
    dayfirst: Annotated[
        bool | None, _reading("How to read 01/02/2024.", "--dayfirst/--monthfirst")
    ] = None
    first_year: Annotated[int | None, _reading("The earliest that a short year may be.")] = None
    merge_spellings: Annotated[
        bool, _reading("Take Manual and manual for one category.", "--merge-spellings")
    ] = False
    header: Annotated[int | None, _reading("The line of the names, or 0 for none.", min=0)] = None
    skip: Annotated[int | None, _reading("First lines that hold no data.", min=0)] = None
    footer: Annotated[int | None, _reading("Last lines to leave out.", min=0)] = None
    names: Annotated[str | None, _reading("The names of all columns.", metavar="A,B,C")] = None
    comment: Annotated[str | None, _reading("What starts a line to leave out, or ''.")] = None
    separator: Annotated[str | None, _reading("The character between cells, tab or space.")] = None
    quote: Annotated[str | None, _reading("The character around a cell, or ''.")] = None
    escape: Annotated[str | None, _reading("The character that hides a quote.")] = None
    encoding: Annotated[str | None, _reading("Such as cp1250.")] = None
    sheet: Annotated[str | None, _reading("The sheet of a workbook.")] = None
    records: Annotated[str | None, _reading("The key of the table in JSON.", metavar="KEY")] = None
    orient: Annotated[str | None, _reading("What its keys name: columns or rows.")] = None
    afresh: Annotated[bool, _reading("Ignore how the library's table was read.", "--afresh")] = (
        False
    )


@dataclass(frozen=True)
class Design(Flags):
    """The arguments of a new library."""

    target: Annotated[str | None, _design("The column to predict.", "--target", "-t")] = None
    task: Annotated[str | None, _design("classification or regression.")] = None
    ignore: Annotated[Names, _design("A column to carry but not compare.", metavar="NAME")] = None
    id: Annotated[str | None, _design("The column that names each case.", "--id")] = None
    model: Annotated[Path | None, _design("A similarity model, in TOML.")] = None
    metric: Annotated[str | None, _design("manhattan (the default) or euclidean.")] = None
    voting: Annotated[str | None, _design("kernel (the default), distance or uniform.")] = None
    class_weight: Annotated[str | None, _design("balanced, to count all classes alike.")] = None
    case_weight: Annotated[
        str | None, _design("The column of how much each case counts.", metavar="NAME")
    ] = None
    kind: Annotated[str | None, _design("flat (the default), mcl or dacl.")] = None
    group_by: Annotated[str | None, _design("The column that parts an MCL.")] = None
    max_cases: Annotated[int | None, _design("The most that a DACL keeps.", min=1)] = None
    max_age: Annotated[int | None, _design("Arrivals before a DACL forgets.", min=1)] = None
    max_libraries: Annotated[int | None, _design("A DACL's most sub-libraries.", min=1)] = None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each dataclass parameter of a command as that class's fields."""
    own = signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    flat = [p for name, p in own.items() if name not in groups]
    flat += [p for group in groups.values() for p in signature(group).parameters.values()]

    @wraps(command)
    def grouped(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    flat = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in flat]
    grouped.__signature__ = signature(command).replace(parameters=flat)  # type: ignore[attr-defined]
    grouped.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return grouped
