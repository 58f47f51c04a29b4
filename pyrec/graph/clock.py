"""Deadlines that long loops check."""

import time


class OutOfTime(Exception):
    pass


class Deadline:
    """A moment on the monotonic clock. It also passes when its parent does."""

    def __init__(self, seconds: float, parent: "Deadline | None" = None) -> None:
        self._moment = time.monotonic() + seconds
        self._parent = parent

    def left(self) -> float:
        own = self._moment - time.monotonic()
        return own if self._parent is None else min(own, self._parent.left())

    def check(self) -> None:
        if self.left() <= 0:
            raise OutOfTime

    def expire(self) -> None:
        self._moment = -float("inf")
