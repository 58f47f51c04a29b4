"""Turn Ctrl-C and SIGTERM into a request to stop, so that work can be saved first."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from types import FrameType

# `timeout` and some launchers deliver one signal twice: to the process, and to its group.
_ECHO_SECONDS = 1.0


class Interrupted(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        super().__init__(signal.Signals(signal_number).name)
        self.exit_status = 128 + signal_number


@contextmanager
def deferred_interrupts() -> Iterator[Callable[[], bool]]:
    """Yield a function that tells whether a signal has come, and raise `Interrupted` after the block if one has.

    A second signal raises at once, in case the block hangs.
    """
    received: list[tuple[int, float]] = []

    def note(number: int, _frame: FrameType | None) -> None:
        if received and monotonic() - received[0][1] >= _ECHO_SECONDS:
            raise Interrupted(number)
        received.append((number, monotonic()))

    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise Interrupted(received[0][0])
