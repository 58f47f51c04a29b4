"""HTTP/1.1 on uvloop. llhttp parses it; this file keeps the limits on size and time, and the order of the replies.

docs/architecture.md says why no ASGI server stands between a socket and a route.
"""

import asyncio
import socket
import time
from collections import deque
from email.utils import formatdate
from http import HTTPStatus
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser

from pyrec.serve.errors import HeadersTooLarge, Malformed, Refusal, TooLarge, TooSlow, Unavailable
from pyrec.serve.http.app import App, Endpoint
from pyrec.serve.http.routes.operation import Response

MAX_HEAD = 64 * 2**10  # bytes of a request's first line and headers, or of its trailers
MAX_BODY = 4 * 2**20
MAX_HELD = 128 * 2**20  # bytes of large bodies, over all requests under way
MAX_CONNECTIONS = 10_000
PATIENCE = 30.0  # seconds for a whole request to arrive
KEEP_ALIVE = 75.0  # seconds; longer than the usual proxy's, which then closes first
_SMALL_BODY = 4096
_LINGER = 2.0  # seconds in which a refused client can still read why, as closing on unread bytes resets the connection
_STATUS_LINES = {status.value: b"HTTP/1.1 %d %b\r\n" % (status, status.phrase.encode()) for status in HTTPStatus}


class _Request:
    __slots__ = ("body", "endpoint", "headers", "held", "is_head", "is_last", "refusal", "target")
    endpoint: Endpoint

    def __init__(self) -> None:
        self.target = b""
        self.body: bytes | bytearray = b""
        self.headers: dict[bytes, bytes] = {}
        self.refusal: Response | None = None  # it is sent at once, and the rest of the request is read and dropped
        self.held = 0  # bytes
        self.is_head = self.is_last = False


class Listener:
    """What the connections share."""

    def __init__(self, app: App) -> None:
        self.app, self.connections = app, set[Connection]()
        self.held, self.is_draining = 0, False
        self._tick()

    async def start(self, listening: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(lambda: Connection(self), sock=listening, backlog=2048)
        self._timer = asyncio.create_task(self._keep_checking())

    async def drain(self, seconds: float) -> None:
        """Takes no new connection, and gives the requests that have begun so long to finish."""
        self._server.close()
        self.is_draining, deadline = True, time.monotonic() + seconds
        while self.connections and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
            self._check()
        self._timer.cancel()

    async def _keep_checking(self) -> None:
        """One timer for all, since one for each request would slow every slate."""
        while True:
            await asyncio.sleep(min(PATIENCE / 4, 1))
            self._check()

    def _check(self) -> None:
        self._tick()
        for connection in list(self.connections):
            connection.check()

    def _tick(self) -> None:
        self.now, self.date = time.monotonic(), b"date: %b\r\n" % formatdate(usegmt=True).encode()


class Connection(asyncio.Protocol):
    def __init__(self, listener: Listener) -> None:
        self._listener, self._parser = listener, HttpRequestParser(self)
        self._arriving: _Request | None = None
        self._queue: deque[_Request] = deque()  # of those that are yet to be answered
        self._since = listener.now  # the last request began, or the server last had work
        self._head_bytes = 0
        self._is_reading = self._can_write = True
        self._is_ending = self._is_lost = False  # no further request is taken; the socket has closed
        self._wake: asyncio.Future[None] | None = None

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self._listener.connections.add(self)
        self._task = asyncio.create_task(self._keep_answering())

    def connection_lost(self, error: Exception | None) -> None:
        self._is_lost = True
        self._rouse()

    def eof_received(self) -> bool:
        """A client may close its half, and wait for the replies."""
        if self._queue:
            self._queue[-1].is_last = self._is_ending = True
        return bool(self._queue)

    def pause_writing(self) -> None:
        self._can_write = False

    def resume_writing(self) -> None:
        self._can_write = True
        self._rouse()

    def data_received(self, data: bytes) -> None:
        while data and not self._is_ending:
            if not (room := MAX_HEAD - self._head_bytes):
                return self._end(HeadersTooLarge(f"the headers are too large: the limit is {MAX_HEAD:,} bytes"))
            piece, data = data[:room], data[room:]
            self._head_bytes += len(piece)
            try:
                self._parser.feed_data(piece)
            except HttpParserUpgrade as upgrade:
                data = self._without_upgrade() + piece[upgrade.args[0] :] + data
            except HttpParserError as error:
                self._end(Malformed(f"the request is not HTTP/1.1: {error}"))

    def _without_upgrade(self) -> bytes:
        """The parser stops before the body of a request that offers another protocol, as Java's client does by default.

        The offer may be ignored, so the request is read again as if it had made none.
        """
        assert self._arriving
        request, method, version = self._arriving, self._parser.get_method(), self._parser.get_http_version()
        if request.headers.pop(b"upgrade", None) is None:
            self._end(Malformed("this server is no proxy"))
        self._parser, self._head_bytes = HttpRequestParser(self), 0
        headers = b"".join(b"%b:%b\r\n" % header for header in request.headers.items())
        return b"%b %b HTTP/%b\r\n%b\r\n" % (method, request.target, version.encode(), headers)

    # The parser calls the next five.

    def on_message_begin(self) -> None:
        self._arriving, self._since = _Request(), self._listener.now

    def on_url(self, piece: bytes) -> None:
        self._arriving.target += piece  # type: ignore[union-attr]

    def on_header(self, name: bytes, value: bytes) -> None:
        self._arriving.headers[name.lower()] = value  # type: ignore[union-attr]

    def on_headers_complete(self) -> None:
        request, parser, listener = self._arriving, self._parser, self._listener
        if request is None or parser.should_upgrade():
            return
        self._head_bytes, method, headers = 0, parser.get_method(), request.headers
        request.is_head = method == b"HEAD"
        request.is_last = not parser.should_keep_alive() or parser.get_http_version() == "1.0"
        request.endpoint = listener.app.endpoint(method, request.target)
        try:
            if len(listener.connections) > MAX_CONNECTIONS:
                request.is_last = True
                raise Unavailable(f"overloaded: there are {MAX_CONNECTIONS:,} connections already")
            request.endpoint.admit(headers)
            _check_size(int(headers.get(b"content-length", 0)))
        except Refusal as refusal:
            request.is_last |= b"expect" in headers  # the body may never come
            return self._refuse(request, refusal)
        if b"expect" in headers and not self._queue:
            self._transport.write(_STATUS_LINES[100] + b"\r\n")

    def on_body(self, piece: bytes) -> None:
        self._head_bytes, request = 0, self._arriving
        if request is None or request.refusal:
            return
        if not request.body and len(piece) <= _SMALL_BODY:
            request.body = piece
            return
        if isinstance(request.body, bytes):
            request.body = bytearray(request.body)
        request.body += piece
        self._listener.held += len(piece)
        request.held += len(piece)
        try:
            _check_size(len(request.body))
            if len(request.body) > _SMALL_BODY and self._listener.held > MAX_HELD:
                raise Unavailable("overloaded: too many large requests are under way")
        except Refusal as refusal:
            self._refuse(request, refusal)

    def on_message_complete(self) -> None:
        if (request := self._arriving) is None or self._parser.should_upgrade():
            return
        self._arriving, self._head_bytes = None, 0
        if not request.refusal:
            self._enqueue(request)

    def _refuse(self, request: _Request, refusal: Refusal) -> None:
        request.refusal = request.endpoint.refuse(refusal)
        self._release(request)
        self._enqueue(request)

    def _end(self, refusal: Refusal) -> None:
        """For a fault after which nothing more can be read."""
        request = self._arriving or _Request()
        if request.refusal:  # it has had its reply
            self._is_ending = True
        else:
            request.endpoint, request.is_last = self._listener.app.nowhere, True
            self._refuse(request, refusal)

    def _enqueue(self, request: _Request) -> None:
        if self._is_ending:
            return self._release(request)
        if self._queue and self._is_reading:  # a client that does not wait for replies must not fill the memory
            self._is_reading = False
            self._transport.pause_reading()
        self._is_ending = request.is_last
        self._queue.append(request)
        self._rouse()

    def _release(self, request: _Request) -> None:
        self._listener.held -= request.held
        request.held, request.body = 0, b""

    def _rouse(self) -> None:
        if wake := self._wake:
            self._wake = None
            wake.set_result(None)

    async def _keep_answering(self) -> None:
        """One task for the connection's life, since one for each request costs as much as a slate."""
        queue, listener, loop = self._queue, self._listener, asyncio.get_running_loop()
        while not self._is_lost:
            if not (queue and self._can_write):
                self._wake = loop.create_future()
                await self._wake
                continue
            request = queue[0]
            status, body, headers = request.refusal or await request.endpoint.answer(request.target, request.body)
            queue.popleft()
            self._since = listener.now
            if request.held:
                self._release(request)
            if is_last := request.is_last or listener.is_draining:
                headers += b"connection: close\r\n"
            if not self._transport.is_closing():
                head = _STATUS_LINES[status], listener.date, headers, len(body)
                self._transport.write(b"%b%b%bcontent-length: %d\r\n\r\n%b" % (*head, b"" if request.is_head else body))
            if is_last:
                self._close(lingers=request is self._arriving)
            elif not (self._is_reading or queue or self._transport.is_closing()):
                self._is_reading = True
                self._transport.resume_reading()
        for request in *queue, self._arriving or _Request():
            self._release(request)
        listener.connections.discard(self)
        del self._parser  # the two refer to each other

    def _close(self, lingers: bool) -> None:
        self._is_ending = True
        while self._queue:
            self._release(self._queue.pop())
        if not lingers:
            self._transport.close()

    def check(self) -> None:
        waited = self._listener.now - self._since
        if self._queue and self._can_write:  # the server is the one that is slow
            self._since = self._listener.now
        elif waited > KEEP_ALIVE:
            self._transport.abort()
        elif self._queue:
            pass
        elif self._is_ending:
            if waited > _LINGER:
                self._transport.close()
        elif self._arriving:
            if waited > PATIENCE:
                self._end(TooSlow(f"the request did not arrive within {PATIENCE:.0f} seconds"))
        elif self._listener.is_draining:
            self._transport.close()


def _check_size(size: int) -> None:
    if size > MAX_BODY:
        raise TooLarge(f"the body is too large: the limit is {MAX_BODY:,} bytes")
