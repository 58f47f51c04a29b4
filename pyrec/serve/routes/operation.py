"""What the routes have in common."""

import time
from collections.abc import Awaitable, Callable
from enum import IntEnum
from typing import Any, NamedTuple

Body = dict[str, Any]
DONE: Body = {"ok": True}


class Access(IntEnum):
    """What a caller may do. Each includes the ones before it."""

    PUBLIC = 0
    FEED = 1
    FULL = 2


class Operation(NamedTuple):
    path: str
    handler: Callable[[Any], Awaitable[Any]]
    request: type | None
    reply: type | None
    capacity: int  # requests under way, past which the next gets a 503
    method: str = "POST"
    access: Access = Access.FULL


def dated(body: Body) -> Body:
    """A write is dated before the journal, so that a recovery learns at the same times."""
    if body.get("now") is None:
        body["now"] = time.time()
    return body
