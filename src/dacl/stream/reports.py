"""The events of a DACL, and the rule by which it predicts."""

from typing import Any, NamedTuple


class Event(NamedTuple):
    """Something that happened to a sub-library."""

    kind: str  # "opened", "merged", "rebuilt" or "removed"
    meta_case: int
    into: int | None  # for a merge, the meta-case that took the cases and lives on
    arrivals: int  # how many cases had been offered by then


class PredictionRule(NamedTuple):
    """How `predict` chooses its voters at present."""

    k: int
    recency: float  # each case of age costs this many typical distances to the nearest case
    weights: dict[Any, float]
