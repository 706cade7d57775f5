"""The events of a DACL, and the rule by which it predicts."""

from typing import Any, Literal, NamedTuple


class Event(NamedTuple):
    """Something that happened to a sub-library, or to the solutions of a stream.

    A clear new regime opens after 10 to 40 cases, and one has ended once it has missed about 40 of
    its usual turns. The callback runs once the change is complete, and may query or change the
    library. If it raises during `retain_many`, the earlier rows stay.

    Drift is watched only while there is an `on_event`, which costs one more search for each
    solution and affects no prediction. The error of a vote of the eight nearest cases since the
    last drift is ranked among the 400 or so before it. Late solutions and declined cases count. A
    new region whose solutions are far harder to predict is also reported. A target that was always
    the same until it changed looks like a sorted table, and is not.

    Attributes:
        kind: It "opened", was "merged" into another, was "removed" with its last case, or had its
            tree "rebuilt". Where a DACL finds its clusters, an opening means that a regime has
            begun; it has "ended" once it gains no more cases, and "resumed" if they come back.
            "drift" means that the solutions have changed.
        meta_case: The id of its meta-case. For drift, that of the one nearest to the latest case.
        into: For a merge, the meta-case that took the cases and lives on.
        arrivals: How many cases had been offered by then.
    """

    kind: Literal["opened", "ended", "resumed", "merged", "rebuilt", "removed", "drift"]
    meta_case: int
    into: int | None
    arrivals: int


class PredictionRule(NamedTuple):
    """How `predict` chooses its voters at present.

    Attributes:
        k: How many cases vote.
        recency: Each case of age costs this many typical distances to the nearest case.
        weights: The weight of each attribute.
    """

    k: int
    recency: float
    weights: dict[Any, float]
