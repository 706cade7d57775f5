"""A copy of some settings that refuses changes, since they would reach nothing."""

from collections.abc import Mapping
from typing import Any, NoReturn, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class ReadOnly(dict[K, V]):
    """It prints, compares and turns into JSON as any dict does, and its copies are plain ones.

    Args:
        items: Its keys and values.
        remedy: What to do in place of changing it.
    """

    def __init__(self, items: Mapping[K, V], remedy: str = "change a copy made by dict()") -> None:
        super().__init__(items)
        self._remedy = remedy

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError(f"changing this dict would not change the library; {self._remedy}")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
