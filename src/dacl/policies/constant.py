"""Sparing a stream the calls to methods that never ask for anything to be done."""

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])
IDLE: set[Callable[..., Any]] = set()


def never_intervenes(method: Method) -> Method:
    """Mark a `keep` that is always True, or a `review` that is always None.

    The mark is on the function, so a subclass that overrides it is called as any other policy is.
    """
    IDLE.add(method)
    return method


def method_of(policy: object, name: str) -> Callable[..., Any] | None:
    """A policy's method, or None if it has none that is worth calling."""
    method = getattr(policy, name, None)
    return None if getattr(method, "__func__", None) in IDLE else method
