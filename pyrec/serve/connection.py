"""Limits on a request's size and time that must act before it has a route. uvicorn's httptools protocol has none."""

import asyncio
from collections.abc import Iterable
from http import HTTPStatus
from time import monotonic
from typing import Any

from pydantic_core import to_json
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD = 64 * 2**10  # bytes of a request's first line and headers, or of its trailers
PATIENCE = 30.0  # seconds for a whole request to arrive
_LINGER = 2.0  # seconds in which a refused client can still read why, as closing on unread bytes resets the connection


class Connection(HttpToolsProtocol):
    _head_bytes = 0
    _deadline: float | None = None
    _has_head = _is_refused = False

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._idle_until: float | None = monotonic() + self.timeout_keep_alive

    def data_received(self, data: bytes) -> None:
        if self._deadline is None:
            self._deadline, self._idle_until = monotonic() + PATIENCE, None
        start = 0
        while start < len(data) and not self._is_refused and not self.transport.is_closing():
            if self._head_bytes == MAX_HEAD:
                return self._refuse(431, f"the headers are too large: the limit is {MAX_HEAD:,} bytes")
            piece = data[start : start + MAX_HEAD - self._head_bytes]
            start += len(piece)
            self._head_bytes += len(piece)
            super().data_received(piece)

    def on_headers_complete(self) -> None:
        self._head_bytes, self._has_head, self._idle_until = 0, True, None
        self._deadline = self._deadline or monotonic() + PATIENCE
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes, self._has_head, self._deadline = 0, False, None
        if not self._is_answering():  # the reply went before the body came, and that stopped uvicorn's timer
            self._idle_until = monotonic() + self.timeout_keep_alive
        super().on_message_complete()

    def check(self, now: float) -> None:
        if self._idle_until is not None and now > self._idle_until:
            self.transport.close()
        elif self._deadline is None or self._is_refused:
            pass
        elif self.pipeline or (self._is_answering() and not self._has_head):  # the server is the one that is slow
            self._deadline = now + PATIENCE
        elif now > self._deadline:
            self._refuse(408, f"the request did not arrive within {PATIENCE:.0f} seconds")

    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _refuse(self, status: int, cause: str) -> None:
        self._is_refused, self._idle_until = True, monotonic() + _LINGER
        if not (self._has_head and self.cycle.response_started):
            body = to_json({"error": cause})
            self.transport.write(
                b"HTTP/1.1 %d %b\r\ncontent-type: application/json\r\ncontent-length: %d\r\nconnection: close\r\n\r\n%b"
                % (status, HTTPStatus(status).phrase.encode(), len(body), body)
            )
        if self._is_answering():
            self.transport.close()


async def keep_checking(connections: Iterable[Any]) -> None:
    """One timer for all, since one for each request would slow every slate."""
    while True:
        await asyncio.sleep(min(PATIENCE / 4, 1))
        now = monotonic()
        for connection in list(connections):
            connection.check(now)
