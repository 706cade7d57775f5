"""Predictions with their intervals and adjustments, as `dacl predict` shows them."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

import dacl
from dacl.cli.matches import match_records, show_matches
from dacl.cli.output import say, show_json, show_table
from dacl.results.display import cell_text
from dacl.results.lines import count
from dacl.results.prediction import Adjustments
from dacl.tables import is_missing
from dacl.tables.columns import as_cases, read

LEAST_SHOWN = 0.0005  # The prior gives every class some chance, but a smaller one prints as 0.0%.


def show_prediction(
    prediction: dacl.Prediction, target: Any, coverage: float, explain: bool, json: bool
) -> None:
    value, shares, matches = prediction
    if json:
        found = prediction.as_dict(coverage)
        found["matches"] = match_records(matches, explain)
        show_json({"prediction": found.pop("value")} | found)
        return
    shown = value if isinstance(value, str) else cell_text(value)
    say(f"{target}: {shown} (from {count(len(matches), 'case')})", "bold")
    grid = prediction.adjustments
    if likely := [name for name in shares if shares[name] >= LEAST_SHOWN]:
        say()
        show_table({"class": likely, "share": [f"{shares[name]:.1%}" for name in likely]})
        grid = Adjustments(grid[: len(likely)])
    elif not shares and (ends := prediction.interval(coverage)):
        span = (
            " to ".join(map(cell_text, ends)) if math.isfinite(ends[1]) else "too few cases to tell"
        )
        say(f"{coverage * 100:g}% interval: {span}")
    if grid and (explain or any(any(line.by_attribute.values()) for line in grid)):
        say()
        say("What each attribute adds to " + ("a class's log-odds" if shares else "a solution"))
        show_table(grid.to_columns())
    if explain:
        say()
        show_matches(matches, explain)


def adjustment_columns(
    library: dacl.CaseLibrary, queries: Any, predictions: Any, k: int | None, options: Any
) -> dict[Hashable, list[Any]]:
    """Sum up each row's grid in one line, which is blank if the row has no prediction.

    These are the columns that `predict --explain --from` adds. For numbers they are `unadjusted`,
    `adjustment: NAME` and `premium`, and for classes `vote`, `adjustment: NAME` and `probability`.
    """
    size, columns, _ = read(queries, range)
    lines = [
        {} if is_missing(value) else summed_up(library.reuse(query, k, **options))
        for query, value in zip(as_cases(size, columns), predictions.tolist(), strict=True)
    ]
    names = dict.fromkeys(name for line in lines for name in line)
    return {name: [line.get(name) for line in lines] for name in names}


def summed_up(prediction: dacl.Prediction) -> dict[str, float]:
    """For a number, the voters' weighted means, which add up to it. For a class, its own line."""
    grid = prediction.adjustments
    if prediction.probabilities:
        line = next(line for line in grid if line.solution == prediction.value)
        amounts = {f"adjustment: {name}": amount for name, amount in line.by_attribute.items()}
        return {"vote": line.vote, **amounts, "probability": line.probability}
    names = ["unadjusted", *(f"adjustment: {name}" for name in grid[0].by_attribute), "premium"]
    rows = [[line.solution, *line.by_attribute.values(), line.premium] for line in grid]
    return dict(zip(names, (prediction.weights @ np.array(rows)).tolist(), strict=True))
