"""Matches and their reasons, as the commands show them."""

from collections.abc import Hashable
from typing import Any

from dacl.cli.output import say, show_table
from dacl.results.display import unused_name
from dacl.results.matches import Matches


def show_matches(matches: Matches, explain: bool) -> None:
    if not len(matches):
        say("No case matches.")
        return
    columns = matches.to_columns()
    del columns[list(columns)[1]]  # This is the distance, which the similarity already shows.
    show_table(columns)
    if explain:
        say()
        say("Why: what each attribute takes off a similarity of 1")
        losses: dict[Hashable, list[Any]] = {}
        for reason in matches.explain():
            losses.setdefault(reason.attribute, []).append(f"{reason.contribution:.4f}")
        show_table({unused_name("id", losses): matches.ids.tolist()} | losses)


def match_records(matches: Matches, explain: bool) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = matches.as_dict()["matches"]
    reasons = matches.explain().as_dict()["reasons"] if explain else []
    for place, reason in enumerate(reasons):
        del reason["id"]
        # Every match has as many reasons, and they come in the order of the matches.
        records[place * len(records) // len(reasons)].setdefault("reasons", []).append(reason)
    return records
