"""How much each of the nearest cases counts."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Literal, TypeAlias

from dacl.checks import choice

VotingName: TypeAlias = Literal["kernel", "distance", "uniform"]
MOST_POWER = 64


@dataclass(frozen=True)
class Voting:
    """Weigh a voter by `(distance + offset * mean) ** -power`, with the voters' mean distance.

    "kernel" is `Voting(power=2, offset=0.5, prior=1)`. A prior above 0 is at least the square of
    the share of the weights that the query leaves out. A tie goes to the class with the nearer
    case.

    Args:
        power: How quickly a weight falls with the distance: a whole number from 0 to 64.
        offset: What keeps an identical case from taking the whole vote. With 0 it does take it.
        prior: For classes, how much of one more voter is added, from 0 to 1. It answers with the
            classes' frequencies, so that few voters give no certainty.
        groups: The column by which `tune` kept groups apart under this vote, if any. A library
            that is given the vote keeps them apart too when it calibrates its intervals.
        time: The same for the column of times.

    Example:
        >>> pets = {"kg": [4, 5, 30], "kind": ["cat", "cat", "dog"]}
        >>> library = dacl.CaseLibrary(pets, target="kind", voting=dacl.Voting(power=0, prior=0))
        >>> library.predict_proba({"kg": 4}, k=2)
        {'cat': 1.0}
    """

    power: int = 2
    offset: float = 0.5
    prior: float = 1.0
    groups: Hashable | None = field(default=None, repr=False, kw_only=True)
    time: Hashable | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        for name, kind, most in (
            ("power", Integral, MOST_POWER),
            ("offset", Real, 100),
            ("prior", Real, 1),
        ):
            given = getattr(self, name)
            if not isinstance(given, kind) or not 0 <= given <= most:  # type: ignore[operator]
                number = "a whole number" if kind is Integral else "a number"
                raise ValueError(f"Voting: {name} must be {number} from 0 to {most}, not {given!r}")
            object.__setattr__(self, name, int(given) if kind is Integral else float(given))  # type: ignore[call-overload]


NAMED = {"kernel": Voting(), "distance": Voting(1, 0, 0), "uniform": Voting(0, 0, 0)}


def as_voting(given: Voting | VotingName) -> Voting:
    if isinstance(given, Voting):
        return given
    choice("voting", given, list(NAMED))
    return NAMED[given]
