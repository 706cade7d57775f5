from typing import Any, final

@final
class Candidate:
    """A sub-library that a case could join.

    Attributes:
        id: The id of its meta-case.
        size: How many cases it holds.
    """
    @property
    def id(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def distance(self) -> float:
        """The distance from the new case to its meta-case."""
    @property
    def radius(self) -> float:
        """The distance from the meta-case to its furthest case."""
    @property
    def dispersion(self) -> float:
        """The root mean square distance of its cases to the meta-case, if the new one joined."""
    @property
    def distance_to_member(self) -> float:
        """The distance from the new case to the nearest case of this sub-library."""
    @property
    def competence_gain(self) -> int:
        """How many more stored cases would be solved if the new one joined this sub-library.

        A case is solved if the nearest other case under its nearest meta-case has its solution.
        Only the 16 cases nearest to the new one are looked at. A loss is negative.
        """
    @property
    def distance_to_real(self) -> float:
        """The distance from the new case to the real meta-case."""

@final
class Arrival:
    """A case on offer, as a policy sees it. It is valid only until the policy returns.

    Attributes:
        number: How many cases were offered before it.
        capacity: The library's `max_cases`, or 0 if it has none.
        floor: The highest worth of any case that was forgotten so far.
    """
    @property
    def number(self) -> int: ...
    @property
    def capacity(self) -> int: ...
    @property
    def floor(self) -> float: ...
    @property
    def case(self) -> dict[Any, Any]:
        """The case, as a dict."""
    @property
    def solved(self) -> bool:
        """Whether the case has a solution, or the library has no target."""
    @property
    def distance_to_nearest(self) -> float:
        """The distance to the nearest stored case, which is infinite if there is none."""
    @property
    def nearest_agrees(self) -> bool | None:
        """Whether the nearest stored case has the same solution, or None if either has none.

        Numbers agree within a tenth of their range. Without a target, all cases agree.
        """
    @property
    def error(self) -> float | None:
        """How wrong `predict` is on this case: 0 or 1 for a class. None if it cannot be told."""
    def agreements(self, count: int = 2) -> list[bool | None]:
        """Give what `nearest_agrees` says, for each of the nearest stored cases in turn.

        Args:
            count: How many cases to look at, at most.
        """
    def uniform(self, seed: int = 0) -> float:
        """Draw a number from [0, 1) that depends only on the seed and on `number`.

        Args:
            seed: Any whole number.
        """
    def nearest(self, count: int = 1) -> list[Candidate]:
        """Find the nearest sub-libraries, nearest first.

        Args:
            count: How many to find at most.
        """
    def cheapest(self, split_gain: float = 0.0, split_pause: float = 0.0) -> Candidate | None:
        """Find the sub-library whose joining adds least squared error, or None if opening one does.

        At `max_libraries`, opening one costs the cheapest merge of two others.

        Args:
            split_gain: Above 0, opening also counts as splitting the nearest sub-library. That is
                taken to remove this share of its error, divided by the number of attributes.
            split_pause: The share of the library that must arrive between two such splits.
        """
    def is_mistaken(self, tolerance: float = 0.0) -> bool:
        """Say whether `predict` is wrong on this case, or that cannot be told.

        Args:
            tolerance: How far off a numeric prediction may be and still be right.
        """
    def distance_to_same_solution(self, tolerance: float = 0.0) -> float:
        """Find the distance to the nearest case with the same solution, or to any if this has none.

        Args:
            tolerance: How far two numeric solutions may differ and still be the same.
        """
