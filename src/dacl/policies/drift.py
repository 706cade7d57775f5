"""Which cases vote, when the solutions of a stream may change with time? The rule is ours."""

from dataclasses import dataclass

from dacl._core.stream.voters import MOST_VOTERS
from dacl.attributes.numbers import amount
from dacl.checks import positive_integer


@dataclass(frozen=True)
class Drift:
    """Let rules for choosing the voters compete, and predict by the one that has lately lost least.

    A rule ranks cases by `distance + recency * spacing * age`, where spacing is the usual distance
    to the nearest case, and lets the best k vote. There is a rule for each k and each recency,
    under the library's weights and under weights that are learned along the way.

    Rules are scored when a solution arrives, on the cases that were solved when its case arrived.
    The rows of one `retain_many` are scored only against earlier cases, and weights that you set
    stay as they are.

    The leader answers only a query that could be the stream's next case: in no attribute is it
    further from all three latest solved cases than one step in twenty could take it. Any other
    query gets the plain vote. If the stream has left that query's neighbourhood, come back and
    found clearly other solutions, only the cases since then vote. Every query gets the plain vote
    if the solutions arrive in order, as in a table that is sorted by its target.

    Args:
        ks: The numbers of voters to try, rising, up to 48. The middle one leads at first.
        recencies: The costs of age to try, rising from 0.
        nearest: How many of the nearest solved cases are ranked, up to 48.
        latest: How many of the latest solved cases are ranked with them, up to 48.
        decay: The share of a rule's loss that is left after each scored case.
        margin: The share by which a rival's loss must be lower than the leader's.
        lead: By how many mistakes it must be lower besides.
        learning_rate: The usual step in the logarithm of a learned weight.
        shrinkage: The share of that logarithm that each step takes back toward 0.
        warm_up: Until this many cases are scored, predictions are those of a `CaseLibrary`.
        eager: Until this many are, every solved case is scored.
        stride: After that one in this many is, except while the leader `is_surprised`.
    """

    ks: tuple[int, ...] = (1, 5, 15)
    recencies: tuple[float, ...] = (0, 0.001, 0.01, 0.1, 1, 10)
    nearest: int = 24
    latest: int = 48
    decay: float = 0.995
    margin: float = 0.02
    lead: float = 2
    learning_rate: float = 0.03
    shrinkage: float = 0.001
    warm_up: int = 32
    eager: int = 500
    stride: int = 16

    def __post_init__(self) -> None:
        ks = tuple(positive_integer("Drift: each of ks", k) for k in self.ks)
        recencies = tuple(amount("Drift: a recency", each, zero=True) for each in self.recencies)
        for name, values in (("ks", ks), ("recencies", recencies)):
            if not values or list(values) != sorted(set(values)):
                raise ValueError(f"Drift: {name} must rise, and {values!r} does not")
            object.__setattr__(self, name, values)
        if recencies[0] != 0:
            raise ValueError("Drift: the first of the recencies must be 0")
        for name in ("nearest", "latest", "warm_up", "eager", "stride"):
            positive_integer(f"Drift: {name}", getattr(self, name))
        if max(ks[-1], self.nearest, self.latest) > MOST_VOTERS:
            raise ValueError(f"Drift: ks, nearest and latest can be at most {MOST_VOTERS}")
        amount("Drift: lead", self.lead, zero=True)
        for name in ("decay", "margin", "learning_rate", "shrinkage"):
            if amount(f"Drift: {name}", getattr(self, name), zero=True) > 1:
                raise ValueError(f"Drift: {name} must be from 0 to 1, not {getattr(self, name)!r}")

    def prefers(self, rival: float, leader: float, mistake: float) -> bool:
        """Decide whether a rule that has lost less takes the lead.

        It must be clearly better, or luck would change the leader on a steady stream.

        Args:
            rival: The decayed sum of its losses.
            leader: That of the present leader.
            mistake: The loss of one mistake: 1 for classes, and the usual error for numbers.
        """
        return rival + (self.margin * leader + self.lead * mistake) < leader

    def is_surprised(self, recent: float, usual: float, classes: bool) -> bool:
        """Decide whether the leader does so badly that every case should be scored.

        Args:
            recent: Its mean loss on about the last 16 scored cases.
            usual: The same on about the last 300.
            classes: Whether a loss is 1 for a wrong class, and not an absolute error.
        """
        return recent > 2 * usual + (0.1 if classes else 0)
