"""How much one request may ask. docs/reference/limits.md lists these."""

from typing import Any

MOST_BYTES = 4_000_000
MOST_MATCHES = 1_000
MOST_ROWS = 1_000
MOST_BATCH_MATCHES = 100_000
# A single query keeps the GIL, so these three bound how long it can hold up all others.
MOST_TESTS = 100
MOST_DIVERSE = 100
MOST_LETTERS = 256
MOST_SPELLED = 1_000  # This many characters may spell a number, a time, a place or tags.


class Refusal(Exception):
    """A request that gets an HTTP status and a message in place of an answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def tests_in(condition: Any) -> int:
    """Count the tests of a filter. A list of values is one."""
    if isinstance(condition, dict):
        return max(1, sum(map(tests_in, condition.values())))
    if isinstance(condition, list):
        return max(1, sum(tests_in(each) for each in condition if isinstance(each, dict)))
    return 1
