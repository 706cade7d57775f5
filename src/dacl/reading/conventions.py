"""How one file spells its numbers and dates."""

from dataclasses import dataclass, field
from typing import Generic, Literal, TypeAlias, TypeVar, get_args

DecimalMark: TypeAlias = Literal[".", ","]
T = TypeVar("T")


class AmbiguousError(ValueError):
    """A column has two readings, and nothing so far chooses between them."""


@dataclass
class Convention(Generic[T]):
    """A choice, such as the decimal mark, that the columns of a file can settle for each other."""

    given: T | None = None
    proven: set[T] = field(default_factory=set)
    all_seen: bool = False

    def settle(self, shown: T | None, doubt: str | None, usual: T | None = None) -> T | None:
        """Choose for a column that proves `shown`, or else go by the file, or else by `usual`.

        `doubt` describes a cell with two readings; without one there is nothing to choose.
        """
        if self.given is not None:
            return self.given
        if shown is not None:
            self.proven.add(shown)
            return shown
        if doubt is None:
            return None
        if self.all_seen and len(self.proven) == 1:
            return next(iter(self.proven))
        if self.all_seen and not self.proven and usual is not None:
            return usual
        raise AmbiguousError(doubt)


@dataclass
class Conventions:
    decimal: Convention[str]
    dayfirst: Convention[bool]
    point_is_usual: bool = True  # whether 1.234, with no other evidence, is below two

    @classmethod
    def given(cls, decimal: str | None, dayfirst: bool | None) -> "Conventions":
        if decimal not in (None, *get_args(DecimalMark)):
            raise ValueError(f'decimal must be "." or ",", not {decimal!r}')
        if dayfirst not in (None, True, False):
            raise ValueError(f"dayfirst must be True or False, not {dayfirst!r}")
        return cls(Convention(decimal), Convention(dayfirst))

    def close(self) -> None:
        """Note that every column has given its evidence."""
        self.decimal.all_seen = self.dayfirst.all_seen = True
