"""What the routes have in common."""

import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

Body = dict[str, Any]
DONE: Body = {"ok": True}


class Operation(NamedTuple):
    path: str
    handler: Callable[[Any], Awaitable[Any]]
    request: type | None
    reply: type | None
    capacity: int  # requests under way, past which the next gets a 503
    method: str = "POST"
    is_public: bool = False  # needs no token


def dated(body: Body) -> Body:
    """A write is dated before the journal, so that a recovery learns at the same times."""
    if body.get("now") is None:
        body["now"] = time.time()
    return body
