"""The ASGI application: who may call, how much, and how a call's outcome becomes a reply."""

from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from pyrec.serve import bodies
from pyrec.serve.errors import BadJson, Refusal, TooLarge, Unavailable
from pyrec.serve.feed import Feed
from pyrec.serve.metrics import Metrics, RouteMetrics
from pyrec.serve.openapi import describe
from pyrec.serve.router import Router
from pyrec.serve.routes import Operation, all_operations
from pyrec.serve.routes.dashboard import WebPage
from pyrec.serve.texts import Texts
from pyrec.serve.tokens import Tokens

MAX_BODY = 4 * 2**20
MAX_HELD = 128 * 2**20  # bytes of large bodies, over all requests under way
_SMALL_BODY = 4096
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_PAGE_ADVICE = {**_ADVICE, 401: {"WWW-Authenticate": 'Basic realm="pyrec", charset="UTF-8"'}}


@dataclass
class _Gate:
    """What the routes share."""

    tokens: Tokens
    router: Router
    held: int = 0


def create_app(router: Router, feed: Feed, tokens: Tokens, encoder_dir: Path | None) -> Starlette:
    metrics, gate = Metrics(feed.log), _Gate(tokens, router)
    operations = all_operations(router, feed, metrics, Texts(router, encoder_dir))

    async def openapi(_: None) -> Any:
        return describe(operations, bool(tokens))

    routes = [
        Route(operation.path, _Endpoint(operation, gate, metrics.routes[operation.path]), methods=[operation.method])
        for operation in [*operations, Operation("/openapi.json", openapi, None, None, 64, "GET")]
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route, Exception: _internal_error})
    app.router.redirect_slashes = False
    return app


class _Endpoint:
    def __init__(self, operation: Operation, gate: _Gate, metrics: RouteMetrics) -> None:
        self._operation, self._gate, self._metrics = operation, gate, metrics
        self._parse = bodies.parser(operation.request) if operation.request else None
        self._is_page = isinstance(operation, WebPage)
        self._advice = _PAGE_ADVICE if self._is_page else _ADVICE
        self._under_way = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, held, gate = perf_counter(), 500, 0, self._gate
        try:
            given = dict(scope["headers"])
            if self._is_page:
                gate.tokens.check_page(given)
            else:
                gate.tokens.check(given, self._operation.access)
            _check_size(int(given.get(b"content-length", 0)))
            body = scope["query_string"] if self._is_page else None
            if self._parse:
                message = await receive()
                raw = message.get("body", b"")
                if len(raw) > _SMALL_BODY or message.get("more_body"):
                    raw = await self._read_large(message, receive)
                    gate.held += (held := len(raw))
                body = self._parse(raw.removeprefix(b"\xef\xbb\xbf"), context=gate.router)
            if self._under_way >= self._operation.capacity:
                raise Unavailable(f"overloaded: {self._operation.path} has {self._under_way:,} under way already")
            self._under_way += 1
            try:
                reply = await self._operation.handler(body)
            finally:
                self._under_way -= 1
            status = reply.status_code if isinstance(reply, Response) else 200
        except (ValidationError, Refusal) as error:
            refusal = bodies.refusal_of(error) if isinstance(error, ValidationError) else error
            reply = _failure(status := refusal.status, str(refusal), self._advice.get(refusal.status))
        finally:
            gate.held -= held
            self._metrics.observe(status, perf_counter() - started)
        if isinstance(reply, Response):
            return await reply(scope, receive, send)
        content = to_json(reply)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    async def _read_large(self, message: Message, receive: Receive) -> bytes:
        raw = bytearray()
        try:
            while message["type"] == "http.request":
                raw += message["body"]
                self._gate.held += len(message["body"])
                _check_size(len(raw))
                if len(raw) > _SMALL_BODY and self._gate.held > MAX_HELD:
                    raise Unavailable("overloaded: too many large requests are under way")
                if not message.get("more_body"):
                    return bytes(raw)
                message = await receive()
            raise BadJson("the body was cut short")
        finally:
            self._gate.held -= len(raw)


def _check_size(size: int) -> None:
    if size > MAX_BODY:
        raise TooLarge(f"the body is too large: the limit is {MAX_BODY:,} bytes")


def _failure(status: int, cause: str, headers: Any = None) -> Response:
    return Response(to_json({"error": cause}), status, headers, "application/json")


async def _no_route(request: Request, error: Any) -> Response:
    return _failure(error.status_code, f"{error.detail}; GET /openapi.json lists the routes", error.headers)


async def _internal_error(request: Request, error: Exception) -> Response:
    return _failure(500, "internal error; see the server's log")
