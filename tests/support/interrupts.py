"""Ctrl-C in the middle of one long call, however slow the machine is."""

import signal
from contextlib import contextmanager

import pytest

can_interrupt = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
TICK = 0.002  # seconds of processor time between signals


@contextmanager
def ctrl_c_midway(after=TICK):
    """Interrupt a call that takes signals as it works, and fail if the block makes no such call.

    A compiled call that never looks for signals gets one alone, when it returns. So the handler
    waits until it has run twice in a row at one instruction. The first signal comes `after` so many
    seconds of processor time.
    """
    last = None

    def tick(_, frame):
        nonlocal last
        if last == (frame, frame.f_lasti):
            raise KeyboardInterrupt
        last = (frame, frame.f_lasti)
        signal.setitimer(signal.ITIMER_VIRTUAL, TICK)

    before = signal.signal(signal.SIGVTALRM, tick)
    signal.setitimer(signal.ITIMER_VIRTUAL, after)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        # A last signal must not set the timer again, since its default action ends the process.
        signal.signal(signal.SIGVTALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
