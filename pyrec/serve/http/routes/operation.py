"""What the routes have in common."""

from collections.abc import Awaitable, Callable
from enum import IntEnum
from typing import Any, NamedTuple

from msgspec import to_builtins

from pyrec.serve.messages import Outcome

Reply = dict[str, Any]
DONE: Reply = {"ok": True}
JSON = b"content-type: application/json\r\n"


class Access(IntEnum):
    """What a caller may do. Each includes the ones before it."""

    PUBLIC = 0
    FEED = 1
    FULL = 2


class Response(NamedTuple):
    status: int
    body: bytes
    headers: bytes  # whole lines


class Operation(NamedTuple):
    """The handler takes a `request`, or else the query string. It gives a `reply` or a Response."""

    path: str
    handler: Callable[[Any], Awaitable[Any]]
    request: type | None
    reply: type | None
    capacity: int  # requests under way, past which the next gets a 503
    method: str = "POST"
    access: Access = Access.FULL
    described: type | None = None  # the request as OpenAPI shows it, if the handler reads a part of it by itself
    salvage: Callable[[bytes], Any] | None = None  # as `decoder` takes it

    @property
    def shown_request(self) -> type | None:
        return self.described or self.request


class WebPage(Operation):
    """A browser opens it, and the answer is in HTML."""


def done(outcome: Outcome) -> Reply:
    return DONE | to_builtins(outcome)
