"""What `describe` says of a library: as text, as HTML and as plain values."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from dacl.options import Metric, Role, Task
from dacl.results.as_json import keys_for, plain
from dacl.results.display import Tabular, cell_text, printable
from dacl.results.lines import brief, count

TIMES = ("date", "zoned date", "time of day", "duration")
# Only some kinds of column have these, and the others leave them out of their dicts.
OPTIONAL = ("parameters", "range", "dimensions", "distinct", "commonest")


@dataclass(frozen=True)
class ColumnDescription:
    """What one column is for, and what the stored cases have in it.

    Attributes:
        name: Its name.
        role: "attribute" if it is compared, and otherwise "target", "id" or "ignored".
        kind: The name of its measure in lower case, if it is compared.
        holds: The type of its values, as in the library's `schema`.
        weight: Its weight, if it is compared.
        missing: How many cases have no value in it.
        parameters: The arguments of its measure, apart from the weight and the defaults.
        range: The least and the greatest number or time, wild or not; or two corners around places.
        dimensions: The length of its vectors.
        distinct: How many different categories, texts or sets of tags it has.
        commonest: The three commonest of those.
        wild: How many values lie so far out that they do not count toward the column's scale.
        wildest: Up to three of those, the furthest out first.
        numbers_rows: Whether it is compared although it seems only to number the rows.
    """

    name: Hashable
    role: Role
    kind: str | None
    holds: str | None
    weight: float | None
    missing: int
    parameters: dict[str, Any] | None = None
    range: tuple[Any, Any] | None = None
    dimensions: int | None = None
    distinct: int | None = None
    commonest: list[Any] | None = None
    wild: int = 0
    wildest: list[Any] = field(default_factory=list)
    numbers_rows: bool = False


@dataclass(frozen=True, repr=False)
class Description(Tabular):
    """A summary of a library, as it was when asked for.

    Attributes:
        library: The name of its class.
        cases: How many cases it has.
        target, task, metric, k: As the library has them.
        columns: The description of each column, by name.
        sub_libraries: The number of cases under each meta-case, or None for a `CaseLibrary`.
        hints: A line on each thing that may spoil retrieval, and that only you can judge.
    """

    library: str
    cases: int
    target: Hashable | None
    task: Task | None
    metric: Metric
    k: int
    columns: dict[Any, ColumnDescription]
    sub_libraries: dict[Any, int] | None
    hints: list[str]

    @property
    def heading(self) -> str:
        """The class and the size of the library, in one line."""
        sizes = self.sub_libraries
        parted = "" if sizes is None else f" under {count(len(sizes), 'meta-case')}"
        return f"{self.library} of {count(self.cases, 'case')}{parted}, k={self.k}"

    def as_dict(self) -> dict[str, Any]:
        """Give it all as plain values that `json.dumps` takes, with the columns in a list."""
        columns = [
            {
                key: fact
                for key, fact in vars(each).items()
                if fact is not None or key not in OPTIONAL
            }
            for each in self.columns.values()
        ]
        facts: dict[str, Any] = plain(vars(self) | {"columns": columns})
        keys = keys_for(self.columns)
        for name, column in zip(self.columns, facts["columns"], strict=True):
            if isinstance(column["name"], str):  # A date and its text must not share a name.
                column["name"] = keys[name]
        if isinstance(facts["target"], str):
            facts["target"] = keys.get(self.target, facts["target"])
        if self.sub_libraries is None:
            del facts["sub_libraries"]
        return facts

    def to_columns(self) -> dict[Hashable, list[Any]]:
        """Give the table that is printed, as a dict of lists."""
        columns = self.columns.values()
        return {
            "column": [str(each.name) for each in columns],
            "kind": [kind_text(each, self.task) for each in columns],
            "weight": [each.weight for each in columns],
            "missing": [each.missing or None for each in columns],
            "values": list(map(values_text, columns)),
        }

    def _rows(self) -> list[list[str]]:
        """Unlike a table of cases, this one is shown whole."""
        table = self.to_columns()
        rows = [list(table), *zip(*table.values(), strict=True)]
        return [[printable(v) if isinstance(v, str) else cell_text(v) for v in row] for row in rows]

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self.heading, *lines, *map(printable, self.hints)])

    def _repr_html_(self) -> str:
        from html import escape

        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

        names, *rows = self._rows()
        body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
        table = f"<table><tr>{tagged('th', names)}</tr>{body}</table>"
        whole = tagged("p", [self.heading]) + table + tagged("p", self.hints)
        # The classes keep notebooks from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{whole}</div>'


def kind_text(column: ColumnDescription, task: Task | None) -> str:
    if column.role == "target":
        return f"target ({task or 'empty'})"
    if column.kind is None:
        return "empty" if column.role == "attribute" else column.role
    return f"{column.kind} ({column.holds})" if column.holds in TIMES else column.kind


def values_text(column: ColumnDescription) -> str:
    if column.dimensions is not None:
        return count(column.dimensions, "number")
    if column.distinct is None or column.commonest is None:
        return " to ".join(map(brief, column.range or ()))
    more = ["..."] if column.distinct > len(column.commonest) else []
    return cell_text(f"{column.distinct:,}: {', '.join([*map(brief, column.commonest), *more])}")
