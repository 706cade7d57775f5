"""`dacl tune`, `dacl evaluate` and `dacl prune`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

import dacl
from dacl.cli import options
from dacl.cli.asking import need_target
from dacl.cli.options import Design, Reading, Testing
from dacl.cli.output import note, progress, say, show_json, show_table
from dacl.cli.sources import check_output, is_library, library_of, opened
from dacl.cli.values import Interpreter
from dacl.cli.writing import check_destination, write_table
from dacl.options import Editor, Learner
from dacl.results.lines import count
from dacl.tables.spelling import column_named

if TYPE_CHECKING:
    from dacl.learning.reports import Evaluation, Tuning


def check_predictions(
    testing: Testing, force: bool, source: Path, output: Path | None = None
) -> None:
    check_destination(testing.predictions, force, source)
    if output and testing.predictions and output.resolve() == testing.predictions.resolve():
        raise ValueError(f"--output and --predictions both name {output}")


def kept_apart(testing: Testing, library: dacl.CaseLibrary) -> dict[str, Any]:
    """The keywords `groups` and `time`, under the library's names for those columns."""
    given = {"groups": testing.groups, "time": testing.time}
    return {key: column_named(n, library.columns) for key, n in given.items() if n is not None}


def show_report(report: "Evaluation | Tuning", testing: Testing, json: bool) -> None:
    if testing.predictions is not None and report.predictions is not None:
        write_table(report.predictions.to_columns(), testing.predictions, json)
    if json:
        show_json(report.as_dict())
        return
    say(report.summary)
    say()
    show_table(report.to_columns())


@contextmanager
def changed(
    source: Path, reading: Reading, design: Design, output: Path | None, force: bool, in_place: bool
) -> Iterator[dacl.CaseLibrary]:
    """A library whose changes go to `output`, or else to its own file if `in_place`."""
    if output is None and in_place and is_library(source):
        with opened(source, design) as library:
            need_target(library)
            yield library
        note(f"saved {source}")
        return
    if output is not None:
        check_output(output, force, source)
    library = library_of(source, reading, design)
    need_target(library)
    yield library
    if output is not None:
        library.save(output)
        note(f"saved {output}")
    elif is_library(source):
        note(f"nothing was saved: pass --output FILE, or --force to change {source}")
    else:
        note("nothing was saved: pass --output FILE")


def tune(
    source: options.Source,
    reading: Reading,
    design: Design,
    testing: Testing,
    method: Annotated[str, Option(help="neighbours, direct or perceptron.")] = "neighbours",
    k: Annotated[int | None, Option("-k", min=1, help="Fix k rather than learn it.")] = None,
    seed: options.Seed = 0,
    output: options.Output = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Learn weights, k, vote and adaptation. A saved library keeps them, unless given --output."""
    check_predictions(testing, force, source, output)
    with changed(source, reading, design, output, force, True) as library, progress("Tuning"):
        apart = kept_apart(testing, library)
        tuning = library.tune(cast(Learner, method), k=k, seed=seed, workers=-1, **apart)
    show_report(tuning, testing, json)


def evaluate(
    source: options.Source,
    reading: Reading,
    design: Design,
    testing: Testing,
    folds: Annotated[int | None, Option(min=2, help="Cross-validate in this many folds.")] = None,
    k: options.Neighbours = None,
    weight: options.Weights = None,
    sample: Annotated[int, Option(min=1, help="The most cases to predict.")] = 100_000,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Predict each case from the others, and compare with always giving one answer."""
    check_predictions(testing, force, source)
    library = library_of(source, reading, design)
    need_target(library)
    asked: dict[str, Any] = kept_apart(testing, library) | {
        "weights": Interpreter(library, reading).weights(weight)
    }
    with progress("Evaluating"):
        result = library.evaluate(folds, k=k, sample=sample, seed=seed, workers=-1, **asked)
    show_report(result, testing, json)


def prune(
    source: options.Source,
    reading: Reading,
    design: Design,
    method: Annotated[
        str, Option(help="footprint or cnn for redundant cases; renn or bbnr for noisy ones.")
    ] = "footprint",
    k: options.Neighbours = None,
    tolerance: Annotated[
        float | None, Option(min=0, help="How far off a numeric solution may be.")
    ] = None,
    margin: Annotated[float | None, Option(min=0, help="More keeps more border cases.")] = None,
    output: options.Output = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Remove redundant or noisy cases. Without --output or --force, only count them."""
    with changed(source, reading, design, output, force, force) as library, progress("Pruning"):
        pruned = library.prune(cast(Editor, method), k=k, tolerance=tolerance, margin=margin)
    if json:
        facts = {"remaining": pruned.remaining, "spared": pruned.spared, "ids": pruned.ids}
        show_json({"method": method, "removed": len(pruned), **facts})
        return
    total = count(len(pruned) + pruned.remaining, "case")
    say(f"Of {total}, {method} removes {len(pruned):,} and keeps {pruned.remaining:,}.")
    if pruned.spared:
        say(f"Kept whole, as none would have been left: {', '.join(map(str, pruned.spared))}")
