"""Calls that wait for the disk, made on a thread of their own so that no change waits with them."""

import _thread
from collections.abc import Callable
from contextlib import suppress


class Chore:
    """Whoever comes first makes the call: its thread, or the caller of `finish`."""

    def __init__(self, function: Callable[[], None]) -> None:
        self.function = function
        self.lock = _thread.allocate_lock()
        self.is_done = False
        self.error: OSError | None = None
        # `Thread.start` would wait for the thread, and under gevent let others into the change.
        # No thread starts while Python shuts down.
        with suppress(RuntimeError):
            _thread.start_new_thread(self.run, ())

    def run(self) -> None:
        with self.lock:
            if not self.is_done:
                try:
                    self.function()
                except OSError as error:
                    self.error = error
                self.is_done = True
                del self.function

    def finish(self) -> None:
        self.run()
        if self.error is not None:
            raise self.error
