"""Where a request runs, so that long ones leave room for short ones.

A small query runs on the event loop itself, for as long as those of its route take under 10 ms.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import Literal, TypeAlias, TypeVar

Lane: TypeAlias = Literal["query", "batch", "change"]
Answer = TypeVar("Answer")

THREADS: dict[Lane, int] = {"query": 4, "batch": 1, "change": 1}
QUICK = 0.01  # Work of this many seconds may hold up the event loop.
PROBATION = 20  # After slow work, it must be quick this many times in a row to go back there.


class Lanes:
    """Each lane has its own threads, so batches queue only behind batches."""

    def __init__(self) -> None:
        self.threads = {lane: ThreadPoolExecutor(n, f"dacl-{lane}") for lane, n in THREADS.items()}
        self.owed: dict[object, int] = {}

    async def run(self, lane: Lane, work: Callable[[], Answer]) -> Answer:
        return await asyncio.get_running_loop().run_in_executor(self.threads[lane], work)

    async def run_small(self, kind: object, work: Callable[[], Answer]) -> Answer:
        """Run a small query on the event loop, if those of its kind have been quick.

        Passing work to a thread and back takes longer than most queries do. But a large library or
        a measure in Python can make any query slow, and only timing them shows that.
        """

        def timed() -> Answer:
            start = perf_counter()
            answer = work()
            is_slow = perf_counter() - start > QUICK
            self.owed[kind] = PROBATION if is_slow else max(0, self.owed.get(kind, 0) - 1)
            return answer

        return await self.run("query", timed) if self.owed.get(kind, 1) else timed()
